/* SPDX-License-Identifier: GPL-2.0 */
/* The fingerprint kind: the layout of a bucket. fingerprint.c has the picture. */
#ifndef BLOOM_KINDS_FINGERPRINT_H
#define BLOOM_KINDS_FINGERPRINT_H

#include "../simd/backend.h"
#include "kind.h"

#define BLOOM_SLOTS	12
#define BLOOM_ALL_SLOTS	(BIT(BLOOM_SLOTS) - 1)
#define BLOOM_STRIDES	32
/* In a slot's word: the item's home is another bucket. */
#define BLOOM_OVERFLOWED	1U

struct bloom_bucket {
	u8 tags[BLOOM_SLOTS];
	__le32 overflow;	/* bit i: an item has passed this bucket with a stride of i + 1 */
	__le32 words[BLOOM_SLOTS];
};

static_assert(sizeof(struct bloom_bucket) == BLOOM_BLOCK_BYTES);

/* A fingerprint's tag is never 0, because that stands for a free slot. */
struct bloom_fingerprint {
	u8 tag;
	u32 word;
};

static inline struct bloom_fingerprint bloom_fingerprint_of(u64 hash)
{
	u32 word = lower_32_bits(hash) & ~BLOOM_OVERFLOWED;
	u8 tag = upper_32_bits(hash);

	/* A tag of 0 becomes 1. max() would cost a batch of questions 3% more instructions. */
	return (struct bloom_fingerprint){ tag + !tag, word };
}

/* One less than the stride of a fingerprint's probe sequence: the top five bits of its @word. */
static inline u32 bloom_stride_index(u32 word)
{
	return word / (U32_MAX / BLOOM_STRIDES + 1);
}

/* Whether some item has overflowed from @bucket with the stride of @word. */
static inline bool bloom_bucket_overflowed(const struct bloom_bucket *bucket, u32 word)
{
	return le32_to_cpu(READ_ONCE(bucket->overflow)) >> bloom_stride_index(word) & 1;
}

/* The bucket that follows bucket @number in the probe sequence of @word. */
static inline u32 bloom_bucket_after(const struct bloom_layer *layer, u32 number, u32 word)
{
	u32 stride = bloom_stride_index(word) + 1, left = layer->shape.blocks - number;

	return stride < left ? number + stride : stride - left;
}

/* A bit for each slot that has @tag. */
static inline u32 bloom_bucket_tagged(const struct bloom_bucket *bucket, u8 tag)
{
	/* A writer may be changing other slots meanwhile. */
	u64 first = data_race(get_unaligned_le64(bucket->tags));
	/* The same race is harmless for the last four tags. */
	u32 last = data_race(get_unaligned_le32(bucket->tags + 8));

	return (bloom_bytes_equal(first, tag) | bloom_bytes_equal(last, tag) << 8) &
	       BLOOM_ALL_SLOTS;
}

/* A bit for each slot that holds @fp. */
static inline u32 bloom_bucket_holding(const struct bloom_bucket *bucket,
				       struct bloom_fingerprint fp)
{
	u32 tagged, holding = 0;

	for (tagged = bloom_bucket_tagged(bucket, fp.tag); tagged; tagged &= tagged - 1) {
		u32 slot = __ffs64(tagged);

		/* Branch-free, as the portable stages use this: the slot's bit, if it matches. */
		holding |= (le32_to_cpu(READ_ONCE(bucket->words[slot])) == fp.word) << slot;
	}
	return holding;
}

/* Put @fp into the first of @slots. A fingerprint of zeros frees that slot. */
static inline void bloom_bucket_put(struct bloom_bucket *bucket, u32 slots,
				    struct bloom_fingerprint fp)
{
	u32 slot = __ffs64(slots);

	WRITE_ONCE(bucket->words[slot], cpu_to_le32(fp.word));
	WRITE_ONCE(bucket->tags[slot], fp.tag);
}

bool bloom_fingerprint_has(const struct bloom_layer *layer, u64 hash);
int bloom_fingerprint_add(struct bloom_layer *layer, u64 hash);
bool bloom_fingerprint_remove(struct bloom_layer *layer, u64 hash);

#endif /* BLOOM_KINDS_FINGERPRINT_H */
