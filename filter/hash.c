// SPDX-License-Identifier: GPL-2.0
/* From an item to its 64-bit hash, as docs/snapshots.md defines it. */
#include "hash.h"

const char *const bloom_hash_names[BLOOM_HASHES] = {
	[BLOOM_HASH_JHASH] = "jhash",
	[BLOOM_HASH_SIPHASH] = "siphash",
};

u64 bloom_hash(const struct bloom_key *key, const void *item, u32 size)
{
	if (key->hash == BLOOM_HASH_JHASH)
		return bloom_jhash(item, size, key->seed);
	return siphash(item, size, &(siphash_key_t){ { key->seed, ~key->seed } });
}
