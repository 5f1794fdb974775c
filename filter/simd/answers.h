/* SPDX-License-Identifier: GPL-2.0 */
/* The stages that act on a span's answers. See stages.h. */

/*
 * One layer has been asked for the @sought items. Store its @depth in @depths for each that
 * it has, and gather the others in the scratch arrays, for the next layer. Returns how many
 * those are. A layer's depth is its age plus 1, so that 0 can mean that no layer has an item.
 */
static u32 set_aside(const struct bloom_span *sought, u8 *depths, u8 depth)
{
	const struct bloom_scratch scratch = *sought->scratch;
	const u32 *high = sought->high, *low = sought->low;
	size_t i, some, kept = 0, found = 0, count = sought->count;
	bool first_layer = high != scratch.sought_high;
	u8 *answers = sought->answers;

	for (i = count; i % LANES; i++)
		answers[i] = 0;
	for (i = 0; i < count; i += LANES) {
		u32v hit = widen(answers + i, 1), miss = hit ^ 1, items = (u32)i + LANE_NUMBERS;

		if (!first_layer)
			items = u32v_load(scratch.sought_items + i);
		u32v_store(scratch.found_items + found, compress(items, hit, &some));
		found += some;
		u32v_store(scratch.sought_high + kept, compress(u32v_load(high + i), miss, &some));
		u32v_store(scratch.sought_low + kept, compress(u32v_load(low + i), miss, &some));
		u32v_store(scratch.sought_items + kept, compress(items, miss, &some));
		kept += some;
	}
	FOR_EACH_ITEM(i, found)
		depths[scratch.found_items[i]] = depth;
	return count - found;
}

/* 1 in each lane whose operation has @property. */
#define with_property(ops, property)	(((ops) & (property)) / (property))

/* tally() for items whose operations differ. Each lane counts by adding 0 or 1, with no branch. */
static __always_inline u32 tally_mixed(const struct bloom_span *span, struct bloom_traffic *traffic)
{
	u32v adds = u32v_of(0), hits = u32v_of(0), deletes = u32v_of(0);
	size_t i, some, kept = 0, count = span->count;
	u8 *ops = span->ops, *answers = span->answers;

	for (i = count; i % LANES; i++)
		ops[i] = 0;
	FOR_EACH_GROUP(i, count) {
		u32v op = widen(ops + i, 1), asks = with_property(op, (u32)BLOOM_ANSWERS);
		u32v hit = widen(answers + i, 1) & asks;

		hits += hit;
		adds += with_property(op, (u32)BLOOM_ADDS) & ~hit;
		deletes += with_property(op, (u32)BLOOM_DELETES);
		store_low_bytes(answers + kept, compress(hit, asks, &some));
		kept += some;
	}
	traffic->adds += sum_of_lanes(adds);
	traffic->queries += kept;
	traffic->hits += sum_of_lanes(hits);
	traffic->deletes += sum_of_lanes(deletes);
	return kept;
}

/* Count a span that is done, and keep only the answers that somebody wants. Returns how many. */
static u32 tally(const struct bloom_span *span, struct bloom_traffic *traffic)
{
	u32 wanted = span->op & BLOOM_ANSWERS ? span->count : 0;

	if (span->ops)
		return tally_mixed(span, traffic);
	/* count_ones() reads on to the end of a vector. */
	memset(span->answers + wanted, 0, sizeof(u64v));
	bloom_traffic_count(traffic, span->op, span->count,
			    count_ones(span->answers, wanted));
	return wanted;
}
