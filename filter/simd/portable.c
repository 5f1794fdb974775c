// SPDX-License-Identifier: GPL-2.0
/* The stages for any CPU: one lane wide. Its comments define the operations of every back end. */
#include "../kinds/bloom.h"
#include "../kinds/fingerprint.h"
#include "../kinds/ribbon.h"
#include "../lines.h"

#define STAGES		bloom_portable_stages
#define LANES		1
#define GROUPS_AT_ONCE	2
#define WORDS_AT_ONCE	1

typedef u32 u32v;
typedef u64 u64v;

/* ---- Lanes ---- */

#define LANE_NUMBERS		0
#define u32v_of(value)		((u32)(value))
#define u64v_of(value)		((u64)(value))
#define u32v_load(from)		(*(from))
#define u64v_load(from)		le64_to_cpu(*(from))
#define u32v_store(to, value)	(*(to) = (value))
#define u64v_store(to, value)	(*(to) = cpu_to_le64(value))
/* Store a 64-bit word for each lane, made of its @lo and its @hi. */
#define store_pairs(to, lo, hi)	(*(to) = cpu_to_le64((u64)(hi) << 32 | (lo)))
#define store_low_bytes(to, x)	(*(to) = (x))
#define any_bit(value)		(value)
#define any_negative(value)	((s32)(value) < 0)
#define any_above(a, b)		((a) > (b))
#define all_above(a, b)		((a) > (b))
/* All ones in each lane where the comparison holds, and 0 in the others. */
#define ones_where_above(a, b)	(-(u32)((a) > (b)))
#define ones_where_equal(a, b)	(-(u32)((a) == (b)))
#define u32v_min(a, b)		min(a, b)
/* Repeat a lane's value, which is under 256, in all four of its bytes. */
#define in_each_byte(value)	((value) * 0x01010101)
/* The number of the one bit that is set, or anything if none is. */
#define bit_index(value)		((u32)__ffs64((value) | BIT_ULL(32)))

/* Give each lane the next 1, 2 or 4 @bytes. */
static __always_inline u32 widen(const u8 *from, u32 bytes)
{
	if (bytes == 1)
		return *from;
	return bytes == 2 ? get_unaligned_le16(from) : get_unaligned_le32(from);
}

/* Move the lanes whose @test is not 0 to the front, and say how many are @kept. */
static __always_inline u32 compress(u32 value, u32 test, size_t *kept)
{
	*kept = test != 0;
	return value;
}

/* @then in each lane where @ones is all ones, and @otherwise where it is 0. */
static __always_inline u32 blend(u32 ones, u32 then, u32 otherwise)
{
	return otherwise ^ ((then ^ otherwise) & ones);
}

/* The 64 bits of @high and @low, times @range / 2^64. */
static __always_inline u32 scale_to(u32 high, u32 low, u32 range)
{
	return ((u64)high * range + ((u64)low * range >> 32)) >> 32;
}

/* ---- Text ---- */

/* Its owner may be changing the text, so the compiler must not read it a second time. */
static __always_inline u64 read_text(const u8 *text)
{
	u64 bytes = get_unaligned_le64(text);

	OPTIMIZER_HIDE_VAR(bytes);
	return bytes;
}

#define write_text(to, bytes)	put_unaligned_le64(bytes, to)
/* A bit for each byte of a vector, which is set if that has the given value. */
#define bytes_equal		bloom_bytes_equal

/* The three words that each lane's item has at @start. */
static __always_inline void load_12_bytes(const u8 *text, const u32 *start, u32 *x, u32 *y, u32 *z)
{
	*x = get_unaligned_le32(text + *start);
	*y = get_unaligned_le32(text + *start + 4);
	*z = get_unaligned_le32(text + *start + 8);
}

/* Clear those bytes of @word, which is word @index of the 12 bytes, that lie beyond @bytes. */
static __always_inline u32 first_bytes(u32 word, u32 index, size_t bytes)
{
	static const u8 ones[24] = { [0 ... 11] = 0xff };

	return word & get_unaligned_le32(ones + 12 - bytes + 4 * index);
}

/* ---- Blocks ---- */

#define BITS_4(from)	BIT_ULL(from), BIT_ULL((from) + 1), BIT_ULL((from) + 2), BIT_ULL((from) + 3)
#define BITS_16(from)	BITS_4(from), BITS_4((from) + 4), BITS_4((from) + 8), BITS_4((from) + 12)

/* For each word from @word on, the bit at its position, or no bit if that is 64 or more. */
static __always_inline u64 bits_at(const u8 *positions, u32 word)
{
	/* A table is faster than a comparison and a shift. Worth 4% on questions. */
	static const u64 bits[128] = { BITS_16(0), BITS_16(16), BITS_16(32), BITS_16(48) };

	return bits[positions[word]];
}

#define no_bits(words)		(!(words))
#define ones_in(word)		hweight64(word)
/* For each word, the number of its bits that are 1. */
#define ones_in_words(words)	hweight64(words)
/* A bit for each word, which is its lowest. */
#define odd_words(words)	((u32)(words) & 1)

/* Keep track of how many words differ, as each @vector of a block is done in turn. */
static __always_inline u32 note_changes(u32 changes, u64 old, u64 new, u32 vector)
{
	/* Bits only get set, so a word that differs is larger. This adds 1 with no branch. */
	changes += old < new;
	/* Keeps the sum in one register; without this, GCC spills. Worth 5% on adds. */
	OPTIMIZER_HIDE_VAR(changes);
	return changes;
}

#define count_changes(changes)	(changes)

/* ---- Buckets ---- */

#define slots_tagged		bloom_bucket_tagged
#define slots_holding		bloom_bucket_holding

#include "stages.h"

const struct bloom_backend bloom_portable = { "portable", &bloom_portable_stages };
