// SPDX-License-Identifier: GPL-2.0
/* The functions that shim.h declares. */
#define XXH_STATIC_LINKING_ONLY
#include <fcntl.h>
#include <sodium.h>
#include <unistd.h>
#include <xxhash.h>

#include "shim.h"

static_assert(sizeof(XXH64_state_t) <= sizeof(struct xxh64_state));

u64 int_pow(u64 base, unsigned int exponent)
{
	u64 power = 1;

	while (exponent--)
		power *= base;
	return power;
}

u32 int_sqrt64(u64 value)
{
	u64 root = 0, bit;

	for (bit = 1U << 31; bit; bit >>= 1)
		if ((root + bit) * (root + bit) <= value)
			root += bit;
	return root;
}

u64 get_random_u64(void)
{
	u64 value;

	randombytes_buf(&value, sizeof(value));
	return value;
}

/* Unlike the kernel's, this tells only whether another byte is there, and not where. */
const void *memchr_inv(const void *bytes, int byte, size_t size)
{
	if (!size)
		return NULL;
	/* All bytes are alike if each equals the next, and memcmp() finds that out fast. */
	if (*(const u8 *)bytes == byte && !memcmp(bytes, bytes + 1, size - 1))
		return NULL;
	return bytes;
}

/* The kernel's allows a final newline in either string. The core needs that only in @text. */
bool sysfs_streq(const char *text, const char *word)
{
	size_t length = strlen(word);

	return !strncmp(text, word, length) && (!text[length] || !strcmp(text + length, "\n"));
}

u64 siphash(const void *bytes, size_t size, const siphash_key_t *key)
{
	const __le64 little[2] = { cpu_to_le64(key->key[0]), cpu_to_le64(key->key[1]) };
	__le64 hash;

	crypto_shorthash_siphash24((u8 *)&hash, bytes, size, (const u8 *)little);
	return le64_to_cpu(hash);
}

u64 xxh64(const void *bytes, size_t size, u64 seed)
{
	return XXH64(bytes, size, seed);
}

void xxh64_reset(struct xxh64_state *state, u64 seed)
{
	XXH64_reset((XXH64_state_t *)state, seed);
}

void xxh64_update(struct xxh64_state *state, const void *bytes, size_t size)
{
	XXH64_update((XXH64_state_t *)state, bytes, size);
}

u64 xxh64_digest(const struct xxh64_state *state)
{
	return XXH64_digest((const XXH64_state_t *)state);
}

u64 shim_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

/* Returns how many bytes it has read, which is 0 after a failure. */
static size_t read_start(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got;

	if (fd < 0)
		return 0;
	got = read(fd, text, size);
	close(fd);
	return got < 0 ? 0 : got;
}

u64 bloom_boot_id(void)
{
	static atomic64_t known;
	char text[256];
	size_t size;

	if (atomic64_read(&known))
		return atomic64_read(&known);
	size = read_start("/proc/sys/kernel/random/boot_id", text, sizeof(text) / 2);
	if (!size)
		return 0;
	/* A time namespace shifts CLOCK_BOOTTIME, so its offsets are part of the id. */
	size += read_start("/proc/self/timens_offsets", text + size, sizeof(text) - size);
	atomic64_set(&known, xxh64(text, size, 0) | 1);
	return atomic64_read(&known);
}
