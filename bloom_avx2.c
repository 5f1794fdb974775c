// SPDX-License-Identifier: GPL-2.0
/*
 * The stages for AVX2: eight items, or half a block, at a time.
 *
 * The compiler may use vector registers anywhere in this file, so it is only
 * ever called between kernel_fpu_begin() and kernel_fpu_end().
 */
#include <linux/bitops.h>
#include <linux/jhash.h>

#include "bloom_batch.h"

#define STAGE(name)	bloom_avx2_##name
#define ITEMS_AT_ONCE	8
#define WORDS_AT_ONCE	4
#define GROUPS_AT_ONCE	2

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

#define u32v_list(...)	u32v_load(((const u32[ITEMS_AT_ONCE]) { __VA_ARGS__ }))

/* Lets jhash's own macros work on vectors. Whole bytes turn in one step. */
#define byte_order(shift)	lower_32_bits(0x0302010003020100ULL >> (32 - (shift)))
#define rol32(word, shift) __builtin_choose_expr((shift) % 8,				\
	(word) << (shift) | (word) >> (32 - (shift)),					\
	INSN("vpshufb", word, 0x04040404 * u32v_list(0, 1, 2, 3, 0, 1, 2, 3) + byte_order(shift)))

#define u32v_of(value)		((u32v) { 0 } + (u32)(value))
#define u64v_of(value)		((u64v) { 0 } + (u64)(value))
#define u32v_load(from)		(*(const u32v *)(from))
#define u64v_load(from)		(*(const u64v *)(from))
#define u32v_store(to, value)	(*(u32v *)(to) = (value))
#define u64v_store(to, value)	(*(u64v *)(to) = (value))
#define store_le32		u32v_store
/* Or the compiler picks lanes out of a register, which costs more than loading them. */
#define keep_in_memory		barrier_data
/* Each word that stays the same counts -1. */
#define count_change(sum, a, b)	((sum) + (u64v)((a) == (b)))
#define count_bits(value)	__builtin_popcountll(value)
#define ones_from(bit)		INSN("vpsllvd", u32v_of(U32_MAX), bit)
#define ones_where_above(a, b)	INSN("vpcmpgtd", a, u32v_of(b))
#define lesser(a, b)		INSN("vpminud", a, b)
#define greater(a, b)		INSN("vpmaxud", a, b)
#define pick_of_8(table, index)	INSN("vpermd", index, u32v_load(table))
/* For values below 2^16. */
#define minus_or_0(value, n)	INSN("vpsubusw", value, u32v_of(n))

static __always_inline u64 first_bit(u64 value)
{
	/* Unlike __ffs(), this is defined for 0. */
	asm("tzcnt %0, %0" : "+r" (value) : : "cc");
	return value;
}

static __always_inline u32 sum_changes(u64v sums, u32 words_in_all)
{
	u64 words[WORDS_AT_ONCE];

	u64v_store(words, sums);
	return words_in_all + words[0] + words[1] + words[2] + words[3];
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

static __always_inline u32v choose(u32v test, u32v then, u32v otherwise)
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

static __always_inline u64 match_bytes(const u8 *text, u8 byte, size_t wanted)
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
static __always_inline void load_12_bytes(const u8 *text, const u32 *start, u32v *x, u32v *y,
					  u32v *z)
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

static __always_inline void store_low_bytes(u8 *to, u32v value)
{
	u64 bytes;

	value = INSN("vpshufb", value, u32v_of(0x0c080400));
	asm("vmovq %x1, %0" : "=r" (bytes) : "x" (INSN("vpermd", u32v_list(0, 4), value)));
	put_unaligned_le64(bytes, to);
}

static __always_inline u64v scale_even(u32v high, u32v low, u32v range)
{
	return (u64v)INSN("vpmuludq", high, range) + ((u64v)INSN("vpmuludq", low, range) >> 32);
}

/* In each lane, the 64 bits of @high and @low, times @range / 2^64. */
static __always_inline u32v scale_to(u32v high, u32v low, u32 range)
{
	u64v even = scale_even(high, low, u32v_of(range));
	u64v odd = scale_even((u32v)((u64v)high >> 32), (u32v)((u64v)low >> 32), u32v_of(range));

	return INSN("vpblendd $0xaa,", even >> 32, odd);
}

/* A bit in each of four words, at the places that four bytes give. */
static __always_inline u64v bits_at(const u8 *places)
{
	u64v shifts;

	asm("vpmovzxbq %1, %0" : "=x" (shifts) : "m" (*(const u32 *)places));
	return (u64v)INSN("vpsllvq", u64v_of(1), shifts);
}

static __always_inline u64v ones_if(const u8 *byte, u8 value)
{
	u32v copies;

	asm("vpbroadcastb %1, %0" : "=x" (copies) : "m" (*byte));
	return (u64v)(copies == value * 0x01010101U);
}

#include "bloom_stages.h"
