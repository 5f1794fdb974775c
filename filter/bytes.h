/* SPDX-License-Identifier: GPL-2.0 */
/* Looking at eight bytes at once, in an ordinary register. */
#ifndef BLOOM_BYTES_H
#define BLOOM_BYTES_H

#include "deps.h"

/* A bit for each byte of @word, which is set if that is @byte. */
static __always_inline u64 bloom_bytes_equal(u64 word, u8 byte)
{
	const u64 ones = U64_MAX / 0xff, low = ones * 0x7f;

	word ^= ~(ones * byte);
	/* Set the top bit of each byte that is all ones; the product gathers those eight. */
	return (((word & low) + ones) & word & ~low) * 0x0002040810204081ULL >> 56;
}

/* Where the first @byte is from @at on, or @end if there is none. It reads 15 bytes further. */
static inline u32 bloom_bytes_find(const u8 *text, u32 at, u32 end, u8 byte)
{
	for (; at < end; at += 16) {
		u64 found = bloom_bytes_equal(get_unaligned_le64(text + at), byte) |
			    bloom_bytes_equal(get_unaligned_le64(text + at + 8), byte) << 8;

		if (found)
			return min_t(u32, at + __ffs64(found), end);
	}
	return end;
}

#endif /* BLOOM_BYTES_H */
