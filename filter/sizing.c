// SPDX-License-Identifier: GPL-2.0
/* Reading a filter's sizing words, such as n=1M, and deriving those that were not given. */
#include "sizing.h"

const struct bloom_kind *const bloom_kinds[BLOOM_KINDS] = {
	[BLOOM_KIND_BLOOM] = &bloom_kind_bloom,
	[BLOOM_KIND_FINGERPRINT] = &bloom_kind_fingerprint,
	[BLOOM_KIND_STATIC] = &bloom_kind_static,
};

const char *const bloom_fold_names[BLOOM_FOLDS] = {
	[BLOOM_FOLD_NONE] = "none",
	[BLOOM_FOLD_LOWER] = "lower",
	[BLOOM_FOLD_UNICODE] = "unicode",
};

/*
 * A filter is full by the bits that are set, and how many @items set is a matter of chance.
 * Sizing for the count that this returns covers some four standard deviations of that.
 */
u64 bloom_with_slack(u64 items, u32 k)
{
	u64 slack = 3ULL * int_sqrt64(div_u64(items, k)) + 2;

	return min(items, U64_MAX - slack) + slack;
}

/* The shape of each layer that a resolved sizing starts with. */
struct bloom_shape bloom_sizing_shape(const struct bloom_sizing *sizing)
{
	u64 blocks = div_u64(sizing->m - 1, BLOOM_BLOCK_BITS * bloom_sizing_layers(sizing)) + 1;

	return (struct bloom_shape){ blocks, sizing->k };
}

/* Derive m and k from n and p. */
int bloom_sizing_fit(struct bloom_sizing *sizing, struct bloom_why *why)
{
	u32 layers = bloom_sizing_layers(sizing);
	u64 rate = div_u64(bloom_first_share(sizing->p), layers);
	struct bloom_shape shape = { .k = sizing->k };
	struct bloom_decimal p;

	if (!bloom_sizing_has(sizing, BLOOM_WORD_N))
		sizing->n = BLOOM_DEFAULT_N;
	if (!bloom_kinds[sizing->kind]->fit(&shape, sizing->n, rate))
		return bloom_refuse(why, -ENOMEM,
				    "n=%llu at p=%s%s needs more than one layer can hold",
				    sizing->n, bloom_chance_text(sizing->p, &p),
				    sizing->k ? " with this k" : "");
	sizing->m = bloom_shape_bits(shape) * layers;
	sizing->k = shape.k;
	return 0;
}

/* Check the given words against each other, and derive all others but the seed. */
int bloom_sizing_resolve(struct bloom_sizing *sizing, struct bloom_why *why)
{
	bool has_m = bloom_sizing_has(sizing, BLOOM_WORD_M);

	if (!bloom_sizing_has(sizing, BLOOM_WORD_GROW))
		sizing->grow = !has_m && !sizing->window;
	else if (sizing->grow && (has_m || sizing->window))
		return bloom_refuse(why, -EINVAL, "grow=1 contradicts %s, which fixes the size",
				    has_m ? "m" : "window");
	return bloom_kinds[sizing->kind]->resolve(sizing, why);
}

/* Set @stats to those of an empty filter of a resolved sizing, but for its memory. */
void bloom_sizing_describe(const struct bloom_sizing *sizing, struct bloom_stats *stats)
{
	*stats = (struct bloom_stats){
		.m = sizing->m,
		.n = sizing->n,
		.first_n = sizing->n,
		.p = sizing->p,
		.k = bloom_kinds[sizing->kind]->has_k ? sizing->k : 0,
		.window = sizing->window,
		.layers = bloom_sizing_layers(sizing),
		.kind = sizing->kind,
		.hash = sizing->key.hash,
		.flags = (sizing->grow ? BLOOM_STATS_GROW : 0) |
			 (sizing->p_stated ? BLOOM_STATS_P_STATED : 0) |
			 (sizing->strict ? BLOOM_STATS_STRICT : 0) |
			 sizing->fold << BLOOM_STATS_FOLD_SHIFT,
		.owner = BLOOM_NO_OWNER,
	};
}

static int parse_hash(const char *text, u32 *hash, struct bloom_why *why)
{
	for (*hash = 0; *hash < BLOOM_HASHES; ++*hash)
		if (!strcmp(text, bloom_hash_names[*hash]))
			return 0;
	return bloom_refuse(why, -EINVAL, "hash=%.40s is neither jhash nor siphash", text);
}

static int parse_kind(const char *text, u32 *kind, struct bloom_why *why)
{
	for (*kind = 0; *kind < BLOOM_KINDS; ++*kind)
		if (!strcmp(text, bloom_kinds[*kind]->name))
			return 0;
	return bloom_refuse(why, -EINVAL, "kind=%.40s is not bloom, fingerprint or static", text);
}

static int parse_fold(const char *text, u8 *fold, struct bloom_why *why)
{
	for (*fold = 0; *fold < BLOOM_FOLDS; ++*fold)
		if (!strcmp(text, bloom_fold_names[*fold]))
			return 0;
	return bloom_refuse(why, -EINVAL, "fold=%.40s is not none, lower or unicode", text);
}

/* Give @word the value @text. A word that is given again takes its last value. */
int bloom_sizing_set(struct bloom_sizing *sizing, const char *word, const char *text,
		     struct bloom_why *why)
{
	static const char *const words[] = {
		[BLOOM_WORD_M] = "m", [BLOOM_WORD_K] = "k",
		[BLOOM_WORD_N] = "n", [BLOOM_WORD_P] = "p",
		[BLOOM_WORD_GROW] = "grow", [BLOOM_WORD_WINDOW] = "window",
		[BLOOM_WORD_HASH] = "hash", [BLOOM_WORD_SEED] = "seed",
		[BLOOM_WORD_KIND] = "kind", [BLOOM_WORD_FOLD] = "fold",
	};
	unsigned int which = 0;
	u64 k = 0;
	int err;

	while (which < ARRAY_SIZE(words) && strcmp(word, words[which]))
		which++;
	if (which == ARRAY_SIZE(words))
		return bloom_refuse(why, -EINVAL,
				    "%.40s is not a sizing word: those are m, k, n, p, grow, window, hash, seed, kind and fold",
				    word);
	if (!text || !*text)
		return bloom_refuse(why, -EINVAL, "%s needs a value, as in %s=VALUE", word, word);
	sizing->given |= 1U << which;

	switch (which) {
	case BLOOM_WORD_M:
		return bloom_parse_count(word, text, 1, U64_MAX, &sizing->m, why);
	case BLOOM_WORD_N:
		return bloom_parse_count(word, text, 1, U64_MAX, &sizing->n, why);
	case BLOOM_WORD_SEED:
		return bloom_parse_count(word, text, 0, U64_MAX, &sizing->key.seed, why);
	case BLOOM_WORD_P:
		return bloom_parse_rate(text, &sizing->p, why);
	case BLOOM_WORD_HASH:
		return parse_hash(text, &sizing->key.hash, why);
	case BLOOM_WORD_KIND:
		return parse_kind(text, &sizing->kind, why);
	case BLOOM_WORD_FOLD:
		return parse_fold(text, &sizing->fold, why);
	case BLOOM_WORD_GROW:
		return bloom_parse_switch(word, text, &sizing->grow, why);
	case BLOOM_WORD_WINDOW:
		return bloom_parse_window(text, &sizing->window, why);
	default:
		err = bloom_parse_count(word, text, 1, BLOOM_MAX_K, &k, why);
		sizing->k = k;
		return err;
	}
}

/* Read WORD=VALUE pairs with white space between them. @words is cut up. */
int bloom_sizing_parse(struct bloom_sizing *sizing, char *words, struct bloom_why *why)
{
	int err = 0;

	while (words && !err) {
		char *text = strsep(&words, " \t\r\n");

		if (*text) {
			const char *word = strsep(&text, "=");

			err = bloom_sizing_set(sizing, word, text, why);
		}
	}
	return err;
}
