// SPDX-License-Identifier: GPL-2.0
/* What is done to a filter as a whole: seal, suspend, clear, replace, merge and save. */
#include "admin.h"
#include "merge.h"
#include "words.h"

void bloom_filter_seal(struct bloom_filter *filter, bool sealed)
{
	mutex_lock(&filter->lock);
	WRITE_ONCE(filter->sealed, sealed);
	mutex_unlock(&filter->lock);
}

/* A suspended filter refuses every item with -ENOMEDIUM. A replacement ends that too. */
void bloom_filter_suspend(struct bloom_filter *filter, bool suspended)
{
	mutex_lock(&filter->lock);
	WRITE_ONCE(bloom_locked_table(filter)->suspended, suspended);
	bloom_filter_relaid(filter);
	mutex_unlock(&filter->lock);
}

/* Each batch meets either the old table or the new one. */
static void unlock_with_table(struct bloom_filter *filter, struct bloom_table *table)
{
	table = rcu_replace_pointer(filter->table, table, lockdep_is_held(&filter->lock));
	bloom_filter_changed(filter);
	bloom_filter_relaid(filter);
	mutex_unlock(&filter->lock);
	synchronize_rcu();
	bloom_table_put(table);
}

/* Takes over @table. A seal stays. */
void bloom_filter_replace(struct bloom_filter *filter, struct bloom_table *table, bool sealed)
{
	mutex_lock(&filter->lock);
	WRITE_ONCE(filter->sealed, filter->sealed || sealed);
	unlock_with_table(filter, table);
}

/* Suspend the filter, and give up all but one page of its memory. */
int bloom_filter_discard(struct bloom_filter *filter, struct bloom_why *why)
{
	char words[] = "n=1 p=1e-6";
	struct bloom_sizing sizing = { };
	struct bloom_table *table;

	bloom_filter_suspend(filter, true);
	bloom_sizing_parse(&sizing, words, why);
	table = bloom_table_create(&sizing, 0, why);
	if (IS_ERR(table))
		return PTR_ERR(table);
	table->suspended = true;
	bloom_filter_replace(filter, table, false);
	return 0;
}

static int check_unsealed(const struct bloom_filter *filter, struct bloom_why *why)
{
	lockdep_assert_held(&filter->lock);
	return filter->sealed ? bloom_refuse(why, -EROFS, "%s is sealed", filter->name) : 0;
}

/* The blocks are wiped in place, so this gives -EBUSY while the table is pinned. */
int bloom_filter_clear(struct bloom_filter *filter, struct bloom_why *why)
{
	struct bloom_table *table;
	u32 count;
	int err;

	mutex_lock(&filter->lock);
	table = bloom_locked_table(filter);
	err = check_unsealed(filter, why);
	if (!err && refcount_read(&table->users) > 1)
		err = bloom_refuse(why, -EBUSY, "%s is being saved", filter->name);
	if (!err) {
		/* Pairs with the last reader's bloom_table_put(). */
		smp_mb();
		count = bloom_table_shrink(table);
		if (count != table->count) {
			bloom_filter_relaid(filter);
			synchronize_rcu();
		}
		bloom_table_wipe(table, count);
		bloom_filter_changed(filter);
	}
	mutex_unlock(&filter->lock);
	return err;
}

/* Keep the filter's table from being wiped or freed, until bloom_table_put(). */
struct bloom_table *bloom_filter_pin(struct bloom_filter *filter)
{
	struct bloom_table *table;

	mutex_lock(&filter->lock);
	table = bloom_locked_table(filter);
	refcount_inc(&table->users);
	mutex_unlock(&filter->lock);
	return table;
}

int bloom_filter_merge(struct bloom_filter *filter, const struct bloom_table *other, bool force,
		       struct bloom_why *why)
{
	struct bloom_table *table, *merged;
	int err;

	mutex_lock(&filter->lock);
	table = bloom_locked_table(filter);
	err = check_unsealed(filter, why);
	merged = err ? ERR_PTR(err) : bloom_table_merge(table, other, force, why);
	if (merged == table) {
		bloom_filter_changed(filter);
	} else if (!IS_ERR(merged)) {
		unlock_with_table(filter, merged);
		return 0;
	}
	mutex_unlock(&filter->lock);
	return PTR_ERR_OR_ZERO(merged);
}

/* Begin a snapshot, which pins the table. Returns NULL for want of memory. */
struct bloom_saver *bloom_filter_save(struct bloom_filter *filter)
{
	struct bloom_saver *saver;

	mutex_lock(&filter->lock);
	saver = bloom_saver_create(bloom_locked_table(filter), filter->sealed);
	mutex_unlock(&filter->lock);
	return saver;
}
