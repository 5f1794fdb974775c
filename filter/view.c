// SPDX-License-Identifier: GPL-2.0
/* Questions to several layers: an item is in a table if any layer that counts has it. */
#include "simd/backend.h"
#include "view.h"

/* The layer of @age, unless it is @skip, or has nothing to find. */
static const struct bloom_layer *to_search(const struct bloom_view *view, u32 age,
					   const struct bloom_layer *skip)
{
	const struct bloom_layer *layer = bloom_view_layer(view, age);

	return layer && layer != skip && bloom_layer_load(layer) ? layer : NULL;
}

/* An item's holder: 1 more than the age of the youngest layer but @skip that has it, or 0. */
u32 bloom_view_find(const struct bloom_view *view, const struct bloom_layer *skip, u64 hash)
{
	u32 age;

	for (age = 0; age < view->count; age++) {
		const struct bloom_layer *layer = to_search(view, age, skip);

		if (layer && view->table->kind->has(layer, hash))
			return age + 1;
	}
	return 0;
}

bool bloom_layers_have(const struct bloom_table *table, u64 hash, u64 now)
{
	struct bloom_view view = bloom_table_view(table, now);

	return bloom_view_find(&view, NULL, hash);
}

/* The holder of each item of @span. Each layer is asked only for those that are still sought. */
void bloom_view_find_all(const struct bloom_view *view, const struct bloom_layer *skip,
			 const struct bloom_span *span, u8 *holders)
{
	const struct bloom_scratch *scratch = span->scratch;
	struct bloom_span sought = *span;
	u32 age;

	memset(holders, 0, span->count);
	sought.answers = scratch->found;
	for (age = 0; age < view->count && sought.count; age++) {
		const struct bloom_layer *layer = to_search(view, age, skip);

		if (!layer)
			continue;
		view->table->kind->ask(layer, &sought);
		sought.count = bloom_run_stage(span->backend, set_aside, &sought, holders, age + 1);
		sought.high = scratch->sought_high;
		sought.low = scratch->sought_low;
	}
}

void bloom_view_ask(const struct bloom_view *view, const struct bloom_span *span)
{
	u8 *answers = span->answers;
	u32 i, count = span->count;

	if (view->count == 1) {
		view->table->kind->ask(view->table->layers[0], span);
		return;
	}
	bloom_view_find_all(view, NULL, span, answers);
	for (i = 0; i < count; i++)
		answers[i] = !!answers[i];
}

/* Bring into the cache what an update of @span will touch. */
void bloom_view_prefetch(const struct bloom_view *view, const struct bloom_span *span)
{
	const struct bloom_layer *newest = view->table->layers[view->newest];

	if (view->count > 1)
		bloom_view_find_all(view, newest, span, span->scratch->holders);
	view->table->kind->fetch(newest, span);
}

/* The false-positive rate of all layers but @skip, together. */
u64 bloom_view_rate(const struct bloom_view *view, const struct bloom_layer *skip)
{
	const struct bloom_kind *kind = view->table->kind;
	u64 rate = 0;
	u32 age;

	for (age = view->count; age--;) {
		const struct bloom_layer *layer = to_search(view, age, skip);

		if (!layer)
			continue;
		rate = bloom_chance_either(rate, kind->rate(layer->shape, bloom_layer_load(layer)));
	}
	return rate;
}
