/* SPDX-License-Identifier: GPL-2.0 */
/* A chance is a probability, held in a u64 as a fraction of 2^64. */
#ifndef BLOOM_CHANCE_H
#define BLOOM_CHANCE_H

#include "deps.h"

#define BLOOM_CERTAIN		U64_MAX

/* A number as users read it. */
struct bloom_decimal {
	char text[24];
};

static inline u64 bloom_chance_of(u64 value, u64 chance)
{
	return mul_u64_u64_shr(value, chance, 64);
}

u64 bloom_chance(u64 part, u64 whole);
u64 bloom_chance_either(u64 a, u64 b);
u64 bloom_chance_any(u64 each, u32 count);
u64 bloom_chance_each(u64 any, u32 count);
u64 bloom_chance_left(u64 total, u64 spent);
const char *bloom_chance_text(u64 chance, struct bloom_decimal *out);

#endif /* BLOOM_CHANCE_H */
