// SPDX-License-Identifier: GPL-2.0
/* Merging one table into another. */
#include "memory.h"
#include "merge.h"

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
	if (a->m != b->m || a->k != b->k)
		return a->m != b->m ? "m" : "k";
	if (a->grow != b->grow)
		return "grow";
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
	u64 rate = table->kind->rate(table->layers[0]->shape, load);
	struct bloom_decimal got, p;

	if (rate <= table->sizing.p)
		return 0;
	return bloom_refuse(why, -ERANGE, "the merged rate would be %s, above p=%s",
			    bloom_chance_text(rate, &got), bloom_chance_text(table->sizing.p, &p));
}

/* Of a table that has one layer. Fails with ERR_PTR(). */
static struct bloom_table *copy_table(const struct bloom_table *table, struct bloom_why *why)
{
	const struct bloom_layer *layer = table->layers[0];
	size_t at, piece, size = bloom_shape_bytes(layer->shape);
	struct bloom_table *copy;

	if (bloom_memory_check(bloom_memory_size(layer->shape), "a copy to merge into", why))
		return ERR_PTR(-ENOMEM);
	copy = bloom_table_alloc(&table->sizing);
	if (!copy || bloom_table_add_layer(copy, layer->shape, layer->n)) {
		if (copy)
			bloom_table_put(copy);
		return ERR_PTR(bloom_refuse(why, -ENOMEM, "there is no memory to merge in"));
	}
	for (at = 0; at < size; at += piece) {
		piece = min_t(size_t, size - at, SZ_256K);
		memcpy(copy->layers[0]->blocks + at, layer->blocks + at, piece);
		cond_resched();
	}
	atomic64_set(&copy->layers[0]->load, bloom_layer_load(layer));
	copy->suspended = table->suspended;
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
	err = copy->kind->merge(copy->layers[0], other->layers[0]);
	/* If @other has a writer, that may have deleted what an item of ours had made way for. */
	if (!err && refcount_read(&other->users) > 1)
		err = copy->kind->merge(copy->layers[0], table->layers[0]);
	if (err == -ENOSPC)
		bloom_refuse(why, err,
			     "the items of both do not fit: make each part with the n of the whole");
	if (!err && !force)
		err = check_rate(copy, bloom_layer_load(copy->layers[0]), why);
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
		err = check_rate(table, kind->merged_load(table->layers[0], other->layers[0]), why);
	if (err)
		return ERR_PTR(err);
	kind->merge(table->layers[0], other->layers[0]);
	bloom_table_reconsider(table);
	return table;
}
