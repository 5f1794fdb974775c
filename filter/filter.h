/* SPDX-License-Identifier: GPL-2.0 */
/* A filter: a table that many tasks use at once. */
#ifndef BLOOM_FILTER_H
#define BLOOM_FILTER_H

#include "batch.h"
#include "room.h"
#include "snapshot.h"

struct bloom_filter;

/**
 * struct bloom_atomic_ops - how the holder of a filter's mutex gets on with writers that do not
 *	take it, as they cannot sleep
 * @lock: keep those out, for a few stores. Nothing may sleep until @unlock.
 * @unlock: let them in again
 * @make_room: in place of bloom_table_make_room()
 * @update: in place of bloom_table_update(). A span of one item needs no back end.
 */
struct bloom_atomic_ops {
	void (*lock)(struct bloom_filter *filter);
	void (*unlock)(struct bloom_filter *filter);
	int (*make_room)(struct bloom_filter *filter, u8 op, struct bloom_room *room);
	int (*update)(struct bloom_filter *filter, struct bloom_span *span);
};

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
 * @atomic: NULL, unless it takes writers that cannot sleep
 * @is_paused: those have to stay away, for a clear or a merge. Both change under both locks.
 * @lock: makes one task the table's writer. It is what makes a claim atomic.
 */
struct bloom_filter {
	struct bloom_table __rcu *table;
	u32 retired;
	const char *name;
	void (*layers_changed)(struct bloom_filter *filter);
	int (*fetch)(struct bloom_filter *filter, u64 hash);
	int (*await)(struct bloom_filter *filter);
	const struct bloom_atomic_ops *atomic;
	bool is_paused;
	struct mutex lock;	/* held by the one writer */
};

/* An item's hash, with the key that it was made with. A load may replace that before the lock. */
struct bloom_hashed {
	struct bloom_key key;
	u64 hash;
};

/* No filter has this key. */
#define BLOOM_NOT_HASHED	((struct bloom_hashed){ .key.hash = BLOOM_HASHES })

void bloom_filter_init(struct bloom_filter *filter, const char *name, struct bloom_table *table);
void bloom_filter_destroy(struct bloom_filter *filter);

int bloom_filter_write(struct bloom_filter *filter, u8 op, const void *item, size_t size,
		       struct bloom_hashed *hashed);
int bloom_filter_run(struct bloom_filter *filter, struct bloom_batch *batch);
int bloom_filter_write_batch(struct bloom_filter *filter, struct bloom_batch *batch,
			     const struct bloom_key *key);
int bloom_filter_admit(struct bloom_filter *filter, u8 op);
struct bloom_room bloom_filter_room(struct bloom_filter *filter);
void bloom_filter_log_if_full(struct bloom_filter *filter);

int bloom_filter_set_atomic(struct bloom_filter *filter, const struct bloom_atomic_ops *ops);
void bloom_filter_seal(struct bloom_filter *filter, bool sealed);
void bloom_filter_suspend(struct bloom_filter *filter, bool suspended);
int bloom_filter_clear(struct bloom_filter *filter, struct bloom_why *why);
int bloom_filter_replace(struct bloom_filter *filter, struct bloom_table *table);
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

static __always_inline int bloom_filter_fetch(struct bloom_filter *filter, u64 hash)
{
	/* Whoever sees NULL here also sees what was done to the blocks before. */
	int (*fetch)(struct bloom_filter *filter, u64 hash) = smp_load_acquire(&filter->fetch);

	return unlikely(fetch) ? fetch(filter, hash) : 0;
}

/* What the caller of @op is told of its @result: an error, the answer, or 0 if it has none. */
static __always_inline int bloom_answer(u8 op, int result)
{
	return result > 0 && !(op & BLOOM_ANSWERS) ? 0 : result;
}

#endif /* BLOOM_FILTER_H */
