// SPDX-License-Identifier: GPL-2.0
/* From the words that were given to the ones that were not, and to the layers of growth. */
#include "bloom_sizing.h"

#define DEFAULT_N	1000000
#define DEFAULT_P	(BLOOM_CERTAIN / 100)

/* With fewer blocks, a filter's rate is too much a matter of luck. */
#define MIN_BLOCKS	56

/* What the first layer may spend of p. The rest is for growth, and for luck. */
static u64 first_share(u64 p)
{
	return div_u64(p, 100) * 92;
}

/*
 * Fullness is judged by the bits set, and a given number of items sets more
 * or fewer. This many items cover some four standard deviations of that.
 */
static u64 with_slack(u64 items, u32 k)
{
	u64 slack = 3ULL * int_sqrt64(div_u64(items, k)) + 2;

	return min(items, U64_MAX - slack) + slack;
}

/* Each probe is a cache miss, so in choosing k, one more has to save 2% of the memory. */
static u64 with_toll(u64 amount, u32 k)
{
	return amount + div_u64(amount * ((k - 1) / BLOOM_LANES), 50);
}

static bool holds(u32 blocks, u32 k, u64 items, u64 rate)
{
	return bloom_shape_rate((struct bloom_shape){ blocks, k }, with_slack(items, k)) <= rate;
}

/* The best k for @rate is log2(1 / @rate) in the textbook, and a little less in blocks. */
static void k_range(u32 given, u64 rate, u32 *first, u32 *last)
{
	u32 textbook = 65 - fls64(rate | 2);

	*first = given ?: max(textbook * 3 / 4, 1U);
	*last = given ?: textbook;
}

/* Find the smallest shape that holds @items within @rate. A k other than 0 is kept. */
bool bloom_shape_fit(struct bloom_shape *shape, u64 items, u64 rate)
{
	u32 k, last;

	shape->blocks = 0;
	for (k_range(shape->k, rate, &k, &last); k <= last; k++) {
		u32 low = MIN_BLOCKS, high = shape->blocks ?: BLOOM_MAX_BLOCKS;

		if (!holds(high, k, items, rate))
			continue;
		while (low < high) {
			u32 middle = low + (high - low) / 2;

			if (holds(middle, k, items, rate))
				high = middle;
			else
				low = middle + 1;
		}
		if (!shape->blocks || with_toll(high, k) < with_toll(shape->blocks, shape->k))
			*shape = (struct bloom_shape){ high, k };
	}
	return shape->blocks;
}

/* The k with which @blocks hold the most items within @rate. */
static u32 best_k_for_rate(u32 blocks, u64 rate)
{
	u32 k, last, best = 1;
	u64 most = 0;

	for (k_range(0, rate, &k, &last); k <= last; k++) {
		u64 items = bloom_shape_capacity((struct bloom_shape){ blocks, k }, rate);

		if (with_toll(items, best) > with_toll(most, k)) {
			most = items;
			best = k;
		}
	}
	return best;
}

/* The k with which @items in @blocks have the lowest rate. */
static u32 best_k_for_items(u32 blocks, u64 items)
{
	u64 lowest = BLOOM_CERTAIN;
	u32 k, best = 1;

	for (k = 1; k <= BLOOM_MAX_K; k++) {
		struct bloom_shape shape = { blocks, k };
		u64 rate = bloom_shape_rate(shape, with_toll(min(items, 1ULL << 48), k));

		if (rate < lowest) {
			lowest = rate;
			best = k;
		}
	}
	return best;
}

/* The shape of each layer that a resolved sizing starts with. */
struct bloom_shape bloom_sizing_shape(const struct bloom_sizing *sizing)
{
	u64 blocks = div_u64(sizing->m - 1, BLOOM_BLOCK_BITS * bloom_sizing_layers(sizing)) + 1;

	return (struct bloom_shape){ blocks, sizing->k };
}

static u64 rate_of_layers(const struct bloom_sizing *sizing, u64 items)
{
	u64 each = bloom_shape_rate(bloom_sizing_shape(sizing), items), rate = 0;
	u32 i;

	for (i = 0; i < bloom_sizing_layers(sizing); i++)
		rate = bloom_chance_either(rate, each);
	return rate;
}

static int derive_m(struct bloom_sizing *sizing, struct bloom_why *why)
{
	u32 layers = bloom_sizing_layers(sizing);
	struct bloom_shape shape = { .k = sizing->k };
	struct bloom_decimal p;

	if (!bloom_shape_fit(&shape, sizing->n, div_u64(first_share(sizing->p), layers)))
		return bloom_refuse(why, -ENOMEM,
				    "n=%llu at p=%s%s needs more than the 256 GiB that one array can have",
				    sizing->n, bloom_chance_text(sizing->p, &p),
				    sizing->k ? " with this k" : "");
	sizing->m = bloom_shape_bits(shape) * layers;
	sizing->k = shape.k;
	return 0;
}

static int derive_n(struct bloom_sizing *sizing, struct bloom_why *why)
{
	u64 rate = div_u64(sizing->p, bloom_sizing_layers(sizing));
	struct bloom_decimal p;

	sizing->k = sizing->k ?: best_k_for_rate(bloom_sizing_shape(sizing).blocks, rate);
	sizing->n = bloom_shape_capacity(bloom_sizing_shape(sizing), rate);
	if (!sizing->n)
		return bloom_refuse(why, -EINVAL,
				    "m=%llu with k=%u cannot hold even one item at p=%s",
				    sizing->m, sizing->k, bloom_chance_text(sizing->p, &p));
	return 0;
}

static int derive_p(struct bloom_sizing *sizing, struct bloom_why *why)
{
	bool stated = bloom_sizing_has(sizing, BLOOM_WORD_P);
	struct bloom_decimal got, p;
	u64 rate;

	sizing->k = sizing->k ?: best_k_for_items(bloom_sizing_shape(sizing).blocks, sizing->n);
	rate = rate_of_layers(sizing, sizing->n);
	if (!stated)
		sizing->p = clamp_t(u64, rate_of_layers(sizing, with_slack(sizing->n, sizing->k)),
				    BLOOM_MIN_P, BLOOM_MAX_P);
	if (rate > sizing->p)
		return bloom_refuse(why, -EINVAL,
				    "m=%llu with n=%llu and k=%u gives a rate of %s, above %sp=%s",
				    sizing->m, sizing->n, sizing->k, bloom_chance_text(rate, &got),
				    stated ? "" : "the highest allowed, ",
				    bloom_chance_text(sizing->p, &p));
	return 0;
}

/* Check the given words against each other, and derive all others but the seed. */
int bloom_sizing_resolve(struct bloom_sizing *sizing, struct bloom_why *why)
{
	bool has_m = bloom_sizing_has(sizing, BLOOM_WORD_M);
	bool has_n = bloom_sizing_has(sizing, BLOOM_WORD_N);
	u32 layers = bloom_sizing_layers(sizing);

	if (!bloom_sizing_has(sizing, BLOOM_WORD_GROW))
		sizing->grow = !has_m && !sizing->window;
	else if (sizing->grow && (has_m || sizing->window))
		return bloom_refuse(why, -EINVAL, "grow=1 contradicts %s, which fixes the size",
				    has_m ? "m" : "window");
	if (!bloom_sizing_has(sizing, BLOOM_WORD_P))
		sizing->p = DEFAULT_P;
	if (!has_m) {
		sizing->n = has_n ? sizing->n : DEFAULT_N;
		return derive_m(sizing, why);
	}

	if (sizing->m > (u64)BLOOM_MAX_BLOCKS * BLOOM_BLOCK_BITS * layers)
		return bloom_refuse(why, -ENOMEM,
				    "m=%llu needs more than the 256 GiB that one array can have",
				    sizing->m);
	sizing->m = bloom_shape_bits(bloom_sizing_shape(sizing)) * layers;
	return has_n ? derive_p(sizing, why) : derive_n(sizing, why);
}

/* What the next layer holds. Every three layers make room for ten times the items. */
u64 bloom_growth_items(u64 items_so_far)
{
	return items_so_far + div_u64(items_so_far, 6);
}

/*
 * The rate that a growing filter's layer of @items may reach, when the older
 * ones have @spent their part of @p: an eighth of what is left, so that some
 * always is. Its hash collisions come on top, as no size can lower those.
 */
u64 bloom_growth_rate(u64 p, u64 spent, u64 items, bool first)
{
	u64 left = bloom_chance_left(p, spent), collisions = with_slack(items, 1);

	if (first)
		return first_share(p);
	/* Adds went on while there was no memory. All that helps now is to add little more. */
	left = max(left, p >> 10);
	return left > collisions ? collisions + (left - collisions) / 8 : left;
}
