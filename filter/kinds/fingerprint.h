/* SPDX-License-Identifier: GPL-2.0 */
/* The kind of filter that deletes: its buckets. fingerprint.c has the picture. */
#ifndef BLOOM_KINDS_FINGERPRINT_H
#define BLOOM_KINDS_FINGERPRINT_H

#include "../simd/backend.h"
#include "kind.h"

#define BLOOM_SLOTS	12
#define BLOOM_ALL_SLOTS	(BIT(BLOOM_SLOTS) - 1)
#define BLOOM_ROUTES	32
/* In a slot's word: the item's home is another bucket. */
#define BLOOM_GUEST	1U

struct bloom_bucket {
	u8 tags[BLOOM_SLOTS];
	__le32 routes;
	__le32 words[BLOOM_SLOTS];
};

static_assert(sizeof(struct bloom_bucket) == BLOOM_BLOCK_BYTES);

/* A fingerprint. Its tag is never 0, which marks a free slot. */
struct bloom_print {
	u8 tag;
	u32 word;
};

static inline struct bloom_print bloom_print_of(u64 hash)
{
	u8 tag = upper_32_bits(hash);

	return (struct bloom_print){ tag + !tag, lower_32_bits(hash) & ~BLOOM_GUEST };
}

static inline u32 bloom_route_of(u32 word)
{
	return word / (U32_MAX / BLOOM_ROUTES + 1);
}

/* Whether some item has gone on from @bucket by the route of @word. */
static inline bool bloom_bucket_leads_on(const struct bloom_bucket *bucket, u32 word)
{
	return le32_to_cpu(READ_ONCE(bucket->routes)) >> bloom_route_of(word) & 1;
}

/* The bucket that the route of @word leads to, from bucket @number. */
static inline u32 bloom_bucket_after(const struct bloom_layer *layer, u32 number, u32 word)
{
	u32 stride = bloom_route_of(word) + 1, left = layer->shape.blocks - number;

	return stride < left ? number + stride : stride - left;
}

/* A bit for each slot that has @tag. */
static inline u32 bloom_bucket_tagged(const struct bloom_bucket *bucket, u8 tag)
{
	/* A writer may be changing other slots meanwhile. */
	u64 first = data_race(get_unaligned_le64(bucket->tags));
	/* Likewise. */
	u32 last = data_race(get_unaligned_le32(bucket->tags + 8));

	return (bloom_bytes_equal(first, tag) | bloom_bytes_equal(last, tag) << 8) &
	       BLOOM_ALL_SLOTS;
}

/* A bit for each slot that holds @print. */
static inline u32 bloom_bucket_holding(const struct bloom_bucket *bucket, struct bloom_print print)
{
	u32 tagged, holding = 0;

	for (tagged = bloom_bucket_tagged(bucket, print.tag); tagged; tagged &= tagged - 1) {
		u32 slot = __ffs64(tagged);

		holding |= (le32_to_cpu(READ_ONCE(bucket->words[slot])) == print.word) << slot;
	}
	return holding;
}

/* Put @print into the first of @slots. A print of zeros frees it. */
static inline void bloom_bucket_put(struct bloom_bucket *bucket, u32 slots,
				    struct bloom_print print)
{
	u32 slot = __ffs64(slots);

	WRITE_ONCE(bucket->words[slot], cpu_to_le32(print.word));
	WRITE_ONCE(bucket->tags[slot], print.tag);
}

bool bloom_fingerprint_has(const struct bloom_layer *layer, u64 hash);
int bloom_fingerprint_add(struct bloom_layer *layer, u64 hash);
bool bloom_fingerprint_remove(struct bloom_layer *layer, u64 hash);

#endif /* BLOOM_KINDS_FINGERPRINT_H */
