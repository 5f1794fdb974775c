/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stages of a batch, written once for any vector width:
 *
 *	text --mark, split--> items --jhash--> hashes --bits or buckets--> answers
 *
 * A vector has a lane for each item of a group. The back end that includes this
 * file supplies:
 *
 *	STAGES			the name of the table at the end
 *	u32v, LANES		a 32-bit value for each item of a group
 *	u64v, WORDS_AT_ONCE	some words of a block, or of a text
 *
 * and the few operations that C has no operator for. portable.c says what each
 * of those does.
 */

/* Groups that are hashed side by side, since each round waits for the one before. */
#define GROUPS_AT_ONCE		2

#ifndef __CHECKER__	/* sparse knows no vectors */
static_assert(sizeof(u32v) == LANES * sizeof(u32));
static_assert(sizeof(u64v) == WORDS_AT_ONCE * sizeof(u64));
#endif
/* A block's words divide into vectors, each within one of the two arrays of places. */
static_assert(4 % WORDS_AT_ONCE == 0);
/* The last groups, and the prefetches ahead of them, stay within the slack. */
static_assert(BLOOM_SLACK % (GROUPS_AT_ONCE * LANES) == 0 && BLOOM_SLACK > 2 * LANES);
static_assert(BLOOM_AHEAD % LANES == 0 && BLOOM_AHEAD / LANES <= BLOOM_SLACK / LANES);
/* So does a split's last step through the marks, which takes up to four bytes a lane. */
static_assert(4 * LANES <= BLOOM_MARKS_SLACK * sizeof(u64));

/* The first keeps arrays in registers. The other two are worth 3 to 5% on short items. */
#define UNROLLED(i, times)	_Pragma("GCC unroll 8") for (i = 0; i < (times); i++)
#define FOR_EACH_ITEM(i, n)	_Pragma("GCC unroll 4") for (i = 0; i < (n); i++)
#define FOR_EACH_GROUP(i, n)	_Pragma("GCC unroll 4") for (i = 0; i < (n); i += LANES)

#include "split.h"
#include "sort.h"
#include "jhash.h"
#include "ahead.h"
#include "bits.h"
#include "buckets.h"
#include "answers.h"

const struct bloom_stages STAGES = {
	.mark = mark,
	.split = split,
	.jhash = jhash_batch,
	.test_bits = test_probe,
	.set_bits = set_probe,
	.prefetch_bits = prefetch_probe,
	.ask_buckets = ask_buckets,
	.update_buckets = update_buckets,
	.prefetch_buckets = prefetch_buckets,
	.set_aside = set_aside,
	.tally = tally,
	.count_ones = count_ones,
};
