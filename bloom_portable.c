// SPDX-License-Identifier: GPL-2.0
/* The stages in plain C, one item and one word at a time, for any CPU and any context. */
#include <linux/bitops.h>
#include <linux/jhash.h>

#include "bloom_batch.h"

#define STAGE(name)	bloom_portable_##name
#define ITEMS_AT_ONCE	1
#define WORDS_AT_ONCE	1
#define GROUPS_AT_ONCE	2

typedef u32 u32v;
typedef u64 u64v;

#define u32v_of(value)		((u32)(value))
#define u64v_of(value)		((u64)(value))
#define u32v_load(from)		(*(from))
#define u64v_load(from)		(*(from))
#define u32v_store(to, value)	(*(to) = (value))
#define u64v_store(to, value)	(*(to) = (value))
#define store_le32(to, value)	(*(to) = cpu_to_le32(value))
#define keep_in_memory(array)
#define sum_changes(sum, words)	(sum)
#define all_zero(value)		(!(value))
#define any_negative(value)	((s32)(value) < 0)
#define ones_where_above(a, b)	(-(u32)((a) > (b)))
#define lesser(a, b)		min(a, b)
#define greater(a, b)		max(a, b)
#define pick_of_8(table, index)	((table)[index])
#define ones_if(byte, value)	(-(u64)(*(byte) == (value)))
#define store_low_bytes(to, x)	(*(to) = (x))
#define count_bits(value)	hweight64(value)
#define first_bit(value)	__ffs64((value) | BIT_ULL(63))

static __always_inline u64 count_change(u64 sum, u64 old, u64 new)
{
	sum += old < new;
	/* Or the compiler saves all eight words up, in more registers than there are. */
	OPTIMIZER_HIDE_VAR(sum);
	return sum;
}

static __always_inline u32 choose(u32 test, u32 then, u32 otherwise)
{
	return otherwise ^ ((then ^ otherwise) & test);
}

static __always_inline u32 minus_or_0(u32 value, u32 amount)
{
	return value - min(value, amount);
}

static __always_inline u32 ones_from(u32 bit)
{
	return U64_MAX << min(bit, 32U);
}

static __always_inline u64 match_bytes(const u8 *text, u8 byte, size_t wanted)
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
		if (wanted <= i + 8)
			break;
	}
	return found;
}

static __always_inline void load_12_bytes(const u8 *text, const u32 *start, u32 *x, u32 *y, u32 *z)
{
	*x = get_unaligned_le32(text + *start);
	*y = get_unaligned_le32(text + *start + 4);
	*z = get_unaligned_le32(text + *start + 8);
}

static __always_inline u32 scale_to(u32 high, u32 low, u32 range)
{
	return ((u64)high * range + ((u64)low * range >> 32)) >> 32;
}

#define BITS_4(from)	BIT_ULL(from), BIT_ULL((from) + 1), BIT_ULL((from) + 2), BIT_ULL((from) + 3)
#define BITS_16(from)	BITS_4(from), BITS_4((from) + 4), BITS_4((from) + 8), BITS_4((from) + 12)

static __always_inline u64 bits_at(const u8 *place)
{
	static const u64 bits[2 * BLOOM_NO_PLACE] = { BITS_16(0), BITS_16(16), BITS_16(32),
						      BITS_16(48) };

	return bits[*place];
}

#include "bloom_stages.h"

/* The hash of one item of any length. No byte beyond it is read, unless it is @padded. */
u64 bloom_jhash(const u8 *item, u32 length, u64 seed, bool padded)
{
	struct jhash_state state = jhash_begin(length, seed);
	const u32 start = 0;
	u8 tail[12] = { };
	u32 high, low;

	for (; state.left > 12; item += 12)
		jhash_round(&state, item, &start, true);
	jhash_end(state, padded ? item : memcpy(tail, item, state.left), &start, length, &high,
		  &low);
	return (u64)high << 32 | low;
}
