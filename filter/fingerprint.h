/* SPDX-License-Identifier: GPL-2.0 */
/* The kind of filter that deletes, for one item. */
#ifndef BLOOM_FINGERPRINT_H
#define BLOOM_FINGERPRINT_H

#include "bucket.h"

bool bloom_fingerprint_has(const struct bloom_layer *layer, u64 hash);
int bloom_fingerprint_add(struct bloom_layer *layer, u64 hash);
bool bloom_fingerprint_remove(struct bloom_layer *layer, u64 hash);
s64 bloom_fingerprint_visit(const struct bloom_layer *layer, u64 hash, u32 step);
int bloom_fingerprint_adopt(struct bloom_layer *ours, const struct bloom_layer *theirs, u32 number,
			    u32 slot, bool store);

#endif /* BLOOM_FINGERPRINT_H */
