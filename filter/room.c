// SPDX-License-Identifier: GPL-2.0
/*
 * How many more items a table takes, and when it is full.
 *
 * Each layer has a share of p, and a limit on its load that keeps it within
 * that. New items go to the open layer. When that reaches its limit the table
 * grows, or waits for its window's next turn, or is full.
 */
#include "growth.h"
#include "room.h"

/* A layer, with the load that it may reach. */
struct choice {
	struct bloom_layer *layer;
	u64 load;
	u64 limit;
	u64 room;
};

static u64 room_between(const struct bloom_layer *layer, u64 load, u64 limit)
{
	return load < limit ? div_u64(limit - load, layer->shape.k) : 0;
}

static u64 room_below(const struct bloom_layer *layer, u64 limit)
{
	return room_between(layer, bloom_layer_load(layer), limit);
}

static u64 share_of(const struct bloom_view *view, const struct bloom_layer *layer)
{
	const struct bloom_sizing *sizing = &view->table->sizing;
	u64 left = bloom_chance_left(sizing->p, bloom_view_rate(view, layer));

	/* No turn may spend the next one's share, or that could not take its n items. */
	if (!sizing->grow)
		return min(left, bloom_chance_each(sizing->p, view->count));
	if (layer == view->table->layers[0])
		return min(left, bloom_first_share(sizing->p));
	return bloom_growth_share(left, layer->n);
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
		struct bloom_layer *layer = table->layers[bloom_view_index(view, age)];
		u64 share = share_of(view, layer);
		u64 limit = share ? table->kind->limit(layer->shape, share) : 0;
		/* What has expired will be wiped first. */
		u64 load = bloom_view_layer(view, age) ? bloom_layer_load(layer) : 0;
		u64 room = room_between(layer, load, limit);

		if (!best.layer || room > best.room)
			best = (struct choice){ layer, load, limit, room };
	}
	return best;
}

/* With no stated p, the last claim is the one that takes the rate past BLOOM_SAFE_P. */
static u64 safe_limit(const struct bloom_view *view, const struct bloom_layer *layer)
{
	u64 left = bloom_chance_left(BLOOM_SAFE_P, bloom_view_rate(view, layer));

	return left ? view->table->kind->limit(layer->shape, left) + layer->shape.k : 0;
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

	if (!room.adds && !bloom_growth_plan(view, &plan))
		room.adds = 1;
	room.claims = view->table->sizing.p_stated ? room.adds :
		      room_between(choice.layer, choice.load, safe_limit(view, choice.layer));
	return room;
}

static void open_a_layer(struct bloom_table *table, u64 now)
{
	struct bloom_view view = bloom_table_view(table, now);
	struct choice choice = choose(&view);

	table->open = choice.layer;
	table->limit = choice.limit;
	table->claim_limit = table->sizing.p_stated ? choice.limit :
						      safe_limit(&view, choice.layer);
}

/* In a window, reuse the oldest layer if the clock has started another turn. */
static void begin_turn(struct bloom_table *table, u64 now)
{
	struct bloom_view view = bloom_table_view(table, now);
	struct bloom_layer *newest = table->layers[view.newest];
	bool expired = !bloom_view_layer(&view, 0);

	if (expired) {
		bloom_table_wipe_layer(newest);
		/* Pairs with bloom_view_layer(). */
		atomic64_set_release(&newest->turn, view.turn);
		table->changes++;
	}
	if (expired || table->open != newest)
		bloom_table_reconsider(table);
}

/* The open layer is at its limit. Returns 0 if another has room now, or else why not. */
static int find_room(struct bloom_table *table, u64 now)
{
	if (reopens_layers(table))
		open_a_layer(table, now);
	while (!room_below(table->open, table->limit)) {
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
	int starved = 0;

	if (table->sizing.window)
		begin_turn(table, now);
	if (unlikely(!table->open))
		open_a_layer(table, now);
	room->adds = room_below(table->open, table->limit);
	if (unlikely(!room->adds) && (op & BLOOM_ADDS)) {
		starved = find_room(table, now);
		if (starved == -EINTR)
			return starved;
		room->adds = room_below(table->open, table->limit);
	}
	if (unlikely(starved != table->starved) && (starved || room->adds))
		WRITE_ONCE(table->starved, starved);

	room->claims = table->sizing.p_stated ? room->adds :
						room_below(table->open, table->claim_limit);
	if (!room->adds && !table->sizing.strict)
		room->adds = U64_MAX;
	return 0;
}

/* After a write: tell those who take no lock whether the next claim would be refused. */
void bloom_table_note_room(struct bloom_table *table)
{
	bool takes = bloom_layer_load(table->open) + table->open->shape.k <= table->claim_limit;

	if (takes != table->takes_claims)
		WRITE_ONCE(table->takes_claims, takes);
}
