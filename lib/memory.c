// SPDX-License-Identifier: GPL-2.0
/*
 * A handle as the allocator of its tables.
 *
 * Questions take no lock and leave no trace, so nobody knows when the last one has
 * left a region of memory. Regions therefore stay until the handle is closed. One
 * that is given back is emptied, which frees its pages, and waits to be used again.
 */
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include "../filter/words.h"
#include "faults.h"
#include "memory.h"

/* A region is reused only for the same purpose, or a late reader could take blocks for a table. */
enum use { RECORDS, BLOCKS, LIVE, MAPPED_FILE };

/* The list only grows, and has no lock that a fork could leave taken. */
struct kb_region {
	struct kb_region *next;
	void *base;
	size_t size;
	enum use use;
	bool taken;
	struct kb_watch *watch;		/* of a MAPPED_FILE, also while a late reader is in it */
};

static struct kb_region *first_region(const struct kb_memory *memory)
{
	/* Pairs with add_region(). */
	return smp_load_acquire(&memory->regions);
}

static struct kb_memory *memory_of(struct bloom_allocator *alloc)
{
	return container_of(alloc, struct kb_memory, alloc);
}

static void free_region(const struct kb_region *region)
{
	kb_unwatch_faults(region->watch);
	if (region->use == RECORDS)
		free(region->base);
	else
		munmap(region->base, region->size);
}

/* Returns the region's base, or NULL for want of memory. */
static void *add_region(struct kb_memory *memory, void *base, size_t size, enum use use)
{
	struct kb_region *region, new = { READ_ONCE(memory->regions), base, size, use, true };

	if (!base || base == MAP_FAILED)
		return NULL;
	region = malloc(sizeof(*region));
	if (use == MAPPED_FILE)
		new.watch = kb_watch_faults(base, size, &memory->faults);
	if (!region || (use == MAPPED_FILE && !new.watch)) {
		free(region);
		free_region(&new);
		return NULL;
	}
	*region = new;
	while (!__atomic_compare_exchange_n(&memory->regions, &region->next, region, false,
					    __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
		;
	return base;
}

static void *reuse(struct kb_memory *memory, size_t size, enum use use)
{
	struct kb_region *region;

	for (region = first_region(memory); region; region = region->next)
		if (region->use == use && region->size == size &&
		    !__atomic_exchange_n(&region->taken, true, __ATOMIC_ACQUIRE))
			return region->base;
	return NULL;
}

/* Sizes go in steps of an eighth, so that filters of many sizes need few regions. */
static u64 region_size(u64 bytes)
{
	return ALIGN(bytes, max_t(u64, BIT_ULL(fls64(bytes) - 1) / 8, SZ_4K));
}

u64 kb_blocks_size(struct bloom_shape shape)
{
	return ALIGN(bloom_shape_bytes(shape), SZ_4K);
}

/* Linux would grant more memory than the machine has, and kill the process once that was used. */
static int check(struct bloom_allocator *alloc, u64 bytes, const char *what, struct bloom_why *why)
{
	struct sysinfo info = { };
	u64 most;

	if (!bytes)
		return 0;
	sysinfo(&info);
	most = ((u64)info.totalram + info.totalswap) * info.mem_unit / 8 * 7;
	most = min_t(u64, most, SIZE_MAX / 2);
	if (bytes <= most)
		return 0;
	return bloom_refuse(why, -ENOMEM, "%s needs %llu bytes, but only %llu are available", what,
			    bytes, most);
}

static void *map_zeros(void *at, size_t size)
{
	return mmap(at, size, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0), -1, 0);
}

static void *get_zeros(struct kb_memory *memory, u64 bytes, enum use use)
{
	u64 size = region_size(bytes);
	void *base;

	if (size > SIZE_MAX / 2)
		return NULL;
	base = reuse(memory, size, use);
	if (!base)
		base = add_region(memory, map_zeros(NULL, size), size, use);
	return base;
}

static void *get_blocks(struct bloom_allocator *alloc, struct bloom_shape shape)
{
	void *blocks = get_zeros(memory_of(alloc), kb_blocks_size(shape), BLOCKS);

	if (!blocks)
		return ERR_PTR(-ENOMEM);
	if (kb_blocks_size(shape) >= SZ_2M)
		madvise(blocks, kb_blocks_size(shape), MADV_HUGEPAGE);
	return blocks;
}

static void *get(struct bloom_allocator *alloc, size_t size)
{
	void *base = reuse(memory_of(alloc), size, RECORDS);

	if (!base)
		base = add_region(memory_of(alloc), malloc(size), size, RECORDS);
	return base ? memset(base, 0, size) : NULL;
}

static void put(struct bloom_allocator *alloc, void *base)
{
	struct kb_region *region;

	for (region = first_region(memory_of(alloc)); region; region = region->next) {
		if (region->base != base)
			continue;
		/* The advice fails for pages that are locked. */
		if (region->use == BLOCKS && madvise(base, region->size, MADV_DONTNEED))
			memset(base, 0, region->size);
		if (region->use == MAPPED_FILE)
			map_zeros(base, region->size);
		/* Pairs with reuse(). */
		smp_store_release(&region->taken, false);
	}
}

static void put_blocks(struct bloom_allocator *alloc, void *blocks, struct bloom_shape shape)
{
	put(alloc, blocks);
}

/* At least @size bytes of the live filter @fd, which is always the same one; or NULL. */
void *kb_memory_map(struct kb_memory *memory, int fd, u64 size)
{
	struct kb_region *region;

	for (region = first_region(memory); region; region = region->next)
		if (region->use == LIVE && region->size >= size)
			return region->base;
	size = region_size(size);
	if (size > SIZE_MAX)
		return NULL;
	return add_region(memory, mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0), size, LIVE);
}

/* The first @size bytes of a file, or ERR_PTR(). The allocator's put() gives them back. */
void *kb_memory_map_file(struct kb_memory *memory, int fd, u64 size, bool writable)
{
	int err, access = writable ? PROT_READ | PROT_WRITE : PROT_READ;
	void *base = get_zeros(memory, size, MAPPED_FILE);

	if (!base)
		return ERR_PTR(-ENOMEM);
	if (mmap(base, size, access, MAP_SHARED | MAP_FIXED, fd, 0) == base)
		return base;
	err = -errno;
	put(&memory->alloc, base);
	return ERR_PTR(err);
}

void kb_memory_init(struct kb_memory *memory)
{
	*memory = (struct kb_memory){ { kb_blocks_size, check, get_blocks, put_blocks, get, put } };
}

void kb_memory_destroy(struct kb_memory *memory)
{
	while (memory->regions) {
		struct kb_region *region = memory->regions;

		memory->regions = region->next;
		free_region(region);
		free(region);
	}
}
