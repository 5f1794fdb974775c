/* SPDX-License-Identifier: GPL-2.0 */
/* A Bloom layer, for more than one item: spans, counting and merging. */
#ifndef BLOOM_BITS_H
#define BLOOM_BITS_H

#include "layer.h"
#include "span.h"

void bloom_bits_ask(const struct bloom_layer *layer, const struct bloom_span *span);
u32 bloom_bits_update(struct bloom_layer *layer, const struct bloom_span *span);
void bloom_bits_prefetch(const struct bloom_layer *layer, const struct bloom_span *span);
u64 bloom_bits_count(const void *blocks, u32 count);
u64 bloom_bits_merged_load(const struct bloom_layer *ours, const struct bloom_layer *theirs);
int bloom_bits_merge(struct bloom_layer *ours, const struct bloom_layer *theirs);

#endif /* BLOOM_BITS_H */
