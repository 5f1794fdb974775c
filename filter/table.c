// SPDX-License-Identifier: GPL-2.0
/* A table's life: making it and its layers, wiping them, and freeing them. */
#include "memory.h"
#include "table.h"

/* A table with no layers yet. */
struct bloom_table *bloom_table_alloc(const struct bloom_sizing *sizing)
{
	struct bloom_table *table = kzalloc(sizeof(*table), GFP_KERNEL);

	if (table) {
		table->sizing = *sizing;
		table->kind = &bloom_kinds[sizing->kind];
		refcount_set(&table->users, 1);
	}
	return table;
}

/* Have the next write work out again which layer takes new items, and how many. */
void bloom_table_reconsider(struct bloom_table *table)
{
	table->open = NULL;
	atomic64_set(&table->wanted, 0);
	WRITE_ONCE(table->starved, 0);
	WRITE_ONCE(table->takes_claims, false);
}

/* Fails as bloom_memory_get() does. */
int bloom_table_add_layer(struct bloom_table *table, struct bloom_shape shape, u64 n)
{
	struct bloom_layer *layer = kmalloc(sizeof(*layer), GFP_KERNEL);
	void *blocks = layer ? bloom_memory_get(shape) : ERR_PTR(-ENOMEM);

	if (IS_ERR(blocks)) {
		kfree(layer);
		return PTR_ERR(blocks);
	}
	bloom_layer_init(layer, table->kind, blocks, shape, table->count);
	layer->n = n;
	atomic64_set(&layer->turn, table->count);
	table->layers[table->count] = layer;
	/* Pairs with bloom_table_view(). */
	smp_store_release(&table->count, table->count + 1);
	table->changes++;
	bloom_table_reconsider(table);
	return 0;
}

static void free_layer(struct bloom_layer *layer)
{
	bloom_memory_put(layer->blocks, layer->shape);
	kfree(layer);
}

/* Resolve @sizing, and make an empty table of it. Fails with ERR_PTR(). */
struct bloom_table *bloom_table_create(struct bloom_sizing *sizing, u64 now, struct bloom_why *why)
{
	bool by_m = bloom_sizing_has(sizing, BLOOM_WORD_M);
	u32 layers = bloom_sizing_layers(sizing);
	int err = bloom_sizing_resolve(sizing, why);
	struct bloom_table *table;
	char what[24];

	if (err)
		return ERR_PTR(err);
	if (!bloom_sizing_has(sizing, BLOOM_WORD_SEED))
		sizing->key.seed = get_random_u64();
	snprintf(what, sizeof(what), "%s=%llu", by_m ? "m" : "n", by_m ? sizing->m : sizing->n);
	err = bloom_memory_check(bloom_memory_size(bloom_sizing_shape(sizing)) * layers, what, why);
	if (err)
		return ERR_PTR(err);

	table = bloom_table_alloc(sizing);
	if (!table)
		goto no_memory;
	table->origin = now - (layers - 1) * bloom_turn_length(sizing);
	while (table->count < layers)
		if (bloom_table_add_layer(table, bloom_sizing_shape(sizing), sizing->n))
			goto destroy;
	return table;

destroy:
	bloom_table_put(table);
no_memory:
	return ERR_PTR(bloom_refuse(why, -ENOMEM, "the memory for %s could not be had", what));
}

void bloom_table_put(struct bloom_table *table)
{
	if (!refcount_dec_and_test(&table->users))
		return;
	while (table->count)
		free_layer(table->layers[--table->count]);
	kfree(table);
}

void bloom_table_wipe_layer(struct bloom_layer *layer)
{
	size_t left = bloom_shape_bytes(layer->shape), piece;
	void *at = layer->blocks;
	u32 i;

	for (i = 0; i < ARRAY_SIZE(layer->renewed); i++)
		atomic64_set(&layer->renewed[i], 0);
	if (!bloom_layer_load(layer))
		return;
	atomic64_set(&layer->load, 0);
	for (; left; left -= piece, at += piece) {
		piece = min_t(size_t, left, SZ_256K);
		memset(at, 0, piece);
		cond_resched();
	}
}

/* The first half of a clear: hide the layers of growth. Returns how many layers there were. */
u32 bloom_table_shrink(struct bloom_table *table)
{
	u32 count = table->count;

	WRITE_ONCE(table->count, bloom_sizing_layers(&table->sizing));
	return count;
}

/* The second half, once no reader can be at the hidden layers: free those, and wipe the rest. */
void bloom_table_wipe(struct bloom_table *table, u32 old_count)
{
	u32 i;

	for (i = 0; i < table->count; i++)
		bloom_table_wipe_layer(table->layers[i]);
	for (; i < old_count; i++)
		free_layer(table->layers[i]);
	bloom_table_reconsider(table);
}
