// SPDX-License-Identifier: GPL-2.0
/* The statistics that a filter's contents decide. */
#include "memory.h"
#include "room.h"
#include "stats.h"

/* The items of the layer of @age that no older layer accounts for. */
static u64 own_items(const struct bloom_view *view, const struct bloom_layer *layer, u32 age,
		     u64 older_rate)
{
	const struct bloom_table *table = view->table;
	u64 items = table->kind->items(layer->shape, bloom_layer_load(layer));
	u32 i;

	/* Under growth, an item that an older layer mistook for its own was left out. */
	if (table->sizing.grow)
		return mul_u64_u64_shr(items, div64_u64(U64_MAX, (~older_rate >> 32) | 1), 32);
	for (i = 0; age + i + 1 < view->count; i++)
		items -= min_t(u64, items, atomic64_read(&layer->renewed[i]));
	return items;
}

void bloom_table_stats(const struct bloom_table *table, u64 now, struct bloom_stats *stats)
{
	struct bloom_view view = bloom_table_view(table, now);
	struct bloom_room room = bloom_view_room(&view);
	struct bloom_sizing sizing = table->sizing;
	u64 blocks = 0;
	u32 age;

	sizing.k = table->layers[view.newest]->shape.k;
	bloom_sizing_describe(&sizing, stats);
	stats->layers = view.count;
	for (age = view.count; age--;) {
		const struct bloom_layer *layer = table->layers[bloom_view_index(&view, age)];
		u64 load = bloom_layer_load(layer);

		blocks += layer->shape.blocks;
		stats->bytes += bloom_memory_size(layer->shape);
		if (sizing.grow && layer != table->layers[0])
			stats->n += layer->n;
		if (!bloom_view_layer(&view, age))
			continue;
		stats->bits_set += load;
		stats->items += own_items(&view, layer, age, stats->fpr);
		stats->fpr = bloom_chance_either(stats->fpr, table->kind->rate(layer->shape, load));
	}
	stats->m = blocks * BLOOM_BLOCK_BITS;
	stats->fill = bloom_chance(stats->bits_set, blocks * table->kind->places);
	stats->room = room.claims;
	if (!room.adds)
		stats->flags |= BLOOM_STATS_FULL;
	if (READ_ONCE(table->suspended))
		stats->flags |= BLOOM_STATS_SUSPENDED;
}

/* What only a live filter has, such as its name and its traffic, is left 0. */
void bloom_filter_stats(struct bloom_filter *filter, struct bloom_stats *stats)
{
	rcu_read_lock();
	bloom_table_stats(rcu_dereference(filter->table), bloom_now(), stats);
	rcu_read_unlock();
	stats->changes = atomic64_read(&filter->changes);
	if (READ_ONCE(filter->sealed))
		stats->flags |= BLOOM_STATS_SEALED;
}
