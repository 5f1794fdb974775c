/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_STORAGE_H
#define BENCH_STORAGE_H

/* Print the nanoseconds a KiB that loading a snapshot takes, and that reading its file does. */
void time_loads(void);
/* Print the bytes an item of fingerprint filters that hold their n items. */
void measure_bytes(void);

#endif /* BENCH_STORAGE_H */
