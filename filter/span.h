/* SPDX-License-Identifier: GPL-2.0 */
/* The operations, and a span: the hashes of some items, on their way through one layer. */
#ifndef BLOOM_SPAN_H
#define BLOOM_SPAN_H

#include "deps.h"

/* An operation is held as its properties. ORed together, they describe a mix of operations. */
enum {
	BLOOM_ADDS	= BIT(0),
	BLOOM_ANSWERS	= BIT(1),
	BLOOM_CLAIMS	= BIT(2),	/* its caller drops an item that is answered 1 */
	BLOOM_DELETES	= BIT(3),

	BLOOM_DIRECT	= BIT(4),	/* of a line: the write itself gives its answer */
	BLOOM_WRITES	= BLOOM_ADDS | BLOOM_DELETES,

	BLOOM_OP_ADD	= BLOOM_ADDS,
	BLOOM_OP_ASK	= BLOOM_ANSWERS,
	BLOOM_OP_CLAIM	= BLOOM_ADDS | BLOOM_ANSWERS | BLOOM_CLAIMS,
	BLOOM_OP_DELETE	= BLOOM_DELETES,
};

/* The operation that users write as @code, or 0 if there is none. */
static inline u8 bloom_op(u32 code)
{
	static const u8 ops[256] = {
		[BLOOM_ADD] = BLOOM_OP_ADD,
		[BLOOM_ASK] = BLOOM_OP_ASK,
		[BLOOM_CLAIM] = BLOOM_OP_CLAIM,
		[BLOOM_DELETE] = BLOOM_OP_DELETE,
	};

	return code < ARRAY_SIZE(ops) ? ops[code] : 0;
}

/* A block is prefetched this many items ahead of its use. */
#define BLOOM_AHEAD		32

struct bloom_backend;

/* The stages' working arrays. Each has an entry for each item, plus the back end's slack. */
struct bloom_scratch {
	/* Splitting */
	u32 *ends;
	u32 *edges;
	/* Hashing in order of length. test_probe() reuses sorted_high and sorted_low. */
	u32 *classes, *ranks;
	u32 *sorted_start, *sorted_length, *sorted_high, *sorted_low;
	/* One probe of one layer */
	u32 *blocks;
	__le64 *positions;
	u32 *listed;		/* the items that need more work */
	/* Looking through several layers */
	u32 *sought_high, *sought_low, *sought_items, *found_items;
	u8 *found;
	u8 *depths;
	u8 *open_ops;
};

/**
 * struct bloom_span - hashes, with their operations and their answers
 * @high: the high half of each hash
 * @low: the low half
 * @ops: each item's operation, or NULL if all have @op
 * @answers: 0 or 1 for each: whether the item was there before
 * @depths: NULL, or those of the items outside the open layer, if they are known already
 * @count: of items
 * @op: the properties that any of the operations has
 * @backend: whose stages do the work
 * @scratch: for those
 */
struct bloom_span {
	u32 *high, *low;
	u8 *ops;
	u8 *answers;
	const u8 *depths;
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
	if (span.ops)
		span.ops += first;
	span.answers += first;
	if (span.depths)
		span.depths += first;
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

/* Counts of the operations that were done, for the statistics. */
struct bloom_traffic {
	u64 adds;		/* adds, and claims that were answered 0 */
	u64 queries;		/* questions and claims */
	u64 hits;		/* those answered 1 */
	u64 deletes;
};

/* Count @count items of one operation, of which @hits were answered 1. */
static inline void bloom_traffic_count(struct bloom_traffic *traffic, u8 op, u32 count, u32 hits)
{
	if (op & BLOOM_ANSWERS) {
		traffic->queries += count;
		traffic->hits += hits;
		count -= hits;
	}
	if (op & BLOOM_ADDS)
		traffic->adds += count;
	if (op & BLOOM_DELETES)
		traffic->deletes += count;
}

#endif /* BLOOM_SPAN_H */
