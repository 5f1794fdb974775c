/* SPDX-License-Identifier: GPL-2.0 */
/* A kind of filter: what its layers hold. All above the layer goes through this table. */
#ifndef BLOOM_KIND_H
#define BLOOM_KIND_H

#include "layer.h"
#include "span.h"

#define BLOOM_KINDS	2

/**
 * struct bloom_kind - the functions of one kind
 * @name: as users write it
 * @places: how much load one block can have
 * @fit: find the smallest shape that holds @items within @rate. A k other than 0 is kept.
 * @items: the distinct items that a load stands for
 * @rate: the false-positive rate at a load
 * @limit: the most load that keeps within @rate
 * @prepare: optional: finish a layer that has its shape, and is its table's @index-th
 * @has: ask for one item
 * @add: add one. Returns 1 if it was there, 0 if not, or -ENOSPC.
 * @remove: optional: delete one. Returns whether it was there.
 * @visit: the block that @has may read at @step, or -1 if it ends sooner. This
 *	reads only the blocks of the steps before, so a file can be read as needed.
 * @ask: answer for each item of a span
 * @update: do a span's operations, in order. Returns how many it did, which is
 *	fewer than all where @add would have failed.
 * @fetch: bring a span's blocks into the cache
 * @count: the load of some blocks
 * @merge: make @ours the union of two layers. Returns 0, -ENOSPC or -EINTR.
 * @merged_load: optional: the load that @merge would give. A kind that has this
 *	merges beside readers, and without fail. Any other merges into a copy.
 */
struct bloom_kind {
	const char *name;
	u32 places;

	bool (*fit)(struct bloom_shape *shape, u64 items, u64 rate);
	u64 (*items)(struct bloom_shape shape, u64 load);
	u64 (*rate)(struct bloom_shape shape, u64 load);
	u64 (*limit)(struct bloom_shape shape, u64 rate);

	void (*prepare)(struct bloom_layer *layer, u32 index);
	bool (*has)(const struct bloom_layer *layer, u64 hash);
	int (*add)(struct bloom_layer *layer, u64 hash);
	bool (*remove)(struct bloom_layer *layer, u64 hash);
	s64 (*visit)(const struct bloom_layer *layer, u64 hash, u32 step);

	void (*ask)(const struct bloom_layer *layer, const struct bloom_span *span);
	u32 (*update)(struct bloom_layer *layer, const struct bloom_span *span);
	void (*fetch)(const struct bloom_layer *layer, const struct bloom_span *span);

	u64 (*count)(const void *blocks, u32 count);
	int (*merge)(struct bloom_layer *ours, const struct bloom_layer *theirs);
	u64 (*merged_load)(const struct bloom_layer *ours, const struct bloom_layer *theirs);
};

/* By their BLOOM_KIND_ values. */
extern const struct bloom_kind bloom_kinds[BLOOM_KINDS];

/* Make a layer of @blocks, which it does not own. */
static inline void bloom_layer_init(struct bloom_layer *layer, const struct bloom_kind *kind,
				    void *blocks, struct bloom_shape shape, u32 index)
{
	*layer = (struct bloom_layer){ .blocks = blocks, .shape = shape };
	if (kind->prepare)
		kind->prepare(layer, index);
}

#endif /* BLOOM_KIND_H */
