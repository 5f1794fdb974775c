/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_ANSWERS_H
#define BENCH_ANSWERS_H

#include "keys.h"

#define ANSWERS_SIZE	(2 * MOST_LINES + 2)

/* The one buffer for answers, zeroed, and so with no page fault left to take. */
void *answers_room(void);
/* How many of a batch's answers in that buffer are 1. */
size_t answers_count_bits(const struct work *work);

#endif /* BENCH_ANSWERS_H */
