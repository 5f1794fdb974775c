/* SPDX-License-Identifier: GPL-2.0 */
/* From an item to its 64-bit hash. */
#ifndef BLOOM_HASH_H
#define BLOOM_HASH_H

#include "deps.h"

#define BLOOM_HASHES	2

/* All that an item's hash depends on, besides the item. */
struct bloom_key {
	u64 seed;
	u32 hash;	/* a BLOOM_HASH_ value */
};

extern const char *const bloom_hash_names[BLOOM_HASHES];

u64 bloom_hash(const struct bloom_key *key, const void *item, u32 size);

/* Up to 8 bytes as a little-endian number. The loads overlap, so none goes beyond the last. */
static __always_inline u64 bloom_load_up_to_8(const u8 *bytes, u32 size)
{
	if (size >= 4)
		return get_unaligned_le32(bytes) |
		       (u64)get_unaligned_le32(bytes + size - 4) << 8 * (size - 4);
	if (!size)
		return 0;
	/* The first, middle and last byte are all that one to three bytes have. */
	return bytes[0] | bytes[size / 2] << 8 * (size / 2) | bytes[size - 1] << 8 * (size - 1);
}

/*
 * The kernel's jhash(), keeping 64 bits of its state: with its own 32, no
 * filter of n items could have a rate below n / 2^32.
 */
static __always_inline u64 bloom_jhash(const u8 *item, u32 size, u64 seed)
{
	u32 a = JHASH_INITVAL + size + lower_32_bits(seed), b = a, c = a + upper_32_bits(seed);
	u32 left;

	for (left = size; left > 12; left -= 12, item += 12) {
		a += get_unaligned_le32(item);
		b += get_unaligned_le32(item + 4);
		c += get_unaligned_le32(item + 8);
		__jhash_mix(a, b, c);
	}
	/* The item's last four bytes are loaded, and those that an earlier word has shifted out. */
	if (left > 8) {
		a += get_unaligned_le32(item);
		b += get_unaligned_le32(item + 4);
		c += get_unaligned_le32(item + left - 4) >> 8 * (12 - left);
	} else if (left >= 4) {
		a += get_unaligned_le32(item);
		b += (u64)get_unaligned_le32(item + left - 4) >> 8 * (8 - left);
	} else {
		a += bloom_load_up_to_8(item, left);
	}
	__jhash_final(a, b, c);
	/* An item's bytes can cancel the size that was added at the start, so add it again. */
	return (u64)c << 32 | (u32)(b + size);
}

static inline bool bloom_key_equal(const struct bloom_key *a, const struct bloom_key *b)
{
	return a->seed == b->seed && a->hash == b->hash;
}

#endif /* BLOOM_HASH_H */
