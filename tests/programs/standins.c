// SPDX-License-Identifier: GPL-2.0
/* What the library needs of other libraries, where a target has only their headers. */
#define XXH_STATIC_LINKING_ONLY
#define XXH_IMPLEMENTATION
#include <sodium.h>
#include <stdlib.h>
#include <sys/random.h>
#include <utf8proc.h>
#include <xxhash.h>

void randombytes_buf(void *const bytes, const size_t size)
{
	if (getrandom(bytes, size, 0) != size)
		abort();
}

/* These serve only hash=siphash, long items and fold=unicode. */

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

utf8proc_ssize_t utf8proc_iterate(const uint8_t *text, utf8proc_ssize_t size, int32_t *character)
{
	abort();
}

utf8proc_category_t utf8proc_category(int32_t character)
{
	abort();
}

const utf8proc_property_t *utf8proc_get_property(int32_t character)
{
	abort();
}

utf8proc_ssize_t utf8proc_map(const uint8_t *text, utf8proc_ssize_t size, uint8_t **mapped,
			      utf8proc_option_t options)
{
	abort();
}
