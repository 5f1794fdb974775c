/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A table: a filter's contents, under one sizing and seed.
 *
 * All that is known about them lies in the state, which has no pointers. The
 * table adds the ways to the memory, which an allocator supplies.
 */
#ifndef BLOOM_TABLE_H
#define BLOOM_TABLE_H

#include "sizing.h"

#define BLOOM_NO_LAYER	U32_MAX
/* Why a change gets -EROFS, after the filter's name. */
#define BLOOM_IS_STATIC	"%s is static, and takes no change: build it again from its list"

/**
 * struct bloom_state - everything about a table but its blocks
 * @sizing: what it was created with. Only its fold changes, and only in an empty file.
 * @origin: in a window, the time at which epoch 0 began
 * @generation: rises whenever other layers count
 * @count: of layers
 * @sealed: writes are refused
 * @suspended: it lacks items that it should have, and must give no answers
 * @takes_claims: as of the last write, a claim would not be refused
 * @gap: keeps what writers change out of the cache line that readers need
 * @why_full: 0, or why it is full: -EDQUOT or -ENOMEM for want of memory, or
 *	-ENOSPC if no memory would help
 * @open: the layer that takes new items, or %BLOOM_NO_LAYER if that has to be worked out
 * @limit: the most load that @open may have
 * @claim_limit: claims need room below this one too
 * @wanted: the bytes that growth last asked for in vain, or 0
 * @changes: counts all that may have changed its items, from 1
 * @layers: oldest first; in a window, as a ring
 *
 * Readers take no lock. All changes are made by one writer at a time. It has no bool,
 * because in a file it can come to hold any bytes.
 */
struct bloom_state {
	struct bloom_sizing sizing;
	u64 origin;
	u32 generation;
	u32 count;
	u8 sealed;
	u8 suspended;
	u8 takes_claims;
	u8 gap[64];
	s32 why_full;
	u32 open;
	u64 limit;
	u64 claim_limit;
	atomic64_t wanted;
	atomic64_t changes;
	struct bloom_record layers[BLOOM_MAX_LAYERS];
};

/**
 * struct bloom_allocator - supplies a table's memory: the module, a process's handle, or a file
 * @size: what the blocks of @shape really take: a multiple of 4 KiB
 * @check: whether so many more bytes of blocks could be had now. Returns 0, -EDQUOT
 *	for a limit that was set, or -ENOMEM. Unless @why is NULL, it tells that of @what.
 * @get_blocks: zeroed, and aligned to a page. Fails with ERR_PTR() of those errors, or of -EINTR.
 * @put_blocks: give them back
 * @get: zeroed memory for a table or its state, or NULL
 * @put: give that back
 * @touch: optional: told before @op is done to one item in @layer, or with 0 before all
 *	of that is wiped. Batches for such an allocator are done one item at a time.
 *
 * A reader may still look at memory that has been given back. So either the
 * allocator has RCU, or that memory stays readable, whatever it then holds.
 */
struct bloom_allocator {
	u64 (*size)(struct bloom_shape shape);
	int (*check)(struct bloom_allocator *alloc, u64 bytes, const char *what,
		     struct bloom_why *why);
	void *(*get_blocks)(struct bloom_allocator *alloc, struct bloom_shape shape);
	void (*put_blocks)(struct bloom_allocator *alloc, void *blocks, struct bloom_shape shape);
	void *(*get)(struct bloom_allocator *alloc, size_t size);
	void (*put)(struct bloom_allocator *alloc, void *memory);
	void (*touch)(struct bloom_allocator *alloc, const struct bloom_layer *layer, u8 op,
		      u64 hash);
};

/**
 * struct bloom_spare - the next layer, made ready ahead of need for writers that cannot sleep
 * @blocks: its memory, or NULL. In a window, this changes places with the oldest layer's.
 * @shape: its shape
 * @n: the items that it is sized for
 * @limit: the state's, once it is the open layer
 * @claim_limit: likewise
 * @is_ready: the table's writer may take it, and clears this when it has. Until this is set
 *	again, the other fields belong to bloom_table_prepare_spare().
 * @err: 0, or why growth has no spare, as in the state's why_full
 */
struct bloom_spare {
	void *blocks;
	struct bloom_shape shape;
	u64 n;
	u64 limit;
	u64 claim_limit;
	bool is_ready;
	int err;
};

/**
 * struct bloom_table - a state, and the ways to its layers
 * @sizing: a copy of the state's, as are @origin and @count, for readers to have at hand
 * @kind: the functions of its kind
 * @origin: see @sizing
 * @count: see @sizing
 * @state: the state
 * @layers: in the state's order
 * @probes: those of each layer
 * @alloc: whose memory all of this is
 * @users: its filter, and each save or merge that is reading it
 * @is_atomic: its writer cannot sleep, so growth and new epochs take @spare, or give -EAGAIN
 * @spare: the next layer
 */
struct bloom_table {
	struct bloom_sizing sizing;
	const struct bloom_kind *kind;
	u64 origin;
	u32 count;
	struct bloom_state *state;
	struct bloom_layer layers[BLOOM_MAX_LAYERS];
	struct bloom_probe probes[BLOOM_MAX_LAYERS][BLOOM_MAX_PROBES];
	struct bloom_allocator *alloc;
	refcount_t users;
	bool is_atomic;
	struct bloom_spare spare;
};

struct bloom_table *bloom_table_create(struct bloom_allocator *alloc, struct bloom_sizing *sizing,
				       u64 now, struct bloom_why *why);
struct bloom_table *bloom_table_like(struct bloom_allocator *alloc, const struct bloom_state *state,
				     const char *what, struct bloom_why *why);
void bloom_table_put(struct bloom_table *table);
void bloom_table_attach(struct bloom_table *table, u32 index, void *blocks, u32 saved_index);
void bloom_table_append(struct bloom_table *table, void *blocks, struct bloom_shape shape, u64 n);
int bloom_table_add_layer(struct bloom_table *table, struct bloom_shape shape, u64 n);
void bloom_table_reconsider(struct bloom_table *table);
void bloom_table_free_spare(struct bloom_table *table);
void bloom_wipe_blocks(void *blocks, struct bloom_shape shape);
void bloom_table_wipe_layer(struct bloom_layer *layer);
u32 bloom_table_shrink(struct bloom_table *table);
void bloom_table_wipe(struct bloom_table *table, u32 old_count);

static inline void bloom_table_touch(const struct bloom_table *table,
				     const struct bloom_layer *layer, u8 op, u64 hash)
{
	if (unlikely(table->alloc->touch))
		table->alloc->touch(table->alloc, layer, op, hash);
}

/* Why a filter, however much room it has, refuses one of the operations in @op; or 0. */
static __always_inline int bloom_state_refusal(const struct bloom_state *state,
					       const struct bloom_kind *kind, u8 op)
{
	if (READ_ONCE(state->suspended))
		return -ENOMEDIUM;
	if ((op & BLOOM_WRITES) && bloom_kind_is_static(kind))
		return -EROFS;
	if ((op & BLOOM_DELETES) && !kind->remove)
		return -EOPNOTSUPP;
	return (op & BLOOM_WRITES) && READ_ONCE(state->sealed) ? -EROFS : 0;
}

/* Whether @op is sure to leave an item that is there as it is, and so needs no lock for that. */
static __always_inline bool bloom_state_spares_seen(const struct bloom_state *state, u8 op)
{
	/* In a window, an add renews the item. */
	if (op != BLOOM_OP_CLAIM && (op != BLOOM_OP_ADD || state->sizing.window))
		return false;
	return READ_ONCE(state->takes_claims) && !READ_ONCE(state->sealed) &&
	       !READ_ONCE(state->suspended);
}

static inline void bloom_state_next_generation(struct bloom_state *state)
{
	WRITE_ONCE(state->generation, state->generation + 1);
}

/* Note that the items may have changed. */
static inline void bloom_state_changed(struct bloom_state *state)
{
	atomic64_set(&state->changes, atomic64_read(&state->changes) + 1);
}

/*
 * A window's layer takes adds for one epoch, and is asked for two more. So it
 * outlives each add by a whole window at least, and by one and a half at most.
 */
static inline u64 bloom_epoch_length(u32 window)
{
	return (u64)window * (NSEC_PER_SEC / (BLOOM_WINDOW_LAYERS - 1));
}

/* Goes on during suspend, cannot be set, and can be read in any context. */
static inline u64 bloom_now(void)
{
	/* The clock has a latch, which KCSAN takes for a race on 6.12. */
	return data_race(ktime_get_boot_fast_ns());
}

/* Only a window needs the time. */
static inline u64 bloom_table_now(const struct bloom_table *table)
{
	return table->sizing.window ? bloom_now() : 0;
}

#endif /* BLOOM_TABLE_H */
