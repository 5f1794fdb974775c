/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_HUGE_H
#define BENCH_HUGE_H

#include <stddef.h>

/* Zeroed memory, on huge pages where there are any. A child process does not get it. */
void *huge_alloc(size_t size);
void huge_free(void *memory);

#endif /* BENCH_HUGE_H */
