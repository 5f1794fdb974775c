// SPDX-License-Identifier: GPL-2.0
/*
 * Handles whose filter is in this process's memory. A private one has nothing else.
 * An exclusive writer also holds the lock of a file, and replaces that at each commit.
 */
#include "../filter/item.h"
#include "../filter/stats.h"
#include "error.h"
#include "file/inode.h"
#include "file/locks.h"
#include "file/replace.h"
#include "file/session.h"
#include "items.h"
#include "local.h"
#include "memory.h"
#include "stats.h"
#include "turn.h"

/* Tells whether a filter differs from its file. The count is never 0, so zeros match no filter. */
struct revision {
	u64 changes;
	bool sealed;
};

/**
 * struct local - a handle with its own filter
 * @handle: what the caller has
 * @filter: the filter
 * @fold: that of its table, for those who take no lock
 * @memory: that of its tables
 * @turn: the turn
 * @is_orphan: it is an exclusive writer that a child has inherited, and so takes no changes
 * @file: an exclusive writer's; otherwise its path is NULL
 * @commits: for one commit at a time
 * @committed: the filter as that file has it
 * @name: what messages call it
 */
struct local {
	struct kbloom handle;
	struct bloom_filter filter;
	u8 fold;
	struct kb_memory memory;
	struct kb_thread_turn turn;
	bool is_orphan;

	struct kb_dest file;
	struct mutex commits;	/* for @file and @committed */
	struct revision committed;

	char name[];
};

static struct local *local_of(struct kbloom *handle)
{
	return container_of(handle, struct local, handle);
}

static int check_writable(const struct local *local)
{
	if (likely(!local->is_orphan))
		return 0;
	return kb_fail(-EBADF, "%s was opened for writing by the parent process: open it again in this one",
		       local->name);
}

/* ---- Items ---- */

static int local_ask(struct kbloom *handle, const void *item, u32 size)
{
	struct local *local = local_of(handle);
	u8 fold = READ_ONCE(local->fold);

	if (unlikely(fold))
		return kb_run_one(handle, KBLOOM_ASK, item, size, fold);
	return bloom_filter_ask(&local->filter, item, size);
}

static int local_change(struct kbloom *handle, int op, const void *item, size_t size)
{
	struct local *local = local_of(handle);
	int result = check_writable(local);
	u8 fold = READ_ONCE(local->fold);

	if (result)
		return result;
	if (unlikely(fold))
		return kb_run_one(handle, op, item, size, fold);
	result = bloom_filter_one(&local->filter, bloom_op(op), item, size);
	return result < 0 ? kb_refused(handle, op, result) : result;
}

static int local_run(struct kbloom *handle, struct kb_items *items)
{
	struct local *local = local_of(handle);
	int op = items->batch.op;
	int err = op == KBLOOM_ASK ? 0 : check_writable(local);

	err = err ?: kb_match_fold(items, READ_ONCE(local->fold));
	if (err)
		return err;
	err = kb_stream_items(&local->filter, items);
	return err ? kb_refused(handle, op, err) : 0;
}

/* ---- The turn ---- */

/* Writers take only the filter's lock, which is cheaper, and come here while there is a turn. */
static int await_turn(struct bloom_filter *filter)
{
	struct local *local = container_of(filter, struct local, filter);

	while (kb_thread_turn_is_anothers(&local->turn)) {
		mutex_unlock(&filter->lock);
		mutex_lock(&local->turn.lock);
		mutex_unlock(&local->turn.lock);
		mutex_lock(&filter->lock);
	}
	return 0;
}

static void set_await(struct bloom_filter *filter, int (*await)(struct bloom_filter *filter))
{
	mutex_lock(&filter->lock);
	filter->await = await;
	mutex_unlock(&filter->lock);
}

static int local_begin_turn(struct kbloom *handle, bool wait, u64 *room)
{
	struct local *local = local_of(handle);
	int err = check_writable(local);

	if (err)
		return err;
	if (!kb_thread_turn_is_mine(&local->turn)) {
		mutex_lock(&local->turn.lock);
		kb_thread_turn_keep(&local->turn);
		set_await(&local->filter, await_turn);
	}
	*room = bloom_filter_room(&local->filter).claims;
	return 0;
}

static int local_end_turn(struct kbloom *handle)
{
	struct local *local = local_of(handle);

	if (kb_thread_turn_is_mine(&local->turn)) {
		set_await(&local->filter, NULL);
		kb_thread_turn_unlock(&local->turn);
	}
	return 0;
}

/* ---- The filter as a whole ---- */

static int local_stats(struct kbloom *handle, struct kbloom_stats *stats)
{
	struct bloom_filter *filter = &local_of(handle)->filter;
	const struct bloom_table *table;
	struct bloom_stats found;

	mutex_lock(&filter->lock);
	table = bloom_locked_table(filter);
	bloom_table_stats(table, bloom_table_now(table), &found);
	mutex_unlock(&filter->lock);
	kb_convert_stats(stats, &found);
	return 0;
}

static int local_clear(struct kbloom *handle)
{
	struct local *local = local_of(handle);
	int err = check_writable(local);
	struct bloom_why why;

	if (err)
		return err;
	/* Wait for another thread's save or merge to end. */
	while ((err = bloom_filter_clear(&local->filter, &why)) == -EBUSY)
		usleep(1000);
	return err ? kb_fail_why(err, NULL, &why) : 0;
}

static int local_seal(struct kbloom *handle, bool sealed)
{
	struct local *local = local_of(handle);
	int err = check_writable(local);

	if (!err)
		bloom_filter_seal(&local->filter, sealed);
	return err;
}

static int local_set_fold(struct kbloom *handle, u32 fold)
{
	struct local *local = local_of(handle);
	int err = check_writable(local);
	struct bloom_table *table;

	if (err || fold == READ_ONCE(local->fold))
		return err;
	mutex_lock(&local->filter.lock);
	table = bloom_locked_table(&local->filter);
	err = kb_check_new_fold(handle, table, fold);
	if (!err) {
		table->sizing.fold = fold;
		table->state->sizing.fold = fold;
		bloom_state_changed(table->state);
		WRITE_ONCE(local->fold, fold);
	}
	mutex_unlock(&local->filter.lock);
	return err;
}

static int local_load(struct kbloom *handle, int fd)
{
	struct local *local = local_of(handle);
	int err = check_writable(local);
	struct bloom_table *table;

	if (err)
		return err;
	table = kb_input_table(&(struct kb_input){ .fd = fd }, &local->memory.alloc);
	if (IS_ERR(table))
		return PTR_ERR(table);
	bloom_filter_replace(&local->filter, table);
	/* Another thread's load may have come after ours. */
	mutex_lock(&local->filter.lock);
	WRITE_ONCE(local->fold, bloom_locked_table(&local->filter)->sizing.fold);
	mutex_unlock(&local->filter.lock);
	return 0;
}

static int local_merge(struct kbloom *handle, struct kbloom *other, bool force)
{
	struct local *local = local_of(handle);
	int err = check_writable(local);
	struct bloom_table *table;
	struct bloom_why why;

	if (err)
		return err;
	table = other->ops->pin(other, &local->memory.alloc);
	if (IS_ERR(table))
		return PTR_ERR(table);
	err = bloom_filter_merge(&local->filter, table, force, &why);
	bloom_table_put(table);
	return err ? kb_fail_why(err, NULL, &why) : 0;
}

static int local_write(struct kbloom *handle, struct kb_output *output)
{
	return kb_output_filter(output, &local_of(handle)->filter);
}

static struct bloom_table *local_pin(struct kbloom *handle, struct bloom_allocator *alloc)
{
	return bloom_filter_pin(&local_of(handle)->filter);
}

/* ---- An exclusive writer's commits ---- */

static struct revision revision_of(struct bloom_filter *filter)
{
	const struct bloom_state *state;
	struct revision revision;

	mutex_lock(&filter->lock);
	state = bloom_locked_table(filter)->state;
	revision = (struct revision){ atomic64_read(&state->changes), state->sealed };
	mutex_unlock(&filter->lock);
	return revision;
}

/* Keep the new file's lock, and leave the old one's to kb_tmpfile_end(). */
static void adopt(struct local *local, struct kb_tmpfile *tmp)
{
	swap(local->file.fd, tmp->fd);
	kb_set_holder(local->file.fd, true);
}

static int replace_file(struct local *local)
{
	struct kb_tmpfile tmp;
	int err = kb_tmpfile_begin(&tmp, &local->file);
	struct kb_output output = {
		.fd = tmp.fd, .name = local->name, .is_new = true, .keeps_count = true,
	};

	err = err ?: kb_output_filter(&output, &local->filter) ?: kb_tmpfile_finish(&tmp) ?:
	      kb_tmpfile_publish(&tmp);
	if (tmp.placed)
		adopt(local, &tmp);
	kb_tmpfile_end(&tmp);
	return err;
}

/* Replace the file if the filter has changed, or @always. */
static int commit(struct local *local, bool always)
{
	struct revision now;
	int err = 0;

	mutex_lock(&local->commits);
	now = revision_of(&local->filter);
	if (always || now.changes != local->committed.changes ||
	    now.sealed != local->committed.sealed)
		err = replace_file(local);
	/* After a failure, the next commit tries again. */
	local->committed = err ? (struct revision){ } : now;
	mutex_unlock(&local->commits);
	return err;
}

static int local_commit(struct kbloom *handle)
{
	return kb_is_exclusive(handle) ? commit(local_of(handle), false) : 0;
}

int kb_exclusive_rewrite(struct kbloom *handle)
{
	return commit(local_of(handle), true);
}

bool kb_exclusive_is_at(struct kbloom *handle, const char *path)
{
	struct local *local = local_of(handle);
	bool same;

	mutex_lock(&local->commits);
	same = kb_is_at(local->file.fd, path);
	mutex_unlock(&local->commits);
	return same;
}

/* ---- A handle's life ---- */

static void local_forked(struct kbloom *handle)
{
	struct local *local = local_of(handle);

	/* The turns, saves and merges of other threads are over. */
	kb_thread_turn_init(&local->turn);
	refcount_set(&bloom_locked_table(&local->filter)->users, 1);
	/* The descriptor has been closed, and the file's lock is the parent's alone. */
	local->is_orphan = local->file.path;
	local->file.fd = -1;
}

static int local_destroy(struct kbloom *handle)
{
	struct local *local = local_of(handle);

	kb_dest_leave(&local->file);
	kb_memory_destroy(&local->memory);
	free(local);
	return 0;
}

static const struct kb_ops local_ops = {
	.ask = local_ask,
	.change = local_change,
	.run = local_run,
	.begin_turn = local_begin_turn,
	.end_turn = local_end_turn,
	.stats = local_stats,
	.clear = local_clear,
	.seal = local_seal,
	.set_fold = local_set_fold,
	.load = local_load,
	.merge = local_merge,
	.commit = local_commit,
	.write = local_write,
	.pin = local_pin,
	.forked = local_forked,
	.destroy = local_destroy,
};

bool kb_is_exclusive(struct kbloom *handle)
{
	return handle->ops == &local_ops && local_of(handle)->file.path &&
	       !local_of(handle)->is_orphan;
}

/* A handle with no filter yet, or NULL. */
static struct local *create(const char *name)
{
	struct local *local = calloc(1, sizeof(*local) + strlen(name) + 1);

	if (!local)
		return NULL;
	memcpy(local->name, name, strlen(name));
	kb_memory_init(&local->memory);
	kb_thread_turn_init(&local->turn);
	mutex_init(&local->commits);
	local->file.fd = -1;
	local->handle = (struct kbloom){
		.ops = &local_ops, .name = local->name, .lock = &local->filter.lock,
	};
	return local;
}

/* What a public function returns for a new handle, whose making has ended with @err. */
static struct kbloom *finish(struct local *local, int err)
{
	if (err) {
		local_destroy(&local->handle);
		return kb_null(err);
	}
	local->fold = rcu_dereference_protected(local->filter.table, true)->sizing.fold;
	kb_enlist(&local->handle);
	return &local->handle;
}

static int read_filter(struct local *local, const struct kb_input *input)
{
	struct bloom_table *table = kb_input_table(input, &local->memory.alloc);

	if (IS_ERR(table))
		return PTR_ERR(table);
	bloom_filter_init(&local->filter, local->name, table);
	return 0;
}

/* The file's count of changes goes on in the files that replace it. */
static int inherit_count(struct local *local)
{
	struct bloom_header header;
	struct stat status;
	int err = kb_read_header(local->file.fd, local->name, &header, &status);

	if (err)
		return err;
	atomic64_set(&bloom_locked_table(&local->filter)->state->changes,
		     kb_read_changes(local->file.fd, &header) + 1);
	local->committed = revision_of(&local->filter);
	return 0;
}

/* A file that cannot be replaced is refused at once, before any work depends on it. */
static int check_replaceable(const struct kb_dest *file)
{
	struct kb_tmpfile trial;
	int err = kb_tmpfile_begin(&trial, file);

	kb_tmpfile_end(&trial);
	return err;
}

struct kbloom *kb_exclusive_open(const char *path, const char *name, bool wait)
{
	struct local *local = create(name);
	int err;

	if (!local)
		return kb_null(kb_no_memory());
	err = kb_dest_lock(&local->file, path, local->name, true, wait);
	local->handle.origin = local->file.path;
	err = err ?: read_filter(local, &(struct kb_input){ .fd = local->file.fd, .name = name }) ?:
	      inherit_count(local) ?: check_replaceable(&local->file);
	return finish(local, err);
}

static int make_filter(struct local *local, const char *words)
{
	struct bloom_sizing sizing;
	struct bloom_table *table;
	struct bloom_why why;
	int err = kb_parse_words(words, &sizing);

	if (err)
		return err;
	table = bloom_table_create(&local->memory.alloc, &sizing, bloom_now(), &why);
	if (IS_ERR(table))
		return kb_fail_why(PTR_ERR(table), NULL, &why);
	bloom_filter_init(&local->filter, local->name, table);
	return 0;
}

struct kbloom *kbloom_new(const char *words)
{
	struct local *local = create("the filter");

	return local ? finish(local, make_filter(local, words)) : kb_null(kb_no_memory());
}

struct kbloom *kb_private_from(struct kbloom *other)
{
	struct local *local = create("the filter");
	struct bloom_table *table;

	if (!local)
		return kb_null(kb_no_memory());
	table = other->ops->pin(other, &local->memory.alloc);
	if (!IS_ERR(table))
		bloom_filter_init(&local->filter, local->name, table);
	return finish(local, PTR_ERR_OR_ZERO(table));
}

static struct kbloom *from_snapshot(const struct kb_input *input)
{
	struct local *local = create("the filter");

	return local ? finish(local, read_filter(local, input)) : kb_null(kb_no_memory());
}

struct kbloom *kbloom_read(int fd)
{
	return from_snapshot(&(struct kb_input){ .fd = fd });
}

struct kbloom *kbloom_from_bytes(const void *bytes, size_t size)
{
	/* NULL would stand for a descriptor. */
	return from_snapshot(&(struct kb_input){ .bytes = bytes ? bytes : "", .size = size });
}
