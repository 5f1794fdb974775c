/* SPDX-License-Identifier: GPL-2.0 */
/* A layer: one array of 64-byte blocks. What the blocks hold depends on the filter's kind. */
#ifndef BLOOM_LAYER_H
#define BLOOM_LAYER_H

#include "deps.h"

#define BLOOM_BLOCK_BYTES	64
#define BLOOM_BLOCK_BITS	512
#define BLOOM_BLOCK_WORDS	8	/* of 64 bits */
#define BLOOM_MAX_BLOCKS	U32_MAX
#define BLOOM_MAX_K		64
#define BLOOM_MAX_PROBES	(BLOOM_MAX_K / BLOOM_BLOCK_WORDS)
#define BLOOM_WINDOW_LAYERS	3

struct bloom_shape {
	u32 blocks;
	u32 k;		/* the most that one item adds to the load */
};

/* An item's visit to one block of a Bloom layer. */
struct bloom_probe {
	u32 salt[4];
	u32 bits;	/* that it sets there: 1 to 8 */
};

/**
 * struct bloom_layer - an array of blocks, and how full it is
 * @blocks: little-endian, as in a snapshot
 * @shape: their number, and k
 * @probe_count: for the Bloom kind, how many blocks an item visits
 * @probes: and how it chooses each
 * @n: the items that it was sized for
 * @load: the bits that are 1, or the fingerprints that it holds
 * @turn: when it was the newest layer; see &struct bloom_view
 * @renewed: in a window, how many of its items it took over from the layer
 *	one turn, and two turns, before it
 */
struct bloom_layer {
	void *blocks;
	struct bloom_shape shape;
	u32 probe_count;
	struct bloom_probe probes[BLOOM_MAX_PROBES];
	u64 n;
	atomic64_t load;
	atomic64_t turn;
	atomic64_t renewed[BLOOM_WINDOW_LAYERS - 1];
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

	return shape.k / probes + (probe < shape.k % probes);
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
	return atomic64_read(&layer->load);
}

/* A layer has one writer at a time, so this need not be atomic. */
static inline void bloom_layer_add_load(struct bloom_layer *layer, s64 change)
{
	atomic64_set(&layer->load, bloom_layer_load(layer) + change);
}

#endif /* BLOOM_LAYER_H */
