/* SPDX-License-Identifier: GPL-2.0 */
/* A table: a filter's layers, under one sizing and seed. */
#ifndef BLOOM_TABLE_H
#define BLOOM_TABLE_H

#include "sizing.h"

/**
 * struct bloom_table - the contents of a filter
 * @sizing: what it was created with; never changes
 * @kind: the functions of its kind
 * @origin: in a window, the time at which turn 0 began
 * @suspended: it lacks items that it should have, and must give no answers
 * @takes_claims: as of the last write, a claim would not be refused
 * @count: the layers in use
 * @layers: oldest first; in a window, as a ring
 * @users: its filter, and each save or merge that is reading it
 * @open: the layer that takes new items, or NULL if that has to be worked out
 * @limit: the most load that @open may have
 * @claim_limit: claims need room below this one too
 * @wanted: the bytes that growth last asked for in vain, or 0
 * @starved: 0, or why it is full: -EDQUOT or -ENOMEM for want of memory, or
 *	-ENOSPC if no memory would help
 * @changes: counts each new layer and each turn
 *
 * Readers need RCU alone. All changes are made by one writer at a time.
 */
struct bloom_table {
	struct bloom_sizing sizing;
	const struct bloom_kind *kind;
	u64 origin;
	bool suspended;
	bool takes_claims;
	u32 count;
	struct bloom_layer *layers[BLOOM_MAX_LAYERS];
	refcount_t users;

	struct bloom_layer *open;
	u64 limit;
	u64 claim_limit;
	atomic64_t wanted;
	int starved;
	u32 changes;
};

struct bloom_table *bloom_table_alloc(const struct bloom_sizing *sizing);
int bloom_table_add_layer(struct bloom_table *table, struct bloom_shape shape, u64 n);
struct bloom_table *bloom_table_create(struct bloom_sizing *sizing, u64 now, struct bloom_why *why);
void bloom_table_put(struct bloom_table *table);
void bloom_table_reconsider(struct bloom_table *table);
void bloom_table_wipe_layer(struct bloom_layer *layer);
u32 bloom_table_shrink(struct bloom_table *table);
void bloom_table_wipe(struct bloom_table *table, u32 old_count);

/*
 * A window's layer takes adds for one turn, and is asked for two more. So it
 * outlives each add by a whole window at least, and by one and a half at most.
 */
static inline u64 bloom_turn_length(const struct bloom_sizing *sizing)
{
	return (u64)sizing->window * (NSEC_PER_SEC / (BLOOM_WINDOW_LAYERS - 1));
}

/* Goes on during suspend, cannot be set, and can be read in any context. */
static inline u64 bloom_now(void)
{
	return ktime_get_boot_fast_ns();
}

/* Only a window needs the time. */
static inline u64 bloom_table_now(const struct bloom_table *table)
{
	return table->sizing.window ? bloom_now() : 0;
}

#endif /* BLOOM_TABLE_H */
