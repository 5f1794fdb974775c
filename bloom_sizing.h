/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sizing: the words that users give, the filter that they describe, and the
 * formulas between the two. bloomctl builds the same files in userspace.
 *
 * A "chance" is a probability, held in a u64 as a fraction of 2^64.
 */
#ifndef BLOOM_SIZING_H
#define BLOOM_SIZING_H

#include "bloom_compat.h"
#include "include/uapi/linux/bloom.h"

#define BLOOM_LANES		8	/* 64-bit words in a block */
#define BLOOM_BLOCK_BITS	512
#define BLOOM_BLOCK_BYTES	64
#define BLOOM_MAX_K		64
#define BLOOM_MAX_BLOCKS	U32_MAX
#define BLOOM_SLICES		3	/* layers of a windowed filter */
#define BLOOM_MAX_WINDOW	(3650U * 24 * 60 * 60)

#define BLOOM_CERTAIN		U64_MAX
#define BLOOM_MIN_P		(BLOOM_CERTAIN / 1000000000)
#define BLOOM_MAX_P		(BLOOM_CERTAIN / 4)

enum bloom_hash { BLOOM_JHASH, BLOOM_SIPHASH, BLOOM_HASHES };

enum bloom_word {
	BLOOM_WORD_M,
	BLOOM_WORD_K,
	BLOOM_WORD_N,
	BLOOM_WORD_P,
	BLOOM_WORD_GROW,
	BLOOM_WORD_WINDOW,
	BLOOM_WORD_HASH,
	BLOOM_WORD_SEED,
};

/* One bit array: its size, and the bits that an item sets in it. */
struct bloom_shape {
	u32 blocks;
	u32 k;
};

/* All that an item's hash depends on, besides the item. */
struct bloom_key {
	u64 seed;
	enum bloom_hash hash;
};

struct bloom_sizing {
	u64 m;
	u64 n;
	u64 p;			/* a chance */
	u32 k;
	u32 window;		/* seconds, or 0 for never */
	bool grow;
	struct bloom_key key;
	unsigned int given;	/* a bit for each enum bloom_word */
};

/* The sentence that goes with an error. */
struct bloom_why {
	char text[200];
};

/* A chance as users read it. */
struct bloom_decimal {
	char text[16];
};

static inline u64 bloom_shape_bits(struct bloom_shape shape)
{
	return (u64)shape.blocks * BLOOM_BLOCK_BITS;
}

/* How many blocks an item touches. */
static inline u32 bloom_shape_probes(struct bloom_shape shape)
{
	return DIV_ROUND_UP(shape.k, BLOOM_LANES);
}

/* The k bits are spread evenly over the probes. */
static inline u32 bloom_shape_probe_bits(struct bloom_shape shape, u32 probe)
{
	u32 probes = bloom_shape_probes(shape);

	return shape.k / probes + (probe < shape.k % probes);
}

static inline bool bloom_sizing_has(const struct bloom_sizing *sizing, enum bloom_word word)
{
	return sizing->given & 1U << word;
}

static inline u32 bloom_sizing_layers(const struct bloom_sizing *sizing)
{
	return sizing->window ? BLOOM_SLICES : 1;
}

/* bloom_math.c */
u64 bloom_chance(u64 part, u64 whole);
u64 bloom_chance_either(u64 a, u64 b);
u64 bloom_chance_left(u64 total, u64 spent);
u64 bloom_shape_rate(struct bloom_shape shape, u64 items);
u64 bloom_shape_capacity(struct bloom_shape shape, u64 rate);
u64 bloom_shape_items(struct bloom_shape shape, u64 bits_set);
u64 bloom_shape_rate_at(struct bloom_shape shape, u64 bits_set);
u64 bloom_shape_limit(struct bloom_shape shape, u64 rate);

/* bloom_words.c */
extern const char *const bloom_hash_names[BLOOM_HASHES];
__printf(3, 4) int bloom_refuse(struct bloom_why *why, int err, const char *fmt, ...);
int bloom_parse_count(const char *word, const char *text, u64 min, u64 max, u64 *count,
		      struct bloom_why *why);
int bloom_sizing_set(struct bloom_sizing *sizing, const char *word, const char *text,
		     struct bloom_why *why);
int bloom_sizing_parse(struct bloom_sizing *sizing, char *words, struct bloom_why *why);
int bloom_check_name(const char *name, struct bloom_why *why);
const char *bloom_chance_text(u64 chance, struct bloom_decimal *out);

/* bloom_sizing.c */
int bloom_sizing_resolve(struct bloom_sizing *sizing, struct bloom_why *why);
struct bloom_shape bloom_sizing_shape(const struct bloom_sizing *sizing);
bool bloom_shape_fit(struct bloom_shape *shape, u64 items, u64 rate);
u64 bloom_growth_items(u64 items_so_far);
u64 bloom_growth_rate(u64 p, u64 spent, u64 items, bool first);

#endif /* BLOOM_SIZING_H */
