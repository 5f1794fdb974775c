/* SPDX-License-Identifier: GPL-2.0 */
/* From an item to its 64-bit hash. */
#ifndef BLOOM_HASH_H
#define BLOOM_HASH_H

#include "deps.h"

#define BLOOM_HASHES	2

/* All that an item's hash depends on, besides the item. */
struct bloom_key {
	u64 seed;
	u32 hash;	/* a BLOOM_HASH_ value */
};

extern const char *const bloom_hash_names[BLOOM_HASHES];

u64 bloom_hash(const struct bloom_key *key, const void *item, u32 size);

static inline bool bloom_key_equal(const struct bloom_key *a, const struct bloom_key *b)
{
	return a->seed == b->seed && a->hash == b->hash;
}

#endif /* BLOOM_HASH_H */
