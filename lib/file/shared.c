// SPDX-License-Identifier: GPL-2.0
/*
 * Handles of a file that others may be using too.
 *
 * Questions go to the handle's reader, and changes of items to its writer. What changes the
 * filter as a whole is done by an exclusive writer, which replaces the file.
 */
#include <unistd.h>

#include "../error.h"
#include "../local.h"
#include "shared.h"
#include "writer.h"

/**
 * struct shared - a handle of a file
 * @handle: what the caller has
 * @reader: for questions
 * @writer: for changes
 * @is_writable: it was opened with %KBLOOM_SHARED
 * @path: where the file is, whatever the working directory
 * @name: what messages call it
 */
struct shared {
	struct kbloom handle;
	struct kb_reader reader;
	struct kb_writer writer;
	bool is_writable;
	char *path;
	char name[];
};

static struct shared *shared_of(struct kbloom *handle)
{
	return container_of(handle, struct shared, handle);
}

static int check_writable(const struct shared *shared)
{
	if (likely(shared->is_writable))
		return 0;
	return kb_fail(-EBADF, "%s is open for questions only", shared->name);
}

/* ---- Items ---- */

static int shared_ask(struct kbloom *handle, const void *item, u32 size)
{
	return kb_reader_ask(&shared_of(handle)->reader, item, size);
}

static int shared_change(struct kbloom *handle, int op, const void *item, size_t size)
{
	struct shared *shared = shared_of(handle);

	return check_writable(shared) ?: kb_writer_change(&shared->writer, op, item, size);
}

static int shared_run(struct kbloom *handle, struct kb_items *items)
{
	struct shared *shared = shared_of(handle);

	/* During its turn, a thread asks the writer's image, which it is about to change. */
	if (items->batch.op == KBLOOM_ASK && !kb_thread_turn_is_mine(&shared->writer.turn))
		return kb_reader_ask_many(&shared->reader, items);
	return check_writable(shared) ?: kb_writer_run(&shared->writer, items);
}

static int shared_begin_turn(struct kbloom *handle, bool wait, u64 *room)
{
	struct shared *shared = shared_of(handle);

	return check_writable(shared) ?: kb_writer_begin_turn(&shared->writer, wait, room);
}

static int shared_end_turn(struct kbloom *handle)
{
	return kb_writer_end_turn(&shared_of(handle)->writer);
}

static int shared_commit(struct kbloom *handle)
{
	struct shared *shared = shared_of(handle);

	return shared->is_writable ? kb_writer_commit(&shared->writer) : 0;
}

/* ---- The filter as a whole ---- */

static int shared_stats(struct kbloom *handle, struct kbloom_stats *stats)
{
	return kb_reader_stats(&shared_of(handle)->reader, stats);
}

static int shared_write(struct kbloom *handle, struct kb_output *output)
{
	return kb_reader_write(&shared_of(handle)->reader, output);
}

static struct bloom_table *shared_pin(struct kbloom *handle, struct bloom_allocator *alloc)
{
	return kb_reader_copy(&shared_of(handle)->reader, alloc);
}

static int shared_seal(struct kbloom *handle, bool sealed)
{
	struct shared *shared = shared_of(handle);

	return check_writable(shared) ?: kb_writer_seal(&shared->writer, sealed);
}

static int shared_set_fold(struct kbloom *handle, u32 fold)
{
	struct shared *shared = shared_of(handle);

	return check_writable(shared) ?: kb_writer_set_fold(&shared->writer, fold);
}

/* Open the *@exclusive writer that is to do a change, until end_replacing(). */
static int begin_replacing(struct shared *shared, struct kbloom **exclusive)
{
	int err = check_writable(shared);

	if (err)
		return err;
	if (kb_thread_turn_is_mine(&shared->writer.turn))
		return kb_fail(-EDEADLK, "this thread has the turn of %s", shared->name);
	*exclusive = kb_exclusive_open(shared->path, shared->name, shared->writer.waits);
	return *exclusive ? 0 : -errno;
}

/* @err is the result of that change. */
static int end_replacing(struct shared *shared, struct kbloom *exclusive, int err)
{
	err = err ?: kbloom_commit(exclusive);
	kbloom_abandon(exclusive);
	if (err)
		return err;
	WRITE_ONCE(shared->writer.changed, true);
	return kb_reader_follow(&shared->reader, true);
}

static int shared_clear(struct kbloom *handle)
{
	struct shared *shared = shared_of(handle);
	struct kbloom *exclusive;

	return begin_replacing(shared, &exclusive) ?:
	       end_replacing(shared, exclusive, kbloom_clear(exclusive));
}

static int shared_load(struct kbloom *handle, int fd)
{
	struct shared *shared = shared_of(handle);
	struct kbloom *exclusive;

	return begin_replacing(shared, &exclusive) ?:
	       end_replacing(shared, exclusive, kbloom_load(exclusive, fd));
}

static int shared_merge(struct kbloom *handle, struct kbloom *other, bool force)
{
	struct shared *shared = shared_of(handle);
	struct kbloom *exclusive;

	return begin_replacing(shared, &exclusive) ?:
	       end_replacing(shared, exclusive, exclusive->ops->merge(exclusive, other, force));
}

/* ---- A handle's life ---- */

static void shared_forked(struct kbloom *handle)
{
	struct shared *shared = shared_of(handle);

	kb_writer_init(&shared->writer, handle, &shared->reader, shared->writer.waits);
}

static void shared_exiting(struct kbloom *handle)
{
	kb_writer_exit(&shared_of(handle)->writer);
}

static void free_shared(struct shared *shared)
{
	kb_reader_close(&shared->reader);
	free(shared->path);
	free(shared);
}

static int shared_destroy(struct kbloom *handle)
{
	struct shared *shared = shared_of(handle);
	bool changed = shared->writer.changed;

	if (shared->is_writable)
		kb_writer_close(&shared->writer);
	kbloom_abandon(handle->delegate);
	free_shared(shared);
	return changed;
}

static const struct kb_ops shared_ops = {
	.ask = shared_ask,
	.change = shared_change,
	.run = shared_run,
	.begin_turn = shared_begin_turn,
	.end_turn = shared_end_turn,
	.stats = shared_stats,
	.clear = shared_clear,
	.seal = shared_seal,
	.set_fold = shared_set_fold,
	.load = shared_load,
	.merge = shared_merge,
	.commit = shared_commit,
	.write = shared_write,
	.pin = shared_pin,
	.forked = shared_forked,
	.exiting = shared_exiting,
	.destroy = shared_destroy,
};

/* Links stay as they are, so that one which is turned to another file is followed. */
static char *from_root(const char *path)
{
	char *whole, *directory = *path && *path != '/' ? getcwd(NULL, 0) : NULL;

	/* A process may be in a directory whose path it cannot search. */
	if (!directory || access(directory, X_OK))
		whole = strdup(path);
	else if (asprintf(&whole, "%s/%s", directory, path) < 0)
		whole = NULL;
	free(directory);
	return whole;
}

struct kbloom *kb_shared_open(const char *path, unsigned int flags)
{
	struct shared *shared = calloc(1, sizeof(*shared) + strlen(path) + 1);
	char *whole = from_root(path);
	int err;

	if (!shared || !whole) {
		free(shared);
		free(whole);
		return kb_null(kb_no_memory());
	}
	memcpy(shared->name, path, strlen(path));
	shared->path = whole;
	shared->is_writable = flags & KBLOOM_SHARED;
	shared->handle = (struct kbloom){
		.ops = &shared_ops, .name = shared->name, .lock = &shared->reader.lock,
		.origin = whole,
	};
	kb_writer_init(&shared->writer, &shared->handle, &shared->reader, !(flags & KBLOOM_NOWAIT));
	shared->reader.handle = &shared->handle;
	err = kb_reader_open(&shared->reader, whole, shared->name);
	if (err) {
		free_shared(shared);
		return kb_null(err);
	}
	kb_enlist(&shared->handle);
	return &shared->handle;
}
