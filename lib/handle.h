/* SPDX-License-Identifier: GPL-2.0 */
/* A handle. Its filter is in this process (local.c), a file (shared.c) or the kernel (live.c). */
#ifndef KB_HANDLE_H
#define KB_HANDLE_H

#include <kbloom.h>

#include "snapshots.h"

/* One operation on the @count items of an @array, or else of a @column. */
struct kb_items {
	int op;
	const struct kbloom_item *array;
	struct bloom_column column;
	size_t count;
	u8 *answers;
	size_t done;
};

/**
 * struct kb_ops - the functions of a handle. Each explains its own failures.
 * @ask: answer for one item, which is not too long
 * @change: add, claim or delete one such item. @op is a KBLOOM_ value.
 * @run: do a batch whose arguments are sound, from its done and done_size on. This and
 *	the next stop with -EMSGSIZE at an item that is too long.
 * @run_items: do items that have no separators, from their @done on
 * @begin_turn: as kbloom_begin_turn()
 * @end_turn: as kbloom_end_turn()
 * @stats: as kbloom_stats()
 * @clear: as kbloom_clear()
 * @seal: as kbloom_seal()
 * @load: as kbloom_load()
 * @merge: as kbloom_merge()
 * @commit: as kbloom_commit(); optional
 * @write: hand out a snapshot
 * @pin: the contents, until bloom_table_put(); or ERR_PTR(). A copy is made in @alloc.
 * @forked: optional: called in a new child, which has lost all other threads
 * @exiting: optional: called if the process exits with the handle open
 * @destroy: free the handle. Returns 1 if it has changed a file in place, and otherwise 0.
 */
struct kb_ops {
	int (*ask)(struct kbloom *handle, const void *item, u32 size);
	int (*change)(struct kbloom *handle, int op, const void *item, size_t size);
	int (*run)(struct kbloom *handle, struct kbloom_batch *batch);
	int (*run_items)(struct kbloom *handle, struct kb_items *items);
	int (*begin_turn)(struct kbloom *handle, bool wait, u64 *room);
	int (*end_turn)(struct kbloom *handle);
	int (*stats)(struct kbloom *handle, struct kbloom_stats *stats);
	int (*clear)(struct kbloom *handle);
	int (*seal)(struct kbloom *handle, bool sealed);
	int (*load)(struct kbloom *handle, int fd);
	int (*merge)(struct kbloom *handle, struct kbloom *other, bool force);
	int (*commit)(struct kbloom *handle);
	int (*write)(struct kbloom *handle, struct kb_output *output);
	struct bloom_table *(*pin)(struct kbloom *handle, struct bloom_allocator *alloc);
	void (*forked)(struct kbloom *handle);
	void (*exiting)(struct kbloom *handle);
	int (*destroy)(struct kbloom *handle);
};

/**
 * struct kbloom - what all handles begin with
 * @ops: its functions
 * @name: what messages call the filter
 * @lock: held for every change to the handle, and so also across a fork
 * @origin: the path of the file that it was opened from, or NULL
 * @next: in the list of all handles
 * @link: what points to it there
 */
struct kbloom {
	const struct kb_ops *ops;
	const char *name;
	struct mutex *lock;
	char *origin;
	struct kbloom *next, **link;
};

void kb_enlist(struct kbloom *handle);

/* In shared.c. */
struct kbloom *kb_shared_open(const char *path, unsigned int flags);
struct kbloom *kb_shared_inner(struct kbloom *handle);

#endif /* KB_HANDLE_H */
