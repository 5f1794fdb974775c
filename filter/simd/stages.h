/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stages of a batch, written once for any vector width:
 *
 *	text --find_separators, split--> items --jhash--> hashes --bits, buckets or rows--> answers
 *
 * A vector has a lane for each item of a group. The back end that includes this
 * file supplies:
 *
 *	STAGES			the name of the table at the end
 *	u32v, LANES		a 32-bit value for each item of a group
 *	GROUPS_AT_ONCE		hashed side by side, since each round waits for the one before
 *	u64v, WORDS_AT_ONCE	some words of a block, or of a text
 *
 * and the few operations that C has no operator for. portable.c says what each
 * of those does.
 */

#ifndef __CHECKER__	/* sparse knows no vectors */
static_assert(sizeof(u32v) == LANES * sizeof(u32));
static_assert(sizeof(u64v) == WORDS_AT_ONCE * sizeof(u64));
#endif
static_assert(BLOOM_BLOCK_WORDS % WORDS_AT_ONCE == 0);
static_assert(GROUPS_AT_ONCE <= 4);
static_assert(BLOOM_AHEAD % LANES == 0);

/*
 * How far the stages may run past the end of an array. That covers filling the last groups,
 * prefetching BLOOM_AHEAD items on, and reading four bytes of the bitmap for each lane.
 */
#define SLACK			(4 * LANES > BLOOM_AHEAD ? 4 * LANES : BLOOM_AHEAD)

/* UNROLLED keeps arrays in registers. Unrolling the other two is worth 3 to 5% on short items. */
#define UNROLLED(i, times)	_Pragma("GCC unroll 12") for (i = 0; i < (times); i++)
#define FOR_EACH_ITEM(i, n)	_Pragma("GCC unroll 4") for (i = 0; i < (n); i++)
#define FOR_EACH_GROUP(i, n)	_Pragma("GCC unroll 4") for (i = 0; i < (n); i += LANES)

static __always_inline u32 sum_of_lanes(u32v value)
{
	u32 i, sum = 0, lanes[LANES];

	u32v_store(lanes, value);
	for (i = 0; i < LANES; i++)
		sum += lanes[i];
	return sum;
}

/*
 * A stage first lists the block of every item, and then goes through the items. So each
 * block can be prefetched well before it is used. Stages keep this in a local variable,
 * so that the compiler need not load it again after each store to a block.
 */
struct visits {
	void *base;
	const u32 *blocks;
};

static __always_inline void *block_of(struct visits visits, size_t item)
{
	return visits.base + (size_t)visits.blocks[item] * BLOOM_BLOCK_BYTES;
}

/* Prefetch the first of the @count @blocks, and repeat the last so that visit() can read ahead. */
static __always_inline struct visits begin_visits(const struct bloom_layer *layer, u32 *blocks,
						  size_t count)
{
	struct visits visits = { layer->blocks, blocks };
	u32v last = u32v_of(count ? blocks[count - 1] : 0);
	size_t i;

	FOR_EACH_GROUP(i, BLOOM_AHEAD)
		u32v_store(blocks + count + i, last);
	FOR_EACH_ITEM(i, BLOOM_AHEAD)
		__builtin_prefetch(block_of(visits, i));
	return visits;
}

/* Return the block of @item, and prefetch that of a later one. */
static __always_inline void *visit(struct visits visits, size_t item)
{
	__builtin_prefetch(block_of(visits, item + BLOOM_AHEAD));
	return block_of(visits, item);
}

#include "split.h"
#include "jhash.h"
#include "bits.h"
#include "buckets.h"
#include "rows.h"
#include "answers.h"

const struct bloom_stages STAGES = {
	.slack = SLACK,
	.find_separators = find_separators,
	.split = split,
	.jhash = jhash_batch,
	.test_bits = test_probe,
	.set_bits = set_probe,
	.prefetch_bits = prefetch_probe,
	.ask_buckets = ask_buckets,
	.update_buckets = update_buckets,
	.prefetch_buckets = prefetch_buckets,
	.ask_rows = ask_rows,
	.set_aside = set_aside,
	.tally = tally,
	.count_ones = count_ones,
	.count_taken = count_taken,
	.test_one = test_one,
	.set_one = set_one,
	.ask_one = ask_one,
	.ask_one_row = ask_one_row,
	.look_at_bits = look_at_bits,
	.look_in_buckets = look_in_buckets,
};
