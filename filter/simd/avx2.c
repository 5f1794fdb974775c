// SPDX-License-Identifier: GPL-2.0
/* The stages for AVX2: eight items, or half a block, at a time. */
#define STAGES		bloom_avx2_stages
#define LANES		8
#define GROUPS_AT_ONCE	2
#define IN(vector)	"x" (vector)
#define OUT(vector)	"=x" (vector)
#include "avx.h"

/* ---- Lanes ---- */

/* A rotation by whole bytes is one shuffle. */
#define rol32(word, shift) __builtin_choose_expr((shift) % 8,		\
	(word) << (shift) | (word) >> (32 - (shift)),			\
	shuffle_bytes(word, ROTATED_BYTES(shift)))

#define any_negative(value)	(signs(value) != 0)
#define any_above(a, b)		any_negative(ones_where_above(a, b))
#define all_above(a, b)		(signs(ones_where_above(a, b)) == 0xff)

/* A bit for each lane, which is that lane's sign bit. */
static __always_inline u64 signs(u32v value)
{
	u64 bits;

	asm("vmovmskps %1, %k0" : "=r" (bits) : "x" (value));
	return bits;
}

static __always_inline bool any_bit(u32v value)
{
	bool any;

	asm("vptest %1, %1" : "=@ccnz" (any) : "x" (value));
	return any;
}

/* As a float, a power of two is exact, and has its number in the exponent. */
static __always_inline u32v bit_index(u32v value)
{
	asm("vcvtdq2ps %0, %0" : "+x" (value));
	return ((value + value) >> 24) - 127;
}

static __always_inline void store_low_bytes(u8 *to, u32v value)
{
	value = INSN("vpermd", u32v_list(0, 4), shuffle_bytes(value, u32v_of(0x0c080400)));
	asm("vmovq %x1, %0" : "=m" (*(u8 (*)[LANES])to) : "x" (value));
}

static __always_inline void store_pairs(__le64 *to, u32v low, u32v high)
{
	u32v first = INSN("vpunpckldq", low, high), second = INSN("vpunpckhdq", low, high);

	u32v_store(to, INSN("vperm2i128 $0x20,", first, second));
	u32v_store(to + WORDS_AT_ONCE, INSN("vperm2i128 $0x31,", first, second));
}

static __always_inline u32v compress(u32v value, u32v test, size_t *kept)
{
	u64 dropped = signs(ones_where_equal(test, 0));

	*kept = LANES - ones_in(dropped);
	return INSN("vpermd", widen(lanes_but(dropped), 1), value);
}

static __always_inline u32v blend(u32v ones, u32v then, u32v otherwise)
{
	u32v result;

	asm("vblendvps %1, %2, %3, %0" : "=x" (result) : "x" (ones), "x" (then), "x" (otherwise));
	return result;
}

/* ---- Text ---- */

static __always_inline u64 bytes_equal(u64v bytes, u8 byte)
{
	u32v same = INSN("vpcmpeqb", bytes, u32v_of(byte * 0x01010101U));
	u64 found;

	asm("vpmovmskb %1, %k0" : "=r" (found) : "x" (same));
	return found;
}

static __always_inline u32v load_row(const u8 *text, const u32 *start)
{
	u32v row;

	asm("vmovdqu %1, %x0; vinserti128 $1, %2, %0, %0"
	    : "=x" (row)
	    : "m" (bytes_at(text + start[0], 16)), "m" (bytes_at(text + start[4], 16)));
	return row;
}

/* ---- Blocks ---- */

#define no_bits(words)		(!any_bit((u32v)(words)))

/*
 * Gives each word of the block a lane, which is all ones if the word stays the same.
 * The first half of the block gets the even lanes, and the second half the odd ones.
 */
static __always_inline u32v note_changes(u32v same, u64v old, u64v new, u32 vector)
{
	return vector ? INSN("vpblendd $0xaa,", same, old == new) : (u32v)(old == new);
}

#define count_changes(same)	ones_in(signs(same) ^ 0xff)

static __always_inline u32 odd_words(u64v words)
{
	u32 bits;

	asm("vmovmskpd %1, %0" : "=r" (bits) : "x" (words << 63));
	return bits;
}

/* ---- Buckets ---- */

#define slots_tagged(bucket, tag) \
	(bytes_equal(u64v_load((bucket)->tags), tag) & BLOOM_ALL_SLOTS)

static __always_inline u32 slots_holding(const struct bloom_bucket *bucket,
					 struct bloom_fingerprint fp)
{
	u64 first = signs(ones_where_equal(u32v_load(bucket->words), fp.word));
	u64 last = signs(ones_where_equal(u32v_load(bucket->words + 4), fp.word));

	return (first | last << 4) & slots_tagged(bucket, fp.tag);
}

#include "stages.h"
