// SPDX-License-Identifier: GPL-2.0
/*
 * Adds, claims, deletes and merges, by a table's one writer.
 *
 * A new item goes into the open layer. One that another layer holds stays
 * there, but in a window a plain add renews it: it goes into the open layer too.
 */
#include "room.h"
#include "update.h"

/* Fewer items than this go faster one at a time. */
#define STAGES_FROM	4

/* What @op comes to in the open layer, for an item that another layer holds. */
static u8 op_if_held(const struct bloom_table *table, u8 op)
{
	return table->sizing.window && op == BLOOM_OP_ADD ? op : BLOOM_OP_ASK;
}

/* So that the statistics count an item once, though @layer and one @epochs older both have it. */
static void count_renewed(struct bloom_layer *layer, u32 epochs, s64 change)
{
	atomic64_t *renewed = &layer->record->renewed[epochs - 1];

	atomic64_set(renewed, max_t(s64, atomic64_read(renewed) + change, 0));
}

static void delete(const struct bloom_view *view, u64 hash)
{
	struct bloom_layer *younger = NULL;
	u32 age, younger_age = 0;

	for (age = 0; age < view->count; age++) {
		struct bloom_layer *layer = bloom_view_layer(view, age);

		if (!layer)
			continue;
		bloom_table_touch(view->table, layer, BLOOM_OP_DELETE, hash);
		if (!view->table->kind->remove(layer, hash))
			continue;
		bloom_state_changed(view->table->state);
		if (younger && view->table->sizing.window)
			count_renewed(younger, age - younger_age, -1);
		younger = layer;
		younger_age = age;
	}
}

/* Do one item, for which there is room. Returns whether it was there, or -ENOSPC. */
static __always_inline int update_one(const struct bloom_view *view, u8 op, u64 hash)
{
	const struct bloom_table *table = view->table;
	struct bloom_layer *layer = bloom_open_layer(table);
	u32 depth;
	int had;

	if (op & BLOOM_DELETES) {
		delete(view, hash);
		return 0;
	}
	depth = view->count > 1 ? bloom_view_find(view, table->state->open, hash) : 0;
	if (depth)
		op = op_if_held(table, op);
	if (!(op & BLOOM_ADDS))
		return depth || table->kind->has(layer, hash);
	bloom_table_touch(table, layer, BLOOM_OP_ADD, hash);
	had = table->kind->add(layer, hash);
	if (!had)
		bloom_state_changed(table->state);
	if (depth && !had)
		count_renewed(layer, depth - 1, 1);
	if (had < 0)
		return had;
	return had || depth;
}

/* This and the next three return how many items they did. */
static u32 update_each(const struct bloom_view *view, const struct bloom_span *span)
{
	u32 i;

	for (i = 0; i < span->count; i++) {
		int had = update_one(view, bloom_span_op(span, i), bloom_span_hash(span, i));

		if (had < 0)
			break;
		span->answers[i] = had;
	}
	return i;
}

/* update_one() for a span with no deletes: first all the other layers, and then the open one. */
static u32 update_by_layers(const struct bloom_view *view, const struct bloom_span *span)
{
	const struct bloom_table *table = view->table;
	const u8 *depths = span->depths ?: span->scratch->depths;
	u8 *answers = span->answers, any_held = 0;
	struct bloom_layer *layer = bloom_open_layer(table);
	u8 *ops = span->scratch->open_ops;
	struct bloom_span open = *span;
	u32 i, done, count = span->count;

	if (!span->depths)
		bloom_view_find_all(view, table->state->open, span, span->scratch->depths);
	for (i = 0; i < count; i++)
		any_held |= depths[i];
	if (!any_held)
		return table->kind->update(layer, span);

	for (i = 0; i < count; i++) {
		u8 op = bloom_span_op(span, i);

		ops[i] = depths[i] ? op_if_held(table, op) : op;
	}
	open.ops = ops;
	open.op |= BLOOM_OP_ASK;
	done = table->kind->update(layer, &open);
	for (i = 0; i < done; i++) {
		if (depths[i] && (ops[i] & BLOOM_ADDS) && !answers[i])
			count_renewed(layer, depths[i] - 1, 1);
		if (depths[i])
			answers[i] = 1;
	}
	return done;
}

/* For a span that changes only the open layer. */
static u32 update_by_stages(const struct bloom_view *view, const struct bloom_span *span)
{
	struct bloom_layer *open = bloom_open_layer(view->table);
	bool may_cancel_out = (span->op & BLOOM_WRITES) == BLOOM_WRITES;
	u64 load = bloom_layer_load(open);
	u32 done;

	if (view->count == 1)
		done = view->kind->update(open, span);
	else
		done = update_by_layers(view, span);
	if (bloom_layer_load(open) != load || may_cancel_out)
		bloom_state_changed(view->table->state);
	return done;
}

static u32 update_span(const struct bloom_view *view, const struct bloom_span *span)
{
	if (span->count < STAGES_FROM || view->table->alloc->touch)
		return update_each(view, span);
	if (view->count == 1 || !(span->op & BLOOM_DELETES))
		return update_by_stages(view, span);
	bloom_view_prefetch(view, span);
	return update_each(view, span);
}

/* bloom_table_apply() within the @room that has just been made. This changes no layers. */
int bloom_table_apply_within(struct bloom_table *table, const struct bloom_room *room, u8 op,
			     u64 hash, u64 now)
{
	struct bloom_view view;
	int result;

	if (op & bloom_room_refuses(room))
		return -ENOSPC;
	view = bloom_table_view(table, now);
	result = update_one(&view, op, hash);
	if (result >= 0)
		bloom_state_note_room(table->state, bloom_open_layer(table));
	return result;
}

/* Do one item. Returns whether it was there, -ENOSPC, or an error of bloom_table_make_room(). */
int bloom_table_apply(struct bloom_table *table, u8 op, u64 hash, u64 now)
{
	struct bloom_room room;

	return bloom_table_make_room(table, now, op, &room) ?:
	       bloom_table_apply_within(table, &room, op, hash, now);
}

/* Cut @span to the items that are sure to have @room. */
void bloom_span_fit(struct bloom_span *span, const struct bloom_room *room)
{
	if ((span->op & BLOOM_ADDS) && room->adds)
		span->count = min_t(u64, span->count, room->adds);
	if ((span->op & BLOOM_CLAIMS) && room->claims)
		span->count = min_t(u64, span->count, room->claims);
	span->count = bloom_span_until(span, bloom_room_refuses(room));
}

/* Do @span, in order. After an error of bloom_table_apply(), it is cut to the items done. */
int bloom_table_update(struct bloom_table *table, struct bloom_span *span, u64 now)
{
	u32 some, done = 0;
	int err = 0;

	for (; done < span->count && !err; done += some) {
		struct bloom_span next = bloom_span_from(*span, done);
		struct bloom_room room;
		struct bloom_view view;

		err = bloom_table_make_room(table, now, span->op, &room);
		if (err)
			break;
		bloom_span_fit(&next, &room);
		view = bloom_table_view(table, now);
		some = update_span(&view, &next);
		if (!some || some < next.count)
			err = -ENOSPC;
		bloom_state_note_room(table->state, bloom_open_layer(table));
	}
	span->count = done;
	return err;
}

static int check_single(const struct bloom_table *table, const char *what, struct bloom_why *why)
{
	if (READ_ONCE(table->count) == 1)
		return 0;
	return bloom_refuse(why, -EINVAL, "the %s %s, so it cannot be merged", what,
			    table->sizing.window ? "has a window" : "has grown past one layer");
}

/* The first word that keeps two filters from being merged, or NULL. */
static const char *difference(const struct bloom_sizing *a, const struct bloom_sizing *b)
{
	if (a->kind != b->kind)
		return "kind";
	/* Where n follows from m, releases may differ in it. */
	if (a->n != b->n && (a->grow || a->m != b->m))
		return "n";
	if (a->p != b->p)
		return "p";
	if (a->m != b->m)
		return "m";
	if (a->k != b->k)
		return "k";
	if (a->grow != b->grow)
		return "grow";
	if (a->fold != b->fold)
		return "fold";
	if (a->key.hash != b->key.hash)
		return "hash";
	return a->key.seed != b->key.seed ? "seed" : NULL;
}

static int check_alike(const struct bloom_table *table, const struct bloom_table *other,
		       struct bloom_why *why)
{
	const char *word = difference(&table->sizing, &other->sizing);

	if (!word)
		return 0;
	return bloom_refuse(why, -EINVAL,
			    "the snapshot's %s is not the filter's: both need the same sizing and seed",
			    word);
}

static int check_rate(const struct bloom_table *table, u64 load, struct bloom_why *why)
{
	u64 rate = table->kind->rate(table->layers[0].shape, load);
	struct bloom_decimal got, p;

	if (rate <= table->sizing.p)
		return 0;
	return bloom_refuse(why, -ERANGE, "the merged rate would be %s, above p=%s",
			    bloom_chance_text(rate, &got), bloom_chance_text(table->sizing.p, &p));
}

/* Of a table that has one layer. Fails with ERR_PTR(). */
static struct bloom_table *copy_table(const struct bloom_table *table, struct bloom_why *why)
{
	struct bloom_table *copy = bloom_table_like(table->alloc, table->state,
						    "a copy to merge into", why);
	size_t at, piece, size = bloom_shape_bytes(table->layers[0].shape);

	for (at = 0; !IS_ERR(copy) && at < size; at += piece) {
		piece = min_t(size_t, size - at, SZ_256K);
		memcpy(copy->layers[0].blocks + at, table->layers[0].blocks + at, piece);
		cond_resched();
	}
	return copy;
}

static struct bloom_table *merge_into_copy(const struct bloom_table *table,
					   const struct bloom_table *other, bool force,
					   struct bloom_why *why)
{
	struct bloom_table *copy = copy_table(table, why);
	int err;

	if (IS_ERR(copy))
		return copy;
	err = copy->kind->merge(&copy->layers[0], &other->layers[0]);
	/* If @other has a writer, that may have deleted what an item of ours had made way for. */
	if (!err && refcount_read(&other->users) > 1)
		err = copy->kind->merge(&copy->layers[0], &table->layers[0]);
	if (err == -ENOSPC)
		bloom_refuse(why, err,
			     "the items of both do not fit: make each part with the n of the whole");
	if (!err && !force)
		err = check_rate(copy, bloom_layer_load(&copy->layers[0]), why);
	if (!err)
		return copy;
	bloom_table_put(copy);
	return ERR_PTR(err);
}

/*
 * The caller is @table's one writer. Returns a table that has the items of both: @table
 * itself, or a new one to take its place. A failure, with ERR_PTR(), changes nothing.
 */
struct bloom_table *bloom_table_merge(struct bloom_table *table, const struct bloom_table *other,
				      bool force, struct bloom_why *why)
{
	const struct bloom_kind *kind = table->kind;
	int err = check_single(table, "filter", why) ?: check_single(other, "snapshot", why) ?:
		  check_alike(table, other, why);

	if (!err && !kind->merged_load)
		return merge_into_copy(table, other, force, why);
	if (!err && !force)
		err = check_rate(table, kind->merged_load(table->layers, other->layers), why);
	if (err)
		return ERR_PTR(err);
	kind->merge(&table->layers[0], &other->layers[0]);
	bloom_state_changed(table->state);
	bloom_table_reconsider(table);
	return table;
}
