/* SPDX-License-Identifier: GPL-2.0 */
/* A handle. Its filter is in this process (local.c), in a file (file/) or in the kernel (live/). */
#ifndef KB_HANDLE_H
#define KB_HANDLE_H

#include <kbloom.h>

#include "snapshots.h"

enum kb_form { KB_TEXT, KB_ARRAY, KB_COLUMN };

/**
 * struct kb_items - one operation on many items
 * @form: how the caller has given them
 * @batch: the operation, the answers and how much is done; and the items of a %KB_TEXT
 * @array: the items of a %KB_ARRAY
 * @column: those of a %KB_COLUMN
 * @count: how many either has
 * @fields: of the column's items that make one key, or 0 if each is whole
 * @fold: the fold of the filter that they are ready for
 */
struct kb_items {
	enum kb_form form;
	struct kbloom_batch batch;
	const struct kbloom_item *array;
	struct bloom_column column;
	size_t count;
	size_t fields;
	u32 fold;
};

/* What run() returns if it has done nothing, as the filter has another fold. */
#define KB_OTHER_FOLD	(INT_MIN + 1)

/* Returns 0 if @items are ready for a filter of this @fold. If not, their fold becomes that. */
static inline int kb_match_fold(struct kb_items *items, u32 fold)
{
	if (items->fold == fold)
		return 0;
	items->fold = fold;
	return KB_OTHER_FOLD;
}

/**
 * struct kb_ops - the functions of a handle. Each explains its own failures.
 * @ask: answer for one item, which is not too long
 * @change: add, claim or delete one such item. @op is a KBLOOM_ value.
 *	If the filter has a fold, both of these leave the item to kb_run_one().
 * @run: do the items that are not done yet, if kb_match_fold() allows it.
 *	It stops with -EMSGSIZE at one that is too long.
 * @begin_turn: as kbloom_begin_turn()
 * @end_turn: as kbloom_end_turn()
 * @stats: as kbloom_stats()
 * @clear: as kbloom_clear()
 * @seal: as kbloom_seal()
 * @set_fold: as kbloom_set_fold()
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
	int (*run)(struct kbloom *handle, struct kb_items *items);
	int (*begin_turn)(struct kbloom *handle, bool wait, u64 *room);
	int (*end_turn)(struct kbloom *handle);
	int (*stats)(struct kbloom *handle, struct kbloom_stats *stats);
	int (*clear)(struct kbloom *handle);
	int (*seal)(struct kbloom *handle, bool sealed);
	int (*set_fold)(struct kbloom *handle, u32 fold);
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
 * @delegate: NULL, or a handle that has taken all calls over but the last three of @ops
 * @name: what messages call the filter
 * @lock: held for every change to the handle, and so also across a fork
 * @origin: the path of the file that it was opened from, or NULL
 * @next: in the list of all handles
 * @link: what points to it there
 */
struct kbloom {
	const struct kb_ops *ops;
	struct kbloom *delegate;
	const char *name;
	struct mutex *lock;
	const char *origin;
	struct kbloom *next, **link;
};

void kb_enlist(struct kbloom *handle);

/* The handle that does the work of @handle. */
static inline struct kbloom *kb_acting(struct kbloom *handle)
{
	/* Pairs with take_over(). */
	struct kbloom *delegate = smp_load_acquire(&handle->delegate);

	return unlikely(delegate) ? delegate : handle;
}

/* What a function of a handle returns if it has done nothing, as that has just got a delegate. */
#define KB_DELEGATED	INT_MIN

/* Call the @function of the handle that acts for @handle. */
#define kb_call(handle, function, ...) ({					\
	int result_;								\
										\
	do {									\
		struct kbloom *acting_ = kb_acting(handle);			\
										\
		result_ = acting_->ops->function(acting_, ##__VA_ARGS__);	\
	} while (unlikely(result_ == KB_DELEGATED));				\
	result_;								\
})

#endif /* KB_HANDLE_H */
