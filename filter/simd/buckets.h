/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stages from hashes to the buckets of a fingerprint layer. See stages.h.
 *
 * These settle the items that need only their home bucket, which are the
 * most. The others go to fingerprint.c.
 */

static __always_inline struct visits locate_homes(const struct bloom_layer *layer,
						  const struct bloom_span *span)
{
	u32 *homes = span->scratch->blocks, range = layer->shape.blocks;
	const u32 *high = span->high, *low = span->low;
	size_t i, count = span->count;
	struct visits visits;

	FOR_EACH_GROUP(i, count)
		u32v_store(homes + i, scale_to(u32v_load(high + i), u32v_load(low + i), range));
	visits = begin_visits(layer, homes, count);
	/*
	 * An item takes so many instructions that the CPU would have few misses under
	 * way at once. So start them all here, into the L2 cache. That is worth up to 9%.
	 */
	FOR_EACH_ITEM(i, count)
		__builtin_prefetch(block_of(visits, i), 0, 2);
	return visits;
}

/*
 * The home of @item has come by now. If the search may go on, send for the next
 * two buckets. In a layer that is nearly full, that saves a third of the time.
 */
static __always_inline void look_beyond(const struct bloom_layer *layer, struct visits visits,
					const u32 *low, size_t item, bool adds)
{
	const struct bloom_bucket *home = block_of(visits, item);
	u32 step, number = visits.blocks[item];

	/* This is only a hint, so it may race with a writer. */
	if (!bloom_bucket_leads_on(home, low[item]) && (!adds || data_race(slots_tagged(home, 0))))
		return;
	UNROLLED(step, 2) {
		number = bloom_bucket_after(layer, number, low[item]);
		__builtin_prefetch(bloom_layer_block(layer, number));
	}
}

static __always_inline bool ask_from(const struct bloom_layer *layer,
				     const struct bloom_bucket *home, u64 hash)
{
	/* A writer may be changing other slots meanwhile. */
	bool found = data_race(slots_holding(home, bloom_print_of(hash)));

	return bloom_bucket_leads_on(home, hash) && !found ? bloom_fingerprint_has(layer, hash) :
							     found;
}

static bool ask_one(const struct bloom_layer *layer, u64 hash)
{
	u32 home = bloom_shape_pick(layer->shape, hash);

	return ask_from(layer, bloom_layer_block(layer, home), hash);
}

static u32 ask_buckets(const struct bloom_layer *layer, const struct bloom_span *span)
{
	struct visits visits = locate_homes(layer, span);
	const struct bloom_span items = *span;
	size_t i;

	for (i = 0; i < items.count; i++) {
		look_beyond(layer, visits, items.low, i + BLOOM_AHEAD / 2, false);
		items.answers[i] = ask_from(layer, visit(visits, i), bloom_span_hash(&items, i));
	}
	return 0;
}

static u32 prefetch_buckets(const struct bloom_layer *layer, const struct bloom_span *span)
{
	struct visits visits = locate_homes(layer, span);
	size_t i;

	for (i = 0; i < span->count; i++)
		look_beyond(layer, visits, span->low, i, span->op & BLOOM_ADDS);
	return 0;
}

static noinline int update_afar(struct bloom_layer *layer, u8 op, u64 hash)
{
	if (op & BLOOM_DELETES)
		return bloom_fingerprint_remove(layer, hash);
	return op & BLOOM_ADDS ? bloom_fingerprint_add(layer, hash) :
				 bloom_fingerprint_has(layer, hash);
}

/* @op is that of all items, or 0. */
static __always_inline u32 update_homes(struct bloom_layer *layer, const struct bloom_span items,
					u8 op)
{
	struct visits visits = locate_homes(layer, &items);
	s32 added = 0;
	size_t i;

	for (i = 0; i < items.count; i++) {
		struct bloom_bucket *home = visit(visits, i);
		u64 hash = bloom_span_hash(&items, i);
		struct bloom_print print = bloom_print_of(hash);
		u32 holding = slots_holding(home, print), free = slots_tagged(home, 0);
		u8 own_op = op ?: items.ops[i];
		int had = !!holding;

		look_beyond(layer, visits, items.low, i + BLOOM_AHEAD / 2, op != BLOOM_OP_DELETE);
		if (unlikely(bloom_bucket_leads_on(home, hash) ||
			     ((own_op & BLOOM_ADDS) && !(holding | free)))) {
			had = update_afar(layer, own_op, hash);
			if (had < 0)
				break;
		} else if (own_op & BLOOM_ADDS) {
			/* A repeat overwrites itself. Sparing that branch is worth 10%. */
			bloom_bucket_put(home, holding | (free & (had - 1)), print);
			added += !had;
		} else if (own_op & BLOOM_DELETES) {
			for (; holding; holding &= holding - 1, added--)
				bloom_bucket_put(home, holding, (struct bloom_print){ });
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
	return update_homes(layer, *span, BLOOM_OP_CLAIM);
}
