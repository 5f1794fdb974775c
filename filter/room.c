// SPDX-License-Identifier: GPL-2.0
/*
 * How many more items a table takes, and when it is full.
 *
 * Each layer has a share of p, and a limit on its load that keeps it within
 * that. New items go to the open layer. When that reaches its limit the table
 * grows, or waits for its window's next epoch, or is full.
 */
#include "room.h"

/* The layer that growth would add. */
struct bloom_plan {
	struct bloom_shape shape;
	u64 n;
};

/*
 * The rate that an added layer of @items may reach, when the others have @left
 * so much of p: an eighth of that, so that some always remains. Its hash
 * collisions come on top, as no size can lower those.
 */
static u64 bloom_growth_share(u64 left, u64 items)
{
	u64 collisions = bloom_with_slack(items, 1);

	return left > collisions ? collisions + (left - collisions) / 8 : left;
}

static u64 room_so_far(const struct bloom_view *view)
{
	const struct bloom_table *table = view->table;
	struct bloom_shape first = table->layers[0].shape;
	u64 limit = table->kind->limit(first, bloom_first_share(table->sizing.p));
	/* Not the first layer's n: as layers have a least size, it may hold far more. */
	u64 items = table->kind->items(first, limit);
	u32 i;

	for (i = 1; i < view->count; i++)
		items += table->state->layers[i].n;
	return items;
}

/*
 * Work out the next layer, and whether it can be had now. Returns 0, an error
 * of the allocator's check(), or -ENOSPC if no layer could keep the rate within p.
 */
static int plan_growth(const struct bloom_view *view, struct bloom_plan *plan)
{
	const struct bloom_table *table = view->table;
	struct bloom_allocator *alloc = table->alloc;
	u64 spent, left;
	int err;

	*plan = (struct bloom_plan){ };
	if (!table->sizing.grow || view->count == BLOOM_MAX_LAYERS ||
	    READ_ONCE(table->state->why_full) == -ENOSPC)
		return -ENOSPC;
	/* A full table comes here for every write, so be quick to see that nothing has changed. */
	err = alloc->check(alloc, atomic64_read(&table->state->wanted), NULL, NULL);
	if (err)
		return err;

	spent = bloom_view_rate(view, BLOOM_NO_LAYER);
	left = bloom_chance_left(table->sizing.p, spent);
	/* Every three layers make room for ten times the items. */
	plan->n = room_so_far(view);
	plan->n += div_u64(plan->n, 6) + 1;
	/* The items that the older layers mistake for their own will never reach it. */
	if (!left || !table->kind->fit(&plan->shape, plan->n - bloom_chance_of(plan->n, spent),
				       bloom_growth_share(left, plan->n)))
		return -ENOSPC;
	return alloc->check(alloc, alloc->size(plan->shape), NULL, NULL);
}

/* Add a layer. Fails as plan_growth() does, or with -EINTR if the caller is killed. */
static int bloom_table_grow(struct bloom_table *table)
{
	struct bloom_view view = bloom_table_view(table, 0);
	struct bloom_plan plan;
	int err = plan_growth(&view, &plan) ?:
		  bloom_table_add_layer(table, plan.shape, plan.n);

	if (err && plan.shape.blocks)
		atomic64_set(&table->state->wanted, table->alloc->size(plan.shape));
	return err;
}

/* A layer, with the load that it may reach. */
struct choice {
	u32 index;
	u64 load;
	u64 limit;
	u64 room;
};

static u64 room_between(const struct bloom_layer *layer, u64 load, u64 limit)
{
	return load < limit ? div_u64(limit - load, layer->shape.k) : 0;
}

/* The room in the open layer. */
static u64 room_below(struct bloom_table *table, u64 limit)
{
	const struct bloom_layer *open = bloom_open_layer(table);

	return room_between(open, bloom_layer_load(open), limit);
}

static u64 share_of(const struct bloom_view *view, u32 index)
{
	const struct bloom_sizing *sizing = &view->table->sizing;
	u64 left = bloom_chance_left(sizing->p, bloom_view_rate(view, index));

	/* No epoch may spend the next one's share, or that could not take its n items. */
	if (!sizing->grow)
		return min(left, bloom_chance_each(sizing->p, view->count));
	if (!index)
		return min(left, bloom_first_share(sizing->p));
	return bloom_growth_share(left, view->table->state->layers[index].n);
}

/* Only deletes can make room in an older layer, and in a window that would not last. */
static bool reopens_layers(const struct bloom_table *table)
{
	return table->kind->remove && table->sizing.grow;
}

/* The layer with the most room, of those that may take new items. */
static struct choice choose(const struct bloom_view *view)
{
	const struct bloom_table *table = view->table;
	u32 age, ages = reopens_layers(table) ? view->count : 1;
	struct choice best = { };

	for (age = 0; age < ages; age++) {
		u32 index = bloom_view_index(view, age);
		const struct bloom_layer *layer = &table->layers[index];
		u64 share = share_of(view, index);
		u64 limit = share ? table->kind->limit(layer->shape, share) : 0;
		/* What has expired will be wiped first. */
		u64 load = bloom_view_layer(view, age) ? bloom_layer_load(layer) : 0;
		u64 room = room_between(layer, load, limit);

		if (!age || room > best.room)
			best = (struct choice){ index, load, limit, room };
	}
	return best;
}

/* With no stated p, the last claim is the one that takes the rate past BLOOM_SAFE_P. */
static u64 safe_limit(const struct bloom_view *view, u32 index)
{
	struct bloom_shape shape = view->table->layers[index].shape;
	u64 left = bloom_chance_left(BLOOM_SAFE_P, bloom_view_rate(view, index));

	return left ? view->kind->limit(shape, left) + shape.k : 0;
}

/*
 * The room within the table's rate, and that for claims, as the next write would
 * find them. It is 1 where a layer will be added. This changes nothing.
 */
struct bloom_room bloom_view_room(const struct bloom_view *view)
{
	struct choice choice = choose(view);
	struct bloom_room room = { choice.room };
	struct bloom_plan plan;

	if (!room.adds && !plan_growth(view, &plan))
		room.adds = 1;
	room.claims = view->table->sizing.p_stated ? room.adds :
		      room_between(&view->table->layers[choice.index], choice.load,
				   safe_limit(view, choice.index));
	return room;
}

static void open_a_layer(struct bloom_table *table, u64 now)
{
	struct bloom_view view = bloom_table_view(table, now);
	struct choice choice = choose(&view);
	struct bloom_state *state = table->state;

	state->open = choice.index;
	state->limit = choice.limit;
	state->claim_limit = table->sizing.p_stated ? choice.limit :
						      safe_limit(&view, choice.index);
}

/* In a window, reuse the oldest layer if the clock has started another epoch. */
static void begin_epoch(struct bloom_table *table, u64 now)
{
	struct bloom_view view = bloom_table_view(table, now);
	struct bloom_layer *newest = &table->layers[view.newest];
	bool expired = !bloom_view_layer(&view, 0);

	if (expired) {
		bloom_table_touch(table, newest, 0, 0);
		bloom_table_wipe_layer(newest);
		/* Pairs with bloom_view_expired(). */
		atomic64_set_release(&newest->record->epoch, view.epoch);
		table->state->generation++;
	}
	if (expired || table->state->open != view.newest)
		bloom_table_reconsider(table);
}

/* The open layer is at its limit. Returns 0 if another has room now, or else why not. */
static int find_room(struct bloom_table *table, u64 now)
{
	if (reopens_layers(table))
		open_a_layer(table, now);
	while (!room_below(table, table->state->limit)) {
		int err = bloom_table_grow(table);

		if (err)
			return err;
		open_a_layer(table, now);
	}
	return 0;
}

/* Get ready for the operations in @op. Returns 0, or -EINTR if the caller is killed. */
int bloom_table_make_room(struct bloom_table *table, u64 now, u8 op, struct bloom_room *room)
{
	int why_full = 0;

	if (table->sizing.window)
		begin_epoch(table, now);
	if (unlikely(table->state->open == BLOOM_NO_LAYER))
		open_a_layer(table, now);
	room->adds = room_below(table, table->state->limit);
	if (unlikely(!room->adds) && (op & BLOOM_ADDS)) {
		why_full = find_room(table, now);
		if (why_full == -EINTR)
			return why_full;
		room->adds = room_below(table, table->state->limit);
	}
	if (unlikely(why_full != table->state->why_full) && (why_full || room->adds))
		WRITE_ONCE(table->state->why_full, why_full);

	room->claims = table->sizing.p_stated ? room->adds :
		       room_below(table, table->state->claim_limit);
	if (!room->adds && !table->sizing.strict)
		room->adds = U64_MAX;
	return 0;
}
