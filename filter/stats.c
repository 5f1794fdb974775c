// SPDX-License-Identifier: GPL-2.0
/* The statistics that a filter's contents decide. */
#include "room.h"
#include "stats.h"

/* The items of the layer of @age that no older layer accounts for. */
static u64 own_items(const struct bloom_view *view, const struct bloom_layer *layer, u32 age,
		     u64 older_rate)
{
	const struct bloom_table *table = view->table;
	u64 items;
	u32 i;

	if (bloom_kind_is_static(table->kind))
		return table->sizing.n;
	items = table->kind->items(layer->shape, bloom_layer_load(layer));
	/* Under growth, false positives of older layers were not added: divide by 1 - that rate. */
	if (table->sizing.grow)
		return mul_u64_u64_shr(items, div64_u64(U64_MAX, (~older_rate >> 32) | 1), 32);
	/* In a window, renewed items are counted in the older layer, while that is in the view. */
	for (i = 0; age + i + 1 < view->count; i++)
		items -= min_t(u64, items, atomic64_read(&layer->record->renewed[i]));
	return items;
}

/* @table must keep its layers meanwhile. What only a live filter has is left 0. */
void bloom_table_stats(const struct bloom_table *table, u64 now, struct bloom_stats *stats)
{
	struct bloom_view view = bloom_table_view(table, now);
	struct bloom_room room = bloom_view_room(&view);
	struct bloom_sizing sizing = table->sizing;
	u64 blocks = 0;
	u32 age;

	sizing.k = table->layers[view.newest].shape.k;
	bloom_sizing_describe(&sizing, stats);
	stats->layers = view.count;
	for (age = view.count; age--;) {
		const struct bloom_layer *layer = &table->layers[bloom_view_index(&view, age)];
		u64 load = bloom_layer_load(layer);

		blocks += layer->shape.blocks;
		stats->bytes += table->alloc->size(layer->shape);
		if (sizing.grow && layer != table->layers)
			stats->n += layer->record->n;
		if (!bloom_view_layer(&view, age))
			continue;
		stats->bits_set += load;
		stats->items += own_items(&view, layer, age, stats->fpr);
		stats->fpr = bloom_chance_either(stats->fpr, table->kind->rate(layer->shape, load));
	}
	stats->m = blocks * BLOOM_BLOCK_BITS;
	stats->fill = bloom_chance(stats->bits_set, blocks * table->kind->max_block_load);
	stats->room = room.claims;
	if (!room.adds && !bloom_kind_is_static(table->kind))
		stats->flags |= BLOOM_STATS_FULL;
	if (READ_ONCE(table->state->suspended))
		stats->flags |= BLOOM_STATS_SUSPENDED;
	if (READ_ONCE(table->state->sealed))
		stats->flags |= BLOOM_STATS_SEALED;
	stats->changes = atomic64_read(&table->state->changes);
}

/* A row's @value, as sysfs shows it. It may come from a module of a later release. */
const char *bloom_statistic_text(enum bloom_statistic_type type, u64 value,
				 struct bloom_decimal *out)
{
	if (type == BLOOM_AS_RATE)
		return bloom_chance_text(value, out);
	if (type == BLOOM_AS_HASH)
		return value < BLOOM_HASHES ? bloom_hash_names[value] : "unknown";
	if (type == BLOOM_AS_KIND)
		return value < BLOOM_KINDS ? bloom_kinds[value]->name : "unknown";
	if (type == BLOOM_AS_FOLD)
		return value < BLOOM_FOLDS ? bloom_fold_names[value] : "unknown";
	if (type == BLOOM_AS_USER && value == BLOOM_NO_OWNER)
		return "-1";
	snprintf(out->text, sizeof(out->text), "%llu", value);
	return out->text;
}
