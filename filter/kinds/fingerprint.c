// SPDX-License-Identifier: GPL-2.0
/*
 * The fingerprint kind, which can delete: its operations on one item, merging and sizing.
 *
 * An item's hash gives it a home bucket and a 39-bit fingerprint. Adding the
 * item stores the fingerprint, asking looks for it, and deleting takes it out.
 * A bucket is one cache line with twelve slots. Each slot has a tag, so that
 * all twelve can be compared at once, and a word that confirms a match:
 *
 *	 tags: 0 is free           overflow    words
 *	+--+--+--+--+-   -+--+    +--------+  +--------+--------+-   -+--------+
 *	|5c|00|e1|07| ... |9a|    |00000010|  |71f0c2a4|00000000| ... |0c55d3e1|
 *	+--+--+--+--+-   -+--+    +--------+  +--------+--------+-   -+--------+
 *
 * If its home is full, an item overflows into another bucket, by double hashing.
 * The top five bits of its word choose a stride of 1 to 32, and its probe sequence
 * is its home and the buckets that follow at that stride. A bucket has an overflow
 * bit for each stride. An add sets that bit in each full bucket that it passes, and
 * a search goes on only where the bit for its own stride is set. So most searches,
 * for any item, end in one cache line.
 *
 * The bucket in the picture has overflow bit 4 set: an item has passed it with a
 * stride of 5. Its last slot holds an overflow entry, which is a fingerprint whose
 * home is another bucket. The lowest bit of the word tells that.
 *
 * Nothing moves in a layer that is in use, and an overflow bit stays set while any
 * entry lies beyond it. So a question needs no lock: whatever the one writer does
 * meanwhile, it finds each item that nobody deletes.
 */
#include "../sizing.h"
#include "fingerprint.h"

/* The longest probe sequence. Only items that were chosen to collide find so many buckets full. */
#define MAX_STEPS	56

/* A search for one fingerprint, along its probe sequence. */
struct walk {
	const struct bloom_layer *layer;
	u32 number;		/* of the bucket that it is at */
	u32 steps;		/* from home */
	struct bloom_fingerprint fp;
};

static struct walk from_home(const struct bloom_layer *layer, u64 hash)
{
	u32 home = bloom_shape_pick(layer->shape, hash);

	return (struct walk){ layer, home, 0, bloom_fingerprint_of(hash) };
}

static struct bloom_bucket *here(const struct walk *walk)
{
	return bloom_layer_block(walk->layer, walk->number);
}

static bool bucket_overflowed(const struct walk *walk)
{
	return bloom_bucket_overflowed(here(walk), walk->fp.word);
}

/* Go to the next bucket. Returns false if the probe sequence has ended. */
static bool step_on(struct walk *walk)
{
	walk->number = bloom_bucket_after(walk->layer, walk->number, walk->fp.word);
	walk->fp.word |= BLOOM_OVERFLOWED;
	return ++walk->steps < MAX_STEPS;
}

static void step_back(struct walk *walk)
{
	u32 stride = bloom_stride_index(walk->fp.word) + 1;

	if (walk->number < stride)
		walk->number += walk->layer->shape.blocks;
	walk->number -= stride;
}

static void set_overflow_bit(const struct walk *walk, bool on)
{
	u32 bit = 1U << bloom_stride_index(walk->fp.word);
	u32 bits = le32_to_cpu(here(walk)->overflow);

	WRITE_ONCE(here(walk)->overflow, cpu_to_le32(on ? bits | bit : bits & ~bit));
}

static __always_inline bool find(struct walk walk)
{
	do {
		if (bloom_bucket_holding(here(&walk), walk.fp))
			return true;
	} while (bucket_overflowed(&walk) && step_on(&walk));
	return false;
}

/* Take the first free slot of the probe sequence. A failure changes nothing. */
static __always_inline int insert(struct bloom_layer *layer, struct walk walk)
{
	struct walk end = walk;
	u32 free;

	while (!(free = bloom_bucket_tagged(here(&end), 0)))
		if (!step_on(&end))
			return -ENOSPC;
	bloom_bucket_put(here(&end), free, end.fp);
	for (; walk.steps < end.steps; step_on(&walk))
		set_overflow_bit(&walk, true);
	bloom_layer_add_load(layer, 1);
	return 0;
}

bool bloom_fingerprint_has(const struct bloom_layer *layer, u64 hash)
{
	return find(from_home(layer, hash));
}

/* The hash picks the home as it is. These salts say so to the prefetcher; see struct bloom_aim. */
static void prepare(struct bloom_layer *layer, u32 index)
{
	layer->probes[0] = (struct bloom_probe){ .salt = { 1, 0 } };
}

static bool has_by_stages(const struct bloom_layer *layer, u64 hash)
{
	return bloom_backend->stages->ask_one(layer, hash);
}

static struct bloom_look look(const struct bloom_layer *layer, u64 seed, const void *item, u32 size)
{
	u64 hash;

	if (BLOOM_STAGES_FOR_ONE)
		return bloom_backend->stages->look_in_buckets(layer, seed, item, size);
	hash = bloom_jhash(item, size, seed);
	return (struct bloom_look){ hash, find(from_home(layer, hash)) };
}

/* Returns 1 if the item was there already, 0 if it is new, or -ENOSPC. */
int bloom_fingerprint_add(struct bloom_layer *layer, u64 hash)
{
	struct walk walk = from_home(layer, hash);

	return find(walk) ? 1 : insert(layer, walk);
}

/* Whether the bucket holds an overflow entry that has the stride of @walk. */
static bool has_overflow_entry(const struct walk *walk)
{
	u32 slot, index = bloom_stride_index(walk->fp.word), all_words = 0;

	for (slot = 0; slot < BLOOM_SLOTS; slot++) {
		u32 word = le32_to_cpu(here(walk)->words[slot]);

		all_words |= bloom_stride_index(word) == index ? word : 0;
	}
	return all_words & BLOOM_OVERFLOWED;
}

/*
 * An overflow entry has been deleted where @walk is. Go back along its probe sequence,
 * and clear each overflow bit that no longer has an entry beyond it.
 */
static void clear_stale_overflow_bits(struct walk walk)
{
	while (!bucket_overflowed(&walk) && !has_overflow_entry(&walk)) {
		step_back(&walk);
		if (!bucket_overflowed(&walk))
			break;
		set_overflow_bit(&walk, false);
	}
}

/*
 * Returns whether the item was there. All copies go: a snapshot can have two, if the
 * item was deleted and added again in another slot while the save was running.
 */
bool bloom_fingerprint_remove(struct bloom_layer *layer, u64 hash)
{
	struct walk walk = from_home(layer, hash);
	u32 slots, removed = 0;

	do {
		for (slots = bloom_bucket_holding(here(&walk), walk.fp); slots;
		     slots &= slots - 1, removed++)
			bloom_bucket_put(here(&walk), slots, (struct bloom_fingerprint){ });
		if (removed && walk.steps)
			clear_stale_overflow_bits(walk);
	} while (bucket_overflowed(&walk) && step_on(&walk));
	bloom_layer_add_load(layer, -(s64)removed);
	return removed;
}

static bool goes_on(const struct walk *walk, u8 op)
{
	if (bucket_overflowed(walk))
		return true;
	return (op & BLOOM_ADDS) && !bloom_bucket_tagged(here(walk), 0);
}

/*
 * Visit each bucket that @op may touch. An add goes on until it finds a free slot. A delete
 * may clear overflow bits in buckets before the item's home, so those are visited too.
 */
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
	} while (!err && bucket_overflowed(&back) && ++steps < layer->shape.blocks);
	return err;
}

/*
 * How many buckets could be the home of an overflow entry where @walk is. Those are the
 * ones before it, at its stride, for as long as they have the overflow bit set.
 */
static u32 count_homes(struct walk walk)
{
	u32 homes = 0;

	for (step_back(&walk); homes + 1 < MAX_STEPS && bucket_overflowed(&walk); step_back(&walk))
		homes++;
	return homes;
}

/* The slots that hold the fingerprint of @walk, whether or not as an overflow entry. */
static u32 slots_with_copy(const struct walk *walk)
{
	struct bloom_fingerprint at_home = { walk->fp.tag, walk->fp.word & ~BLOOM_OVERFLOWED };
	struct bloom_fingerprint overflowed = { walk->fp.tag, walk->fp.word | BLOOM_OVERFLOWED };

	return bloom_bucket_holding(here(walk), at_home) |
	       bloom_bucket_holding(here(walk), overflowed);
}

/*
 * In each of the @homes buckets before that of @entry, remove any copy of its fingerprint
 * and set the overflow bit, so that a search from there will reach @entry's bucket.
 */
static void make_way(struct bloom_layer *layer, struct walk entry, u32 homes)
{
	u32 slots;

	while (homes--) {
		step_back(&entry);
		set_overflow_bit(&entry, true);
		for (slots = slots_with_copy(&entry); slots; slots &= slots - 1) {
			bloom_bucket_put(here(&entry), slots, (struct bloom_fingerprint){ });
			bloom_layer_add_load(layer, -1);
		}
	}
}

static __always_inline int insert_if_absent(struct bloom_layer *layer, struct walk walk)
{
	return find(walk) ? 0 : insert(layer, walk);
}

/*
 * For a merge: give @ours the item in a slot of @theirs or, without @store, only
 * make way for it. Returns 0 or -ENOSPC. This moves items, so @ours must have no readers.
 *
 * An overflow entry's home is not stored. It is one of those that count_homes() counts,
 * so the entry must be found from each of them. One copy, in the entry's bucket or
 * beyond, does that, and replaces any copy that @ours had in the buckets before.
 */
static int merge_entry(struct bloom_layer *ours, const struct bloom_layer *theirs, u32 number,
		       u32 slot, bool store)
{
	const struct bloom_bucket *bucket = bloom_layer_block(theirs, number);
	struct bloom_fingerprint fp = {
		READ_ONCE(bucket->tags[slot]), le32_to_cpu(READ_ONCE(bucket->words[slot]))
	};
	struct walk walk = { ours, number, 0, fp }, home = walk;
	u32 i, homes;

	/* A writer of @theirs may just have deleted it. */
	if (!fp.tag)
		return 0;
	if (!(fp.word & BLOOM_OVERFLOWED))
		return store ? insert_if_absent(ours, walk) : 0;
	homes = count_homes((struct walk){ theirs, number, 0, fp });
	home.fp.word &= ~BLOOM_OVERFLOWED;
	for (i = 0; i < homes; i++) {
		step_back(&home);
		if (!find(home))
			break;
	}
	/* @ours finds it already from each home that it may have. */
	if (i == homes)
		return 0;
	if (homes == 1)
		return store ? insert(ours, home) : 0;
	make_way(ours, walk, homes);
	/* A copy that make_way() removed may have had an earlier home, so count from there. */
	walk.steps = count_homes(walk);
	if (walk.steps + 1 == MAX_STEPS)
		return -ENOSPC;
	return store ? insert_if_absent(ours, walk) : 0;
}

/* The fewest buckets: a prime, and more than the longest probe sequence. */
#define BLOOM_MIN_BUCKETS	59
/* Items in four buckets, at n and at the most. Fuller buckets make claims a tenth slower. */
#define USUAL_LOAD	38
#define MOST_LOAD	39

/* The chance that two items have one fingerprint: 31 bits, and a tag of nearly 8. */
#define SAME_FINGERPRINT	((BLOOM_CERTAIN >> 31) / 254)

/* If no stride has a factor in common with @buckets, each goes through all of them. */
static bool suits_all_strides(u32 buckets)
{
	u32 stride;

	for (stride = 2; stride <= BLOOM_STRIDES; stride++)
		if (buckets % stride == 0)
			return false;
	return true;
}

/*
 * An absent item is compared with the fingerprints of those that share its home. Besides,
 * the lowest bit of a hash is dropped, so each item matches two of the 2^64 hashes
 * outright. That second term matters only in the largest layers.
 */
static u64 bloom_fingerprint_rate(struct bloom_shape shape, u64 load)
{
	return div_u64(load * SAME_FINGERPRINT, shape.blocks) + 2 * load;
}

static bool bloom_fingerprint_fit(struct bloom_shape *shape, u64 items, u64 rate)
{
	u64 buckets = max_t(u64, div_u64(min(items, U64_MAX / 4) * 4, USUAL_LOAD) + 1,
			    BLOOM_MIN_BUCKETS);

	while (buckets <= BLOOM_MAX_BLOCKS && !suits_all_strides(buckets))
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
	return bloom_run_stage(bloom_backend, count_taken, blocks, count);
}

/* Run merge_entry() on each slot of @theirs that is taken. */
static int merge_entries(struct bloom_layer *ours, const struct bloom_layer *theirs, bool store)
{
	u64 most = bloom_fingerprint_limit(ours->shape, BLOOM_CERTAIN);
	u32 number, slots;

	for (number = 0; number < theirs->shape.blocks; number++) {
		for (slots = taken_slots(bloom_layer_block(theirs, number)); slots;
		     slots &= slots - 1)
			if (merge_entry(ours, theirs, number, __ffs64(slots), store) ||
			    bloom_layer_load(ours) > most)
				return -ENOSPC;
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	return 0;
}

/*
 * The first pass removes all entries that must move, and the second stores. In one pass,
 * they would find their buckets still full, and go further on with every merge between
 * two filters, until none fitted.
 */
static int bloom_fingerprint_merge(struct bloom_layer *ours, const struct bloom_layer *theirs)
{
	return merge_entries(ours, theirs, false) ?: merge_entries(ours, theirs, true);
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
	const char *unwanted = NULL;

	if (bloom_sizing_has(sizing, BLOOM_WORD_M))
		unwanted = "m";
	else if (bloom_sizing_has(sizing, BLOOM_WORD_K))
		unwanted = "k";
	else if (bloom_sizing_has(sizing, BLOOM_WORD_P) && sizing->p != BLOOM_MIN_P)
		unwanted = "p";
	if (unwanted)
		return bloom_refuse(why, -EINVAL,
				    "%s does not go with kind=fingerprint, which is sized by n alone and has p=1e-9",
				    unwanted);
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
	.first_version = 2,
	.max_block_load = BLOOM_SLOTS,
	.resolve = resolve,
	.invalid = invalid,
	.expected = bloom_fingerprint_rate,
	.fit = bloom_fingerprint_fit,
	.items = bloom_fingerprint_items,
	.rate = bloom_fingerprint_rate,
	.limit = bloom_fingerprint_limit,
	.prepare = prepare,
	.has = BLOOM_STAGES_FOR_ONE ? has_by_stages : bloom_fingerprint_has,
	.look = look,
	.add = bloom_fingerprint_add,
	.remove = bloom_fingerprint_remove,
	.walk = walk_for,
	.ask = ask_buckets,
	.update = update_buckets,
	.warm = prefetch_buckets,
	.count = bloom_fingerprint_count,
	.merge = bloom_fingerprint_merge,
};
