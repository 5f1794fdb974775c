// SPDX-License-Identifier: GPL-2.0
/* A table's layers: making them, telling which are alive, and starting the next one's turn. */
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "bloom.h"

/* A table with no layers yet. */
struct bloom_table *bloom_table_alloc(const struct bloom_sizing *sizing)
{
	struct bloom_table *table = kzalloc(sizeof(*table), GFP_KERNEL);

	if (table) {
		table->sizing = *sizing;
		refcount_set(&table->users, 1);
	}
	return table;
}

int bloom_table_add_layer(struct bloom_table *table, struct bloom_shape shape, u64 n, gfp_t zero)
{
	struct bloom_layer *layer = kzalloc(sizeof(*layer), GFP_KERNEL);
	u64 *words = layer ? bloom_memory_get(shape, zero) : ERR_PTR(-ENOMEM);

	if (IS_ERR(words)) {
		kfree(layer);
		return PTR_ERR(words);
	}
	bloom_array_init(&layer->array, words, shape, table->count);
	layer->n = n;
	table->turn = table->count;
	atomic64_set(&layer->turn, table->turn);
	table->layers[table->count] = layer;
	/* Pairs with bloom_table_view(). */
	smp_store_release(&table->count, table->count + 1);
	return 0;
}

static void free_layer(struct bloom_layer *layer)
{
	bloom_memory_put(layer->array.words, layer->array.shape);
	kfree(layer);
}

static void wipe_layer(struct bloom_layer *layer)
{
	size_t left = (size_t)layer->array.shape.blocks * BLOOM_BLOCK_BYTES, piece;
	void *at = layer->array.words;
	u32 i;

	if (!atomic64_xchg(&layer->bits_set, 0))
		return;
	for (i = 0; i < ARRAY_SIZE(layer->renewed); i++)
		atomic64_set(&layer->renewed[i], 0);
	for (; left; left -= piece, at += piece) {
		piece = min_t(size_t, left, SZ_256K);
		memset(at, 0, piece);
		cond_resched();
	}
}

/*
 * A slice takes adds for half a window, and is asked for two more turns. So
 * it outlives each add by a whole window at least, and by one and a half at most.
 */
u64 bloom_turn_length(const struct bloom_sizing *sizing)
{
	return (u64)sizing->window * (NSEC_PER_SEC / (BLOOM_SLICES - 1));
}

struct bloom_view bloom_table_view(const struct bloom_table *table, u64 now)
{
	/* Pairs with bloom_table_add_layer(). */
	struct bloom_view view = { table, smp_load_acquire(&table->count) };

	if (table->sizing.window)
		view.turn = div64_u64(now - table->origin, bloom_turn_length(&table->sizing));
	view.turn = max_t(u64, view.turn, view.count - 1);
	return view;
}

static struct bloom_layer *layer_for(const struct bloom_table *table, u64 turn)
{
	u32 index = turn;

	if (table->sizing.window)
		div_u64_rem(turn, BLOOM_SLICES, &index);
	return table->layers[index];
}

/* The layer @age turns older than the newest, or NULL if what it holds has expired. */
struct bloom_layer *bloom_view_layer(const struct bloom_view *view, u32 age)
{
	struct bloom_layer *layer = layer_for(view->table, view->turn - age);

	/* Pairs with rotate(): with the new turn comes the wiped array. */
	return atomic64_read_acquire(&layer->turn) >= view->turn - age ? layer : NULL;
}

static u64 layer_rate(const struct bloom_layer *layer)
{
	return bloom_shape_rate_at(layer->array.shape, atomic64_read(&layer->bits_set));
}

/* The false-positive rate of the layers from @age on, together. */
static u64 rate_from(const struct bloom_view *view, u32 age)
{
	u64 rate = 0;

	for (; age < view->count; age++) {
		const struct bloom_layer *layer = bloom_view_layer(view, age);

		if (layer)
			rate = bloom_chance_either(rate, layer_rate(layer));
	}
	return rate;
}

static struct bloom_view writer_view(const struct bloom_table *table)
{
	return (struct bloom_view){ table, table->count, table->turn };
}

/* With how many bits set @newest is full, given what the older layers have spent of p. */
static u64 limit_of(const struct bloom_view *view, const struct bloom_layer *newest)
{
	const struct bloom_sizing *sizing = &view->table->sizing;
	u64 spent = rate_from(view, 1), rate = bloom_chance_left(sizing->p, spent);

	if (sizing->grow)
		rate = bloom_growth_rate(sizing->p, spent, newest->n, view->count == 1);
	return rate ? bloom_shape_limit(newest->array.shape, rate) + 1 : 0;
}

/* Call when table->turn has changed, or the layers have. */
void bloom_table_begin_turn(struct bloom_table *table)
{
	struct bloom_view view = writer_view(table);

	table->limit = limit_of(&view, layer_for(table, table->turn));
	table->next.blocks = 0;
	WRITE_ONCE(table->starved, 0);
}

static void rotate(struct bloom_table *table, u64 turn)
{
	struct bloom_layer *layer = layer_for(table, turn);

	wipe_layer(layer);
	atomic64_set_release(&layer->turn, turn);
	table->turn = turn;
	bloom_table_begin_turn(table);
}

static bool plan_growth(struct bloom_table *table)
{
	struct bloom_view view = writer_view(table);
	u64 p = table->sizing.p, spent = rate_from(&view, 0);
	/* Not the first layer's n: as layers have a least size, it may hold far more. */
	u64 so_far = bloom_shape_capacity(table->layers[0]->array.shape,
					  bloom_growth_rate(p, 0, 0, true));
	u32 i;

	for (i = 1; i < table->count; i++)
		so_far += table->layers[i]->n;
	table->next_n = bloom_growth_items(so_far);
	table->next.k = 0;
	/* The items that the older layers mistake for their own will never reach it. */
	return table->count < BLOOM_MAX_LAYERS &&
	       bloom_shape_fit(&table->next,
			       table->next_n - mul_u64_u64_shr(table->next_n, min(spent, p), 64),
			       bloom_growth_rate(p, spent, table->next_n, false));
}

static bool grow(struct bloom_table *table)
{
	int err = table->starved;

	/* A full table comes here for every batch, so be quick to see that nothing has changed. */
	if (err == -ENOSPC)
		return false;
	if (err == -EDQUOT && !bloom_memory_allowed(atomic64_read(&table->wanted)))
		return false;
	if (!table->next.blocks && !plan_growth(table))
		err = -ENOSPC;
	else
		err = bloom_table_add_layer(table, table->next, table->next_n, __GFP_ZERO);
	if (!err) {
		bloom_table_begin_turn(table);
		return true;
	}
	atomic64_set(&table->wanted, bloom_memory_size(table->next));
	WRITE_ONCE(table->starved, err);
	return false;
}

static u64 room_in(const struct bloom_table *table)
{
	u64 bits_set = atomic64_read(&layer_for(table, table->turn)->bits_set);

	return bits_set < table->limit ? DIV_ROUND_UP(table->limit - bits_set, BLOOM_MAX_K) : 0;
}

static noinline u64 move_on(struct bloom_table *table, u64 now)
{
	u64 turn = bloom_table_view(table, now).turn;

	if (turn > table->turn)
		rotate(table, turn);
	while (!room_in(table) && table->sizing.grow && grow(table))
		;
	return room_in(table);
}

/*
 * Start the next layer's turn if it is due. Returns a number of items that
 * the newest layer is sure to have room for, which is 0 if the table is full.
 */
u64 bloom_table_make_room(struct bloom_table *table, u64 now)
{
	return (table->sizing.window ? 0 : room_in(table)) ?: move_on(table, now);
}

/* Resolve @sizing, and make an empty table of it. */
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
		if (bloom_table_add_layer(table, bloom_sizing_shape(sizing), sizing->n, __GFP_ZERO))
			goto destroy;
	bloom_table_begin_turn(table);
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

/* Back to how it was created, in place. */
void bloom_table_clear(struct bloom_table *table)
{
	u32 i, grown = table->count, kept = bloom_sizing_layers(&table->sizing);

	if (grown > kept) {
		WRITE_ONCE(table->count, kept);
		table->turn = 0;
		synchronize_rcu();
	}
	for (i = 0; i < grown; i++) {
		if (i < kept)
			wipe_layer(table->layers[i]);
		else
			free_layer(table->layers[i]);
	}
	bloom_table_begin_turn(table);
}

/* The items of the layer at @age that no older layer accounts for. */
static u64 own_items(const struct bloom_view *view, u32 age, u64 older_rate)
{
	const struct bloom_layer *layer = layer_for(view->table, view->turn - age);
	u64 items = bloom_shape_items(layer->array.shape, atomic64_read(&layer->bits_set));
	u32 i;

	/* Under growth, an item that an older layer mistook for its own was left out. */
	if (view->table->sizing.grow)
		return mul_u64_u64_shr(items, div64_u64(U64_MAX, (~older_rate >> 32) | 1), 32);
	for (i = 0; age + i + 1 < view->count; i++)
		items -= min_t(u64, items, atomic64_read(&layer->renewed[i]));
	return items;
}

/* Fill in the statistics that the table alone decides. */
void bloom_table_stats(const struct bloom_table *table, u64 now, struct bloom_stats *stats)
{
	struct bloom_view view = bloom_table_view(table, now);
	int starved = READ_ONCE(table->starved);
	u32 age;

	*stats = (struct bloom_stats){ .sizing = table->sizing };
	stats->sizing.m = 0;
	for (age = view.count; age--;) {
		const struct bloom_layer *layer = layer_for(table, view.turn - age);

		stats->sizing.m += bloom_shape_bits(layer->array.shape);
		stats->sizing.k = layer->array.shape.k;
		if (table->sizing.grow && age < view.count - 1)
			stats->sizing.n += layer->n;
		stats->bytes += bloom_memory_size(layer->array.shape);
		if (!bloom_view_layer(&view, age))
			continue;
		stats->bits_set += atomic64_read(&layer->bits_set);
		stats->items += own_items(&view, age, stats->fpr);
		stats->fpr = bloom_chance_either(stats->fpr, layer_rate(layer));
	}
	if (!table->sizing.grow)
		stats->full = stats->fpr > table->sizing.p;
	else if (starved == -EDQUOT)
		stats->full = !bloom_memory_allowed(atomic64_read(&table->wanted));
	else
		stats->full = starved;
}
