// SPDX-License-Identifier: GPL-2.0
/* The stages in plain C, one item and one word at a time, for any CPU and any context. */
#include <linux/bitops.h>
#include <linux/jhash.h>
#include <linux/sizes.h>

#include "bloom_batch.h"

#define STAGE(name)	bloom_portable_##name
#define ITEMS_AT_ONCE	1
#define WORDS_AT_ONCE	1
#define ENDS_AT_ONCE	2

typedef u32 u32v;
typedef u64 u64v;

#define u32v_of(value)		((u32)(value))
#define u64v_of(value)		((u64)(value))
#define u32v_load(from)		(*(from))
#define u64v_load(from)		(*(from))
#define u32v_store(to, value)	(*(to) = (value))
#define u64v_store(to, value)	(*(to) = (value))
#define u64v_sum(value)		(value)
#define all_zero(value)		(!(value))
#define any_negative(value)	((s32)(value) < 0)
#define count_zeros(sum, value)	((sum) + !(value))
#define count_bits(value)	hweight64(value)
#define first_bit(value)	__ffs64((value) | BIT_ULL(63))

static __always_inline u32 where_negative(u32 test, u32 then, u32 otherwise)
{
	return any_negative(test) ? then : otherwise;
}

static __always_inline u32 minus_or_0(u32 value, u32 amount)
{
	return value - min(value, amount);
}

static __always_inline u32 ones_from(u32 bit)
{
	return U64_MAX << min(bit, 32U);
}

static __always_inline u64 match_64_bytes(const u8 *text, u8 byte)
{
	const u64 ones = U64_MAX / 0xff, low = ones * 0x7f;
	u64 found = 0;
	int i;

#pragma GCC unroll 8
	for (i = 0; i < 64; i += 8) {
		u64 word = get_unaligned_le64(text + i) ^ ones * byte;

		/* Set the top bit of each zero byte; the product gathers those eight. */
		word = ~(((word & low) + low) | word | low);
		found |= (word * 0x0002040810204081ULL >> 56) << i;
	}
	return found;
}

static __always_inline void load_12_bytes(const u8 *text, const u32 *start, u32 left, bool padded,
					  u32 *x, u32 *y, u32 *z)
{
	u8 tail[12] = { };

	text += *start;
	if (!padded)
		text = memcpy(tail, text, min_t(u32, left, sizeof(tail)));
	*x = get_unaligned_le32(text);
	*y = get_unaligned_le32(text + 4);
	*z = get_unaligned_le32(text + 8);
}

static __always_inline void store_halves(u64 *to, u32 high, u32 low)
{
	*to = (u64)high << 32 | low;
}

#include "bloom_stages.h"

/* The hash of one item of any length, reading no byte beyond it. */
u64 bloom_jhash(const u8 *item, u32 length, u64 seed)
{
	const u32 start = 0;
	u64 hash;

	jhash_group(item, &start, length, seed, false, &hash);
	return hash;
}

/*
 * lane_sets[bits - 1] has 16 ways to give @bits of a block's words a bit each:
 * start at any word, and step by 1 or by 3. With both steps, two words get
 * bits together about as often as independent ones, which the formulas assume.
 */
#define LANE(bits, set, word)	((((word) - (set)) * ((set) < 8 ? 1 : 3) & 7) < (bits))
#define SET(b, s)		{ LANE(b, s, 0), LANE(b, s, 1), LANE(b, s, 2), LANE(b, s, 3), \
				  LANE(b, s, 4), LANE(b, s, 5), LANE(b, s, 6), LANE(b, s, 7) }
#define SETS(b)			{ SET(b, 0), SET(b, 1), SET(b, 2), SET(b, 3), \
				  SET(b, 4), SET(b, 5), SET(b, 6), SET(b, 7), \
				  SET(b, 8), SET(b, 9), SET(b, 10), SET(b, 11), \
				  SET(b, 12), SET(b, 13), SET(b, 14), SET(b, 15) }

static const u64 lane_sets[BLOOM_LANES][16][BLOOM_LANES] __aligned(BLOOM_BLOCK_BYTES) = {
	SETS(1), SETS(2), SETS(3), SETS(4), SETS(5), SETS(6), SETS(7), SETS(8)
};

/*
 * Salts are the powers of one multiplier, so an item's salted hashes are the
 * output of a congruential generator that its hash has seeded. The layer at
 * @index takes its own stretch of them, and so errs on other items than the rest.
 */
void bloom_array_init(struct bloom_array *array, u64 *words, struct bloom_shape shape, u32 index)
{
	const u64 multiplier = 0xf1357aea2e62a9c5ULL;
	u64 salt = int_pow(multiplier, index * ARRAY_SIZE(array->probe) * 2);
	u32 i;

	array->words = words;
	array->shape = shape;
	array->probes = bloom_shape_probes(shape);
	for (i = 0; i < array->probes; i++) {
		array->probe[i].block_salt = salt *= multiplier;
		array->probe[i].bits_salt = salt *= multiplier;
		array->probe[i].lanes = lane_sets[bloom_shape_probe_bits(shape, i) - 1];
	}
}
