/* SPDX-License-Identifier: GPL-2.0 */
/* A sizing: the words that a filter was made with, and those that follow from them. */
#ifndef BLOOM_SIZING_H
#define BLOOM_SIZING_H

#include "chance.h"
#include "hash.h"
#include "kinds/kind.h"
#include "words.h"

#define BLOOM_DEFAULT_N		1000000
/* The highest rate at which a filter takes claims if nobody has chosen its p. */
#define BLOOM_SAFE_P		(BLOOM_CERTAIN / 1000000)

#define BLOOM_KINDS		3

/* By their BLOOM_KIND_ values. */
extern const struct bloom_kind *const bloom_kinds[BLOOM_KINDS];

#define BLOOM_FOLDS		3

/* By their BLOOM_FOLD_ values. */
extern const char *const bloom_fold_names[BLOOM_FOLDS];

enum bloom_word {
	BLOOM_WORD_M,
	BLOOM_WORD_K,
	BLOOM_WORD_N,
	BLOOM_WORD_P,
	BLOOM_WORD_GROW,
	BLOOM_WORD_WINDOW,
	BLOOM_WORD_HASH,
	BLOOM_WORD_SEED,
	BLOOM_WORD_KIND,
	BLOOM_WORD_FOLD,
};

struct bloom_sizing {
	u64 m;
	u64 n;
	u64 p;			/* a chance */
	u32 k;
	u32 window;		/* seconds, or 0 for never */
	u32 kind;		/* a BLOOM_KIND_ value */
	bool grow;
	bool p_stated;		/* claims go on up to p, and not only up to BLOOM_SAFE_P */
	bool strict;		/* adds stop at p too */
	u8 fold;		/* a BLOOM_FOLD_ value, which only the library acts on */
	struct bloom_key key;
	unsigned int given;	/* a bit for each enum bloom_word */
};

static inline bool bloom_sizing_has(const struct bloom_sizing *sizing, enum bloom_word word)
{
	return sizing->given & 1U << word;
}

/* How many layers a filter starts with. */
static inline u32 bloom_sizing_layers(const struct bloom_sizing *sizing)
{
	return sizing->window ? BLOOM_WINDOW_LAYERS : 1;
}

/* The share of @p that the first layers may reach at n items. The rest is for growth and luck. */
static inline u64 bloom_first_share(u64 p)
{
	return div_u64(p, 100) * 92;
}

int bloom_sizing_set(struct bloom_sizing *sizing, const char *word, const char *text,
		     struct bloom_why *why);
int bloom_sizing_parse(struct bloom_sizing *sizing, char *words, struct bloom_why *why);
int bloom_sizing_resolve(struct bloom_sizing *sizing, struct bloom_why *why);
struct bloom_shape bloom_sizing_shape(const struct bloom_sizing *sizing);
int bloom_sizing_fit(struct bloom_sizing *sizing, struct bloom_why *why);
u64 bloom_with_slack(u64 items, u32 k);
void bloom_sizing_describe(const struct bloom_sizing *sizing, struct bloom_stats *stats);

#endif /* BLOOM_SIZING_H */
