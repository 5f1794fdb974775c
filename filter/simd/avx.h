/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The operations that AVX2 and AVX-512 have in common. portable.c says what each does.
 * Most of their shuffles work within each 16 bytes of a vector, and not across them.
 */

#include "vector.h"

#define INSN(name, first, second) ({						\
	u32v __result;								\
	asm(name " %2, %1, %0" : OUT(__result) : IN(first), IN(second));	\
	__result;								\
})

#define bytes_at(from, size)		(*(const u8 (*)[size])(from))
#define shuffle_bytes(value, order)	INSN("vpshufb", value, order)
#define u32v_min(a, b)			INSN("vpminud", a, b)

static __always_inline u32v widen(const u8 *from, u32 bytes)
{
	u32v lanes;

	if (bytes == 1)
		asm("vpmovzxbd %1, %0" : OUT(lanes) : "m" (bytes_at(from, LANES)));
	else if (bytes == 2)
		asm("vpmovzxwd %1, %0" : OUT(lanes) : "m" (bytes_at(from, 2 * LANES)));
	else
		lanes = u32v_load(from);
	return lanes;
}

/* scale_to() for the even lanes, which are all that vpmuludq reads. Results are the high halves. */
static __always_inline u64v scale_even(u64v high, u64v low, u32v range)
{
	return (u64v)INSN("vpmuludq", high, range) + ((u64v)INSN("vpmuludq", low, range) >> 32);
}

static __always_inline u32v scale_to(u32v high, u32v low, u32 range)
{
	u64v even = scale_even((u64v)high, (u64v)low, u32v_of(range));
	u64v odd = scale_even((u64v)high >> 32, (u64v)low >> 32, u32v_of(range));

	return (u32v)(even >> 32 | (odd & ~(u64)U32_MAX));
}

/* The first 16 bytes of every fourth item. Each back end defines this for its own width. */
static __always_inline u32v load_row(const u8 *text, const u32 *start);

/* Load four rows, and transpose: @x gets the first word of each item. */
static __always_inline void load_12_bytes(const u8 *text, const u32 *start, u32v *x, u32v *y,
					  u32v *z)
{
	u32v row0 = load_row(text, start), row1 = load_row(text, start + 1);
	u32v row2 = load_row(text, start + 2), row3 = load_row(text, start + 3);
	u32v low01 = INSN("vpunpckldq", row0, row1), low23 = INSN("vpunpckldq", row2, row3);

	*x = INSN("vpunpcklqdq", low01, low23);
	*y = INSN("vpunpckhqdq", low01, low23);
	*z = INSN("vpunpcklqdq", INSN("vpunpckhdq", row0, row1), INSN("vpunpckhdq", row2, row3));
}

static __always_inline u32v first_bytes(u32v word, u32 index, u32v bytes)
{
	/* The bits to keep of this word. The subtraction stops at 0, and 32 or more keeps all. */
	u32v bits = index ? INSN("vpsubusw", bytes << 3, u32v_of(32 * index)) : bytes << 3;

	return word & ~INSN("vpsllvd", u32v_of(U32_MAX), bits);
}

static __always_inline u64v bits_at(const u8 *positions, u32 word)
{
	u64v shifts;

	asm("vpmovzxbq %1, %0" : OUT(shifts) : "m" (bytes_at(positions + word, WORDS_AT_ONCE)));
	/* A shift by 64 or more leaves nothing. */
	return (u64v)INSN("vpsllvq", u64v_of(1), shifts);
}

/* Look up the count of ones for each half byte, and then sum the bytes of each word. */
static __always_inline u64v ones_in_words(u64v words)
{
	const u32v ones = u32v_fours(0x02010100, 0x03020201, 0x03020201, 0x04030302);
	u32v bytes = shuffle_bytes(ones, (u32v)words & 0x0f0f0f0f) +
		     shuffle_bytes(ones, (u32v)words >> 4 & 0x0f0f0f0f);

	return (u64v)INSN("vpsadbw", bytes, u32v_of(0));
}
