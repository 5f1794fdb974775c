// SPDX-License-Identifier: GPL-2.0
/*
 * How many more items a table takes, and when it is full.
 *
 * Each layer has a share of p, and a limit on its load that keeps it within
 * that. New items go to the open layer. When that reaches its limit the table
 * grows, or waits for its window's next epoch, or is full.
 *
 * A new layer takes long: its limits have to be searched for, and its memory
 * allocated or wiped. For a writer that cannot sleep, another task does all that
 * ahead of need, and leaves the layer as the table's spare.
 */
#include "room.h"

/*
 * Growth prepares a spare while the open layer still has room for this many items, or for an
 * eighth of its n. At a million items a second, that leaves 65 ms or more to allocate it.
 */
#define SPARE_MARGIN	SZ_64K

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

/* Returns 0, or an error of plan_layer() that is quick to see. A full table asks at every write. */
static int check_growth(const struct bloom_view *view)
{
	const struct bloom_table *table = view->table;

	if (!table->sizing.grow || view->count == BLOOM_MAX_LAYERS ||
	    READ_ONCE(table->state->why_full) == -ENOSPC)
		return -ENOSPC;
	return table->alloc->check(table->alloc, atomic64_read(&table->state->wanted), NULL, NULL);
}

/*
 * Work out a layer for @least items or more, to follow those that have @spent so much of p.
 * Returns 0, an error of the allocator's check(), or -ENOSPC if none could keep the rate within p.
 */
static int plan_layer(const struct bloom_view *view, u64 spent, u64 least, struct bloom_plan *plan)
{
	const struct bloom_table *table = view->table;
	struct bloom_allocator *alloc = table->alloc;
	u64 left = bloom_chance_left(table->sizing.p, spent);

	/* Every three layers make room for ten times the items. */
	*plan = (struct bloom_plan){ .n = room_so_far(view) };
	plan->n = max(plan->n + div_u64(plan->n, 6) + 1, least);
	/* The items that the older layers mistake for their own will never reach it. */
	if (!left || !table->kind->fit(&plan->shape, plan->n - bloom_chance_of(plan->n, spent),
				       bloom_growth_share(left, plan->n)))
		return -ENOSPC;
	return alloc->check(alloc, alloc->size(plan->shape), NULL, NULL);
}

/* The layer that would be added now. Fails as plan_layer() does. */
static int plan_growth(const struct bloom_view *view, struct bloom_plan *plan)
{
	*plan = (struct bloom_plan){ };
	return check_growth(view) ?: plan_layer(view, bloom_view_rate(view, BLOOM_NO_LAYER), 0, plan);
}

static void note_wanted(struct bloom_table *table, const struct bloom_plan *plan)
{
	if (plan->shape.blocks)
		atomic64_set(&table->state->wanted, table->alloc->size(plan->shape));
}

/* Add a layer. Fails as plan_growth() does, or with -EINTR if the caller is killed. */
static int grow(struct bloom_table *table)
{
	struct bloom_view view = bloom_table_view(table, 0);
	struct bloom_plan plan;
	int err = plan_growth(&view, &plan) ?:
		  bloom_table_add_layer(table, plan.shape, plan.n);

	if (err)
		note_wanted(table, &plan);
	return err;
}

static bool has_spare(const struct bloom_table *table)
{
	/* Pairs with offer_spare() and use_up_spare(). */
	return smp_load_acquire(&table->spare.is_ready);
}

static void offer_spare(struct bloom_table *table)
{
	/* Pairs with has_spare(). */
	smp_store_release(&table->spare.is_ready, true);
}

static void use_up_spare(struct bloom_table *table)
{
	/* Pairs with has_spare(). */
	smp_store_release(&table->spare.is_ready, false);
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
static u64 safe_limit(const struct bloom_table *table, struct bloom_shape shape, u64 spent)
{
	u64 left = bloom_chance_left(BLOOM_SAFE_P, spent);

	/* The limits of its next epoch are worked out beforehand, so each layer has a fixed share. */
	if (table->sizing.window && READ_ONCE(table->is_atomic))
		left = min(left, bloom_chance_each(BLOOM_SAFE_P, BLOOM_WINDOW_LAYERS));
	return left ? table->kind->limit(shape, left) + shape.k : 0;
}

/* The most load at which the layer of @choice takes claims. */
static u64 claim_limit_of(const struct bloom_view *view, const struct choice *choice)
{
	const struct bloom_table *table = view->table;

	if (table->sizing.p_stated)
		return choice->limit;
	return safe_limit(table, table->layers[choice->index].shape,
			  bloom_view_rate(view, choice->index));
}

/*
 * The room within the table's rate, and that for claims, as the next write would
 * find them. It is 1 where a layer will be added. This changes nothing.
 */
struct bloom_room bloom_view_room(const struct bloom_view *view)
{
	const struct bloom_table *table = view->table;
	struct choice choice = choose(view);
	struct bloom_room room = { choice.room };
	struct bloom_plan plan;

	if (!room.adds && table->sizing.grow && (has_spare(table) || !plan_growth(view, &plan)))
		room.adds = 1;
	if (table->sizing.p_stated)
		room.claims = room.adds;
	else
		room.claims = room_between(&table->layers[choice.index], choice.load,
					   claim_limit_of(view, &choice));
	return room;
}

/* ---- Making room ---- */

static void set_open(struct bloom_state *state, u32 index, u64 limit, u64 claim_limit)
{
	WRITE_ONCE(state->open, index);
	WRITE_ONCE(state->limit, limit);
	state->claim_limit = claim_limit;
}

/* For the Bloom kind this takes about 100 us. For a kind that reopens layers it is quick. */
static void open_a_layer(struct bloom_table *table, u64 now)
{
	struct bloom_view view = bloom_table_view(table, now);
	struct choice choice = choose(&view);

	set_open(table->state, choice.index, choice.limit, claim_limit_of(&view, &choice));
}

static void enter_epoch(struct bloom_table *table, struct bloom_layer *newest, u64 epoch)
{
	bloom_table_wipe_layer(newest);
	/* Pairs with bloom_view_expired(). */
	atomic64_set_release(&newest->record->epoch, epoch);
	bloom_state_next_generation(table->state);
	bloom_table_reconsider(table);
}

/* In a window, reuse the oldest layer if the clock has started another epoch. */
static void begin_epoch(struct bloom_table *table, u64 now)
{
	struct bloom_view view = bloom_table_view(table, now);
	struct bloom_layer *newest = &table->layers[view.newest];

	if (!bloom_view_layer(&view, 0)) {
		bloom_table_touch(table, newest, 0, 0);
		enter_epoch(table, newest, view.epoch);
	} else if (table->state->open != view.newest) {
		bloom_table_reconsider(table);
	}
}

/* A layer's fixed @limit, or 0 if an older one is past that, and so has spent some of its share. */
static u64 unless_overspent(const struct bloom_view *view, u64 limit)
{
	u32 age;

	for (age = 1; age < view->count; age++) {
		const struct bloom_layer *layer = bloom_view_layer(view, age);

		if (layer && bloom_layer_load(layer) > limit)
			return 0;
	}
	return limit;
}

/* begin_epoch() without sleeping. The times must never go back. Returns 0 or -EAGAIN. */
static int begin_epoch_with_spare(struct bloom_table *table, u64 now)
{
	struct bloom_view view = bloom_table_view(table, now);
	struct bloom_layer *newest = &table->layers[view.newest];
	struct bloom_spare *spare = &table->spare;
	void *expired = newest->blocks;

	if (likely(bloom_view_layer(&view, 0)))
		return 0;
	if (bloom_layer_load(newest)) {
		if (!has_spare(table))
			return -EAGAIN;
		WRITE_ONCE(newest->blocks, spare->blocks);
		atomic64_set(&newest->record->load, 0);
		spare->blocks = expired;
		use_up_spare(table);
	}
	enter_epoch(table, newest, view.epoch);
	set_open(table->state, view.newest, unless_overspent(&view, spare->limit),
		 unless_overspent(&view, spare->claim_limit));
	return 0;
}

/* grow(), and open the new layer, without sleeping. Fails with the spare's error, or -EAGAIN. */
static int grow_with_spare(struct bloom_table *table)
{
	struct bloom_spare *spare = &table->spare;
	int err = READ_ONCE(spare->err);

	if (!table->sizing.grow)
		return -ENOSPC;
	if (!has_spare(table))
		return err ? err : -EAGAIN;
	bloom_table_append(table, spare->blocks, spare->shape, spare->n);
	if (reopens_layers(table))
		open_a_layer(table, 0);
	else
		set_open(table->state, table->count - 1, spare->limit, spare->claim_limit);
	spare->blocks = NULL;
	use_up_spare(table);
	return 0;
}

/* The open layer is at its limit. Returns 0 if another has room now, or else why not. */
static int find_room(struct bloom_table *table, u64 now)
{
	if (reopens_layers(table))
		open_a_layer(table, now);
	while (!room_below(table, table->state->limit)) {
		int err = table->is_atomic ? grow_with_spare(table) : grow(table);

		if (err)
			return err;
		if (!table->is_atomic)
			open_a_layer(table, now);
	}
	return 0;
}

/*
 * Get ready for the operations in @op. Returns 0, -EINTR if the caller is killed, or -EAGAIN
 * if an atomic table needs its spare first.
 */
int bloom_table_make_room(struct bloom_table *table, u64 now, u8 op, struct bloom_room *room)
{
	struct bloom_state *state = table->state;
	int why_full = 0;

	if (table->sizing.window && !table->is_atomic)
		begin_epoch(table, now);
	else if (table->sizing.window && begin_epoch_with_spare(table, now))
		return -EAGAIN;
	if (unlikely(state->open == BLOOM_NO_LAYER))
		open_a_layer(table, now);
	room->adds = room_below(table, state->limit);
	if (unlikely(!room->adds) && (op & BLOOM_ADDS)) {
		why_full = find_room(table, now);
		if (why_full == -EINTR || why_full == -EAGAIN)
			return why_full;
		room->adds = room_below(table, state->limit);
	}
	/* Deletes do not look for room, and so cannot tell that a full table has some. */
	if (unlikely(why_full != state->why_full) && (why_full || room->adds))
		WRITE_ONCE(state->why_full, why_full);

	room->claims = table->sizing.p_stated ? room->adds : room_below(table, state->claim_limit);
	if (!room->adds && !table->sizing.strict)
		room->adds = U64_MAX;
	return 0;
}

/* ---- The spare ---- */

static u64 margin_of(const struct bloom_layer *layer)
{
	return max_t(u64, SPARE_MARGIN, layer->record->n / 8);
}

/* Whether bloom_table_prepare_spare() may have work to do. This needs no lock. */
bool bloom_table_wants_spare(const struct bloom_table *table)
{
	const struct bloom_layer *open;

	if (has_spare(table))
		return false;
	if (table->sizing.window)
		return true;
	if (!table->sizing.grow || READ_ONCE(table->spare.err) == -ENOSPC)
		return false;
	open = bloom_open_layer(table);
	return bloom_layer_load(open) + margin_of(open) * open->shape.k >
	       READ_ONCE(table->state->limit);
}

/* Plan the layer that will follow that of @choice, once that is full. */
static int plan_spare(const struct bloom_view *view, const struct choice *choice,
		      struct bloom_plan *plan, u64 *spent)
{
	const struct bloom_table *table = view->table;
	struct bloom_shape last = table->layers[choice->index].shape;
	int err;

	*spent = bloom_chance_either(bloom_view_rate(view, choice->index),
				     table->kind->rate(last, max(choice->load, choice->limit)));
	/* A smaller layer would fill up before the one after it could be prepared. */
	err = plan_layer(view, *spent, 2 * SPARE_MARGIN, plan);
	return err ? plan_layer(view, *spent, 0, plan) : 0;
}

/* Returns 0, also if no spare is needed yet, or fails as grow() does. */
static int allocate_spare(struct bloom_table *table)
{
	struct bloom_view view = bloom_table_view(table, 0);
	struct bloom_spare *spare = &table->spare;
	struct bloom_plan plan;
	struct choice choice;
	u64 spent, left;
	void *blocks;
	int err = check_growth(&view);

	if (err)
		return err;
	choice = choose(&view);
	/* Deletes have made room in an older layer. */
	if (reopens_layers(table) && choice.room > margin_of(&table->layers[choice.index]))
		return 0;
	err = plan_spare(&view, &choice, &plan, &spent);
	blocks = err ? ERR_PTR(err) : table->alloc->get_blocks(table->alloc, plan.shape);
	if (IS_ERR(blocks)) {
		note_wanted(table, &plan);
		return PTR_ERR(blocks);
	}
	left = bloom_chance_left(table->sizing.p, spent);
	spare->blocks = blocks;
	spare->shape = plan.shape;
	spare->n = plan.n;
	spare->limit = table->kind->limit(plan.shape, bloom_growth_share(left, plan.n));
	spare->claim_limit = table->sizing.p_stated ? spare->limit :
						      safe_limit(table, plan.shape, spent);
	offer_spare(table);
	return 0;
}

/*
 * Have the spare ready, if it is wanted. The table's writer goes on meanwhile, but only one
 * task at a time may call this. Returns 0, or -EINTR if the caller is killed.
 */
int bloom_table_prepare_spare(struct bloom_table *table)
{
	struct bloom_spare *spare = &table->spare;
	int err;

	if (likely(!bloom_table_wants_spare(table)))
		return 0;
	if (table->sizing.window) {
		bloom_wipe_blocks(spare->blocks, spare->shape);
		offer_spare(table);
		return 0;
	}
	err = allocate_spare(table);
	if (err == -EINTR)
		return err;
	WRITE_ONCE(spare->err, err);
	return 0;
}

/* A window needs its spare from the start, and all its epochs have the same limits. */
static int equip_window(struct bloom_table *table)
{
	struct bloom_spare *spare = &table->spare;
	struct bloom_shape shape = table->layers[0].shape;
	u64 share = bloom_chance_each(table->sizing.p, BLOOM_WINDOW_LAYERS);
	void *blocks;

	if (!spare->blocks) {
		blocks = table->alloc->get_blocks(table->alloc, shape);
		if (IS_ERR(blocks))
			return PTR_ERR(blocks);
		spare->blocks = blocks;
		spare->shape = shape;
		offer_spare(table);
	}
	spare->limit = table->kind->limit(shape, share);
	spare->claim_limit = table->sizing.p_stated ? spare->limit : safe_limit(table, shape, 0);
	return 0;
}

/* The caller must be the table's only writer. */
void bloom_table_end_atomic(struct bloom_table *table)
{
	WRITE_ONCE(table->is_atomic, false);
	if (!table->sizing.window)
		bloom_table_free_spare(table);
	bloom_table_reconsider(table);
}

/*
 * Get ready for writers that cannot sleep, or do so anew after a clear or a merge. The caller
 * must be the table's only writer. Returns 0, or the allocator's error for a window's spare.
 */
int bloom_table_begin_atomic(struct bloom_table *table, u64 now)
{
	int err = 0;

	bloom_table_end_atomic(table);
	table->spare.err = 0;
	WRITE_ONCE(table->is_atomic, true);
	if (table->sizing.window) {
		err = equip_window(table);
		begin_epoch(table, now);
	}
	if (err) {
		WRITE_ONCE(table->is_atomic, false);
		return err;
	}
	open_a_layer(table, now);
	/* If the caller is killed meanwhile, the first writer that needs the spare asks again. */
	if (!table->state->suspended)
		bloom_table_prepare_spare(table);
	return 0;
}
