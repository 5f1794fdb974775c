// SPDX-License-Identifier: GPL-2.0
/* A table's life: making it and its layers, wiping them, and freeing them. */
#include "table.h"

/* Have the next write work out again which layer takes new items, and how many. */
void bloom_table_reconsider(struct bloom_table *table)
{
	struct bloom_state *state = table->state;

	WRITE_ONCE(state->open, BLOOM_NO_LAYER);
	atomic64_set(&state->wanted, 0);
	WRITE_ONCE(state->why_full, 0);
	WRITE_ONCE(state->takes_claims, false);
}

/*
 * Tell @table where the @blocks of one of its state's layers are.
 * Its @saved_index, which it has in a snapshot, chooses its salts.
 */
void bloom_table_attach(struct bloom_table *table, u32 index, void *blocks, u32 saved_index)
{
	struct bloom_record *record = &table->state->layers[index];
	struct bloom_layer *layer = &table->layers[index];

	*layer = (struct bloom_layer){ blocks, record->shape, record, { table->probes[index] } };
	table->kind->prepare(layer, saved_index);
}

static void set_count(struct bloom_table *table, u32 count)
{
	table->state->count = count;
	bloom_state_next_generation(table->state);
	/* Pairs with bloom_table_view(). */
	smp_store_release(&table->count, count);
}

/* Give @table one more layer, whose @blocks are zeros. This does not sleep. */
void bloom_table_append(struct bloom_table *table, void *blocks, struct bloom_shape shape, u64 n)
{
	u32 index = table->count;

	table->state->layers[index] = (struct bloom_record){ .shape = shape, .n = n };
	atomic64_set(&table->state->layers[index].epoch, index);
	bloom_table_attach(table, index, blocks, index);
	set_count(table, index + 1);
	bloom_table_reconsider(table);
}

/* Fails as the allocator's get_blocks() does. */
int bloom_table_add_layer(struct bloom_table *table, struct bloom_shape shape, u64 n)
{
	void *blocks = table->alloc->get_blocks(table->alloc, shape);

	if (IS_ERR(blocks))
		return PTR_ERR(blocks);
	bloom_table_append(table, blocks, shape, n);
	return 0;
}

/* A window's spare has been a layer, so readers may be in it for as long as the table lives. */
void bloom_table_free_spare(struct bloom_table *table)
{
	struct bloom_spare *spare = &table->spare;

	WRITE_ONCE(spare->is_ready, false);
	if (spare->blocks)
		table->alloc->put_blocks(table->alloc, spare->blocks, spare->shape);
	spare->blocks = NULL;
}

static void free_layer(struct bloom_table *table, u32 index)
{
	table->alloc->put_blocks(table->alloc, table->layers[index].blocks,
				table->layers[index].shape);
}

void bloom_table_put(struct bloom_table *table)
{
	struct bloom_allocator *alloc = table->alloc;
	u32 i;

	if (!refcount_dec_and_test(&table->users))
		return;
	for (i = 0; i < table->count; i++)
		free_layer(table, i);
	bloom_table_free_spare(table);
	if (table->state)
		alloc->put(alloc, table->state);
	alloc->put(alloc, table);
}

/* A table with no layers yet, or NULL. */
static struct bloom_table *new_table(struct bloom_allocator *alloc,
				     const struct bloom_sizing *sizing, u64 origin)
{
	struct bloom_table *table = alloc->get(alloc, sizeof(*table));

	if (!table)
		return NULL;
	table->alloc = alloc;
	refcount_set(&table->users, 1);
	table->state = alloc->get(alloc, sizeof(*table->state));
	if (!table->state) {
		bloom_table_put(table);
		return NULL;
	}
	table->kind = bloom_kinds[sizing->kind];
	table->sizing = *sizing;
	table->origin = origin;
	table->state->sizing = *sizing;
	table->state->origin = origin;
	bloom_state_changed(table->state);
	return table;
}

static struct bloom_table *no_memory(struct bloom_table *table, const char *what,
				     struct bloom_why *why)
{
	if (table)
		bloom_table_put(table);
	return ERR_PTR(bloom_refuse(why, -ENOMEM, "the memory for %s could not be had", what));
}

/* Resolve @sizing, and make an empty table of it. Fails with ERR_PTR(). */
struct bloom_table *bloom_table_create(struct bloom_allocator *alloc, struct bloom_sizing *sizing,
				       u64 now, struct bloom_why *why)
{
	bool by_m = bloom_sizing_has(sizing, BLOOM_WORD_M);
	u32 layers = bloom_sizing_layers(sizing);
	int err = bloom_sizing_resolve(sizing, why);
	struct bloom_table *table;
	char what[24];

	if (err)
		return ERR_PTR(err);
	if (bloom_kind_is_static(bloom_kinds[sizing->kind])) {
		err = bloom_refuse(why, -EINVAL,
				   "a filter of kind=static is built from a list, as by bloomctl build");
		return ERR_PTR(err);
	}
	if (!bloom_sizing_has(sizing, BLOOM_WORD_SEED))
		sizing->key.seed = get_random_u64();
	if (by_m)
		snprintf(what, sizeof(what), "m=%llu", sizing->m);
	else
		snprintf(what, sizeof(what), "n=%llu", sizing->n);
	if (alloc->check(alloc, alloc->size(bloom_sizing_shape(sizing)) * layers, what, why))
		return ERR_PTR(-ENOMEM);
	/* A window starts in the epoch of its last layer, so that each layer has had one. */
	table = new_table(alloc, sizing, now - (layers - 1) * bloom_epoch_length(sizing->window));
	while (table && !err && table->count < layers)
		err = bloom_table_add_layer(table, bloom_sizing_shape(sizing), sizing->n);
	return table && !err ? table : no_memory(table, what, why);
}

/*
 * A table with a copy of @state, and blocks of zeros for the caller to fill. With a name
 * for @what it is, it is refused if the memory for all that is short. Fails with ERR_PTR().
 */
struct bloom_table *bloom_table_like(struct bloom_allocator *alloc, const struct bloom_state *state,
				     const char *what, struct bloom_why *why)
{
	struct bloom_table *table;
	u64 bytes = 0;
	int err = 0;
	u32 i;

	for (i = 0; i < state->count; i++)
		bytes += alloc->size(state->layers[i].shape);
	if (what && alloc->check(alloc, bytes, what, why))
		return ERR_PTR(-ENOMEM);
	table = new_table(alloc, &state->sizing, state->origin);
	for (i = 0; table && !err && i < state->count; i++)
		err = bloom_table_add_layer(table, state->layers[i].shape, state->layers[i].n);
	if (!table || err)
		return no_memory(table, what ?: "the filter", why);
	memcpy(table->state->layers, state->layers, sizeof(state->layers));
	table->state->sealed = state->sealed;
	table->state->suspended = state->suspended;
	return table;
}

void bloom_wipe_blocks(void *blocks, struct bloom_shape shape)
{
	size_t left, piece;

	for (left = bloom_shape_bytes(shape); left; left -= piece, blocks += piece) {
		piece = min_t(size_t, left, SZ_256K);
		memset(blocks, 0, piece);
		cond_resched();
	}
}

/* This sleeps only if the layer has a load. */
void bloom_table_wipe_layer(struct bloom_layer *layer)
{
	u32 i;

	for (i = 0; i < ARRAY_SIZE(layer->record->renewed); i++)
		atomic64_set(&layer->record->renewed[i], 0);
	if (!bloom_layer_load(layer))
		return;
	atomic64_set(&layer->record->load, 0);
	bloom_wipe_blocks(layer->blocks, layer->shape);
}

/* The first half of a clear: hide the layers of growth. Returns how many layers there were. */
u32 bloom_table_shrink(struct bloom_table *table)
{
	u32 count = table->count;

	set_count(table, bloom_sizing_layers(&table->sizing));
	return count;
}

/* The second half, once no reader can be at the hidden layers: free those, and wipe the rest. */
void bloom_table_wipe(struct bloom_table *table, u32 old_count)
{
	u32 i;

	for (i = 0; i < table->count; i++)
		bloom_table_wipe_layer(&table->layers[i]);
	for (; i < old_count; i++)
		free_layer(table, i);
	bloom_state_changed(table->state);
	bloom_table_reconsider(table);
}
