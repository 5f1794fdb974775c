// SPDX-License-Identifier: GPL-2.0
/* The module as the allocator of tables: their memory, and the one limit on all of it. */
#include <linux/mm.h>
#include <linux/spinlock.h>
#include <linux/vmalloc.h>

#include "../filter/words.h"
#include "compat.h"
#include "memory.h"

#define HUGE_PAGE	(IS_ENABLED(CONFIG_HAVE_ARCH_HUGE_VMALLOC) ? PMD_SIZE : PAGE_SIZE)
/* Huge pages spare TLB misses. A layer of this many uses them, and so wastes 3% at most. */
#define HUGE_FROM	32

atomic64_t bloom_max_bytes;
/* All layers' bytes, and those of them that are still being allocated. */
static atomic64_t held, pending;
/* Makes checking and raising both counts one step. It is not held during an allocation. */
static DEFINE_SPINLOCK(reserving);

u64 bloom_memory_used(void)
{
	return atomic64_read(&held);
}

u64 bloom_memory_round(u64 bytes, u64 huge_page)
{
	return ALIGN(bytes, bytes >= HUGE_FROM * huge_page ? huge_page : PAGE_SIZE);
}

static u64 size_of(struct bloom_shape shape)
{
	return bloom_memory_round(bloom_shape_bytes(shape), HUGE_PAGE);
}

/* No flag keeps vmalloc from calling the OOM killer, so ask first, and leave some. */
static u64 available(void)
{
	u64 bytes = min_t(u64, (u64)si_mem_available() << PAGE_SHIFT, ULONG_MAX) / 8 * 7;

	return bytes - min_t(u64, bytes, atomic64_read(&pending));
}

static int check(struct bloom_allocator *alloc, u64 bytes, const char *what, struct bloom_why *why)
{
	u64 most = atomic64_read(&bloom_max_bytes);

	if (bloom_memory_used() + bytes > most)
		return bloom_refuse(why, -EDQUOT,
				    "%s needs %llu bytes, but max_bytes=%llu and filters hold %llu already",
				    what, bytes, most, bloom_memory_used());
	if (bytes > available())
		return bloom_refuse(why, -ENOMEM,
				    "%s needs %llu bytes, but only %llu are available",
				    what, bytes, available());
	return 0;
}

static int reserve(u64 bytes)
{
	int err;

	spin_lock(&reserving);
	err = check(&bloom_kernel_allocator, bytes, NULL, NULL);
	if (!err) {
		atomic64_add(bytes, &held);
		atomic64_add(bytes, &pending);
	}
	spin_unlock(&reserving);
	return err;
}

static void *get_blocks(struct bloom_allocator *alloc, struct bloom_shape shape)
{
	/* Not charged to a cgroup: a filter is the machine's, whoever makes it grow. */
	const gfp_t gfp = GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN | __GFP_RETRY_MAYFAIL;
	u64 bytes = size_of(shape);
	int err = reserve(bytes);
	void *blocks;

	if (err)
		return ERR_PTR(err);
	blocks = bytes >= HUGE_FROM * (u64)HUGE_PAGE ? vmalloc_huge(bytes, gfp) :
						       __vmalloc(bytes, gfp);
	atomic64_sub(bytes, &pending);
	if (blocks)
		return blocks;
	atomic64_sub(bytes, &held);
	/* vmalloc gives up for a task that is being killed, which says nothing about the memory. */
	return ERR_PTR(fatal_signal_pending(current) ? -EINTR : -ENOMEM);
}

static void put_blocks(struct bloom_allocator *alloc, void *blocks, struct bloom_shape shape)
{
	vfree(blocks);
	atomic64_sub(size_of(shape), &held);
}

static void *get(struct bloom_allocator *alloc, size_t size)
{
	return kvzalloc(size, GFP_KERNEL);
}

static void put(struct bloom_allocator *alloc, void *memory)
{
	kvfree(memory);
}

struct bloom_allocator bloom_kernel_allocator = {
	size_of, check, get_blocks, put_blocks, get, put
};
