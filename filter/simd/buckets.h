/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stages from hashes to the buckets of a fingerprint layer. See stages.h.
 *
 * Most items need only their home bucket, and are settled here. Those whose
 * probe sequence goes further are passed to kinds/fingerprint.c.
 */

static __always_inline struct visits locate_homes(const struct bloom_layer *layer,
						  const struct bloom_span *span)
{
	u32 *homes = span->scratch->blocks, range = layer->shape.blocks;
	const u32 *high = span->high, *low = span->low;
	size_t i, count = span->count;

	FOR_EACH_GROUP(i, count)
		u32v_store(homes + i, scale_to(u32v_load(high + i), u32v_load(low + i), range));
	return begin_visits(layer, homes, count);
}

/* Prefetch the two buckets after the home, for each of the @count items that are @listed. */
static __always_inline void prefetch_beyond_home(const struct bloom_layer *layer,
						 struct visits visits, const u32 *low,
						 const u32 *listed, size_t count)
{
	size_t i, step;

	for (i = 0; i < count; i++) {
		u32 number = visits.blocks[listed[i]];

		UNROLLED(step, 2) {
			number = bloom_bucket_after(layer, number, low[listed[i]]);
			__builtin_prefetch(bloom_layer_block(layer, number));
		}
	}
}

/* Returns whether the @home has the item, and tells whether it may be @elsewhere instead. */
static __always_inline bool ask_home(const struct bloom_bucket *home, u64 hash, bool *elsewhere)
{
	/* A writer may be changing other slots meanwhile. */
	bool found = data_race(slots_holding(home, bloom_fingerprint_of(hash)));

	/* "Overflowed and not found", with no branch on an answer that cannot be predicted. */
	*elsewhere = bloom_bucket_overflowed(home, hash) > found;
	return found;
}

static __always_inline bool ask_one(const struct bloom_layer *layer, u64 hash)
{
	u32 home = bloom_shape_pick(layer->shape, hash);
	bool elsewhere, found = ask_home(bloom_layer_block(layer, home), hash, &elsewhere);

	return elsewhere ? bloom_fingerprint_has(layer, hash) : found;
}

static struct bloom_look look_in_buckets(const struct bloom_layer *layer, u64 seed,
					 const void *item, u32 size)
{
	u64 hash = bloom_jhash(item, size, seed);

	return (struct bloom_look){ hash, ask_one(layer, hash) };
}

/*
 * Answer for each item of @span. The first loop asks the homes and, with no branch, lists
 * the items that need more: each is stored, but the count rises only for those.
 */
static u32 ask_buckets(const struct bloom_layer *layer, const struct bloom_span *span)
{
	struct visits visits = locate_homes(layer, span);
	const struct bloom_span items = *span;
	u32 *listed = span->scratch->listed;
	size_t i, count = 0;
	bool elsewhere;

	for (i = 0; i < items.count; i++) {
		u64 hash = bloom_span_hash(&items, i);

		items.answers[i] = ask_home(visit(visits, i), hash, &elsewhere);
		listed[count] = i;
		count += elsewhere;
	}
	prefetch_beyond_home(layer, visits, items.low, listed, count);
	for (i = 0; i < count; i++) {
		u64 hash = bloom_span_hash(&items, listed[i]);

		items.answers[listed[i]] = bloom_fingerprint_has(layer, hash);
	}
	return 0;
}

/* Prefetch all that an update will need, which in a nearly full layer is more than the homes. */
static __always_inline struct visits fetch_buckets(const struct bloom_layer *layer,
						   const struct bloom_span *span)
{
	struct visits visits = locate_homes(layer, span);
	size_t i, count = 0, items = span->count;
	u32 *listed = span->scratch->listed;
	bool adds = span->op & BLOOM_ADDS;
	const u32 *low = span->low;

	for (i = 0; i < items; i++) {
		const struct bloom_bucket *home = visit(visits, i);
		/* This is only a hint, so it may race with a writer. */
		bool full = !data_race(slots_tagged(home, 0));

		/* With no branch, keep the item in the list if it will go beyond its home. */
		listed[count] = i;
		count += bloom_bucket_overflowed(home, low[i]) | (adds & full);
	}
	prefetch_beyond_home(layer, visits, low, listed, count);
	return visits;
}

static u32 prefetch_buckets(const struct bloom_layer *layer, const struct bloom_span *span)
{
	fetch_buckets(layer, span);
	return 0;
}

static noinline int update_beyond_home(struct bloom_layer *layer, u8 op, u64 hash)
{
	if (op & BLOOM_DELETES)
		return bloom_fingerprint_remove(layer, hash);
	return op & BLOOM_ADDS ? bloom_fingerprint_add(layer, hash) :
				 bloom_fingerprint_has(layer, hash);
}

/* @op is that of all items, or 0 if they differ. Returns how many items were done. */
static __always_inline u32 update_homes(struct bloom_layer *layer, const struct bloom_span items,
					u8 op)
{
	/* Under half full, few claims go beyond their home. Not prefetching there is worth 4%. */
	bool roomy = op == BLOOM_OP_CLAIM &&
		     bloom_layer_load(layer) < (u64)layer->shape.blocks * BLOOM_SLOTS / 2;
	struct visits visits = roomy ? locate_homes(layer, &items) : fetch_buckets(layer, &items);
	s32 added = 0;
	size_t i;

	for (i = 0; i < items.count; i++) {
		struct bloom_bucket *home = visit(visits, i);
		u64 hash = bloom_span_hash(&items, i);
		struct bloom_fingerprint fp = bloom_fingerprint_of(hash);
		u32 holding = slots_holding(home, fp), free = slots_tagged(home, 0);
		u8 own_op = op ? op : items.ops[i];
		int had = !!holding;

		if (unlikely(bloom_bucket_overflowed(home, hash) ||
			     ((own_op & BLOOM_ADDS) && !(holding | free)))) {
			had = update_beyond_home(layer, own_op, hash);
			if (had < 0)
				break;
		} else if (own_op & BLOOM_ADDS) {
			/*
			 * A new item takes a free slot, and a repeat overwrites itself: had - 1
			 * is all ones only for a new one. Having no branch here is worth 10%.
			 */
			bloom_bucket_put(home, holding | (free & (had - 1)), fp);
			added += !had;
		} else if (own_op & BLOOM_DELETES) {
			for (; holding; holding &= holding - 1, added--)
				bloom_bucket_put(home, holding, (struct bloom_fingerprint){ });
		}
		items.answers[i] = had;
	}
	bloom_layer_add_load(layer, added);
	return i;
}

/* Returns how many items were done. */
static u32 update_buckets(struct bloom_layer *layer, const struct bloom_span *span)
{
	/* Constant arguments give each case a loop of its own. */
	if (span->ops)
		return update_homes(layer, *span, 0);
	if (span->op == BLOOM_OP_DELETE)
		return update_homes(layer, *span, BLOOM_OP_DELETE);
	/* An add is a claim whose answer nobody reads. */
	return update_homes(layer, *span, BLOOM_OP_CLAIM);
}

/* The slots of @count @buckets that hold a fingerprint. */
static u32 count_taken(const void *buckets, u32 count)
{
	const struct bloom_bucket *bucket = buckets;
	u32 i, free = 0;

	for (i = 0; i < count; i++)
		free += ones_in(slots_tagged(bucket + i, 0));
	return count * BLOOM_SLOTS - free;
}
