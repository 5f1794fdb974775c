/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The API for other kernel code, and then what the module's own files share.
 * Those are, from the bottom up:
 *
 *	array	bits, and where an item's are		bloom_batch.h
 *	layer	an array, and how full it is		bloom_layers.c
 *	table	layers under one sizing and seed	bloom_core.c
 *	filter	a table that many can use at once	bloom_filter.c
 *	device	a filter with a name and a node		bloom_device.c
 */
#ifndef BLOOM_H
#define BLOOM_H

#include <linux/atomic.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/mutex.h>
#include <linux/rcupdate.h>
#include <linux/refcount.h>
#include <linux/wait.h>

#include "bloom_batch.h"

struct bloom_filter;

/**
 * bloom_get() - look a filter up, and keep it from being removed
 * @name: its name, or "" for the default filter
 *
 * Context: Any.
 * Return: the filter, to be given back with bloom_put(), or %NULL.
 */
struct bloom_filter *bloom_get(const char *name);

/**
 * bloom_put() - give a filter back
 * @filter: from bloom_get()
 *
 * Context: Any.
 */
void bloom_put(struct bloom_filter *filter);

/**
 * bloom_ask() - ask for an item
 * @filter: from bloom_get()
 * @item: any bytes
 * @size: how many
 *
 * Context: Any. Takes no lock.
 * Return: %true if the item was probably added, %false if it certainly was not.
 */
bool bloom_ask(struct bloom_filter *filter, const void *item, size_t size);

/**
 * bloom_add() - add an item
 * @filter: from bloom_get()
 * @item: any bytes
 * @size: how many, up to %BLOOM_MAX_ITEM
 *
 * Context: May sleep.
 * Return: 0, -EMSGSIZE, or -EROFS if the filter is sealed.
 */
int bloom_add(struct bloom_filter *filter, const void *item, size_t size);

/**
 * bloom_claim() - ask for an item, and add it if it is new, in one step
 * @filter: from bloom_get()
 * @item: any bytes
 * @size: how many, up to %BLOOM_MAX_ITEM
 *
 * Context: May sleep.
 * Return: 0 if the item is new, 1 if it was probably added before, an error of
 * bloom_add(), or -ENOSPC if the filter is full.
 */
int bloom_claim(struct bloom_filter *filter, const void *item, size_t size);

/**
 * bpf_bloom_ask() - ask for an item, from an XDP or tc program
 * @name: the filter's name, or "" for the default filter
 * @name__sz: the size of @name, with or without a NUL
 * @item: any bytes
 * @item__sz: how many
 *
 * Return: 1 or 0, as bloom_ask(), or -ENOENT if no filter has that name.
 */
int bpf_bloom_ask(const char *name, u32 name__sz, const void *item, u32 item__sz);

/* ---- The rest is the module's own ---- */

#define BLOOM_MAX_LAYERS	32

/**
 * struct bloom_layer - one bit array of a table
 * @array: the bits
 * @n: the items that it was sized for
 * @bits_set: the bits that are 1
 * @turn: when it was the newest layer; see &struct bloom_view
 * @renewed: in a window, how many of its items it took over from the slice
 *	one turn, and two turns, before it
 */
struct bloom_layer {
	struct bloom_array array;
	u64 n;
	atomic64_t bits_set;
	atomic64_t turn;
	atomic64_t renewed[BLOOM_SLICES - 1];
};

/**
 * struct bloom_table - the contents of a filter
 * @sizing: what it was created with; never changes
 * @users: its filter, and each save that is reading it
 * @origin: in a window, the time at which turn 0 began
 * @count: the layers in use
 * @layers: only the newest one is written to
 * @turn: the newest layer's turn
 * @limit: the newest layer has room while fewer bits than this are set
 * @next: the layer that growth wants to add, or 0 blocks if not worked out
 * @next_n: the items that @next is for
 * @wanted: the bytes of @next, for readers
 * @starved: 0, or why growth last failed: -EDQUOT at max_bytes, -ENOMEM, or
 *	-ENOSPC if no layer could keep the rate
 *
 * Readers need RCU alone. All changes are made by one writer at a time.
 */
struct bloom_table {
	struct bloom_sizing sizing;
	refcount_t users;
	u64 origin;
	u32 count;
	struct bloom_layer *layers[BLOOM_MAX_LAYERS];
	u64 turn;
	u64 limit;
	struct bloom_shape next;
	u64 next_n;
	atomic64_t wanted;
	int starved;
};

/**
 * struct bloom_view - a table's layers at one moment
 * @table: the table
 * @count: its layers
 * @turn: the turn of the newest
 *
 * Layers take turns at being the newest, in a ring. Growth starts the next
 * turn when a layer is full, and widens the ring; a window starts it by the
 * clock, and reuses the oldest layer.
 */
struct bloom_view {
	const struct bloom_table *table;
	u32 count;
	u64 turn;
};

/**
 * struct bloom_filter - a table, shared
 * @name: for the log
 * @table: the contents
 * @shares: of the traffic since it was created
 * @lock: makes one task the table's writer. It is what makes a claim atomic.
 * @saves: saves in progress; rises under @lock
 * @saved: woken when one ends
 * @sealed: writes are refused; changes under @lock
 * @said_full: the log knows that it is full; under @lock
 */
struct bloom_filter {
	const char *name;
	struct bloom_table __rcu *table;
	struct bloom_share __percpu *shares;
	struct mutex lock;	/* see above */
	atomic_t saves;
	wait_queue_head_t saved;
	bool sealed;
	bool said_full;
};

/**
 * struct bloom_stats - a filter's statistics at one moment
 * @sizing: the sizing now in force
 * @adds: adds, and claims that were told 0
 * @queries: questions and claims
 * @hits: those answered 1
 * @items: distinct items, estimated
 * @bits_set: in the layers that have not expired
 * @fpr: the chance that an absent item is answered 1
 * @bytes: memory held
 * @full: claims are refused
 * @sealed: all writes are refused
 */
struct bloom_stats {
	struct bloom_sizing sizing;
	u64 adds;
	u64 queries;
	u64 hits;
	u64 items;
	u64 bits_set;
	u64 fpr;
	u64 bytes;
	bool full;
	bool sealed;
};

/**
 * struct bloom_device - a filter as a file
 * @filter: the filter
 * @misc: its node
 * @link: in the table of names
 * @holds: open files and other users, or -1 once it is being removed
 * @name: empty for the default filter
 * @node: the node's name
 */
struct bloom_device {
	struct bloom_filter filter;
	struct miscdevice misc;
	struct hlist_node link;
	atomic_t holds;
	char name[BLOOM_MAX_NAME + 1];
	char node[sizeof("bloom-") + BLOOM_MAX_NAME];
};

/* bloom_memory.c */
extern atomic64_t bloom_max_bytes;
u64 bloom_memory_size(struct bloom_shape shape);
bool bloom_memory_allowed(u64 bytes);
u64 *bloom_memory_get(struct bloom_shape shape, gfp_t zero);
void bloom_memory_put(u64 *words, struct bloom_shape shape);
int bloom_memory_check(u64 bytes, const char *what, struct bloom_why *why);

/* bloom_layers.c */
struct bloom_table *bloom_table_alloc(const struct bloom_sizing *sizing);
int bloom_table_add_layer(struct bloom_table *table, struct bloom_shape shape, u64 n, gfp_t zero);
void bloom_table_begin_turn(struct bloom_table *table);
struct bloom_table *bloom_table_create(struct bloom_sizing *sizing, u64 now, struct bloom_why *why);
void bloom_table_put(struct bloom_table *table);
void bloom_table_clear(struct bloom_table *table);
u64 bloom_turn_length(const struct bloom_sizing *sizing);
struct bloom_view bloom_table_view(const struct bloom_table *table, u64 now);
struct bloom_layer *bloom_view_layer(const struct bloom_view *view, u32 age);
u64 bloom_table_make_room(struct bloom_table *table, u64 now);
void bloom_table_stats(const struct bloom_table *table, u64 now, struct bloom_stats *stats);

/* bloom_core.c */
void bloom_table_ask(const struct bloom_table *table, struct bloom_batch *batch, u64 now);
int bloom_table_update(struct bloom_table *table, struct bloom_batch *batch, u64 now);

/* bloom_filter.c */
u64 bloom_now(void);
int bloom_filter_init(struct bloom_filter *filter, const char *name, struct bloom_table *table);
void bloom_filter_destroy(struct bloom_filter *filter);
int bloom_filter_admit(struct bloom_filter *filter, u8 op);
int bloom_filter_run(struct bloom_filter *filter, struct bloom_batch *batch, u32 *answers);
void bloom_filter_stats(struct bloom_filter *filter, struct bloom_stats *stats);

/* bloom_stats.c */
extern const struct attribute_group *bloom_stats_groups[];
extern struct bloom_sizing bloom_parameters;
void bloom_stats_use_parameters(struct bloom_filter *filter);

/* bloom_admin.c */
void bloom_filter_seal(struct bloom_filter *filter, bool sealed);
int bloom_filter_clear(struct bloom_filter *filter, struct bloom_why *why);
void bloom_filter_replace(struct bloom_filter *filter, struct bloom_table *table, bool sealed);
int bloom_filter_merge(struct bloom_filter *filter, const struct bloom_table *other, bool force,
		       struct bloom_why *why);

/* bloom_device.c */
int bloom_device_check_name(const char *name, struct bloom_why *why);
struct bloom_device *bloom_device_create(const char *name, struct bloom_table *table, bool sealed,
					 struct bloom_why *why);
struct bloom_device *bloom_device_find(const char *name, size_t length);
bool bloom_device_hold(struct bloom_device *device);
void bloom_device_release(struct bloom_device *device);
int bloom_device_remove(const char *name, struct bloom_why *why);
void bloom_device_remove_all(void);

/* bloom_bpf.c, which Kbuild leaves out unless CONFIG_BLOOM_BPF is 1 */
int bloom_bpf_init(void);

static inline struct bloom_table *bloom_locked_table(struct bloom_filter *filter)
{
	return rcu_dereference_protected(filter->table, lockdep_is_held(&filter->lock));
}

#endif /* BLOOM_H */
