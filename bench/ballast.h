/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_BALLAST_H
#define BENCH_BALLAST_H

#include <stdbool.h>
#include <stdint.h>

#include "keys.h"

#define BALLAST_WIDTH	8

/*
 * Make @work the next batch of the numbers from *@first up to @end, as items of
 * BALLAST_WIDTH bytes, and advance *@first. Returns false if there are none left.
 */
bool ballast_next(struct work *work, uint64_t *first, uint64_t end);

#endif /* BENCH_BALLAST_H */
