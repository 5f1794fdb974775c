// SPDX-License-Identifier: GPL-2.0
/* Merging one table into another. */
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

/* Add all that @other holds, or else change nothing. The caller is @table's one writer. */
int bloom_table_merge(struct bloom_table *table, const struct bloom_table *other, bool force,
		      struct bloom_why *why)
{
	struct bloom_layer *ours = table->layers[0];
	struct bloom_decimal got, p;
	s64 load;

	load = check_single(table, "filter", why) ?: check_single(other, "snapshot", why) ?:
	       check_alike(table, other, why) ?: table->kind->merge(ours, other->layers[0], false);
	if (load >= 0) {
		u64 rate = table->kind->rate(ours->shape, load);

		if (rate > table->sizing.p && !force)
			return bloom_refuse(why, -ERANGE, "the merged rate would be %s, above p=%s",
					    bloom_chance_text(rate, &got),
					    bloom_chance_text(table->sizing.p, &p));
		load = table->kind->merge(ours, other->layers[0], true);
		bloom_table_reconsider(table);
	}
	if (load == -ENOSPC)
		return bloom_refuse(why, -ENOSPC,
				    "the items of both do not fit: make each part with the n of the whole");
	return min_t(s64, load, 0);
}
