/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A view: a table's layers at one moment, and the questions that they answer together.
 *
 * This is the one reader, for a table of our own and for a mapping of another's.
 * It takes no lock, so the table may be given up, and its memory used again, while
 * it looks. A counter tells of that. The reader follows no pointer before it has
 * seen the counter unchanged, and its caller looks once more before using an answer.
 */
#ifndef BLOOM_VIEW_H
#define BLOOM_VIEW_H

#include "batch.h"
#include "table.h"

/* A sequence count, and its value before a reader began. */
struct bloom_seq {
	const u32 *counter;
	u32 value;
};

static inline bool bloom_is_stale(struct bloom_seq seq)
{
	if (BLOOM_HAS_RCU)
		return false;
	/* What has been read so far comes before the counter that vouches for it. */
	smp_rmb();
	return unlikely(READ_ONCE(*seq.counter) != seq.value);
}

/**
 * struct bloom_view - which layers count now, by their age
 * @table: the table
 * @kind: its kind
 * @seq: tells when the view is stale
 * @count: its layers
 * @newest: the index of the layer of age 0
 * @epoch: that layer's epoch in a window, and otherwise 0
 *
 * An epoch is the time for which one layer is the newest. Growth starts the next
 * when the layers are full, and adds a layer. A window starts it by the clock,
 * and reuses the oldest layer.
 */
struct bloom_view {
	const struct bloom_table *table;
	const struct bloom_kind *kind;
	struct bloom_seq seq;
	u32 count;
	u32 newest;
	u64 epoch;
};

static inline struct bloom_view bloom_table_view(const struct bloom_table *table, u64 now)
{
	/* This never changes, as the caller keeps the table from doing so. */
	static const u32 steady;
	/* Pairs with set_count(). */
	u32 count = smp_load_acquire(&table->count), window = READ_ONCE(table->sizing.window);
	struct bloom_view view = { table, table->kind, { &steady }, count, count - 1 };

	if (window) {
		view.epoch = max_t(u64, BLOOM_WINDOW_LAYERS - 1,
				  div64_u64(now - table->origin, bloom_epoch_length(window)));
		div_u64_rem(view.epoch, BLOOM_WINDOW_LAYERS, &view.newest);
	}
	return view;
}

/* The view of now, for a reader with no lock. A stale one has no layers. */
static inline struct bloom_view bloom_lockless_view(const struct bloom_table *table,
						   struct bloom_seq seq)
{
	struct bloom_view view = bloom_table_view(table, bloom_table_now(table));

	view.seq = seq;
	if (bloom_is_stale(seq))
		view.count = 0;
	return view;
}

/* The index in table->layers of the layer that is @age epochs older than the newest. */
static inline u32 bloom_view_index(const struct bloom_view *view, u32 age)
{
	/* A window's layers are a ring. */
	if (age > view->newest)
		return view->newest + view->count - age;
	return view->newest - age;
}

/* Whether what @layer holds, which is of that @age, has expired. */
static inline bool bloom_view_expired(const struct bloom_view *view,
				      const struct bloom_layer *layer, u32 age)
{
	/* Pairs with begin_epoch(): with the new epoch come the wiped blocks. */
	return view->epoch && atomic64_read_acquire(&layer->record->epoch) < view->epoch - age;
}

/* The layer of @age, or NULL if it has expired. This is for a view that cannot go stale. */
static inline struct bloom_layer *bloom_view_layer(const struct bloom_view *view, u32 age)
{
	const struct bloom_layer *layer = &view->table->layers[bloom_view_index(view, age)];

	return bloom_view_expired(view, layer, age) ? NULL : (struct bloom_layer *)layer;
}

/* Each @skip is the index of a layer to leave out, or BLOOM_NO_LAYER. */
bool bloom_view_searches(const struct bloom_view *view, u32 age, u32 skip,
			 struct bloom_layer *layer);
u32 bloom_view_find(const struct bloom_view *view, u32 skip, u64 hash);
void bloom_view_find_all(const struct bloom_view *view, u32 skip, const struct bloom_span *span,
			 u8 *depths);
u64 bloom_view_rate(const struct bloom_view *view, u32 skip);
void bloom_view_ask(const struct bloom_view *view, const struct bloom_span *span);
struct bloom_aim bloom_view_aim(const struct bloom_view *view);
void bloom_view_prefetch(const struct bloom_view *view, const struct bloom_span *span);
struct bloom_look bloom_layers_look(const struct bloom_table *table, struct bloom_seq seq,
				    const void *item, u32 size);

static __always_inline struct bloom_look bloom_copy_look(const struct bloom_table *table,
							 struct bloom_seq seq, const void *item,
							 u32 size)
{
	const struct bloom_kind *kind = table->kind;
	struct bloom_layer layer = table->layers[0];

	if (bloom_is_stale(seq))
		return (struct bloom_look){ };
	return kind->look(&layer, table->sizing.key.seed, item, size);
}

/* One question. What it gives counts only if @seq is not stale afterwards. */
static __always_inline struct bloom_look bloom_table_look(const struct bloom_table *table,
							  struct bloom_seq seq, const void *item,
							  u32 size)
{
	/* Pairs with set_count(). */
	u32 count = smp_load_acquire(&table->count);

	if (unlikely(count != 1 || table->sizing.key.hash != BLOOM_HASH_JHASH))
		return bloom_layers_look(table, seq, item, size);
	if (!BLOOM_HAS_RCU)
		return bloom_copy_look(table, seq, item, size);
	return table->kind->look(table->layers, table->sizing.key.seed, item, size);
}

#endif /* BLOOM_VIEW_H */
