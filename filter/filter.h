/* SPDX-License-Identifier: GPL-2.0 */
/* A filter: a table that many tasks use at once. */
#ifndef BLOOM_FILTER_H
#define BLOOM_FILTER_H

#include "batch.h"
#include "snapshot.h"
#include "view.h"

/**
 * struct bloom_filter - a table, shared
 * @table: the contents
 * @retired: rises before memory that readers may be looking at is given back
 * @name: for messages
 * @layers_changed: optional: called under @lock once the state's generation has changed,
 *	or the table has, and before any old layer is freed
 * @fetch: optional: checks the blocks that an item's question will read, and may fail
 *	it. It may set itself to NULL once all are checked.
 * @await: optional: called under @lock before items are written. It may unlock to
 *	wait, and returns 0, or without the lock an error that refuses the items.
 * @lock: makes one task the table's writer. It is what makes a claim atomic.
 */
struct bloom_filter {
	struct bloom_table __rcu *table;
	u32 retired;
	const char *name;
	void (*layers_changed)(struct bloom_filter *filter);
	int (*fetch)(struct bloom_filter *filter, u64 hash);
	int (*await)(struct bloom_filter *filter);
	struct mutex lock;	/* held by the one writer */
};

void bloom_filter_init(struct bloom_filter *filter, const char *name, struct bloom_table *table);
void bloom_filter_destroy(struct bloom_filter *filter);

int bloom_filter_one(struct bloom_filter *filter, u8 op, const void *item, size_t size);
int bloom_filter_ask(struct bloom_filter *filter, const void *item, u32 size);
int bloom_filter_run(struct bloom_filter *filter, struct bloom_batch *batch);
int bloom_filter_admit(struct bloom_filter *filter, u8 op);
u64 bloom_filter_room(struct bloom_filter *filter);

void bloom_filter_seal(struct bloom_filter *filter, bool sealed);
void bloom_filter_suspend(struct bloom_filter *filter, bool suspended);
int bloom_filter_clear(struct bloom_filter *filter, struct bloom_why *why);
void bloom_filter_replace(struct bloom_filter *filter, struct bloom_table *table);
struct bloom_table *bloom_filter_pin(struct bloom_filter *filter);
int bloom_filter_merge(struct bloom_filter *filter, const struct bloom_table *other, bool force,
		       struct bloom_why *why);
struct bloom_saver *bloom_filter_save(struct bloom_filter *filter);

static inline struct bloom_table *bloom_locked_table(struct bloom_filter *filter)
{
	return rcu_dereference_protected(filter->table, lockdep_is_held(&filter->lock));
}

/* For a reader to take before it looks at the table. */
static inline struct bloom_seq bloom_filter_seq(const struct bloom_filter *filter)
{
	/* Pairs with retire(). */
	return (struct bloom_seq){ &filter->retired, smp_load_acquire(&filter->retired) };
}

#endif /* BLOOM_FILTER_H */
