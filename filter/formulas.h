/* SPDX-License-Identifier: GPL-2.0 */
/* What a Bloom layer of a given shape does as it fills. */
#ifndef BLOOM_FORMULAS_H
#define BLOOM_FORMULAS_H

#include "layer.h"

u64 bloom_shape_rate(struct bloom_shape shape, u64 items);
u64 bloom_shape_capacity(struct bloom_shape shape, u64 rate);
u64 bloom_shape_items(struct bloom_shape shape, u64 bits_set);
u64 bloom_shape_rate_at(struct bloom_shape shape, u64 bits_set);
u64 bloom_shape_limit(struct bloom_shape shape, u64 rate);

#endif /* BLOOM_FORMULAS_H */
