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
			bloom_array_ask(&layer->array, span, marks, age ? i : 1);
	}
}

void bloom_table_ask(const struct bloom_table *table, struct bloom_batch *batch, u64 now)
{
	struct bloom_view view = bloom_table_view(table, now);
	struct bloom_span all = { batch, 0, batch->count };

	ask_layers(&view, 0, &all, batch->answer);
}

static void add_to(struct bloom_layer *layer, const struct bloom_span *span, const u8 *write)
{
	u32 bits = bloom_array_add(&layer->array, span, write);

	atomic64_set(&layer->bits_set, atomic64_read(&layer->bits_set) + bits);
}

/* Do the operations of @span, in order. */
static void update_span(const struct bloom_view *view, const struct bloom_span *span)
{
	struct bloom_layer *newest = bloom_view_layer(view, 0);
	struct bloom_batch *batch = span->batch;
	u8 *answer = batch->answer + span->first, *age = batch->age, *write = batch->write;
	bool window = view->table->sizing.window;
	u32 i, renewed[BLOOM_SLICES] = { };

	if (view->count == 1 && batch->op != BLOOM_MIXED) {
		add_to(newest, span, NULL);
		return;
	}

	/* An item that an older layer has stays there, unless an add is to renew it. */
	ask_layers(view, 1, span, age);
	for (i = 0; i < span->count; i++) {
		u8 op = bloom_batch_op(batch, span->first + i);

		write[i] = age[i] ? window && op == BLOOM_ADD : op != BLOOM_ASK;
	}
	add_to(newest, span, write);
	if (view->count == 1)
		return;

	for (i = 0; i < span->count; i++) {
		if (window && age[i])
			renewed[age[i]] += write[i] & !answer[i];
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
		update_span(&view, &span);
	}
	return 0;
}
