/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_PREEMPT_H
#define BENCH_PREEMPT_H

/* Print the longest time with preemption off, in microseconds, for each filter and line length. */
void time_preemption(void);
void time_interrupts(void);

#endif /* BENCH_PREEMPT_H */
