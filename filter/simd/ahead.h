/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Prefetching. See stages.h.
 *
 * A stage first lists the block of every item, and then goes through the items.
 * So each block can be on its way from memory well before it is used.
 */

/* Stages keep this in a local variable, where stores to the blocks cannot seem to change it. */
struct visits {
	void *base;
	const u32 *blocks;
};

static __always_inline void *block_of(struct visits visits, size_t item)
{
	return visits.base + (size_t)visits.blocks[item] * BLOOM_BLOCK_BYTES;
}

/* @blocks has @count entries. Send for the first ones, and let the last stand in beyond the end. */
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

/* The block of @item, while that of a later one is sent for. */
static __always_inline void *visit(struct visits visits, size_t item)
{
	__builtin_prefetch(block_of(visits, item + BLOOM_AHEAD));
	return block_of(visits, item);
}
