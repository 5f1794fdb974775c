// SPDX-License-Identifier: GPL-2.0
/* What is done to a live filter as a whole: seal, clear, replace and merge. */
#include <linux/sched/signal.h>
#include <linux/sizes.h>

#include "bloom.h"

void bloom_filter_seal(struct bloom_filter *filter, bool sealed)
{
	mutex_lock(&filter->lock);
	WRITE_ONCE(filter->sealed, sealed);
	mutex_unlock(&filter->lock);
}

static int check_unsealed(const struct bloom_filter *filter, struct bloom_why *why)
{
	lockdep_assert_held(&filter->lock);
	return filter->sealed ? bloom_refuse(why, -EROFS, "/dev/%s is sealed", filter->name) : 0;
}

int bloom_filter_clear(struct bloom_filter *filter, struct bloom_why *why)
{
	int err;

	/* The bits are wiped in place, so saves must first be done with them. */
	mutex_lock(&filter->lock);
	while (!(err = check_unsealed(filter, why)) && atomic_read_acquire(&filter->saves)) {
		mutex_unlock(&filter->lock);
		if (wait_event_interruptible(filter->saved, !atomic_read(&filter->saves)))
			return -ERESTARTSYS;
		mutex_lock(&filter->lock);
	}
	if (!err) {
		bloom_table_clear(bloom_locked_table(filter));
		filter->said_full = false;
	}
	mutex_unlock(&filter->lock);
	return err;
}

/* Takes over @table. Each batch meets either the old table or the new one. */
void bloom_filter_replace(struct bloom_filter *filter, struct bloom_table *table, bool sealed)
{
	mutex_lock(&filter->lock);
	table = rcu_replace_pointer(filter->table, table, lockdep_is_held(&filter->lock));
	WRITE_ONCE(filter->sealed, filter->sealed || sealed);
	filter->said_full = false;
	mutex_unlock(&filter->lock);
	synchronize_rcu();
	bloom_table_put(table);
}

static int check_single(const struct bloom_table *table, const char *what, struct bloom_why *why)
{
	if (table->count == 1)
		return 0;
	return bloom_refuse(why, -EINVAL, "the %s %s, so it cannot be merged", what,
			    table->sizing.window ? "has a window" : "has grown past one layer");
}

static int check_alike(const struct bloom_sizing *a, const struct bloom_sizing *b,
		       struct bloom_why *why)
{
	const char *word = a->n != b->n ? "n" : a->p != b->p ? "p" :
			   a->m != b->m ? "m" : a->k != b->k ? "k" :
			   a->grow != b->grow ? "grow" :
			   a->key.hash != b->key.hash ? "hash" :
			   a->key.seed != b->key.seed ? "seed" : NULL;

	if (!word)
		return 0;
	return bloom_refuse(why, -EINVAL,
			    "the snapshot's %s is not the filter's: both need the same sizing and seed",
			    word);
}

/* Count the bits of the union and, if @store, make @ours that. Only counting heeds a kill. */
static s64 unite(struct bloom_array *ours, const struct bloom_array *theirs, bool store)
{
	size_t i, words = (size_t)ours->shape.blocks * BLOOM_LANES;
	s64 bits = 0;

	for (i = 0; i < words; i++) {
		u64 word = ours->words[i] | theirs->words[i];

		if (store)
			WRITE_ONCE(ours->words[i], word);
		else
			bits += hweight64(word);
		if (i % SZ_32K)
			continue;
		if (!store && fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	return bits;
}

static int merge(struct bloom_table *table, const struct bloom_table *other, bool force,
		 struct bloom_why *why)
{
	const struct bloom_array *theirs = &other->layers[0]->array;
	struct bloom_layer *layer = table->layers[0];
	struct bloom_decimal got, p;
	s64 bits;
	u64 rate;

	bits = check_single(table, "filter", why) ?: check_single(other, "snapshot", why) ?:
	       check_alike(&table->sizing, &other->sizing, why) ?:
	       unite(&layer->array, theirs, false);
	if (bits < 0)
		return bits;
	rate = bloom_shape_rate_at(layer->array.shape, bits);
	if (rate > table->sizing.p && !force)
		return bloom_refuse(why, -ERANGE, "the merged rate would be %s, above p=%s",
				    bloom_chance_text(rate, &got),
				    bloom_chance_text(table->sizing.p, &p));
	unite(&layer->array, theirs, true);
	atomic64_set(&layer->bits_set, bits);
	bloom_table_begin_turn(table);
	return 0;
}

/* Add all that @other holds, or else change nothing. */
int bloom_filter_merge(struct bloom_filter *filter, const struct bloom_table *other, bool force,
		       struct bloom_why *why)
{
	int err;

	mutex_lock(&filter->lock);
	err = check_unsealed(filter, why) ?: merge(bloom_locked_table(filter), other, force, why);
	mutex_unlock(&filter->lock);
	return err;
}
