// SPDX-License-Identifier: GPL-2.0
/* The two kinds. */
#include "bits.h"
#include "core.h"
#include "fingerprint.h"
#include "fingerprint_layer.h"
#include "fit.h"
#include "formulas.h"
#include "kind.h"
#include "simd/backend.h"

static void ask_buckets(const struct bloom_layer *layer, const struct bloom_span *span)
{
	bloom_run_stage(span->backend, ask_buckets, layer, span);
}

static u32 update_buckets(struct bloom_layer *layer, const struct bloom_span *span)
{
	return bloom_run_stage(span->backend, update_buckets, layer, span);
}

static void prefetch_buckets(const struct bloom_layer *layer, const struct bloom_span *span)
{
	bloom_run_stage(span->backend, prefetch_buckets, layer, span);
}

const struct bloom_kind bloom_kinds[BLOOM_KINDS] = {
	[BLOOM_KIND_BLOOM] = {
		.name = "bloom",
		.places = BLOOM_BLOCK_BITS,
		.fit = bloom_shape_fit,
		.items = bloom_shape_items,
		.rate = bloom_shape_rate_at,
		.limit = bloom_shape_limit,
		.prepare = bloom_core_prepare,
		.has = bloom_core_has,
		.add = bloom_core_add,
		.visit = bloom_core_visit,
		.ask = bloom_bits_ask,
		.update = bloom_bits_update,
		.fetch = bloom_bits_prefetch,
		.count = bloom_bits_count,
		.merge = bloom_bits_merge,
		.merged_load = bloom_bits_merged_load,
	},
	[BLOOM_KIND_FINGERPRINT] = {
		.name = "fingerprint",
		.places = BLOOM_SLOTS,
		.fit = bloom_fingerprint_fit,
		.items = bloom_fingerprint_items,
		.rate = bloom_fingerprint_rate,
		.limit = bloom_fingerprint_limit,
		.has = bloom_fingerprint_has,
		.add = bloom_fingerprint_add,
		.remove = bloom_fingerprint_remove,
		.visit = bloom_fingerprint_visit,
		.ask = ask_buckets,
		.update = update_buckets,
		.fetch = prefetch_buckets,
		.count = bloom_fingerprint_count,
		.merge = bloom_fingerprint_merge,
	},
};
