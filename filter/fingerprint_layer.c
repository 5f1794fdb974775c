// SPDX-License-Identifier: GPL-2.0
/* A layer of fingerprints as a whole: its size, its rate, and merging. */
#include "chance.h"
#include "fingerprint.h"
#include "fingerprint_layer.h"

/* Items in four buckets, at n and at the most. With 41, claims took a tenth longer. */
#define USUAL_LOAD	38
#define MOST_LOAD	39

/* That two items have one fingerprint: a word's 31 bits, and a tag that is 1 twice as often. */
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

bool bloom_fingerprint_fit(struct bloom_shape *shape, u64 items, u64 rate)
{
	u64 buckets = max_t(u64, div_u64(min(items, U64_MAX / 4) * 4, USUAL_LOAD) + 1,
			    BLOOM_MIN_BUCKETS);

	while (buckets <= BLOOM_MAX_BLOCKS && !suits_all_routes(buckets))
		buckets++;
	*shape = (struct bloom_shape){ buckets, 1 };
	return buckets <= BLOOM_MAX_BLOCKS && bloom_fingerprint_rate(*shape, items) <= rate;
}

u64 bloom_fingerprint_items(struct bloom_shape shape, u64 load)
{
	return load;
}

/*
 * An absent item meets the fingerprints of those that share its home. Besides,
 * each item owns two of the 2^64 hashes, which tells in the largest layers.
 */
u64 bloom_fingerprint_rate(struct bloom_shape shape, u64 load)
{
	return div_u64(load * SAME_PRINT, shape.blocks) + 2 * load;
}

u64 bloom_fingerprint_limit(struct bloom_shape shape, u64 rate)
{
	u64 most = (u64)shape.blocks * MOST_LOAD / 4, worst = bloom_fingerprint_rate(shape, most);

	return worst <= rate ? most : bloom_chance_of(most, bloom_chance(rate, worst));
}

static u32 taken_slots(const struct bloom_bucket *bucket)
{
	return bloom_bucket_tagged(bucket, 0) ^ BLOOM_ALL_SLOTS;
}

u64 bloom_fingerprint_count(const void *blocks, u32 count)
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
			if (bloom_fingerprint_adopt(ours, theirs, number, __ffs64(slots), store) ||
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
int bloom_fingerprint_merge(struct bloom_layer *ours, const struct bloom_layer *theirs)
{
	return adopt_all(ours, theirs, false) ?: adopt_all(ours, theirs, true);
}
