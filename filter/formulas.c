// SPDX-License-Identifier: GPL-2.0
/*
 * What a Bloom layer of a given shape does as it fills: its false-positive
 * rate, and the items behind a count of set bits.
 *
 * Only exact integer operations are used, so that one sizing gives one shape
 * on every machine. docs/sizing.md has the formulas.
 */
#include "chance.h"
#include "formulas.h"

/* Past this many items for each bit, the chance that a bit is 0 rounds to 0. */
#define SATURATED	48

/* The weight of the likeliest block load. All weights sum to less than 2^63. */
#define PEAK_WEIGHT	(1ULL << 54)

static u64 power(u64 chance, u64 times)
{
	u64 product = BLOOM_CERTAIN;

	for (; times; times >>= 1, chance = bloom_chance_of(chance, chance))
		if (times & 1)
			product = bloom_chance_of(product, chance);
	return product;
}

static u64 saturating_items(struct bloom_shape shape)
{
	return div_u64(bloom_shape_bits(shape) * SATURATED, shape.k);
}

/* The chance that one probe of one item leaves a given bit among @bits alone. */
static u64 spared(struct bloom_shape shape, u64 bits)
{
	return ~bloom_chance(shape.k, bits * bloom_shape_probes(shape));
}

/*
 * The chance that @bits bits of a random block are all 1. Blocks are loaded
 * unevenly, so this is a mean over the binomial distribution of their loads,
 * summed outward from its peak until the weights vanish.
 */
static u64 probe_rate(struct bloom_shape shape, u64 items, u32 bits)
{
	u64 trials = items * bloom_shape_probes(shape), others = shape.blocks - 1;
	u64 peak = min(div_u64(trials + 1, shape.blocks), trials);
	u64 zero = spared(shape, BLOOM_BLOCK_BITS), sum = 0, total = 0;
	int step;

	for (step = -1; step <= 1; step += 2) {
		u64 weight = PEAK_WEIGHT, load = peak, ratio;

		while (weight) {
			if (load != peak || step > 0) {
				sum += bloom_chance_of(weight, power(~power(zero, load), bits));
				total += weight;
			}
			if (load == (step > 0 ? trials : 0))
				break;
			ratio = step > 0 ? bloom_chance(trials - load, (load + 1) * others) :
					   bloom_chance(load * others, trials - load + 1);
			weight = bloom_chance_of(weight, ratio);
			load += step;
		}
	}
	return mul_u64_u64_shr(sum, div64_u64(BLOOM_CERTAIN, (total >> 32) + 1), 32);
}

/* The expected false-positive rate with @items distinct items added. */
u64 bloom_shape_rate(struct bloom_shape shape, u64 items)
{
	u64 rate = BLOOM_CERTAIN, each = 0;
	u32 probe, bits = 0;

	if (items >= saturating_items(shape))
		return BLOOM_CERTAIN;
	for (probe = 0; probe < bloom_shape_probes(shape); probe++) {
		if (bits != bloom_shape_probe_bits(shape, probe)) {
			bits = bloom_shape_probe_bits(shape, probe);
			each = probe_rate(shape, items, bits);
		}
		rate = bloom_chance_of(rate, each);
	}
	/* Each item also owns one of the 2^64 hashes. */
	return bloom_chance_either(items, rate);
}

/* The least x up to @most at which the rising function @fn passes @goal. */
static u64 first_above(u64 (*fn)(struct bloom_shape shape, u64 x), struct bloom_shape shape,
		       u64 goal, u64 most)
{
	u64 low = 0;

	while (low < most) {
		u64 middle = low + (most - low) / 2;

		if (fn(shape, middle) > goal)
			most = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* The most items that keep the rate within @rate. */
u64 bloom_shape_capacity(struct bloom_shape shape, u64 rate)
{
	return first_above(bloom_shape_rate, shape, rate, saturating_items(shape)) - 1;
}

/* The bits expected to be set halfway between @items items and one more. */
static u64 bits_past(struct bloom_shape shape, u64 items)
{
	u64 bits = bloom_shape_bits(shape), probes = bloom_shape_probes(shape);
	u64 zero = spared(shape, bits), now = power(zero, items * probes);
	u64 next = bloom_chance_of(now, power(zero, probes));

	return bits - bloom_chance_of(bits, now / 2 + next / 2);
}

/* The number of distinct items that best explains @bits_set. */
u64 bloom_shape_items(struct bloom_shape shape, u64 bits_set)
{
	if (!bits_set)
		return 0;
	return first_above(bits_past, shape, bits_set - 1, saturating_items(shape)) ?: 1;
}

/* The false-positive rate with @bits_set bits set. */
u64 bloom_shape_rate_at(struct bloom_shape shape, u64 bits_set)
{
	if (bits_set == bloom_shape_bits(shape))
		return BLOOM_CERTAIN;
	return bloom_shape_rate(shape, bloom_shape_items(shape, bits_set));
}

/* The most bits that can be set with bloom_shape_rate_at() within @rate. */
u64 bloom_shape_limit(struct bloom_shape shape, u64 rate)
{
	u64 items = bloom_shape_capacity(shape, rate);

	return items ? min(bits_past(shape, items), bloom_shape_bits(shape) - 1) : 0;
}
