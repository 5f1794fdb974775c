// SPDX-License-Identifier: GPL-2.0
/* Asking a live filter through a mapping, by the protocol of struct bloom_layout. */
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "../filter/hash.h"
#include "../filter/kind.h"
#include "mapping.h"
#include "reader.h"

/* The layout that gave an answer has changed meanwhile. */
#define STALE	(-ESTALE)

/**
 * struct kb_layout - one generation of a filter's layers
 * @generation: which
 * @count: of layers
 * @kind: their functions, or NULL if this generation is asked by the ioctl
 * @key: for an item's hash
 * @base: the mapping, which the next generation may take over; or NULL
 * @size: its size
 * @layers: their blocks lie in it
 */
struct kb_layout {
	u32 generation;
	u32 count;
	const struct bloom_kind *kind;
	struct bloom_key key;
	void *base;
	size_t size;
	struct bloom_layer layers[];
};

void kb_mapping_init(struct kb_mapping *mapping, int fd)
{
	*mapping = (struct kb_mapping){ .fd = fd };
	mutex_init(&mapping->lock);
}

/* Free @layout, but for a mapping that its @heir uses. */
static void free_layout(struct kb_layout *layout, const struct kb_layout *heir)
{
	if (layout && layout->base && (!heir || heir->base != layout->base))
		munmap(layout->base, layout->size);
	free(layout);
}

void kb_mapping_destroy(struct kb_mapping *mapping)
{
	free_layout(rcu_dereference_protected(mapping->layout, true), NULL);
	if (mapping->generation)
		munmap((void *)mapping->generation, sizeof(*mapping->generation));
	mutex_destroy(&mapping->lock);
}

static void *map(int fd, u64 size)
{
	void *base = size > SIZE_MAX ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);

	return base == MAP_FAILED ? NULL : base;
}

static void map_layers(struct kb_layout *layout, const struct bloom_layout *told, int fd,
		       const struct kb_layout *old)
{
	bool fits = old && old->base && old->size >= told->size;
	u32 i;

	layout->generation = told->generation;
	layout->base = fits ? old->base : map(fd, told->size);
	layout->size = fits ? old->size : told->size;
	if (!layout->base)
		return;
	layout->count = told->count;
	layout->kind = &bloom_kinds[told->kind];
	layout->key = (struct bloom_key){ told->seed, BLOOM_HASH_JHASH };
	for (i = 0; i < told->count; i++) {
		const struct bloom_layout_layer *layer = &told->layers[i];

		bloom_layer_init(&layout->layers[i], layout->kind, layout->base + layer->offset,
				 (struct bloom_shape){ layer->blocks, layer->k }, layer->index);
	}
}

/* Returns NULL for want of memory. */
static struct kb_layout *fetch_layout(const struct kb_mapping *mapping, const struct kb_layout *old)
{
	/* A refusal holds for this generation, read first so that no later one is missed. */
	u32 generation = smp_load_acquire(mapping->generation);
	struct bloom_layout told = { };
	bool usable = !ioctl(mapping->fd, BLOOM_IOC_LAYOUT, &told) && told.kind < BLOOM_KINDS;
	struct kb_layout *layout;

	layout = calloc(1, sizeof(*layout) + told.count * sizeof(*layout->layers));
	if (layout)
		layout->generation = generation;
	if (layout && usable)
		map_layers(layout, &told, mapping->fd, old);
	return layout;
}

static void renew(struct kb_mapping *mapping)
{
	struct kb_layout *layout, *old = rcu_dereference_protected(mapping->layout, true);

	if (!mapping->generation)
		mapping->generation = map(mapping->fd, sizeof(*mapping->generation));
	if (!mapping->generation) {
		WRITE_ONCE(mapping->impossible, true);
		return;
	}
	if (old && old->generation == READ_ONCE(*mapping->generation))
		return;
	layout = fetch_layout(mapping, old);
	if (!layout)
		return;
	old = rcu_replace_pointer(mapping->layout, layout, true);
	if (old)
		synchronize_rcu();
	free_layout(old, layout);
}

static __always_inline int look_at(const struct kb_layout *layout, const void *item, u32 size)
{
	u64 hash = bloom_hash(&layout->key, item, size);
	u32 i;

	for (i = 0; i < layout->count; i++)
		if (layout->kind->has(&layout->layers[i], hash))
			return 1;
	return 0;
}

/* Returns an answer, KB_UNMAPPED or STALE. */
static __always_inline int try_layout(struct kb_mapping *mapping, const void *item, u32 size)
{
	struct kb_reader reader = kb_read_lock();
	const struct kb_layout *layout = rcu_dereference(mapping->layout);
	int result = STALE;

	if (likely(layout)) {
		result = likely(layout->kind) ? look_at(layout, item, size) : KB_UNMAPPED;
		/* The blocks are read before the generation that vouches for them. */
		smp_rmb();
		if (unlikely(READ_ONCE(*mapping->generation) != layout->generation))
			result = STALE;
	}
	kb_read_unlock(reader);
	return result;
}

/* While one thread renews the layout, the others use the ioctl, and so nobody waits. */
static noinline int renew_and_try(struct kb_mapping *mapping, const void *item, u32 size)
{
	int result;

	if (READ_ONCE(mapping->impossible) || !mutex_trylock(&mapping->lock))
		return KB_UNMAPPED;
	renew(mapping);
	mutex_unlock(&mapping->lock);
	result = try_layout(mapping, item, size);
	return result == STALE ? KB_UNMAPPED : result;
}

/* Returns 1, 0 or KB_UNMAPPED. */
int kb_mapping_ask(struct kb_mapping *mapping, const void *item, u32 size)
{
	int result = try_layout(mapping, item, size);

	return likely(result != STALE) ? result : renew_and_try(mapping, item, size);
}
