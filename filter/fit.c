// SPDX-License-Identifier: GPL-2.0
/* The search for a Bloom layer's best shape. */
#include "chance.h"
#include "fit.h"
#include "formulas.h"

/* With fewer blocks, a filter's rate is too much a matter of luck. */
#define MIN_BLOCKS	56

/*
 * Fullness is judged by the bits set, and a given number of items sets more
 * or fewer. This many items cover some four standard deviations of that.
 */
u64 bloom_with_slack(u64 items, u32 k)
{
	u64 slack = 3ULL * int_sqrt64(div_u64(items, k)) + 2;

	return min(items, U64_MAX - slack) + slack;
}

/* Each probe is a cache miss, so in choosing k, one more has to save 2% of the memory. */
static u64 with_toll(u64 amount, u32 k)
{
	return amount + div_u64(amount * ((k - 1) / BLOOM_BLOCK_WORDS), 50);
}

static bool holds(u32 blocks, u32 k, u64 items, u64 rate)
{
	struct bloom_shape shape = { blocks, k };

	return bloom_shape_rate(shape, bloom_with_slack(items, k)) <= rate;
}

/* The best k for @rate is log2(1 / @rate) in the textbook, and a little less in blocks. */
static void k_range(u32 given, u64 rate, u32 *first, u32 *last)
{
	u32 textbook = 65 - fls64(rate | 2);

	*first = given ?: max(textbook * 3 / 4, 1U);
	*last = given ?: textbook;
}

/* Find the smallest shape that holds @items within @rate. A k other than 0 is kept. */
bool bloom_shape_fit(struct bloom_shape *shape, u64 items, u64 rate)
{
	u32 k, last;

	shape->blocks = 0;
	for (k_range(shape->k, rate, &k, &last); k <= last; k++) {
		u32 low = MIN_BLOCKS, high = shape->blocks ?: BLOOM_MAX_BLOCKS;

		if (!holds(high, k, items, rate))
			continue;
		while (low < high) {
			u32 middle = low + (high - low) / 2;

			if (holds(middle, k, items, rate))
				high = middle;
			else
				low = middle + 1;
		}
		if (!shape->blocks || with_toll(high, k) < with_toll(shape->blocks, shape->k))
			*shape = (struct bloom_shape){ high, k };
	}
	return shape->blocks;
}

/* The k with which @blocks hold the most items within @rate. */
u32 bloom_best_k_for_rate(u32 blocks, u64 rate)
{
	u32 k, last, best = 1;
	u64 most = 0;

	for (k_range(0, rate, &k, &last); k <= last; k++) {
		u64 items = bloom_shape_capacity((struct bloom_shape){ blocks, k }, rate);

		if (with_toll(items, best) > with_toll(most, k)) {
			most = items;
			best = k;
		}
	}
	return best;
}

/* The k with which @items in @blocks have the lowest rate. */
u32 bloom_best_k_for_items(u32 blocks, u64 items)
{
	u64 lowest = BLOOM_CERTAIN;
	u32 k, best = 1;

	for (k = 1; k <= BLOOM_MAX_K; k++) {
		struct bloom_shape shape = { blocks, k };
		u64 rate = bloom_shape_rate(shape, with_toll(min(items, 1ULL << 48), k));

		if (rate < lowest) {
			lowest = rate;
			best = k;
		}
	}
	return best;
}
