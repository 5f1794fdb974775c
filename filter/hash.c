// SPDX-License-Identifier: GPL-2.0
/* From an item to its 64-bit hash, as docs/snapshots.md defines it. */
#include "hash.h"

const char *const bloom_hash_names[BLOOM_HASHES] = {
	[BLOOM_HASH_JHASH] = "jhash",
	[BLOOM_HASH_SIPHASH] = "siphash",
};

/* Up to 8 bytes as a little-endian number. The loads overlap, so none goes beyond the last. */
static __always_inline u64 load_up_to_8(const u8 *bytes, u32 size)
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
static u64 jhash64(const u8 *item, u32 size, u64 seed)
{
	u32 a = JHASH_INITVAL + size + lower_32_bits(seed), b = a, c = a + upper_32_bits(seed);
	u32 left;
	u64 first;

	for (left = size; left > 12; left -= 12, item += 12) {
		a += get_unaligned_le32(item);
		b += get_unaligned_le32(item + 4);
		c += get_unaligned_le32(item + 8);
		__jhash_mix(a, b, c);
	}
	if (left > 8) {
		first = get_unaligned_le64(item);
		/* Load the item's last four bytes, and shift out those that are in first. */
		c += get_unaligned_le32(item + left - 4) >> 8 * (12 - left);
	} else {
		first = load_up_to_8(item, left);
	}
	a += lower_32_bits(first);
	b += upper_32_bits(first);
	__jhash_final(a, b, c);
	/* An item's bytes can cancel the size that was added at the start, so add it again. */
	return (u64)c << 32 | (u32)(b + size);
}

u64 bloom_hash(const struct bloom_key *key, const void *item, u32 size)
{
	if (key->hash == BLOOM_HASH_JHASH)
		return jhash64(item, size, key->seed);
	return siphash(item, size, &(siphash_key_t){ { key->seed, ~key->seed } });
}
