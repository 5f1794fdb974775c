// SPDX-License-Identifier: GPL-2.0
/* The Bloom kind's table of functions: calls of the stages, counting and merging. */
#include "../simd/backend.h"
#include "bloom.h"

/* Words that a merge does between two chances to reschedule. */
#define MERGE_STEP	SZ_32K

static bool has_by_stages(const struct bloom_layer *layer, u64 hash)
{
	return bloom_backend->stages->test_one(layer, hash);
}

static struct bloom_look look_by_stages(const struct bloom_layer *layer, u64 seed, const void *item,
					u32 size)
{
	return bloom_backend->stages->look_at_bits(layer, seed, item, size);
}

static int add_by_stages(struct bloom_layer *layer, u64 hash)
{
	u32 changed = bloom_backend->stages->set_one(layer, hash);

	bloom_layer_add_load(layer, changed);
	return !changed;
}

static void bloom_bits_ask(const struct bloom_layer *layer, const struct bloom_span *span)
{
	u32 probe;

	/* The stage returns 0 once no item is left that may be present. */
	for (probe = 0; probe < bloom_shape_probes(layer->shape); probe++)
		if (!bloom_run_stage(span->backend, test_bits, layer, probe, span))
			break;
}

/*
 * The whole span goes through one probe, and then the next. The bits end up as if the items
 * had come one by one. But an item's later probes see the earlier probes of the items after it,
 * so a false positive can come a few items early. That stays within the rate.
 */
static u32 bloom_bits_update(struct bloom_layer *layer, const struct bloom_span *span)
{
	u32 probe, changed = 0;

	for (probe = 0; probe < bloom_shape_probes(layer->shape); probe++)
		changed += bloom_run_stage(span->backend, set_bits, layer, probe, span);
	bloom_layer_add_load(layer, changed);
	return span->count;
}

static void bloom_bits_prefetch(const struct bloom_layer *layer, const struct bloom_span *span)
{
	u32 probe;

	for (probe = 0; probe < bloom_shape_probes(layer->shape); probe++)
		bloom_run_stage(span->backend, prefetch_bits, layer, probe, span);
}

u64 bloom_count_ones(const void *blocks, u32 count)
{
	return bloom_run_stage(bloom_backend, count_ones, blocks, count * BLOOM_BLOCK_BYTES);
}

/* The load of two layers' union, which is stored at @to unless that is NULL. */
static u64 unite(const struct bloom_layer *ours, const struct bloom_layer *theirs, u64 *to)
{
	size_t i, words = (size_t)ours->shape.blocks * BLOOM_BLOCK_WORDS;
	const u64 *a = ours->blocks, *b = theirs->blocks;
	u64 load = 0;

	for (i = 0; i < words; i++) {
		u64 word = a[i] | READ_ONCE(b[i]);

		if (to)
			WRITE_ONCE(to[i], word);
		load += hweight64(word);
		if (i % MERGE_STEP == 0)
			cond_resched();
	}
	return load;
}

static u64 bloom_bits_merged_load(const struct bloom_layer *ours, const struct bloom_layer *theirs)
{
	return unite(ours, theirs, NULL);
}

static int bloom_bits_merge(struct bloom_layer *ours, const struct bloom_layer *theirs)
{
	atomic64_set(&ours->record->load, unite(ours, theirs, ours->blocks));
	return 0;
}

static const char *invalid(const struct bloom_sizing *sizing, struct bloom_shape shape)
{
	if (!shape.blocks)
		return "size";
	return !shape.k || shape.k > BLOOM_MAX_K ? "k" : NULL;
}

const struct bloom_kind bloom_kind_bloom = {
	.name = "bloom",
	.first_version = 1,
	.max_block_load = BLOOM_BLOCK_BITS,
	.has_k = true,
	.resolve = bloom_bits_resolve,
	.invalid = invalid,
	.expected = bloom_shape_rate,
	.fit = bloom_shape_fit,
	.items = bloom_shape_items,
	.rate = bloom_shape_rate_at,
	.limit = bloom_shape_limit,
	.prepare = bloom_core_prepare,
	.has = BLOOM_STAGES_FOR_ONE ? has_by_stages : bloom_core_has,
	.look = BLOOM_STAGES_FOR_ONE ? look_by_stages : bloom_core_look,
	.add = BLOOM_STAGES_FOR_ONE ? add_by_stages : bloom_core_add,
	.walk = bloom_core_walk,
	.ask = bloom_bits_ask,
	.update = bloom_bits_update,
	.warm = bloom_bits_prefetch,
	.count = bloom_count_ones,
	.merge = bloom_bits_merge,
	.merged_load = bloom_bits_merged_load,
};
