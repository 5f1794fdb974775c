// SPDX-License-Identifier: GPL-2.0
/* The memory of layers, in a process: mappings that take memory only where they are touched. */
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include "shim_memory.h"

u64 bloom_memory_limit = U64_MAX;
static u64 held;

u64 bloom_memory_size(struct bloom_shape shape)
{
	return ALIGN(bloom_shape_bytes(shape), SZ_4K);
}

/* A mapping that is larger would be granted, and its process killed once it had filled up. */
static u64 machine_memory(void)
{
	struct sysinfo info = { };
	u64 bytes;

	sysinfo(&info);
	bytes = ((u64)info.totalram + info.totalswap) * info.mem_unit;
	return min_t(u64, bytes / 8 * 7, SIZE_MAX / 2);
}

int bloom_memory_allows(u64 bytes)
{
	if (READ_ONCE(held) + bytes > bloom_memory_limit)
		return -EDQUOT;
	return bytes && bytes > machine_memory() ? -ENOMEM : 0;
}

int bloom_memory_check(u64 bytes, const char *what, struct bloom_why *why)
{
	if (!bloom_memory_allows(bytes))
		return 0;
	return bloom_refuse(why, -ENOMEM, "%s needs %llu bytes, but only %llu are available", what,
			    bytes, min(machine_memory(), bloom_memory_limit));
}

void *bloom_memory_get(struct bloom_shape shape)
{
	u64 bytes = bloom_memory_size(shape);
	void *blocks = bytes > SIZE_MAX / 2 ? MAP_FAILED :
		       mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (blocks == MAP_FAILED)
		return ERR_PTR(-ENOMEM);
	if (bytes >= SZ_2M)
		madvise(blocks, bytes, MADV_HUGEPAGE);
	__atomic_add_fetch(&held, bytes, __ATOMIC_RELAXED);
	return blocks;
}

void bloom_memory_put(void *blocks, struct bloom_shape shape)
{
	munmap(blocks, bloom_memory_size(shape));
	__atomic_sub_fetch(&held, bloom_memory_size(shape), __ATOMIC_RELAXED);
}
