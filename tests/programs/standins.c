// SPDX-License-Identifier: GPL-2.0
/* What the library needs of libxxhash and libsodium, where a target has only their headers. */
#define XXH_STATIC_LINKING_ONLY
#define XXH_IMPLEMENTATION
#include <sodium.h>
#include <stdlib.h>
#include <sys/random.h>
#include <xxhash.h>

void randombytes_buf(void *const bytes, const size_t size)
{
	if (getrandom(bytes, size, 0) != size)
		abort();
}

/* These serve only hash=siphash and long items. */

int crypto_shorthash_siphash24(unsigned char *hash, const unsigned char *bytes,
			       unsigned long long size, const unsigned char *key)
{
	abort();
}

int crypto_hash_sha256(unsigned char *hash, const unsigned char *bytes, unsigned long long size)
{
	abort();
}

char *sodium_bin2hex(char *const text, const size_t room, const unsigned char *const bytes,
		     const size_t size)
{
	abort();
}
