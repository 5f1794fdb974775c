/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_FUSE_H
#define BENCH_FUSE_H

/* Race the static kind against binary fuse filters, if those were built in. */
void time_static(void);

#endif /* BENCH_FUSE_H */
