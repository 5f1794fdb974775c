// SPDX-License-Identifier: GPL-2.0
/*
 * The stages for AVX2: eight items, or half a block, at a time.
 *
 * The compiler may use vector registers anywhere in this file, so it is only
 * ever called between kernel_fpu_begin() and kernel_fpu_end().
 */
#include <linux/bitops.h>
#include <linux/jhash.h>
#include <linux/sizes.h>

#include "bloom_batch.h"

#define STAGE(name)	bloom_avx2_##name
#define ITEMS_AT_ONCE	8
#define WORDS_AT_ONCE	4
#define ENDS_AT_ONCE	3

#define __vector(bytes)	__attribute__((__vector_size__(bytes), __may_alias__)) __aligned(1)
typedef u32 u32v __vector(32);
typedef u64 u64v __vector(32);
typedef u32 half __vector(16);

/* The kernel has no <immintrin.h>, and builtins differ between compilers. */
#define INSN(name, first, second) ({						\
	u32v __result;								\
	asm(name " %2, %1, %0" : "=x" (__result) : "x" (first), "x" (second));	\
	__result;								\
})

/* Lets jhash's own macros work on vectors. */
#define rol32(word, shift)	((word) << (shift) | (word) >> (32 - (shift)))

#define u32v_of(value)		((u32v){ 0 } + (u32)(value))
#define u64v_of(value)		((u64v){ 0 } + (u64)(value))
#define u32v_load(from)		(*(const u32v *)(from))
#define u64v_load(from)		(*(const u64v *)(from))
#define u32v_store(to, value)	(*(u32v *)(to) = (value))
#define u64v_store(to, value)	(*(u64v *)(to) = (value))
#define count_zeros(sum, value)	((sum) - (u64v)((value) == 0))
#define count_bits(value)	__builtin_popcountll(value)
#define ones_from(bit)		INSN("vpsllvd", u32v_of(U32_MAX), bit)
/* 16-bit arithmetic is enough for BLOOM_LANE_BYTES. */
#define minus_or_0(value, n)	INSN("vpsubusw", value, u32v_of(n))

static __always_inline u64 first_bit(u64 value)
{
	/* Unlike __ffs(), this is defined for 0. */
	asm("tzcnt %0, %0" : "+r" (value) : : "cc");
	return value;
}

static __always_inline u64 u64v_sum(u64v value)
{
	u64 words[WORDS_AT_ONCE];

	u64v_store(words, value);
	return words[0] + words[1] + words[2] + words[3];
}

static __always_inline bool all_zero(u64v value)
{
	bool zero;

	asm("vptest %1, %1" : "=@ccz" (zero) : "x" (value));
	return zero;
}

static __always_inline bool any_negative(u32v value)
{
	u32 signs;

	asm("vmovmskps %1, %0" : "=r" (signs) : "x" (value));
	return signs;
}

static __always_inline u32v where_negative(u32v test, u32v then, u32v otherwise)
{
	u32v result;

	asm("vblendvps %1, %2, %3, %0" : "=x" (result) : "x" (test), "x" (then), "x" (otherwise));
	return result;
}

static __always_inline u64 match_32_bytes(const u8 *text, u8 byte)
{
	u64 found;

	asm("vpmovmskb %1, %k0"
	    : "=r" (found) : "x" (INSN("vpcmpeqb", u32v_load(text), u32v_of(byte * 0x01010101U))));
	return found;
}

static __always_inline u64 match_64_bytes(const u8 *text, u8 byte)
{
	return match_32_bytes(text, byte) | match_32_bytes(text + 32, byte) << 32;
}

static __always_inline u32v load_pair(const u8 *low, const u8 *high)
{
	u32v pair;

	asm("vmovdqu %1, %x0; vinserti128 $1, %2, %0, %0"
	    : "=x" (pair) : "m" (*(const half *)low), "m" (*(const half *)high));
	return pair;
}

/* Load from eight items, and transpose: @x gets the first word of each. */
static __always_inline void load_12_bytes(const u8 *text, const u32 *start, u32v left, bool padded,
					  u32v *x, u32v *y, u32v *z)
{
	u32v row0 = load_pair(text + start[0], text + start[4]);
	u32v row1 = load_pair(text + start[1], text + start[5]);
	u32v row2 = load_pair(text + start[2], text + start[6]);
	u32v row3 = load_pair(text + start[3], text + start[7]);
	u32v low01 = INSN("vpunpckldq", row0, row1), low23 = INSN("vpunpckldq", row2, row3);

	*x = INSN("vpunpcklqdq", low01, low23);
	*y = INSN("vpunpckhqdq", low01, low23);
	*z = INSN("vpunpcklqdq", INSN("vpunpckhdq", row0, row1), INSN("vpunpckhdq", row2, row3));
}

static __always_inline void store_halves(u64 *to, u32v high, u32v low)
{
	u32v even = INSN("vpunpckldq", low, high), odd = INSN("vpunpckhdq", low, high);

	u32v_store(to, INSN("vperm2i128 $0x20,", even, odd));
	u32v_store(to + 4, INSN("vperm2i128 $0x31,", even, odd));
}

#include "bloom_stages.h"
