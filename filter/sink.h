/* SPDX-License-Identifier: GPL-2.0 */
/* Where a stream's answers go. */
#ifndef BLOOM_SINK_H
#define BLOOM_SINK_H

#include "deps.h"

/**
 * struct bloom_sink - a taker of answers
 * @reserve: make room for up to @count more, so that none is lost once it is
 *	known. Returns how many of them fit, or an error.
 * @put: take @count of those, which are a byte each
 */
struct bloom_sink {
	int (*reserve)(struct bloom_sink *sink, u32 count);
	void (*put)(struct bloom_sink *sink, const u8 *answers, u32 count);
};

/* Store @count answers as bits, from bit number @at on. The bytes' numbers wrap by @mask. */
static inline void bloom_pack_answers(u8 *bits, size_t mask, size_t at, const u8 *answers,
				      u32 count)
{
	/* A product with this has the low bit of each byte in its top byte. */
	const u64 gather = 0x0102040810204080;

	while (count) {
		u8 *byte = &bits[at / 8 & mask];

		if (at % 8 || count < 8) {
			WRITE_ONCE(*byte, (at % 8 ? *byte : 0) | *answers++ << at % 8);
			at++;
			count--;
			continue;
		}
		for (; count >= 8; count -= 8, at += 8, answers += 8)
			bits[at / 8 & mask] = get_unaligned_le64(answers) * gather >> 56;
	}
}

#endif /* BLOOM_SINK_H */
