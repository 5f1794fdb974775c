/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The operations that all vector back ends have in common, in the compiler's own vector
 * types. A back end first defines LANES, and the operands IN() and OUT() for assembly.
 *
 * The compiler may use vector registers anywhere in such a back end, so it is only
 * ever called between bloom_backend_begin() and bloom_backend_end(). The kernel has
 * no intrinsics, and builtins differ between compilers, so the rest is assembly.
 */
#include "../kinds/bloom.h"
#include "../kinds/fingerprint.h"
#include "../kinds/ribbon.h"
#include "../lines.h"

#define WORDS_AT_ONCE	(LANES / 2)

#define __vector(bytes)	__attribute__((__vector_size__(bytes), __may_alias__)) __aligned(1)
typedef u32 u32v __vector(4 * LANES);
typedef s32 s32v __vector(4 * LANES);
typedef u64 u64v __vector(4 * LANES);

#define u32v_of(value)		((u32v) { 0 } + (u32)(value))
#define u64v_of(value)		((u64v) { 0 } + (u64)(value))
#define u32v_load(from)		(*(const u32v *)(from))
#define u64v_load(from)		(*(const u64v *)(from))
#define u32v_store(to, value)	(*(u32v *)(to) = (value))
#define u64v_store(to, value)	(*(u64v *)(to) = (value))
/* The first LANES of a list. */
#define u32v_list(...)		u32v_load(((const u32[16]) { __VA_ARGS__ }))
/* The same four in every 16 bytes. */
#define u32v_fours(...)		u32v_list(__VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__)
#define LANE_NUMBERS		u32v_list(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#define ones_where_above(a, b)	((u32v)((s32v)(a) > (s32v)(b)))
#define ones_where_equal(a, b)	((u32v)((a) == (b)))
#define write_text		u64v_store
#define ones_in(word)		__builtin_popcountll(word)

/* The shuffles of bytes that fill each lane with its first one, and that rotate it. */
#define FIRST_BYTES		(0x04040404 * u32v_fours(0, 1, 2, 3))
#define ROTATED_BYTES(shift) \
	(FIRST_BYTES + lower_32_bits(0x0302010003020100ULL >> (32 - (shift))))
#define in_each_byte(value)	shuffle_bytes(value, FIRST_BYTES)

/* A back end defines this anew, which lets jhash's own macros work on vectors. */
#undef rol32

/* The empty assembly keeps the compiler from reading twice a text that may be changing. */
static __always_inline u64v read_text(const u8 *text)
{
	u64v bytes = u64v_load(text);

	asm("" : OUT(bytes) : "0" (bytes));
	return bytes;
}

/*
 * The numbers of those of eight lanes that are not in the bit set @dropped, a byte each, for
 * compress(). Each macro doubles the table: first with one more lane kept, and then without.
 */
static __always_inline const u8 *lanes_but(size_t dropped)
{
#define SETS_1(list)	(list) << 8, (list)
#define SETS_2(list)	SETS_1((list) << 8 | 1), SETS_1(list)
#define SETS_3(list)	SETS_2((list) << 8 | 2), SETS_2(list)
#define SETS_4(list)	SETS_3((list) << 8 | 3), SETS_3(list)
#define SETS_5(list)	SETS_4((list) << 8 | 4), SETS_4(list)
#define SETS_6(list)	SETS_5((list) << 8 | 5), SETS_5(list)
#define SETS_7(list)	SETS_6((list) << 8 | 6), SETS_6(list)
	static const u64 lists[256] = { SETS_7(7ULL), SETS_7(0ULL) };

	return (const u8 *)&lists[dropped];
}
