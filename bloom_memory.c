// SPDX-License-Identifier: GPL-2.0
/* The memory of the bit arrays, and the one limit on all of it. */
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "bloom.h"

/* Huge pages spare TLB misses, but round the size up: by 3% at most, from here on. */
#define HUGE_FROM	SZ_64M

atomic64_t bloom_max_bytes;
static atomic64_t held;

/* What an array of @shape really takes. */
u64 bloom_memory_size(struct bloom_shape shape)
{
	u64 bytes = (u64)shape.blocks * BLOOM_BLOCK_BYTES;

	if (IS_ENABLED(CONFIG_HAVE_ARCH_HUGE_VMALLOC) && bytes >= HUGE_FROM)
		return ALIGN(bytes, PMD_SIZE);
	return ALIGN(bytes, PAGE_SIZE);
}

/* Whether max_bytes has room for @bytes more. */
bool bloom_memory_allowed(u64 bytes)
{
	return atomic64_read(&held) + bytes <= (u64)atomic64_read(&bloom_max_bytes);
}

/* No flag keeps vmalloc from calling the OOM killer, so ask first, and leave some. */
static u64 available(void)
{
	return min_t(u64, (u64)si_mem_available() << PAGE_SHIFT, ULONG_MAX) / 8 * 7;
}

/* Refuse @bytes that cannot be had, before any of them is allocated for @what. */
int bloom_memory_check(u64 bytes, const char *what, struct bloom_why *why)
{
	if (!bloom_memory_allowed(bytes))
		return bloom_refuse(why, -ENOMEM,
				    "%s needs %llu bytes, but max_bytes=%llu and filters hold %llu already",
				    what, bytes, (u64)atomic64_read(&bloom_max_bytes),
				    (u64)atomic64_read(&held));
	if (bytes > available())
		return bloom_refuse(why, -ENOMEM,
				    "%s needs %llu bytes, but only %llu are available",
				    what, bytes, available());
	return 0;
}

/* @zero is __GFP_ZERO or 0. Fails with ERR_PTR() of -EDQUOT at max_bytes, else of -ENOMEM. */
u64 *bloom_memory_get(struct bloom_shape shape, gfp_t zero)
{
	/* Not charged to a cgroup: a filter is the machine's, whoever makes it grow. */
	const gfp_t gfp = GFP_KERNEL | zero | __GFP_NOWARN | __GFP_RETRY_MAYFAIL;
	/* One at a time, or two could both count on the same free memory. */
	static DEFINE_MUTEX(allocating);
	u64 bytes = bloom_memory_size(shape), *words = NULL;
	bool allowed;

	mutex_lock(&allocating);
	allowed = bloom_memory_allowed(bytes);
	if (allowed && bytes <= available())
		words = bytes >= HUGE_FROM ? vmalloc_huge(bytes, gfp) : __vmalloc(bytes, gfp);
	if (words)
		atomic64_add(bytes, &held);
	mutex_unlock(&allocating);
	return words ?: ERR_PTR(allowed ? -ENOMEM : -EDQUOT);
}

void bloom_memory_put(u64 *words, struct bloom_shape shape)
{
	vfree(words);
	atomic64_sub(bloom_memory_size(shape), &held);
}
