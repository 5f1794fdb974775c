// SPDX-License-Identifier: GPL-2.0
/* The stages for NEON on little-endian arm64: four items, or a quarter of a block, at a time. */
#define STAGES		bloom_neon_stages
#define LANES		4
#define GROUPS_AT_ONCE	4
#define IN(vector)	"w" (vector)
#define OUT(vector)	"=w" (vector)
#include "vector.h"

/* An instruction on one or two vectors. The @text names its result %0, and those %1 and %2. */
#define UNARY(text, value) ({						\
	u32v __result;							\
	asm(text : "=w" (__result) : "w" (value));			\
	__result;							\
})
#define BINARY(text, first, second) ({					\
	u32v __result;							\
	asm(text : "=w" (__result) : "w" (first), "w" (second));	\
	__result;							\
})
/* An instruction on two vectors, with elements of one @shape. */
#define INSN(name, shape, first, second) \
	BINARY(name " %0." shape ", %1." shape ", %2." shape, first, second)

/* ---- Lanes ---- */

#define shuffle_bytes(value, order)	BINARY("tbl %0.16b, {%1.16b}, %2.16b", value, order)

#define rotate_bits(word, shift) ({						\
	u32v __left = (word) << (shift);					\
	asm("usra %0.4s, %1.4s, %2" : "+w" (__left) : "w" (word), "i" (32 - (shift)));	\
	__left;									\
})
/* A rotation by whole bytes is one shuffle. */
#define rol32(word, shift) __builtin_choose_expr((shift) % 8, rotate_bits(word, shift),	\
						 shuffle_bytes(word, ROTATED_BYTES(shift)))

#define u32v_min(a, b)		INSN("umin", "4s", a, b)
#define any_negative(value)	any_bit((value) >> 31)
#define any_above(a, b)		any_bit(ones_where_above(a, b))
#define all_above(a, b)		(!any_bit(~ones_where_above(a, b)))
#define bit_index(value)		(31 - UNARY("clz %0.4s, %1.4s", value))
#define blend(ones, then, otherwise)	(((then) & (ones)) | ((otherwise) & ~(ones)))
#define sum_of(value)		(UNARY("addv %s0, %1.4s", value)[0])
/* A vector that starts with 2, 4 or 8 bytes from memory. */
#define load_first(type, from)	((u32v)(u64v) { get_unaligned_##type(from) })

static __always_inline bool any_bit(u32v value)
{
	return ((u64v)INSN("umaxp", "4s", value, value))[0];
}

static __always_inline u32v widen(const u8 *from, u32 bytes)
{
	if (bytes == 1)
		return shuffle_bytes(load_first(le32, from), LANE_NUMBERS | 0xffffff00);
	return bytes == 2 ? UNARY("uxtl %0.4s, %1.4h", load_first(le64, from)) : u32v_load(from);
}

#define store_low_bytes(to, value) \
	put_unaligned_le32(shuffle_bytes(value, u32v_of(0x0c080400))[0], to)

static __always_inline void store_pairs(__le64 *to, u32v low, u32v high)
{
	u32v_store(to, INSN("zip1", "4s", low, high));
	u32v_store(to + WORDS_AT_ONCE, INSN("zip2", "4s", low, high));
}

static __always_inline u32v compress(u32v value, u32v test, size_t *kept)
{
	/* One sum gives both the set of dropped lanes, in its low four bits, and their count. */
	u32 dropped = sum_of(ones_where_equal(test, 0) & (u32v_list(1, 2, 4, 8) + 16));

	*kept = LANES - dropped / 16;
	return shuffle_bytes(value, widen(lanes_but(dropped % 16), 1) * 0x04040404 + 0x03020100);
}

static __always_inline u32v scale_to(u32v high, u32v low, u32 range)
{
	u32v by = u32v_of(range);
	u64v first = (u64v)BINARY("umull %0.2d, %1.2s, %2.2s", low, by) >> 32;
	u64v last = (u64v)BINARY("umull2 %0.2d, %1.4s, %2.4s", low, by) >> 32;

	asm("umlal %0.2d, %2.2s, %3.2s; umlal2 %1.2d, %2.4s, %3.4s"
	    : "+&w" (first), "+w" (last) : "w" (high), "w" (by));
	return INSN("uzp2", "4s", first, last);
}

/* ---- Text ---- */

/* A byte that is all ones becomes its own bit, and neighbours are summed until two are left. */
static __always_inline u64 bits_of_bytes(u32v ones)
{
	u32v bits = ones & (u32v)u64v_of(0x8040201008040201);

	bits = INSN("addp", "16b", bits, bits);
	bits = INSN("addp", "16b", bits, bits);
	return (u16)INSN("addp", "16b", bits, bits)[0];
}

#define same_bytes(bytes, byte)	INSN("cmeq", "16b", bytes, u32v_of((byte) * 0x01010101U))
#define bytes_equal(bytes, byte)	bits_of_bytes(same_bytes(bytes, byte))

/* Load from four items, and transpose: @x gets the first word of each. */
static __always_inline void load_12_bytes(const u8 *text, const u32 *start, u32v *x, u32v *y,
					  u32v *z)
{
	u32v row0 = u32v_load(text + start[0]), row1 = u32v_load(text + start[1]);
	u32v row2 = u32v_load(text + start[2]), row3 = u32v_load(text + start[3]);
	u32v even01 = INSN("uzp1", "4s", row0, row1), even23 = INSN("uzp1", "4s", row2, row3);

	*x = INSN("uzp1", "4s", even01, even23);
	*y = INSN("uzp1", "4s", INSN("uzp2", "4s", row0, row1), INSN("uzp2", "4s", row2, row3));
	*z = INSN("uzp2", "4s", even01, even23);
}

static __always_inline u32v first_bytes(u32v word, u32 index, u32v bytes)
{
	u32v numbers = u32v_of(0x03020100 + 0x04040404 * index);

	return word & INSN("cmhi", "16b", in_each_byte(bytes), numbers);
}

/* ---- Blocks ---- */

/* The same load serves all vectors of a block. A shift by 64 to 127 leaves nothing. */
#define bits_at(positions, word) \
	((u64v)INSN("ushl", "2d", u64v_of(1), \
		    shuffle_bytes(load_first(le64, positions), ((u64v) { word, (word) + 1 }))))

#define no_bits(words)		(!any_bit((u32v)(words)))
#define note_changes(changes, old, new, vector)	((changes) + (u32v)((old) != (new)))
/* A comparison gives -1 in both lanes of each word that has changed. */
#define count_changes(changes)	(-sum_of(changes) / 2)
#define ones_in_words(words) \
	((u64v)UNARY("cnt %0.16b, %1.16b; uaddlp %0.8h, %0.16b;" \
		     "uaddlp %0.4s, %0.8h; uaddlp %0.2d, %0.4s", words))

static __always_inline u32 odd_words(u64v words)
{
	return (words[0] & 1) | (words[1] & 1) << 1;
}

/* ---- Buckets ---- */

#define slots_tagged(bucket, tag)	(bytes_equal(u64v_load(bucket), tag) & BLOOM_ALL_SLOTS)

static __always_inline u32 slots_holding(const struct bloom_bucket *bucket,
					 struct bloom_fingerprint fp)
{
	u32v first = ones_where_equal(u32v_load(bucket->words), fp.word);
	u32v second = ones_where_equal(u32v_load(bucket->words + 4), fp.word);
	u32v third = ones_where_equal(u32v_load(bucket->words + 8), fp.word);
	/* A byte for each slot. */
	u32v same = INSN("uzp1", "16b", INSN("uzp1", "8h", first, second),
			 INSN("uzp1", "8h", third, u32v_of(0)));

	return bits_of_bytes(same & same_bytes(u64v_load(bucket), fp.tag));
}

#include "stages.h"
