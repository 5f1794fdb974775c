// SPDX-License-Identifier: GPL-2.0
/* From the words that were given to the ones that were not. */
#include "fit.h"
#include "formulas.h"
#include "sizing.h"

#define DEFAULT_N	1000000
#define DEFAULT_P	(BLOOM_CERTAIN / 100)

/* The shape of each layer that a resolved sizing starts with. */
struct bloom_shape bloom_sizing_shape(const struct bloom_sizing *sizing)
{
	u64 blocks = div_u64(sizing->m - 1, BLOOM_BLOCK_BITS * bloom_sizing_layers(sizing)) + 1;

	return (struct bloom_shape){ blocks, sizing->k };
}

/* The rate of one such layer at n items. */
u64 bloom_sizing_rate(const struct bloom_sizing *sizing)
{
	struct bloom_shape shape = bloom_sizing_shape(sizing);

	if (sizing->kind == BLOOM_KIND_BLOOM)
		return bloom_shape_rate(shape, sizing->n);
	return bloom_kinds[sizing->kind].rate(shape, sizing->n);
}

static u64 rate_of_layers(const struct bloom_sizing *sizing, u64 items)
{
	return bloom_chance_any(bloom_shape_rate(bloom_sizing_shape(sizing), items),
				bloom_sizing_layers(sizing));
}

static int derive_m(struct bloom_sizing *sizing, struct bloom_why *why)
{
	u32 layers = bloom_sizing_layers(sizing);
	u64 rate = div_u64(bloom_first_share(sizing->p), layers);
	struct bloom_shape shape = { .k = sizing->k };
	struct bloom_decimal p;

	if (!bloom_kinds[sizing->kind].fit(&shape, sizing->n, rate))
		return bloom_refuse(why, -ENOMEM,
				    "n=%llu at p=%s%s needs more than one layer can hold",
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

	sizing->k = sizing->k ?: bloom_best_k_for_rate(bloom_sizing_shape(sizing).blocks, rate);
	sizing->n = bloom_shape_capacity(bloom_sizing_shape(sizing), rate);
	if (!sizing->n)
		return bloom_refuse(why, -EINVAL,
				    "m=%llu with k=%u cannot hold even one item at p=%s",
				    sizing->m, sizing->k, bloom_chance_text(sizing->p, &p));
	/* Adds will stop at p, and must not stop before n, however the bits fall. */
	if (sizing->strict)
		sizing->n -= min(bloom_with_slack(sizing->n, sizing->k) - sizing->n, sizing->n - 1);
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

static int choose_p(struct bloom_sizing *sizing, struct bloom_why *why)
{
	bool has_m = bloom_sizing_has(sizing, BLOOM_WORD_M);
	bool has_k = bloom_sizing_has(sizing, BLOOM_WORD_K);
	bool has_p = bloom_sizing_has(sizing, BLOOM_WORD_P);

	sizing->p_stated = true;
	if (sizing->kind == BLOOM_KIND_FINGERPRINT) {
		if (has_m || has_k || (has_p && sizing->p != BLOOM_MIN_P))
			return bloom_refuse(why, -EINVAL,
					    "%s does not go with kind=fingerprint, which is sized by n alone and has p=1e-9",
					    has_m ? "m" : has_k ? "k" : "p");
		sizing->p = BLOOM_MIN_P;
	} else if (!has_p) {
		sizing->p_stated = !has_m && !has_k && !bloom_sizing_has(sizing, BLOOM_WORD_N);
		sizing->p = sizing->p_stated ? BLOOM_SAFE_P : DEFAULT_P;
	}
	sizing->strict = sizing->p_stated;
	return 0;
}

/* Check the given words against each other, and derive all others but the seed. */
int bloom_sizing_resolve(struct bloom_sizing *sizing, struct bloom_why *why)
{
	bool has_m = bloom_sizing_has(sizing, BLOOM_WORD_M);
	bool has_n = bloom_sizing_has(sizing, BLOOM_WORD_N);
	u32 layers = bloom_sizing_layers(sizing);
	int err = choose_p(sizing, why);

	if (err)
		return err;
	if (!bloom_sizing_has(sizing, BLOOM_WORD_GROW))
		sizing->grow = !has_m && !sizing->window;
	else if (sizing->grow && (has_m || sizing->window))
		return bloom_refuse(why, -EINVAL, "grow=1 contradicts %s, which fixes the size",
				    has_m ? "m" : "window");
	if (!has_m) {
		sizing->n = has_n ? sizing->n : DEFAULT_N;
		return derive_m(sizing, why);
	}

	if (sizing->m > (u64)BLOOM_MAX_BLOCKS * BLOOM_BLOCK_BITS * layers)
		return bloom_refuse(why, -ENOMEM,
				    "m=%llu needs more than the 256 GiB that one layer can have",
				    sizing->m);
	sizing->m = bloom_shape_bits(bloom_sizing_shape(sizing)) * layers;
	return has_n ? derive_p(sizing, why) : derive_n(sizing, why);
}

/* Set @stats to those of an empty filter of a resolved sizing, but for its memory. */
void bloom_sizing_describe(const struct bloom_sizing *sizing, struct bloom_stats *stats)
{
	*stats = (struct bloom_stats){
		.m = sizing->m,
		.n = sizing->n,
		.first_n = sizing->n,
		.p = sizing->p,
		.k = sizing->kind == BLOOM_KIND_BLOOM ? sizing->k : 0,
		.window = sizing->window,
		.layers = bloom_sizing_layers(sizing),
		.kind = sizing->kind,
		.hash = sizing->key.hash,
		.flags = (sizing->grow ? BLOOM_STATS_GROW : 0) |
			 (sizing->p_stated ? BLOOM_STATS_P_STATED : 0) |
			 (sizing->strict ? BLOOM_STATS_STRICT : 0),
		.owner = BLOOM_NO_OWNER,
	};
}
