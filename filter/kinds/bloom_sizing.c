// SPDX-License-Identifier: GPL-2.0
/*
 * The size of a Bloom layer: what a shape does as it fills, and the search for the best.
 *
 * Only exact integer operations are used, so that one sizing gives one shape
 * on every machine. docs/sizing.md has the formulas.
 */
#include "../sizing.h"
#include "bloom.h"

#define DEFAULT_P	(BLOOM_CERTAIN / 100)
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

/* The chance that one probe of one item does not set a given bit, out of @bits. */
static u64 chance_of_missing(struct bloom_shape shape, u64 bits)
{
	return ~bloom_chance(shape.k, bits * bloom_shape_probes(shape));
}

/* The chance that @bits bits are all 1 after @load probes, each of which is @missing any one. */
static u64 block_rate(u64 missing, u64 load, u32 bits)
{
	return power(~power(missing, load), bits);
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
	u64 missing = chance_of_missing(shape, BLOOM_BLOCK_BITS);
	u64 sum = 0, total = 0, weight, load;

	/* The peak and the loads above it. Each weight follows from the one before. */
	for (load = peak, weight = PEAK_WEIGHT; weight; load++) {
		sum += bloom_chance_of(weight, block_rate(missing, load, bits));
		total += weight;
		if (load == trials)
			break;
		weight = bloom_chance_of(weight, bloom_chance(trials - load, (load + 1) * others));
	}
	/* The loads below the peak. */
	for (load = peak, weight = PEAK_WEIGHT; load; load--) {
		weight = bloom_chance_of(weight, bloom_chance(load * others, trials - load + 1));
		if (!weight)
			break;
		sum += bloom_chance_of(weight, block_rate(missing, load - 1, bits));
		total += weight;
	}
	/* sum / total, as a chance. */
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
	/* An absent item may also have the very hash of a present one: a chance of items / 2^64. */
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
static u64 bloom_shape_capacity(struct bloom_shape shape, u64 rate)
{
	return first_above(bloom_shape_rate, shape, rate, saturating_items(shape)) - 1;
}

/* The bits expected to be set halfway between @items items and one more. */
static u64 bits_past(struct bloom_shape shape, u64 items)
{
	u64 bits = bloom_shape_bits(shape), probes = bloom_shape_probes(shape);
	u64 zero = chance_of_missing(shape, bits), now = power(zero, items * probes);
	u64 next = bloom_chance_of(now, power(zero, probes));

	return bits - bloom_chance_of(bits, now / 2 + next / 2);
}

/* The number of distinct items that best explains @bits_set. */
u64 bloom_shape_items(struct bloom_shape shape, u64 bits_set)
{
	if (!bits_set)
		return 0;
	return max_t(u64, first_above(bits_past, shape, bits_set - 1, saturating_items(shape)), 1);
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

/* With fewer blocks, a filter's rate is too much a matter of luck. */
#define MIN_BLOCKS	56

/* Each probe is a cache miss, so in choosing k, one more has to save 2% of the memory. */
static u64 with_probe_cost(u64 amount, u32 k)
{
	return amount + div_u64(amount * ((k - 1) / BLOOM_BLOCK_WORDS), 50);
}

static bool holds(u32 blocks, u32 k, u64 items, u64 rate)
{
	struct bloom_shape shape = { blocks, k };

	return bloom_shape_rate(shape, bloom_with_slack(items, k)) <= rate;
}

/* The best k for @rate is log2(1 / @rate) in the textbook, and a little less in blocks. */
static void k_range(u32 given, u64 rate, u32 *first, u32 *last)
{
	u32 textbook = 65 - fls64(rate | 2);	/* the 2 keeps it at 63 or less */

	if (given) {
		*first = given;
		*last = given;
	} else {
		*first = max(textbook * 3 / 4, 1U);
		*last = textbook;
	}
}

/* Find the smallest shape that holds @items within @rate. A k other than 0 is kept. */
bool bloom_shape_fit(struct bloom_shape *shape, u64 items, u64 rate)
{
	u32 k, last;

	shape->blocks = 0;
	for (k_range(shape->k, rate, &k, &last); k <= last; k++) {
		u32 low = MIN_BLOCKS, high = BLOOM_MAX_BLOCKS;

		/* A later k is of interest only if it needs no more blocks than the best so far. */
		if (shape->blocks)
			high = shape->blocks;
		if (!holds(high, k, items, rate))
			continue;
		while (low < high) {
			u32 middle = low + (high - low) / 2;

			if (holds(middle, k, items, rate))
				high = middle;
			else
				low = middle + 1;
		}
		if (!shape->blocks ||
		    with_probe_cost(high, k) < with_probe_cost(shape->blocks, shape->k))
			*shape = (struct bloom_shape){ high, k };
	}
	return shape->blocks;
}

/* The k with which @blocks hold the most items within @rate. */
static u32 bloom_best_k_for_rate(u32 blocks, u64 rate)
{
	u32 k, last, best = 1;
	u64 most = 0;

	for (k_range(0, rate, &k, &last); k <= last; k++) {
		u64 items = bloom_shape_capacity((struct bloom_shape){ blocks, k }, rate);

		if (with_probe_cost(items, best) > with_probe_cost(most, k)) {
			most = items;
			best = k;
		}
	}
	return best;
}

/* The k with which @items in @blocks have the lowest rate. */
static u32 bloom_best_k_for_items(u32 blocks, u64 items)
{
	u64 lowest = BLOOM_CERTAIN;
	u32 k, best = 1;

	for (k = 1; k <= BLOOM_MAX_K; k++) {
		struct bloom_shape shape = { blocks, k };
		u64 rate = bloom_shape_rate(shape, with_probe_cost(min(items, 1ULL << 48), k));

		if (rate < lowest) {
			lowest = rate;
			best = k;
		}
	}
	return best;
}

static u64 rate_of_layers(const struct bloom_sizing *sizing, u64 items)
{
	return bloom_chance_any(bloom_shape_rate(bloom_sizing_shape(sizing), items),
				bloom_sizing_layers(sizing));
}

static int derive_n(struct bloom_sizing *sizing, struct bloom_why *why)
{
	u64 rate = div_u64(sizing->p, bloom_sizing_layers(sizing));
	struct bloom_decimal p;

	if (!sizing->k)
		sizing->k = bloom_best_k_for_rate(bloom_sizing_shape(sizing).blocks, rate);
	sizing->n = bloom_shape_capacity(bloom_sizing_shape(sizing), rate);
	if (!sizing->n)
		return bloom_refuse(why, -EINVAL,
				    "m=%llu with k=%u cannot hold even one item at p=%s",
				    sizing->m, sizing->k, bloom_chance_text(sizing->p, &p));
	/* Adds will stop at p, and must not stop before n, however the bits fall. */
	if (sizing->strict) {
		u64 slack = bloom_with_slack(sizing->n, sizing->k) - sizing->n;

		sizing->n -= min(slack, sizing->n - 1);
	}
	return 0;
}

static int derive_p(struct bloom_sizing *sizing, struct bloom_why *why)
{
	struct bloom_decimal got, p;
	u64 rate, unlucky;

	if (!sizing->k)
		sizing->k = bloom_best_k_for_items(bloom_sizing_shape(sizing).blocks, sizing->n);
	rate = rate_of_layers(sizing, sizing->n);
	unlucky = rate_of_layers(sizing, bloom_with_slack(sizing->n, sizing->k));
	if (!sizing->p_stated)
		sizing->p = clamp_t(u64, unlucky, BLOOM_MIN_P, BLOOM_MAX_P);
	if (rate > sizing->p)
		return bloom_refuse(why, -EINVAL,
				    "m=%llu with n=%llu and k=%u gives a rate of %s, above %sp=%s",
				    sizing->m, sizing->n, sizing->k, bloom_chance_text(rate, &got),
				    sizing->p_stated ? "" : "the highest allowed, ",
				    bloom_chance_text(sizing->p, &p));
	return 0;
}

int bloom_bits_resolve(struct bloom_sizing *sizing, struct bloom_why *why)
{
	bool has_m = bloom_sizing_has(sizing, BLOOM_WORD_M);
	bool has_n = bloom_sizing_has(sizing, BLOOM_WORD_N);
	u32 layers = bloom_sizing_layers(sizing);

	sizing->p_stated = true;
	if (!bloom_sizing_has(sizing, BLOOM_WORD_P)) {
		sizing->p_stated = !has_m && !has_n && !bloom_sizing_has(sizing, BLOOM_WORD_K);
		sizing->p = sizing->p_stated ? BLOOM_SAFE_P : DEFAULT_P;
	}
	sizing->strict = sizing->p_stated;
	if (!has_m)
		return bloom_sizing_fit(sizing, why);
	if (sizing->m > (u64)BLOOM_MAX_BLOCKS * BLOOM_BLOCK_BITS * layers)
		return bloom_refuse(why, -ENOMEM,
				    "m=%llu needs more than the 256 GiB that one layer can have",
				    sizing->m);
	sizing->m = bloom_shape_bits(bloom_sizing_shape(sizing)) * layers;
	return has_n ? derive_p(sizing, why) : derive_n(sizing, why);
}
