/* SPDX-License-Identifier: GPL-2.0 */
/* The Bloom kind: how a hash picks its bits. bloom_core.c tests and sets them for one item. */
#ifndef BLOOM_KINDS_BLOOM_H
#define BLOOM_KINDS_BLOOM_H

#include "kind.h"

/* The stages take a byte for each word of a block: its bit's position, plus 64 if it has none. */
#define BLOOM_POSITION_MASK	0x3f3f3f3f3f3f3f3fULL
#define BLOOM_NO_POSITIONS	0x4040404040404040ULL

/* The bits of one probe of one item. */
struct bloom_pattern {
	u32 block;
	u32 words;		/* bit w is set if word w has one of them */
	u64 positions;		/* and then byte w tells which of its bits that is */
	__le64 packed;		/* words and positions together, as the stages take them */
};

/* This is part of the snapshot format, and can never change. */
static __always_inline struct bloom_pattern bloom_locate(const struct bloom_layer *layer,
							 const struct bloom_probe *probe, u64 hash)
{
	u32 high = upper_32_bits(hash), low = lower_32_bits(hash);
	u32 x = high * probe->salt[0] + low * probe->salt[1];
	u32 y = high * probe->salt[2];
	u32 z = low * probe->salt[3], shift;
	struct bloom_pattern pattern = {
		.block = bloom_shape_pick(layer->shape, (u64)x << 32 | y),
	};

	/* A product's high bits are its well-mixed ones, so fold them into the low. */
	y ^= y >> 16;
	z ^= z >> 16;
	/* The words are a run of neighbours, rotated by three more bits of the hash. */
	shift = (y + (z >> 2)) >> 29;
	pattern.words = (u8)(probe->run >> shift);
	pattern.positions = (u64)z << 32 | y;
	pattern.packed = cpu_to_le64((pattern.positions & BLOOM_POSITION_MASK) |
				     ror64(probe->unused, 8 * shift));
	return pattern;
}

#define for_each_probe(probe, layer)						\
	for (probe = (layer)->probes;						\
	     probe < (layer)->probes + bloom_shape_probes((layer)->shape); probe++)

void bloom_core_prepare(struct bloom_layer *layer, u32 index);
bool bloom_core_has(const struct bloom_layer *layer, u64 hash);
struct bloom_look bloom_core_look(const struct bloom_layer *layer, u64 seed, const void *item,
				  u32 size);
int bloom_core_add(struct bloom_layer *layer, u64 hash);
int bloom_core_walk(const struct bloom_layer *layer, u64 hash, u8 op,
		    struct bloom_visitor *visitor);

u64 bloom_shape_rate(struct bloom_shape shape, u64 items);
u64 bloom_shape_items(struct bloom_shape shape, u64 bits_set);
u64 bloom_shape_rate_at(struct bloom_shape shape, u64 bits_set);
u64 bloom_shape_limit(struct bloom_shape shape, u64 rate);

int bloom_bits_resolve(struct bloom_sizing *sizing, struct bloom_why *why);
bool bloom_shape_fit(struct bloom_shape *shape, u64 items, u64 rate);

#endif /* BLOOM_KINDS_BLOOM_H */
