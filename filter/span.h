/* SPDX-License-Identifier: GPL-2.0 */
/* A span: the hashes of some items, on their way through one layer. */
#ifndef BLOOM_SPAN_H
#define BLOOM_SPAN_H

#include "op.h"

/* Stages work in whole groups, and may run this far past an array's last item. */
#define BLOOM_SLACK		32
#define BLOOM_BATCH_ITEMS	(1024 - BLOOM_SLACK)
/* A block is prefetched this many items ahead of its use. */
#define BLOOM_AHEAD		32

struct bloom_backend;

/* Where stages keep their notes. Each array has an entry for each item, and the slack. */
struct bloom_scratch {
	/* Splitting */
	u32 *ends;
	u32 *edges;
	/* Hashing in order of length */
	u32 *classes, *ranks;
	u32 *sorted_start, *sorted_length, *sorted_high, *sorted_low;
	/* One probe of one layer */
	u32 *blocks;
	__le32 *places[2];
	u16 *groups;
	/* Looking through several layers */
	u32 *sought_high, *sought_low, *sought_items, *found_items;
	u8 *found;
	u8 *holders;
	u8 *open_ops;
};

/**
 * struct bloom_span - hashes, with their operations and their answers
 * @high: the high half of each hash
 * @low: the low half
 * @ops: each item's operation, or NULL if all have @op
 * @answers: 0 or 1 for each: whether the item was there before
 * @count: of items
 * @op: the properties that any of the operations has
 * @backend: whose stages do the work
 * @scratch: for those
 */
struct bloom_span {
	u32 *high, *low;
	u8 *ops;
	u8 *answers;
	u32 count;
	u8 op;
	const struct bloom_backend *backend;
	const struct bloom_scratch *scratch;
};

static inline u64 bloom_span_hash(const struct bloom_span *span, u32 i)
{
	return (u64)span->high[i] << 32 | span->low[i];
}

static inline u8 bloom_span_op(const struct bloom_span *span, u32 i)
{
	return span->ops ? span->ops[i] : span->op;
}

/* The items of @span from @first on. */
static inline struct bloom_span bloom_span_from(struct bloom_span span, u32 first)
{
	span.high += first;
	span.low += first;
	span.ops = span.ops ? span.ops + first : NULL;
	span.answers += first;
	span.count -= first;
	return span;
}

/* How many items come before the first whose operation has one of @properties. */
static inline u32 bloom_span_until(const struct bloom_span *span, u8 properties)
{
	u32 i = 0;

	if (!(span->op & properties))
		return span->count;
	while (i < span->count && !(bloom_span_op(span, i) & properties))
		i++;
	return i;
}

#endif /* BLOOM_SPAN_H */
