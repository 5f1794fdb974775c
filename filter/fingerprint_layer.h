/* SPDX-License-Identifier: GPL-2.0 */
/* A layer of fingerprints as a whole: its size, its rate, and merging. */
#ifndef BLOOM_FINGERPRINT_LAYER_H
#define BLOOM_FINGERPRINT_LAYER_H

#include "layer.h"

/* A prime, and more than the longest walk. */
#define BLOOM_MIN_BUCKETS	59

bool bloom_fingerprint_fit(struct bloom_shape *shape, u64 items, u64 rate);
u64 bloom_fingerprint_items(struct bloom_shape shape, u64 load);
u64 bloom_fingerprint_rate(struct bloom_shape shape, u64 load);
u64 bloom_fingerprint_limit(struct bloom_shape shape, u64 rate);
u64 bloom_fingerprint_count(const void *blocks, u32 count);
int bloom_fingerprint_merge(struct bloom_layer *ours, const struct bloom_layer *theirs);

#endif /* BLOOM_FINGERPRINT_LAYER_H */
