/* SPDX-License-Identifier: GPL-2.0 */
/* As much of the kernel's API as the sizing files use, so that they build in userspace. */
#ifndef BLOOM_SHIM_H
#define BLOOM_SHIM_H

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

typedef unsigned char u8;
typedef unsigned int u32;
typedef unsigned long long u64;

#define U32_MAX				(~0U)
#define U64_MAX				(~0ULL)
#define __printf(string, first)		__attribute__((__format__(printf, string, first)))
#define ARRAY_SIZE(array)		(sizeof(array) / sizeof(*(array)))
#define DIV_ROUND_UP(n, d)		(((n) + (d) - 1) / (d))
#define min(a, b)	({ __auto_type _x = (a); __auto_type _y = (b); _x < _y ? _x : _y; })
#define max(a, b)	({ __auto_type _p = (a); __auto_type _q = (b); _p > _q ? _p : _q; })
#define clamp_t(type, value, low, high)	min(max((type)(value), (type)(low)), (type)(high))
#define check_add_overflow		__builtin_add_overflow
#define check_mul_overflow		__builtin_mul_overflow
#define div_u64(n, d)			((u64)(n) / (u32)(d))
#define div64_u64(n, d)			((u64)(n) / (u64)(d))
#define fls64(value)			(64 - __builtin_clzll(value))

static inline u64 div_u64_rem(u64 n, u32 d, u32 *rest)
{
	*rest = n % d;
	return n / d;
}

/* For a @shift of 1 to 64. In halves, since 32-bit machines have no wider type. */
static inline u64 mul_u64_u64_shr(u64 a, u64 b, unsigned int shift)
{
	u64 inner = (a >> 32) * (u32)b + ((u64)(u32)a * (u32)b >> 32);
	u64 outer = (b >> 32) * (u32)a + (u32)inner;
	u64 high = (a >> 32) * (b >> 32) + (inner >> 32) + (outer >> 32);

	return high << (64 - shift) | a * b >> 1 >> (shift - 1);
}

static inline u32 int_sqrt64(u64 value)
{
	u64 root = 0, bit;

	for (bit = 1U << 31; bit; bit >>= 1)
		if ((root + bit) * (root + bit) <= value)
			root += bit;
	return root;
}

/* The sizing files only ever allow the newline in @text. */
static inline bool sysfs_streq(const char *text, const char *word)
{
	size_t length = strlen(word);

	return !strncmp(text, word, length) && (!text[length] || !strcmp(text + length, "\n"));
}

#endif /* BLOOM_SHIM_H */
