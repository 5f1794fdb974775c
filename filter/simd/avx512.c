// SPDX-License-Identifier: GPL-2.0
/* The stages for AVX-512: sixteen items, or a whole block, at a time. */
#define STAGES		bloom_avx512_stages
#define LANES		16
#define GROUPS_AT_ONCE	2
#define IN(vector)	"v" (vector)
#define OUT(vector)	"=v" (vector)
#include "avx.h"

/* A comparison, which gives a bit for each of the @bits elements. */
#define COMPARE(name, bits, first, second) ({					\
	u##bits __mask;								\
	asm(name " %2, %1, %0" : "=k" (__mask) : "v" (first), "v" (second));	\
	__mask;									\
})

/* ---- Lanes ---- */

#define rol32(word, shift)	((word) << (shift) | (word) >> (32 - (shift)))
#define lanes_with_bits(value)	COMPARE("vptestmd", 16, value, value)
#define lanes_above(a, b)	COMPARE("vpcmpgtd", 16, a, b)
#define any_bit(value)		(lanes_with_bits(value) != 0)
#define any_negative(value)	any_above(u32v_of(0), value)
#define any_above(a, b)		(lanes_above(a, b) != 0)
#define all_above(a, b)		(lanes_above(a, b) == 0xffff)
#define blend(ones, then, otherwise)	(((then) & (ones)) | ((otherwise) & ~(ones)))

static __always_inline u32v bit_index(u32v value)
{
	asm("vplzcntd %0, %0" : "+v" (value));
	return 31 - value;
}

static __always_inline void store_low_bytes(u8 *to, u32v value)
{
	asm("vpmovdb %1, %0" : "=m" (*(u8 (*)[LANES])to) : "v" (value));
}

static __always_inline void store_pairs(__le64 *to, u32v low, u32v high)
{
	u32v first = LANE_NUMBERS / 2 + LANE_NUMBERS % 2 * LANES, second = first + LANES / 2;

	asm("vpermi2d %3, %2, %0; vpermi2d %3, %2, %1"
	    : "+&v" (first), "+v" (second) : "v" (low), "v" (high));
	u32v_store(to, first);
	u32v_store(to + WORDS_AT_ONCE, second);
}

static __always_inline u32v compress(u32v value, u32v test, size_t *kept)
{
	u16 keep = lanes_with_bits(test);

	*kept = ones_in(keep);
	asm("vpcompressd %0, %0%{%1%}" : "+v" (value) : "Yk" (keep));
	return value;
}

/* ---- Text ---- */

#define bytes_equal(bytes, byte) \
	COMPARE("vpcmpeqb", 64, bytes, u32v_of((byte) * 0x01010101U))

static __always_inline u32v load_row(const u8 *text, const u32 *start)
{
	u32v row;

	asm("vmovdqu32 %1, %x0; vinserti32x4 $1, %2, %0, %0;"
	    "vinserti32x4 $2, %3, %0, %0; vinserti32x4 $3, %4, %0, %0"
	    : "=v" (row)
	    : "m" (bytes_at(text + start[0], 16)), "m" (bytes_at(text + start[4], 16)),
	      "m" (bytes_at(text + start[8], 16)), "m" (bytes_at(text + start[12], 16)));
	return row;
}

/* ---- Blocks ---- */

#define words_with_bits(words)			COMPARE("vptestmq", 8, words, words)
#define no_bits(words)				(!words_with_bits(words))
#define odd_words(words)			((u32)COMPARE("vptestmq", 8, words, u64v_of(1)))
#define note_changes(changes, old, new, vector)	((u32v)((old) ^ (new)))
#define count_changes(changes)			ones_in(words_with_bits(changes))

/* ---- Buckets ---- */

#define slots_tagged(bucket, tag)	(bytes_equal(u64v_load(bucket), tag) & BLOOM_ALL_SLOTS)

static __always_inline u32 slots_holding(const struct bloom_bucket *bucket,
					 struct bloom_fingerprint fp)
{
	u32 lanes = COMPARE("vpcmpeqd", 16, u32v_load(bucket), u32v_of(fp.word));

	/* The slots' words are the last twelve of the bucket's sixteen. */
	return lanes >> (LANES - BLOOM_SLOTS) & slots_tagged(bucket, fp.tag);
}

#include "stages.h"
