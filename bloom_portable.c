// SPDX-License-Identifier: GPL-2.0
/* The stages for any CPU and any context: one lane wide. */
#include <linux/bitops.h>
#include <linux/jhash.h>

#include "bloom_path.h"

#define STAGE(name)	bloom_portable_##name
#define ITEMS_AT_ONCE	1
#define WORDS_AT_ONCE	1
#define BYTES_AT_ONCE	8
#define GROUPS_AT_ONCE	2

typedef u32 u32v;
typedef u64 u64v;

/* ---- Lanes ---- */

#define LANE_NUMBERS		0
#define u32v_of(value)		((u32)(value))
#define u64v_of(value)		((u64)(value))
#define u32v_load(from)		(*(from))
#define u64v_load(from)		(*(from))
#define u32v_store(to, value)	(*(to) = (value))
#define u64v_store(to, value)	(*(to) = (value))
#define store_le32(to, value)	(*(to) = cpu_to_le32(value))
#define store_low_bytes(to, x)	(*(to) = (x))
#define any_bit(value)		(value)
#define any_negative(value)	((s32)(value) < 0)
#define any_above(a, b)		((a) > (b))
#define all_above(a, b)		((a) > (b))
#define ones_where_above(a, b)	(-(u32)((a) > (b)))
#define ones_where_equal(a, b)	(-(u32)((a) == (b)))
#define lesser(a, b)		min(a, b)
#define pick_of_8(table, index)	((table)[index])
/* The number of the one bit that is set, or anything if none is. */
#define only_bit(value)		((u32)__ffs64((value) | BIT_ULL(32)))

/* Give each lane the next 1, 2 or 4 @bytes. */
static __always_inline u32 widen(const u8 *from, u32 bytes)
{
	if (bytes == 1)
		return *from;
	return bytes == 2 ? get_unaligned_le16(from) : get_unaligned_le32(from);
}

/* Move the lanes whose @test is not 0 to the front, and say how many are @kept. */
static __always_inline u32 close_up(u32 value, u32 test, size_t *kept)
{
	*kept = test != 0;
	return value;
}

static __always_inline u32 choose(u32 ones, u32 then, u32 otherwise)
{
	return otherwise ^ ((then ^ otherwise) & ones);
}

/* The 64 bits of @high and @low, times @range / 2^64. */
static __always_inline u32 scale_to(u32 high, u32 low, u32 range)
{
	return ((u64)high * range + ((u64)low * range >> 32)) >> 32;
}

/* ---- Text ---- */

/* A bit for each byte of @word, which is set if that is @byte. */
static __always_inline u64 marks_of(u64 word, u8 byte)
{
	const u64 ones = U64_MAX / 0xff, low = ones * 0x7f;

	word ^= ~(ones * byte);
	/* Set the top bit of each byte that is all ones; the product gathers those eight. */
	return (((word & low) + ones) & word & ~low) * 0x0002040810204081ULL >> 56;
}

static __always_inline u64 copy_and_mark(u8 *to, const u8 *from, u8 byte)
{
	u64 word = get_unaligned_le64(from);

	/* No second read, as it might find other bytes. */
	OPTIMIZER_HIDE_VAR(word);
	put_unaligned_le64(word, to);
	return marks_of(word, byte);
}

static __always_inline void load_12_bytes(const u8 *text, const u32 *start, u32 *x, u32 *y, u32 *z)
{
	*x = get_unaligned_le32(text + *start);
	*y = get_unaligned_le32(text + *start + 4);
	*z = get_unaligned_le32(text + *start + 8);
}

/* Of those three, the @word at @index, less what lies beyond the first @bytes. */
static __always_inline u32 first_bytes(u32 word, u32 index, size_t bytes)
{
	static const u8 ones[24] = { [0 ... 11] = 0xff };
	const u8 *mask = ones + 12 - bytes;

	/* Or the compiler works each of the three addresses out from the start. */
	OPTIMIZER_HIDE_VAR(mask);
	return word & get_unaligned_le32(mask + 4 * index);
}

/* ---- Blocks ---- */

#define EACH_4(f, from)		f(from), f((from) + 1), f((from) + 2), f((from) + 3)
#define EACH_16(f, from)	EACH_4(f, from), EACH_4(f, (from) + 4), EACH_4(f, (from) + 8), \
				EACH_4(f, (from) + 12)
#define EACH_PLACE(f)		EACH_16(f, 0), EACH_16(f, 16), EACH_16(f, 32), EACH_16(f, 48)

/* For each word, the bit at its place, if it has one. */
static __always_inline u64 bits_at(const u8 *place)
{
	static const u64 bits[2 * BLOOM_NO_PLACE] = { EACH_PLACE(BIT_ULL) };

	return bits[*place];
}

/* Whether each word has that bit, in a form to be ANDed together for all_picked(). */
static __always_inline u64 pick_bits(u64 word, const __le32 *places, u32 i)
{
	static const u64 others[] = {
		EACH_PLACE(~BIT_ULL), [BLOOM_NO_PLACE ... 2 * BLOOM_NO_PLACE - 1] = U64_MAX,
	};

	return word | others[le32_to_cpu(*places) >> 8 * i & 0xff];
}

#define all_picked(words)	((words) == U64_MAX)

/* Keep track of how many words differ, through each @part of a block. */
static __always_inline u32 note_changes(u32 changes, u64 old, u64 new, u32 part)
{
	changes += old < new;
	/* Or the compiler saves all eight words up, in more registers than there are. */
	OPTIMIZER_HIDE_VAR(changes);
	return changes;
}

#define count_changes(changes)	(changes)

#include "bloom_stages.h"

/* Where the first @byte is in a padded text, from @at on: at @end or later, if it has none. */
u32 bloom_find(const u8 *text, u32 at, u32 end, u8 byte)
{
	u64 found;

	/* Most lines that come alone are short, and so meet no branch that depends on them. */
	for (; at < end; at += 16) {
		found = marks_of(get_unaligned_le64(text + at), byte) |
			marks_of(get_unaligned_le64(text + at + 8), byte) << 8;
		if (found)
			return at + __ffs64(found);
	}
	return at;
}

/* The hash of one item of any length. No byte beyond it is read, unless it is @padded. */
u64 bloom_jhash(const u8 *item, u32 length, u64 seed, bool padded)
{
	struct jhash_state state = jhash_begin(length, seed);
	u32 high, low, left = length;
	const u32 start = 0;
	u8 tail[12] = { };

	for (; left > 12; left -= 12, item += 12)
		state = jhash_round(state, item, &start);
	jhash_end(state, padded ? item : memcpy(tail, item, left), &start, left, length, &high,
		  &low);
	return (u64)high << 32 | low;
}

/*
 * Say in *@in, if given, whether the one item of @span has all its bits, and
 * @add them. Returns how many changed. With no other items to fill the wait for
 * a block, this has all the probes' blocks on their way at once.
 */
u32 bloom_portable_one(const struct bloom_array *array, const struct bloom_span *span, bool add,
		       u8 *in)
{
	u32 high = span->batch->hash[0][span->first], low = span->batch->hash[1][span->first];
	struct spots spots[ARRAY_SIZE(array->probe)];
	struct pass pass = { array->words, spots };
	u32 i, bits = 0, probes = array->probes;
	bool has = true;

	for (i = 0; i < probes; i++) {
		locate(array->probe[i].salt, array->probe[i].unused, array->shape.blocks, high, low,
		       &spots[i]);
		__builtin_prefetch(block_of(pass, i, 0));
	}
	for (i = 0; i < probes && has; i++) {
		if (add)
			bits += set_bits(pass, i, 0, block_of(pass, i, 0));
		else
			has = has_bits(pass, i, 0);
	}
	if (in)
		*in = has && !bits;
	return bits;
}
