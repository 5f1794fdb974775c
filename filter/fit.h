/* SPDX-License-Identifier: GPL-2.0 */
/* The search for a Bloom layer's best shape. */
#ifndef BLOOM_FIT_H
#define BLOOM_FIT_H

#include "layer.h"

u64 bloom_with_slack(u64 items, u32 k);
bool bloom_shape_fit(struct bloom_shape *shape, u64 items, u64 rate);
u32 bloom_best_k_for_rate(u32 blocks, u64 rate);
u32 bloom_best_k_for_items(u32 blocks, u64 items);

#endif /* BLOOM_FIT_H */
