/* SPDX-License-Identifier: GPL-2.0 */
/* A filter: a table that many tasks use at once. */
#ifndef BLOOM_FILTER_H
#define BLOOM_FILTER_H

#include "batch.h"
#include "table.h"

/**
 * struct bloom_filter - a table, shared
 * @table: the contents
 * @name: for messages
 * @relaid: optional: called under @lock once the layers that count, or whether
 *	they may be asked, have changed, and before any old one is freed
 * @sealed: writes are refused; changes under @lock
 * @changes: counts all that may have changed its items, from 1; rises under @lock
 * @lock: makes one task the table's writer. It is what makes a claim atomic.
 */
struct bloom_filter {
	struct bloom_table __rcu *table;
	const char *name;
	void (*relaid)(struct bloom_filter *filter);
	bool sealed;
	atomic64_t changes;
	struct mutex lock;	/* see above */
};

void bloom_filter_init(struct bloom_filter *filter, const char *name, struct bloom_table *table,
		       bool sealed);
void bloom_filter_destroy(struct bloom_filter *filter);
int bloom_filter_one(struct bloom_filter *filter, u8 op, const void *item, size_t size);
int bloom_filter_run(struct bloom_filter *filter, struct bloom_batch *batch);
int bloom_filter_admit(struct bloom_filter *filter, u8 op);

static inline struct bloom_table *bloom_locked_table(struct bloom_filter *filter)
{
	return rcu_dereference_protected(filter->table, lockdep_is_held(&filter->lock));
}

static inline void bloom_filter_changed(struct bloom_filter *filter)
{
	lockdep_assert_held(&filter->lock);
	atomic64_set(&filter->changes, atomic64_read(&filter->changes) + 1);
}

static inline void bloom_filter_relaid(struct bloom_filter *filter)
{
	lockdep_assert_held(&filter->lock);
	if (filter->relaid)
		filter->relaid(filter);
}

#endif /* BLOOM_FILTER_H */
