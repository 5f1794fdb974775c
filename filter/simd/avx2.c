// SPDX-License-Identifier: GPL-2.0
/*
 * The stages for AVX2: eight items, or half a block, at a time.
 *
 * The compiler may use vector registers anywhere in this file, so it is only
 * ever called between kernel_fpu_begin() and kernel_fpu_end().
 */
#include "../kinds/fingerprint.h"
#include "../lines.h"
#include "backend.h"

#define STAGES		bloom_avx2_stages
#define LANES		8
#define WORDS_AT_ONCE	4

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

/* ---- Lanes ---- */

#define u32v_list(...)	u32v_load(((const u32[LANES]) { __VA_ARGS__ }))
/* The shuffle that fills each lane with its own first byte. */
#define FIRST_BYTES	(0x04040404 * u32v_list(0, 1, 2, 3, 0, 1, 2, 3))

#undef rol32
/* Lets jhash's own macros work on vectors. A rotation by whole bytes is one shuffle. */
#define byte_order(shift)	lower_32_bits(0x0302010003020100ULL >> (32 - (shift)))
#define rol32(word, shift) __builtin_choose_expr((shift) % 8,				\
	(word) << (shift) | (word) >> (32 - (shift)),					\
	INSN("vpshufb", word, FIRST_BYTES + byte_order(shift)))

#define LANE_NUMBERS		u32v_list(0, 1, 2, 3, 4, 5, 6, 7)
#define u32v_of(value)		((u32v) { 0 } + (u32)(value))
#define u64v_of(value)		((u64v) { 0 } + (u64)(value))
#define u32v_load(from)		(*(const u32v *)(from))
#define u64v_load(from)		(*(const u64v *)(from))
#define u32v_store(to, value)	(*(u32v *)(to) = (value))
#define u64v_store(to, value)	(*(u64v *)(to) = (value))
#define store_le32		u32v_store
#define any_bit(value)		(!disjoint(value, value))
#define any_negative(value)	(signs(value) != 0)
#define any_above(a, b)		any_negative(ones_where_above(a, b))
#define all_above(a, b)		(signs(ones_where_above(a, b)) == 0xff)
#define ones_where_above(a, b)	INSN("vpcmpgtd", a, b)
#define ones_where_equal(a, b)	((u32v)((a) == (b)))
#define lesser(a, b)		INSN("vpminud", a, b)
#define in_each_byte(value)	INSN("vpshufb", value, FIRST_BYTES)

static __always_inline u64 signs(u32v value)
{
	u64 bits;

	asm("vmovmskps %1, %k0" : "=r" (bits) : "x" (value));
	return bits;
}

static __always_inline bool disjoint(u32v a, u32v b)
{
	bool zero;

	asm("vptest %1, %2" : "=@ccz" (zero) : "x" (a), "x" (b));
	return zero;
}

/* As a float, a power of two is exact, and has its number in the exponent. */
static __always_inline u32v only_bit(u32v value)
{
	asm("vcvtdq2ps %0, %0" : "+x" (value));
	return ((value + value) >> 24) - 127;
}

static __always_inline u32v widen(const u8 *from, u32 bytes)
{
	u32v lanes;

	if (bytes == 1)
		asm("vpmovzxbd %1, %0" : "=x" (lanes) : "m" (*(const u64 *)from));
	else if (bytes == 2)
		asm("vpmovzxwd %1, %0" : "=x" (lanes) : "m" (*(const half *)from));
	else
		lanes = u32v_load(from);
	return lanes;
}

static __always_inline void store_low_bytes(u8 *to, u32v value)
{
	u64 bytes;

	value = INSN("vpshufb", value, u32v_of(0x0c080400));
	asm("vmovq %x1, %0" : "=r" (bytes) : "x" (INSN("vpermd", u32v_list(0, 4), value)));
	put_unaligned_le64(bytes, to);
}

/*
 * lanes_but[set] lists the lanes that are not in the set, a byte each. Each
 * macro doubles the table, for one more lane being out of the set or in it.
 */
#define SETS_1(list)	(list) << 8, (list)
#define SETS_2(list)	SETS_1((list) << 8 | 1), SETS_1(list)
#define SETS_3(list)	SETS_2((list) << 8 | 2), SETS_2(list)
#define SETS_4(list)	SETS_3((list) << 8 | 3), SETS_3(list)
#define SETS_5(list)	SETS_4((list) << 8 | 4), SETS_4(list)
#define SETS_6(list)	SETS_5((list) << 8 | 5), SETS_5(list)
#define SETS_7(list)	SETS_6((list) << 8 | 6), SETS_6(list)
static const u64 lanes_but[256] = { SETS_7(7ULL), SETS_7(0ULL) };

static __always_inline u32v close_up(u32v value, u32v test, size_t *kept)
{
	u64 dropped = signs(ones_where_equal(test, 0));

	*kept = LANES - __builtin_popcountll(dropped);
	return INSN("vpermd", widen((const u8 *)&lanes_but[dropped], 1), value);
}

static __always_inline u32v choose(u32v ones, u32v then, u32v otherwise)
{
	u32v result;

	asm("vblendvps %1, %2, %3, %0" : "=x" (result) : "x" (ones), "x" (then), "x" (otherwise));
	return result;
}

static __always_inline u64v scale_even(u32v high, u32v low, u32v range)
{
	return (u64v)INSN("vpmuludq", high, range) + ((u64v)INSN("vpmuludq", low, range) >> 32);
}

static __always_inline u32v scale_to(u32v high, u32v low, u32 range)
{
	u64v even = scale_even(high, low, u32v_of(range));
	u64v odd = scale_even((u32v)((u64v)high >> 32), (u32v)((u64v)low >> 32), u32v_of(range));

	return INSN("vpblendd $0xaa,", even >> 32, odd);
}

/* ---- Text ---- */

static __always_inline u64v read_text(const u8 *text)
{
	u64v bytes = u64v_load(text);

	asm("" : "+x" (bytes));
	return bytes;
}

#define write_text	u64v_store

static __always_inline u64 marks_of(u64v bytes, u8 byte)
{
	u32v same = INSN("vpcmpeqb", bytes, u32v_of(byte * 0x01010101U));
	u64 found;

	asm("vpmovmskb %1, %k0" : "=r" (found) : "x" (same));
	return found;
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

static __always_inline u32v first_bytes(u32v word, u32 index, u32v bytes)
{
	u32v bits = index ? INSN("vpsubusw", bytes << 3, u32v_of(32 * index)) : bytes << 3;

	return word & ~INSN("vpsllvd", u32v_of(U32_MAX), bits);
}

/* ---- Blocks ---- */

static __always_inline u64v four_places(const void *places)
{
	u64v shifts;

	asm("vpmovzxbq %1, %0" : "=x" (shifts) : "m" (*(const u32 *)places));
	return shifts;
}

/* A shift by 64 or more leaves nothing. */
#define bits_at(places)		((u64v)INSN("vpsllvq", u64v_of(1), four_places(places)))
#define no_bits(words)		disjoint((u32v)(words), (u32v)(words))
#define ones_in(word)		__builtin_popcountll(word)

/* A lane for each word, which is all ones if that stays the same. */
static __always_inline u32v note_changes(u32v same, u64v old, u64v new, u32 part)
{
	return part ? INSN("vpblendd $0xaa,", same, old == new) : (u32v)(old == new);
}

#define count_changes(same)	ones_in(signs(same) ^ 0xff)

/* Looks up the ones of each half byte. That is worth 5% in checking a snapshot. */
#define count_ones count_ones
static u32 count_ones(const void *words, u32 count)
{
	const u32v ones = u32v_list(0x02010100, 0x03020201, 0x03020201, 0x04030302,
				    0x02010100, 0x03020201, 0x03020201, 0x04030302);
	const u64 *word = words, *end = word + count;
	u64 sum = 0, sums[WORDS_AT_ONCE];
	u64v lanes = u64v_of(0);
	u32 i;

	for (; end - word >= WORDS_AT_ONCE; word += WORDS_AT_ONCE) {
		u32v bytes = u32v_load(word);

		bytes = INSN("vpshufb", ones, bytes & 0x0f0f0f0f) +
			INSN("vpshufb", ones, bytes >> 4 & 0x0f0f0f0f);
		lanes += (u64v)INSN("vpsadbw", bytes, u32v_of(0));
	}
	u64v_store(sums, lanes);
	for (i = 0; i < WORDS_AT_ONCE; i++)
		sum += sums[i] + (word + i < end ? ones_in(word[i]) : 0);
	return sum;
}

/* ---- Buckets ---- */

#define slots_tagged(bucket, tag)	(marks_of(u64v_load((bucket)->tags), tag) & BLOOM_ALL_SLOTS)

static __always_inline u32 slots_holding(const struct bloom_bucket *bucket,
					 struct bloom_print print)
{
	u64 first = signs(ones_where_equal(u32v_load(bucket->words), print.word));
	u64 last = signs(ones_where_equal(u32v_load(bucket->words + 4), print.word));

	return (first | last << 4) & slots_tagged(bucket, print.tag);
}

#include "stages.h"
