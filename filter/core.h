/* SPDX-License-Identifier: GPL-2.0 */
/* The Bloom filter, for one item: bloom_core.c, at the top of the tree. */
#ifndef BLOOM_CORE_H
#define BLOOM_CORE_H

#include "layer.h"

void bloom_core_prepare(struct bloom_layer *layer, u32 index);
bool bloom_core_has(const struct bloom_layer *layer, u64 hash);
int bloom_core_add(struct bloom_layer *layer, u64 hash);
s64 bloom_core_visit(const struct bloom_layer *layer, u64 hash, u32 step);

#endif /* BLOOM_CORE_H */
