// SPDX-License-Identifier: GPL-2.0
/*
 * The Bloom filter.
 *
 * An item's hash selects k bits of an array. Adding the item sets them, and
 * asking for it looks whether all are set: if one is not, the item was never
 * added. Setting the bits also tells whether they were set before, so a claim
 * is just an add whose answer somebody wants.
 *
 * A table is a few such arrays. An item is in the table if it is in any of
 * them, and new items go into the newest.
 *
 * Nothing here locks or hashes: batches come with their hashes.
 */
#include "bloom.h"

/* Mark each item of @span that a layer from @age on has: with 1, or with its youngest's age. */
static void ask_layers(const struct bloom_view *view, u32 age, const struct bloom_span *span,
		       u8 *marks)
{
	u32 i;

	memset(marks, 0, span->count);
	for (i = view->count; i-- > age;) {
		const struct bloom_layer *layer = bloom_view_layer(view, i);

		if (layer)
			bloom_array_mark(&layer->array, span, marks, age ? i : 1);
	}
}

void bloom_table_ask(const struct bloom_table *table, struct bloom_batch *batch, u64 now)
{
	struct bloom_view view = bloom_table_view(table, now);
	struct bloom_span all = { batch, 0, batch->count };

	if (view.count == 1)
		bloom_array_ask(&table->layers[0]->array, &all, batch->answer);
	else
		ask_layers(&view, 0, &all, batch->answer);
}

static void add_to(struct bloom_layer *layer, const struct bloom_span *span, const u8 *ops,
		   u8 *answer)
{
	u32 bits = bloom_array_add(&layer->array, span, ops, answer);

	atomic64_set(&layer->bits_set, atomic64_read(&layer->bits_set) + bits);
}

/* Do the operations of @span, in order, on a table of one layer. */
static void update_one(const struct bloom_view *view, const struct bloom_span *span)
{
	struct bloom_batch *batch = span->batch;

	add_to(bloom_view_layer(view, 0), span,
	       batch->op == BLOOM_MIXED ? batch->ops + span->first : NULL,
	       batch->op == BLOOM_ADD ? NULL : batch->answer + span->first);
}

/* The same on several. An item stays in an older layer that has it, unless an add renews it. */
static void update_many(const struct bloom_view *view, const struct bloom_span *span)
{
	struct bloom_layer *newest = bloom_view_layer(view, 0);
	struct bloom_batch *batch = span->batch;
	u8 *answer = batch->answer + span->first, *age = batch->age, *ops = batch->in;
	bool window = view->table->sizing.window;
	u32 i, renewed[BLOOM_SLICES] = { };

	ask_layers(view, 1, span, age);
	for (i = 0; i < span->count; i++) {
		u8 op = bloom_batch_op(batch, span->first + i);

		ops[i] = age[i] && !(window && op == BLOOM_ADD) ? BLOOM_ASK : op;
	}
	add_to(newest, span, ops, answer);

	for (i = 0; i < span->count; i++) {
		if (window && age[i])
			renewed[age[i]] += ops[i] == BLOOM_ADD && !answer[i];
		answer[i] |= age[i] != 0;
	}
	for (i = 1; window && i < BLOOM_SLICES; i++)
		atomic64_add(renewed[i], &newest->renewed[i - 1]);
}

static u32 items_before_claim(const struct bloom_batch *batch, u32 first)
{
	u32 i = first;

	while (i < batch->count && bloom_batch_op(batch, i) != BLOOM_CLAIM)
		i++;
	return i - first;
}

/*
 * Do a batch that adds or claims. A full table still takes adds, but at a
 * claim this gives -ENOSPC, and cuts the batch to the items that were done.
 */
int bloom_table_update(struct bloom_table *table, struct bloom_batch *batch, u64 now)
{
	struct bloom_span span = { batch };

	for (; span.first < batch->count; span.first += span.count) {
		u64 room = bloom_table_make_room(table, now);
		struct bloom_view view = { table, table->count, table->turn };

		span.count = room ? min_t(u64, room, batch->count - span.first) :
				    items_before_claim(batch, span.first);
		if (!span.count) {
			batch->count = span.first;
			return -ENOSPC;
		}
		if (view.count == 1)
			update_one(&view, &span);
		else
			update_many(&view, &span);
	}
	return 0;
}
