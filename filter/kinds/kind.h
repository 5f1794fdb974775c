/* SPDX-License-Identifier: GPL-2.0 */
/* A layer is one array of 64-byte blocks. What those hold depends on the filter's kind. */
#ifndef BLOOM_KINDS_KIND_H
#define BLOOM_KINDS_KIND_H

#include "../hash.h"
#include "../span.h"

#define BLOOM_BLOCK_BYTES	64
#define BLOOM_BLOCK_BITS	512
#define BLOOM_BLOCK_WORDS	8	/* of 64 bits */
#define BLOOM_MAX_BLOCKS	U32_MAX
#define BLOOM_MAX_K		64
#define BLOOM_MAX_PROBES	(BLOOM_MAX_K / BLOOM_BLOCK_WORDS)
#define BLOOM_WINDOW_LAYERS	3

struct bloom_sizing;
struct bloom_why;

struct bloom_shape {
	u32 blocks;
	u32 k;		/* the most that one item adds to the load */
};

/* An item's visit to one block. A fingerprint layer has one, and uses only its salts. */
struct bloom_probe {
	u32 salt[4];
	u16 bits;	/* how many it sets there: 1 to 8 */
	u16 run;	/* the low @bits bits are 1, in each of the two bytes */
	u64 unused;	/* BLOOM_NO_POSITIONS, with the low @bits bytes cleared */
};

/**
 * struct bloom_record - what a filter's state says of one layer
 * @shape: its blocks, and k
 * @n: the items that it was sized for
 * @load: the bits that are 1, or the fingerprints that it holds
 * @epoch: when it was the newest layer; see &struct bloom_view
 * @renewed: in a window, how many of its items it took over from the layer
 *	one epoch, and two epochs, before it
 */
struct bloom_record {
	struct bloom_shape shape;
	u64 n;
	atomic64_t load;
	atomic64_t epoch;
	atomic64_t renewed[BLOOM_WINDOW_LAYERS - 1];
};

/**
 * struct bloom_layer - the way to a layer's memory, small enough for a reader to copy
 * @blocks: little-endian, as in a snapshot
 * @shape: as in @record
 * @record: how full it is
 * @probes: how an item chooses each of its blocks
 * @bands: in place of that, how many bands a static layer has
 */
struct bloom_layer {
	void *blocks;
	struct bloom_shape shape;
	struct bloom_record *record;
	union {
		struct bloom_probe *probes;
		u32 bands;
	};
};

static inline u64 bloom_shape_bytes(struct bloom_shape shape)
{
	return (u64)shape.blocks * BLOOM_BLOCK_BYTES;
}

static inline u64 bloom_shape_bits(struct bloom_shape shape)
{
	return (u64)shape.blocks * BLOOM_BLOCK_BITS;
}

static inline u32 bloom_shape_probes(struct bloom_shape shape)
{
	return DIV_ROUND_UP(shape.k, BLOOM_BLOCK_WORDS);
}

/* The k bits are spread evenly over the probes. */
static inline u32 bloom_shape_probe_bits(struct bloom_shape shape, u32 probe)
{
	u32 probes = bloom_shape_probes(shape);

	return shape.k / probes + (probe < shape.k % probes ? 1 : 0);
}

/* The block that 64 bits choose, as their fraction of 2^64. */
static inline u32 bloom_shape_pick(struct bloom_shape shape, u64 bits)
{
	return mul_u64_u64_shr(bits, shape.blocks, 64);
}

static inline void *bloom_layer_block(const struct bloom_layer *layer, u32 number)
{
	return layer->blocks + (size_t)number * BLOOM_BLOCK_BYTES;
}

static inline u64 bloom_layer_load(const struct bloom_layer *layer)
{
	return atomic64_read(&layer->record->load);
}

/* A layer has one writer at a time, so this need not be atomic. */
static inline void bloom_layer_add_load(struct bloom_layer *layer, s64 change)
{
	atomic64_set(&layer->record->load, bloom_layer_load(layer) + change);
}

/* What a look for one item gives. This is small enough to be returned in registers. */
struct bloom_look {
	u64 hash;
	int found;		/* 1 or 0 */
};

typedef struct bloom_look bloom_look_t(const struct bloom_layer *layer, u64 seed, const void *item,
				       u32 size);

/* A callback for the blocks that an operation touches; see @walk in &struct bloom_kind. */
struct bloom_visitor {
	int (*visit)(struct bloom_visitor *visitor, u32 block);
};

/**
 * struct bloom_kind - the functions of one kind. Nothing else knows which kind it has.
 * @name: as users write it
 * @first_version: the oldest version of the snapshot format that has it
 * @max_block_load: the bits or slots in a block, which is the most load that it can have
 * @has_k: whether the statistics show a k for this kind
 * @resolve: check a sizing's words, and derive its m, k, n and p
 * @invalid: the name of a field of a sizing or a shape that is wrong for this kind, or NULL
 * @fit: find the smallest shape that holds @items within @rate. A k other than 0 is kept.
 * @expected: the false-positive rate with so many items
 * @items: the distinct items that a load stands for. A static layer has its n instead.
 * @rate: the false-positive rate at a load
 * @limit: the most load that keeps within @rate
 * @prepare: fill in the probes of a layer that is its table's @index-th
 * @has: ask for one item, by its hash
 * @look: bloom_jhash() and @has in one straight run, for the short way
 * @ask: answer for each item of a span
 * @walk: give @visitor each block that the operation @op on one item would read or change,
 *	before reading it. The visitor's first error ends that, and is returned.
 * @count: the load of some blocks
 * @add: add one item. Returns 1 if it was there, 0 if not, or -ENOSPC.
 * @remove: optional: delete one. Returns whether it was there.
 * @update: do a span's operations, in order. Returns how many it did, which is
 *	fewer than all where @add would have failed.
 * @warm: bring the blocks that @update will need into the cache
 * @merge: make @ours the union of two layers. Returns 0, -ENOSPC or -EINTR.
 * @merged_load: optional: the load that @merge would give. A kind that has this
 *	merges beside readers, and without fail. Any other merges into a copy.
 */
struct bloom_kind {
	const char *name;
	u32 first_version;
	u32 max_block_load;
	bool has_k;

	/* Shapes */
	int (*resolve)(struct bloom_sizing *sizing, struct bloom_why *why);
	const char *(*invalid)(const struct bloom_sizing *sizing, struct bloom_shape shape);
	bool (*fit)(struct bloom_shape *shape, u64 items, u64 rate);
	u64 (*expected)(struct bloom_shape shape, u64 items);
	u64 (*items)(struct bloom_shape shape, u64 load);
	u64 (*rate)(struct bloom_shape shape, u64 load);
	u64 (*limit)(struct bloom_shape shape, u64 rate);

	/* Reading, which takes no lock, and stays within the blocks whatever they hold */
	void (*prepare)(struct bloom_layer *layer, u32 index);
	bool (*has)(const struct bloom_layer *layer, u64 hash);
	bloom_look_t *look;
	void (*ask)(const struct bloom_layer *layer, const struct bloom_span *span);
	int (*walk)(const struct bloom_layer *layer, u64 hash, u8 op,
		    struct bloom_visitor *visitor);
	u64 (*count)(const void *blocks, u32 count);

	/* Writing, by one task at a time. The static kind has none of these. */
	int (*add)(struct bloom_layer *layer, u64 hash);
	bool (*remove)(struct bloom_layer *layer, u64 hash);
	u32 (*update)(struct bloom_layer *layer, const struct bloom_span *span);
	void (*warm)(const struct bloom_layer *layer, const struct bloom_span *span);
	int (*merge)(struct bloom_layer *ours, const struct bloom_layer *theirs);
	u64 (*merged_load)(const struct bloom_layer *ours, const struct bloom_layer *theirs);
};

extern const struct bloom_kind bloom_kind_bloom, bloom_kind_fingerprint, bloom_kind_static;

/* Whether filters of @kind are built once, and take no change. */
static inline bool bloom_kind_is_static(const struct bloom_kind *kind)
{
	return !kind->add;
}

u64 bloom_count_ones(const void *blocks, u32 count);

#endif /* BLOOM_KINDS_KIND_H */
