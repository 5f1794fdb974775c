// SPDX-License-Identifier: GPL-2.0
/* Questions to several layers: an item is in a table if any layer that counts has it. */
#include "simd/backend.h"
#include "view.h"

/* Copy the layer of @age. Returns false if the view has gone stale. */
static bool copy_layer(const struct bloom_view *view, u32 age, struct bloom_layer *layer)
{
	/* Only a window's blocks can change meanwhile, and a search reads that pointer again. */
	*layer = data_race(view->table->layers[bloom_view_index(view, age)]);
	return !bloom_is_stale(view->seq);
}

/* The same, and also false if the layer is @skip, or has nothing to find. */
bool bloom_view_searches(const struct bloom_view *view, u32 age, u32 skip,
			 struct bloom_layer *layer)
{
	u32 index = bloom_view_index(view, age);

	if (index == skip || !copy_layer(view, age, layer) ||
	    bloom_view_expired(view, layer, age) || !bloom_layer_load(layer))
		return false;
	if (!view->epoch)
		return true;
	/* A layer may get other blocks with its new epoch, so they are read after that. */
	layer->blocks = READ_ONCE(view->table->layers[index].blocks);
	return !bloom_is_stale(view->seq);
}

/* An item's depth: 1 more than the age of the youngest layer that has it, or 0. */
u32 bloom_view_find(const struct bloom_view *view, u32 skip, u64 hash)
{
	struct bloom_layer layer;
	u32 age;

	for (age = 0; age < view->count; age++)
		if (bloom_view_searches(view, age, skip, &layer) &&
		    view->kind->has(&layer, hash))
			return age + 1;
	return 0;
}

/* bloom_table_look() for any table. */
struct bloom_look bloom_layers_look(const struct bloom_table *table, struct bloom_seq seq,
				    const void *item, u32 size)
{
	struct bloom_view view = bloom_lockless_view(table, seq);
	u64 hash = bloom_hash(&table->sizing.key, item, size);

	return (struct bloom_look){ hash, bloom_view_find(&view, BLOOM_NO_LAYER, hash) != 0 };
}

/* The depth of each item of @span. Each layer is asked only for those that are still sought. */
void bloom_view_find_all(const struct bloom_view *view, u32 skip, const struct bloom_span *span,
			 u8 *depths)
{
	const struct bloom_scratch *scratch = span->scratch;
	struct bloom_span sought = *span;
	struct bloom_layer layer;
	u32 age;

	memset(depths, 0, span->count);
	sought.answers = scratch->found;
	for (age = 0; age < view->count && sought.count; age++) {
		if (!bloom_view_searches(view, age, skip, &layer))
			continue;
		view->kind->ask(&layer, &sought);
		sought.count = bloom_run_stage(span->backend, set_aside, &sought, depths, age + 1);
		sought.high = scratch->sought_high;
		sought.low = scratch->sought_low;
	}
}

void bloom_view_ask(const struct bloom_view *view, const struct bloom_span *span)
{
	u8 *answers = span->answers;
	u32 i, count = span->count;
	struct bloom_layer layer;

	if (view->count == 1 && copy_layer(view, 0, &layer)) {
		view->kind->ask(&layer, span);
		return;
	}
	bloom_view_find_all(view, BLOOM_NO_LAYER, span, answers);
	for (i = 0; i < count; i++)
		answers[i] = answers[i] != 0;
}

/* Items go to the newest layer first. */
struct bloom_aim bloom_view_aim(const struct bloom_view *view)
{
	struct bloom_layer layer;

	if (!view->count || !copy_layer(view, 0, &layer))
		return (struct bloom_aim){ };
	/* A layer below 2 MiB is in the caches anyway, and a static one has no probes. */
	if (bloom_shape_bytes(layer.shape) < SZ_2M || bloom_kind_is_static(view->kind))
		return (struct bloom_aim){ };
	return (struct bloom_aim){
		layer.blocks, layer.shape.blocks, { layer.probes->salt[0], layer.probes->salt[1] }
	};
}

/* Bring into the cache what an update of @span will touch. */
void bloom_view_prefetch(const struct bloom_view *view, const struct bloom_span *span)
{
	struct bloom_layer newest;

	if (view->count > 1)
		bloom_view_find_all(view, view->newest, span, span->scratch->depths);
	if (view->count && copy_layer(view, 0, &newest))
		view->kind->warm(&newest, span);
}

/* The false-positive rate of the layers together. */
u64 bloom_view_rate(const struct bloom_view *view, u32 skip)
{
	struct bloom_layer layer;
	u64 rate = 0;
	u32 age;

	for (age = view->count; age--;) {
		if (bloom_view_searches(view, age, skip, &layer)) {
			u64 own = view->kind->rate(layer.shape, bloom_layer_load(&layer));

			rate = bloom_chance_either(rate, own);
		}
	}
	return rate;
}
