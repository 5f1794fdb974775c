// SPDX-License-Identifier: GPL-2.0
/*
 * The kind of filter that deletes, for one item.
 *
 * An item's hash gives it a home bucket and a 39-bit fingerprint. Adding the
 * item stores the fingerprint, asking looks for it, and deleting takes it out.
 * A bucket is one cache line with twelve slots. Each slot has a tag, so that
 * all twelve can be compared at once, and a word that confirms a match:
 *
 *	 tags: 0 is free            routes     words
 *	+--+--+--+--+-   -+--+    +--------+  +--------+--------+-   -+--------+
 *	|5c|00|e1|07| ... |9a|    |00000010|  |71f0c2a4|00000000| ... |0c55d3e1|
 *	+--+--+--+--+-   -+--+    +--------+  +--------+--------+-   -+--------+
 *
 * If its home is full, an item goes on to become a guest in another bucket. The
 * top five bits of its word choose one of 32 routes, and route r leads r + 1
 * buckets on. Each bucket that the item passes notes the route, and a search
 * goes on only where its own route is noted. The bucket above has sent an item
 * on by route 4, and has a guest in its last slot, as that word's lowest bit
 * tells. So most searches, for any item, end in one cache line.
 *
 * Nothing moves in a layer that is in use, and a route stays noted while it
 * leads to any guest. So a question needs no lock: whatever the one writer does
 * meanwhile, it finds each item that nobody deletes.
 */
#include "../sizing.h"
#include "fingerprint.h"

/* Only items that were chosen to collide find so many buckets full. */
#define MAX_STEPS	56

/* A search for one fingerprint, along its route. */
struct walk {
	const struct bloom_layer *layer;
	u32 number;		/* of the bucket that it is at */
	u32 steps;		/* from home */
	struct bloom_print print;
};

static struct walk from_home(const struct bloom_layer *layer, u64 hash)
{
	u32 home = bloom_shape_pick(layer->shape, hash);

	return (struct walk){ layer, home, 0, bloom_print_of(hash) };
}

static struct bloom_bucket *here(const struct walk *walk)
{
	return bloom_layer_block(walk->layer, walk->number);
}

static bool leads_on(const struct walk *walk)
{
	return bloom_bucket_leads_on(here(walk), walk->print.word);
}

/* Returns false at the end of the longest walk. */
static bool step_on(struct walk *walk)
{
	walk->number = bloom_bucket_after(walk->layer, walk->number, walk->print.word);
	walk->print.word |= BLOOM_GUEST;
	return ++walk->steps < MAX_STEPS;
}

static void step_back(struct walk *walk)
{
	u32 stride = bloom_route_of(walk->print.word) + 1;

	walk->number += (walk->number < stride ? walk->layer->shape.blocks : 0) - stride;
}

static void note_route(const struct walk *walk, bool used)
{
	u32 bit = 1U << bloom_route_of(walk->print.word), routes = le32_to_cpu(here(walk)->routes);

	WRITE_ONCE(here(walk)->routes, cpu_to_le32(used ? routes | bit : routes & ~bit));
}

static __always_inline bool find(struct walk walk)
{
	do {
		if (bloom_bucket_holding(here(&walk), walk.print))
			return true;
	} while (leads_on(&walk) && step_on(&walk));
	return false;
}

/* Take the first free slot on the way. A failure changes nothing. */
static __always_inline int place(struct bloom_layer *layer, struct walk walk)
{
	struct walk end = walk;
	u32 free;

	while (!(free = bloom_bucket_tagged(here(&end), 0)))
		if (!step_on(&end))
			return -ENOSPC;
	bloom_bucket_put(here(&end), free, end.print);
	for (; walk.steps < end.steps; step_on(&walk))
		note_route(&walk, true);
	bloom_layer_add_load(layer, 1);
	return 0;
}

bool bloom_fingerprint_has(const struct bloom_layer *layer, u64 hash)
{
	return find(from_home(layer, hash));
}

/* The hash picks the home as it is, with no salt. */
static void prepare(struct bloom_layer *layer, u32 index)
{
	layer->probes[0] = (struct bloom_probe){ .salt = { 1, 0 } };
}

static bool has_by_stages(const struct bloom_layer *layer, u64 hash)
{
	return bloom_backend->stages->ask_one(layer, hash);
}

/* Returns 1 if the item was there already, 0 if it is new, or -ENOSPC. */
int bloom_fingerprint_add(struct bloom_layer *layer, u64 hash)
{
	struct walk walk = from_home(layer, hash);

	return find(walk) ? 1 : place(layer, walk);
}

static bool has_guest_of_route(const struct walk *walk)
{
	u32 slot, route = bloom_route_of(walk->print.word), guests = 0;

	for (slot = 0; slot < BLOOM_SLOTS; slot++) {
		u32 word = le32_to_cpu(here(walk)->words[slot]);

		guests |= bloom_route_of(word) == route ? word : 0;
	}
	return guests & BLOOM_GUEST;
}

/* A guest has left. Go back along its route, and forget as much as now leads to nobody. */
static void shorten_route(struct walk walk)
{
	while (!leads_on(&walk) && !has_guest_of_route(&walk)) {
		step_back(&walk);
		if (!leads_on(&walk))
			break;
		note_route(&walk, false);
	}
}

/* Returns whether the item was there. A save beside deletes may have stored it twice. */
bool bloom_fingerprint_remove(struct bloom_layer *layer, u64 hash)
{
	struct walk walk = from_home(layer, hash);
	u32 slots, removed = 0;

	do {
		for (slots = bloom_bucket_holding(here(&walk), walk.print); slots;
		     slots &= slots - 1, removed++)
			bloom_bucket_put(here(&walk), slots, (struct bloom_print){ });
		if (removed && walk.steps)
			shorten_route(walk);
	} while (leads_on(&walk) && step_on(&walk));
	bloom_layer_add_load(layer, -(s64)removed);
	return removed;
}

static bool goes_on(const struct walk *walk, u8 op)
{
	return leads_on(walk) || ((op & BLOOM_ADDS) && !bloom_bucket_tagged(here(walk), 0));
}

/* An add goes on to a free slot, and a delete may shorten a route that starts further back. */
static int walk_for(const struct bloom_layer *layer, u64 hash, u8 op, struct bloom_visitor *visitor)
{
	struct walk walk = from_home(layer, hash), back = walk;
	u32 steps = 0;
	int err;

	do
		err = visitor->visit(visitor, walk.number);
	while (!err && goes_on(&walk, op) && step_on(&walk));
	if (err || !(op & BLOOM_DELETES) || !walk.steps)
		return err;
	do {
		step_back(&back);
		err = visitor->visit(visitor, back.number);
	} while (!err && leads_on(&back) && ++steps < layer->shape.blocks);
	return err;
}

/* How many buckets, one behind the other, have a route that leads to where @walk is. */
static u32 count_homes(struct walk walk)
{
	u32 homes = 0;

	for (step_back(&walk); homes + 1 < MAX_STEPS && leads_on(&walk); step_back(&walk))
		homes++;
	return homes;
}

static u32 slots_with_print(const struct walk *walk, u32 guest)
{
	struct bloom_print print = { walk->print.tag, (walk->print.word & ~BLOOM_GUEST) | guest };

	return bloom_bucket_holding(here(walk), print);
}

/* Take out the copies of @guest in the @homes buckets before its own, and lead those on to it. */
static void make_way(struct bloom_layer *layer, struct walk guest, u32 homes)
{
	u32 slots;

	while (homes--) {
		step_back(&guest);
		note_route(&guest, true);
		slots = slots_with_print(&guest, 0) | slots_with_print(&guest, BLOOM_GUEST);
		for (; slots; slots &= slots - 1) {
			bloom_bucket_put(here(&guest), slots, (struct bloom_print){ });
			bloom_layer_add_load(layer, -1);
		}
	}
}

/*
 * For a merge: give @ours the item in a slot of @theirs or, without @store, only
 * make way for it. Returns 0 or -ENOSPC. This moves items, so @ours must have no readers.
 *
 * A guest's home is not stored. It is one of the buckets whose route leads there,
 * and so the guest must be found from each of those. One copy, at the guest's
 * bucket or beyond, does that, and stands for any copy that @ours had before it.
 */
static int adopt(struct bloom_layer *ours, const struct bloom_layer *theirs, u32 number, u32 slot,
		 bool store)
{
	const struct bloom_bucket *bucket = bloom_layer_block(theirs, number);
	struct bloom_print print = {
		READ_ONCE(bucket->tags[slot]), le32_to_cpu(READ_ONCE(bucket->words[slot]))
	};
	struct walk walk = { ours, number, 0, print }, home = walk;
	u32 i, homes;

	/* A writer of @theirs may just have deleted it. */
	if (!print.tag)
		return 0;
	if (!(print.word & BLOOM_GUEST))
		return store && !find(walk) ? place(ours, walk) : 0;
	homes = count_homes((struct walk){ theirs, number, 0, print });
	home.print.word &= ~BLOOM_GUEST;
	for (i = 0; i < homes; i++) {
		step_back(&home);
		if (!find(home))
			break;
	}
	if (i == homes)
		return 0;
	if (homes == 1)
		return store ? place(ours, home) : 0;
	make_way(ours, walk, homes);
	/* A copy that has gone may have had its home further back still. */
	walk.steps = count_homes(walk);
	if (walk.steps + 1 == MAX_STEPS)
		return -ENOSPC;
	return store && !find(walk) ? place(ours, walk) : 0;
}

/* The fewest buckets: a prime, and more than the longest walk. */
#define BLOOM_MIN_BUCKETS	59
/* Items in four buckets, at n and at the most. Fuller buckets make claims a tenth slower. */
#define USUAL_LOAD	38
#define MOST_LOAD	39

/* The chance that two items have one fingerprint: 31 bits, and a tag of nearly 8. */
#define SAME_PRINT	((BLOOM_CERTAIN >> 31) / 254)

/* With no small factor, every route goes through all the buckets. */
static bool suits_all_routes(u32 buckets)
{
	u32 stride;

	for (stride = 2; stride <= BLOOM_ROUTES; stride++)
		if (buckets % stride == 0)
			return false;
	return true;
}

/*
 * An absent item meets the fingerprints of those that share its home. Besides,
 * each item owns two of the 2^64 hashes, which tells in the largest layers.
 */
static u64 bloom_fingerprint_rate(struct bloom_shape shape, u64 load)
{
	return div_u64(load * SAME_PRINT, shape.blocks) + 2 * load;
}

static bool bloom_fingerprint_fit(struct bloom_shape *shape, u64 items, u64 rate)
{
	u64 buckets = max_t(u64, div_u64(min(items, U64_MAX / 4) * 4, USUAL_LOAD) + 1,
			    BLOOM_MIN_BUCKETS);

	while (buckets <= BLOOM_MAX_BLOCKS && !suits_all_routes(buckets))
		buckets++;
	*shape = (struct bloom_shape){ buckets, 1 };
	return buckets <= BLOOM_MAX_BLOCKS && bloom_fingerprint_rate(*shape, items) <= rate;
}

static u64 bloom_fingerprint_items(struct bloom_shape shape, u64 load)
{
	return load;
}

static u64 bloom_fingerprint_limit(struct bloom_shape shape, u64 rate)
{
	u64 most = (u64)shape.blocks * MOST_LOAD / 4, worst = bloom_fingerprint_rate(shape, most);

	return worst <= rate ? most : bloom_chance_of(most, bloom_chance(rate, worst));
}

static u32 taken_slots(const struct bloom_bucket *bucket)
{
	return bloom_bucket_tagged(bucket, 0) ^ BLOOM_ALL_SLOTS;
}

static u64 bloom_fingerprint_count(const void *blocks, u32 count)
{
	const struct bloom_bucket *bucket = blocks;
	u64 load = 0;

	while (count--)
		load += hweight16(taken_slots(bucket++));
	return load;
}

static int adopt_all(struct bloom_layer *ours, const struct bloom_layer *theirs, bool store)
{
	u64 most = bloom_fingerprint_limit(ours->shape, BLOOM_CERTAIN);
	u32 number, slots;

	for (number = 0; number < theirs->shape.blocks; number++) {
		for (slots = taken_slots(bloom_layer_block(theirs, number)); slots;
		     slots &= slots - 1)
			if (adopt(ours, theirs, number, __ffs64(slots), store) ||
			    bloom_layer_load(ours) > most)
				return -ENOSPC;
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	return 0;
}

/*
 * Those that must move all leave first. Otherwise they would find their buckets still
 * full, and go further on with every merge between two filters, until none fitted.
 */
static int bloom_fingerprint_merge(struct bloom_layer *ours, const struct bloom_layer *theirs)
{
	return adopt_all(ours, theirs, false) ?: adopt_all(ours, theirs, true);
}

static void ask_buckets(const struct bloom_layer *layer, const struct bloom_span *span)
{
	bloom_run_stage(span->backend, ask_buckets, layer, span);
}

static u32 update_buckets(struct bloom_layer *layer, const struct bloom_span *span)
{
	return bloom_run_stage(span->backend, update_buckets, layer, span);
}

static void prefetch_buckets(const struct bloom_layer *layer, const struct bloom_span *span)
{
	bloom_run_stage(span->backend, prefetch_buckets, layer, span);
}

static int resolve(struct bloom_sizing *sizing, struct bloom_why *why)
{
	bool has_m = bloom_sizing_has(sizing, BLOOM_WORD_M);
	bool has_k = bloom_sizing_has(sizing, BLOOM_WORD_K);

	if (has_m || has_k || (bloom_sizing_has(sizing, BLOOM_WORD_P) && sizing->p != BLOOM_MIN_P))
		return bloom_refuse(why, -EINVAL,
				    "%s does not go with kind=fingerprint, which is sized by n alone and has p=1e-9",
				    has_m ? "m" : has_k ? "k" : "p");
	/* Choosing this kind states a p. */
	sizing->given |= BIT(BLOOM_WORD_P);
	sizing->p = BLOOM_MIN_P;
	sizing->p_stated = true;
	sizing->strict = true;
	return bloom_sizing_fit(sizing, why);
}

static const char *invalid(const struct bloom_sizing *sizing, struct bloom_shape shape)
{
	if (!sizing->strict)
		return "set of flags";
	if (sizing->p != BLOOM_MIN_P)
		return "p";
	if (shape.blocks < BLOOM_MIN_BUCKETS)
		return "size";
	return shape.k != 1 ? "k" : NULL;
}

const struct bloom_kind bloom_kind_fingerprint = {
	.name = "fingerprint",
	.places = BLOOM_SLOTS,
	.resolve = resolve,
	.invalid = invalid,
	.expected = bloom_fingerprint_rate,
	.fit = bloom_fingerprint_fit,
	.items = bloom_fingerprint_items,
	.rate = bloom_fingerprint_rate,
	.limit = bloom_fingerprint_limit,
	.prepare = prepare,
	.has = BLOOM_STAGES_FOR_ONE ? has_by_stages : bloom_fingerprint_has,
	.add = bloom_fingerprint_add,
	.remove = bloom_fingerprint_remove,
	.walk = walk_for,
	.ask = ask_buckets,
	.update = update_buckets,
	.warm = prefetch_buckets,
	.count = bloom_fingerprint_count,
	.merge = bloom_fingerprint_merge,
};
