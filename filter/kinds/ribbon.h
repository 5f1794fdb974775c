/* SPDX-License-Identifier: GPL-2.0 */
/* The static kind: where an item's row lies. ribbon.c has the picture. */
#ifndef BLOOM_KINDS_RIBBON_H
#define BLOOM_KINDS_RIBBON_H

#include "kind.h"

/* All of this file is part of the snapshot format, and can never change. */
#define BLOOM_LEVELS		4
#define BLOOM_GROUP_SLOTS	64
#define BLOOM_BAND_STARTS	256
#define BLOOM_BAND_GROUPS	(BLOOM_BAND_STARTS / BLOOM_GROUP_SLOTS)
/* The threshold that bumps all of a band's starts. Any other bumps those below it. */
#define BLOOM_ALL_BUMPED	255

struct bloom_level {
	u32 number;
	u32 first_band;
	u32 bands;
};

/* Each level has one band, and 15/16 of those that are left. The last has all of those. */
static __always_inline struct bloom_level bloom_level_at(const struct bloom_layer *layer,
							 u32 number, u32 first_band)
{
	u32 left = layer->bands - first_band - (BLOOM_LEVELS - number);

	if (number < BLOOM_LEVELS - 1)
		left -= left / 16;
	return (struct bloom_level){ number, first_band, 1 + left };
}

static __always_inline struct bloom_level bloom_level_after(const struct bloom_layer *layer,
							    struct bloom_level level)
{
	return bloom_level_at(layer, level.number + 1, level.first_band + level.bands);
}

/* The slot of @level at which the row of @hash starts. It rises with the hash. */
static __always_inline u64 bloom_level_start(struct bloom_level level, u64 hash)
{
	return mul_u64_u64_shr(hash, (u64)level.bands * BLOOM_BAND_STARTS, 64);
}

/* The words of the group that has @slot. A level ends with a group for the tails of its rows. */
static __always_inline __le64 *bloom_level_group(const struct bloom_layer *layer,
						 struct bloom_level level, u64 slot)
{
	size_t first = (size_t)level.first_band * BLOOM_BAND_GROUPS + level.number;

	return (__le64 *)layer->blocks + (first + slot / BLOOM_GROUP_SLOTS) * layer->shape.k;
}

/* The threshold of the band that has @start. The thresholds follow the last group. */
static __always_inline u8 *bloom_level_threshold(const struct bloom_layer *layer,
						 struct bloom_level level, u64 start)
{
	size_t groups = (size_t)layer->bands * BLOOM_BAND_GROUPS + BLOOM_LEVELS;
	u8 *thresholds = (u8 *)((__le64 *)layer->blocks + groups * layer->shape.k);

	return thresholds + level.first_band + start / BLOOM_BAND_STARTS;
}

static __always_inline bool bloom_is_bumped(u64 start, u8 threshold)
{
	return start % BLOOM_BAND_STARTS < threshold || threshold == BLOOM_ALL_BUMPED;
}

/* This gives an item its row in one level, and its hash for the next. No two hashes give one. */
static __always_inline u64 bloom_remix(u64 hash)
{
	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93ULL;
	return hash ^ hash >> 32;
}

/* Bit i tells whether the item has slot start + i. */
static __always_inline u64 bloom_row_of(u64 remixed)
{
	return remixed | 1;
}

/* What the item's slots add up to. Only the low k bits count. */
static __always_inline u32 bloom_sum_of(u64 remixed)
{
	return upper_32_bits(remixed * 0x9e3779b97f4a7c15ULL);
}

/* An item's row, as it falls into two groups that lie side by side. */
struct bloom_row {
	const __le64 *groups;
	u64 first, second;
	u32 sum;
};

/* Find the row of @hash in @level, unless that has bumped it. Any threshold keeps it in there. */
static __always_inline bool bloom_level_row(const struct bloom_layer *layer,
					    struct bloom_level level, u64 hash,
					    struct bloom_row *row)
{
	u64 start = bloom_level_start(level, hash), remixed = bloom_remix(hash);
	u32 shift = start % BLOOM_GROUP_SLOTS;

	row->groups = bloom_level_group(layer, level, start);
	row->first = bloom_row_of(remixed) << shift;
	/* In two steps, because a shift by all 64 bits is undefined. */
	row->second = bloom_row_of(remixed) >> 1 >> (63 - shift);
	row->sum = bloom_sum_of(remixed);
	return likely(!bloom_is_bumped(start, *bloom_level_threshold(layer, level, start)));
}

void bloom_find_bumped_row(const struct bloom_layer *layer, u64 hash, struct bloom_row *row);

static __always_inline void bloom_find_row(const struct bloom_layer *layer, u64 hash,
					   struct bloom_row *row)
{
	if (!bloom_level_row(layer, bloom_level_at(layer, 0, 0), hash, row))
		bloom_find_bumped_row(layer, hash, row);
}

#endif /* BLOOM_KINDS_RIBBON_H */
