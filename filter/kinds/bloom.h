/* SPDX-License-Identifier: GPL-2.0 */
/* The Bloom kind. bloom_core.c, at the top of the tree, has it for one item. */
#ifndef BLOOM_KINDS_BLOOM_H
#define BLOOM_KINDS_BLOOM_H

#include "kind.h"

void bloom_core_prepare(struct bloom_layer *layer, u32 index);
bool bloom_core_has(const struct bloom_layer *layer, u64 hash);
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
