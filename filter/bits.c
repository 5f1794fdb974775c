// SPDX-License-Identifier: GPL-2.0
/* A Bloom layer, for more than one item: spans, counting and merging. */
#include "bits.h"
#include "simd/backend.h"

/* Words that a merge does between two chances to reschedule. */
#define MERGE_STEP	SZ_32K

void bloom_bits_ask(const struct bloom_layer *layer, const struct bloom_span *span)
{
	u32 probe;

	for (probe = 0; probe < layer->probe_count; probe++)
		if (!bloom_run_stage(span->backend, test_bits, layer, probe, span))
			break;
}

/*
 * The span goes through one probe at a time. The bits come out as from one item
 * at a time. Only a false positive can come a few items early, within the rate.
 */
u32 bloom_bits_update(struct bloom_layer *layer, const struct bloom_span *span)
{
	u32 probe, changed = 0;

	for (probe = 0; probe < layer->probe_count; probe++)
		changed += bloom_run_stage(span->backend, set_bits, layer, probe, span);
	bloom_layer_add_load(layer, changed);
	return span->count;
}

void bloom_bits_prefetch(const struct bloom_layer *layer, const struct bloom_span *span)
{
	u32 probe;

	for (probe = 0; probe < layer->probe_count; probe++)
		bloom_run_stage(span->backend, prefetch_bits, layer, probe, span);
}

u64 bloom_bits_count(const void *blocks, u32 count)
{
	return bloom_run_stage(bloom_backend, count_ones, blocks, count * BLOOM_BLOCK_WORDS);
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

u64 bloom_bits_merged_load(const struct bloom_layer *ours, const struct bloom_layer *theirs)
{
	return unite(ours, theirs, NULL);
}

int bloom_bits_merge(struct bloom_layer *ours, const struct bloom_layer *theirs)
{
	atomic64_set(&ours->load, unite(ours, theirs, ours->blocks));
	return 0;
}
