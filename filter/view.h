/* SPDX-License-Identifier: GPL-2.0 */
/* A view: a table's layers at one moment, and the questions that they answer together. */
#ifndef BLOOM_VIEW_H
#define BLOOM_VIEW_H

#include "table.h"

/**
 * struct bloom_view - which layers count now, by their age
 * @table: the table
 * @count: its layers
 * @newest: the index of the layer of age 0
 * @turn: that layer's turn
 *
 * Layers take turns at being the newest. Growth starts the next turn when the
 * layers are full, and adds one. A window starts it by the clock, and reuses
 * the oldest.
 */
struct bloom_view {
	const struct bloom_table *table;
	u32 count;
	u32 newest;
	u64 turn;
};

static inline struct bloom_view bloom_table_view(const struct bloom_table *table, u64 now)
{
	/* Pairs with bloom_table_add_layer(). */
	u32 count = smp_load_acquire(&table->count);
	struct bloom_view view = { table, count, count - 1, count - 1 };

	if (table->sizing.window) {
		view.turn = max(view.turn, div64_u64(now - table->origin,
						     bloom_turn_length(&table->sizing)));
		div_u64_rem(view.turn, BLOOM_WINDOW_LAYERS, &view.newest);
	}
	return view;
}

/* The index in table->layers of the layer that is @age turns older than the newest. */
static inline u32 bloom_view_index(const struct bloom_view *view, u32 age)
{
	return view->newest - age + (age > view->newest ? view->count : 0);
}

/* That layer, or NULL if what it holds has expired. */
static inline struct bloom_layer *bloom_view_layer(const struct bloom_view *view, u32 age)
{
	struct bloom_layer *layer = view->table->layers[bloom_view_index(view, age)];

	if (!view->table->sizing.window)
		return layer;
	/* Pairs with begin_turn(): with the new turn come the wiped blocks. */
	return atomic64_read_acquire(&layer->turn) >= view->turn - age ? layer : NULL;
}

bool bloom_layers_have(const struct bloom_table *table, u64 hash, u64 now);
u32 bloom_view_find(const struct bloom_view *view, const struct bloom_layer *skip, u64 hash);
void bloom_view_find_all(const struct bloom_view *view, const struct bloom_layer *skip,
			 const struct bloom_span *span, u8 *holders);
void bloom_view_ask(const struct bloom_view *view, const struct bloom_span *span);
void bloom_view_prefetch(const struct bloom_view *view, const struct bloom_span *span);
u64 bloom_view_rate(const struct bloom_view *view, const struct bloom_layer *skip);

static inline bool bloom_table_has(const struct bloom_table *table, u64 hash, u64 now)
{
	/* Pairs with bloom_table_add_layer(). */
	if (smp_load_acquire(&table->count) == 1)
		return table->kind->has(table->layers[0], hash);
	return bloom_layers_have(table, hash, now);
}

#endif /* BLOOM_VIEW_H */
