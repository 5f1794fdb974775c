// SPDX-License-Identifier: GPL-2.0
/* Handles whose filter is in this process: private ones, and files of an exclusive writer. */
#include <unistd.h>

#include "../filter/filter.h"
#include "../filter/stats.h"
#include "error.h"
#include "file/session.h"
#include "handle.h"
#include "items.h"
#include "local.h"
#include "stats.h"

static struct kb_local *local_of(struct kbloom *handle)
{
	return container_of(handle, struct kb_local, handle);
}

/* Begin something with the properties @op. Unless this fails, kb_writer_after() follows. */
static int begin(struct kb_local *local, u8 op)
{
	if (local->read_only && (op & BLOOM_WRITES))
		return kb_fail(-EBADF, "%s %s", local->name, local->read_only);
	kb_writer_before(local->writer, op);
	return 0;
}

static int local_change(struct kbloom *handle, int op, const void *item, size_t size)
{
	struct kb_local *local = local_of(handle);
	int result = begin(local, bloom_op(op));

	if (result)
		return result;
	result = bloom_filter_one(&local->filter, bloom_op(op), item, size);
	kb_writer_after(local->writer, bloom_op(op));
	return result < 0 ? kb_refused(handle, op, result) : result;
}

static int local_ask(struct kbloom *handle, const void *item, u32 size)
{
	return bloom_filter_ask(&local_of(handle)->filter, item, size);
}

static int end_many(struct kb_local *local, int op, int err)
{
	kb_writer_after(local->writer, bloom_op(op));
	return err ? kb_refused(&local->handle, op, err) : 0;
}

static int local_run(struct kbloom *handle, struct kbloom_batch *batch)
{
	struct kb_local *local = local_of(handle);

	return begin(local, bloom_op(batch->op)) ?:
	       end_many(local, batch->op, kb_stream_batch(&local->filter, batch));
}

static int local_run_items(struct kbloom *handle, struct kb_items *items)
{
	struct kb_local *local = local_of(handle);

	return begin(local, bloom_op(items->op)) ?:
	       end_many(local, items->op, kb_stream_items(&local->filter, items));
}

static int await_turn(struct bloom_filter *filter)
{
	struct kb_local *local = container_of(filter, struct kb_local, filter);

	while (local->holder && local->holder != pthread_self()) {
		mutex_unlock(&filter->lock);
		mutex_lock(&local->turn);
		mutex_unlock(&local->turn);
		mutex_lock(&filter->lock);
	}
	return 0;
}

static void set_holder(struct kb_local *local, pthread_t holder)
{
	mutex_lock(&local->filter.lock);
	local->filter.await = holder ? await_turn : NULL;
	WRITE_ONCE(local->holder, holder);
	mutex_unlock(&local->filter.lock);
}

static int local_begin_turn(struct kbloom *handle, bool wait, u64 *room)
{
	struct kb_local *local = local_of(handle);
	int err = begin(local, BLOOM_OP_CLAIM);

	if (err)
		return err;
	if (READ_ONCE(local->holder) != pthread_self()) {
		mutex_lock(&local->turn);
		set_holder(local, pthread_self());
	}
	*room = bloom_filter_room(&local->filter);
	return 0;
}

static int local_end_turn(struct kbloom *handle)
{
	struct kb_local *local = local_of(handle);

	if (READ_ONCE(local->holder) == pthread_self()) {
		set_holder(local, 0);
		mutex_unlock(&local->turn);
	}
	return 0;
}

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
	struct kb_local *local = local_of(handle);
	int err = begin(local, BLOOM_DELETES);
	struct bloom_why why;

	if (err)
		return err;
	/* Wait for another thread's save or merge to end. */
	while ((err = bloom_filter_clear(&local->filter, &why)) == -EBUSY)
		usleep(1000);
	if (!err)
		kb_writer_after(local->writer, BLOOM_DELETES);
	return err ? kb_fail_why(err, NULL, &why) : 0;
}

static int local_seal(struct kbloom *handle, bool sealed)
{
	struct kb_local *local = local_of(handle);
	int err = begin(local, BLOOM_WRITES);

	if (!err)
		bloom_filter_seal(&local->filter, sealed);
	return err;
}

static int local_load(struct kbloom *handle, int fd)
{
	struct kb_local *local = local_of(handle);
	struct kb_input input = { .fd = fd };
	int err = begin(local, BLOOM_WRITES);
	struct bloom_allocator *alloc = &local->memory.alloc;
	struct bloom_table *table = err ? ERR_PTR(err) : kb_input_table(&input, alloc);

	if (IS_ERR(table))
		return PTR_ERR(table);
	bloom_filter_replace(&local->filter, table);
	kb_writer_after(local->writer, BLOOM_WRITES);
	return 0;
}

static int local_merge(struct kbloom *handle, struct kbloom *other, bool force)
{
	struct kb_local *local = local_of(handle);
	int err = begin(local, BLOOM_ADDS);
	struct bloom_allocator *alloc = &local->memory.alloc;
	struct bloom_table *table = err ? ERR_PTR(err) : other->ops->pin(other, alloc);
	struct bloom_why why;

	if (IS_ERR(table))
		return PTR_ERR(table);
	err = bloom_filter_merge(&local->filter, table, force, &why);
	bloom_table_put(table);
	/* Fingerprints may have moved, which no count shows. */
	if (!err)
		kb_writer_after(local->writer, BLOOM_WRITES);
	return err ? kb_fail_why(err, NULL, &why) : 0;
}

static int local_commit(struct kbloom *handle)
{
	struct kb_writer *writer = kb_writer_of(handle);

	return writer ? kb_writer_commit(writer, false) : 0;
}

static int local_write(struct kbloom *handle, struct kb_output *output)
{
	return kb_output_filter(output, &local_of(handle)->filter);
}

static struct bloom_table *local_pin(struct kbloom *handle, struct bloom_allocator *alloc)
{
	return bloom_filter_pin(&local_of(handle)->filter);
}

static void local_forked(struct kbloom *handle)
{
	struct kb_local *local = local_of(handle);

	/* The turns, saves and merges of other threads are over. */
	local->holder = 0;
	mutex_init(&local->turn);
	refcount_set(&bloom_locked_table(&local->filter)->users, 1);
	if (kb_writer_of(handle)) {
		kb_writer_disown(local->writer);
		local->read_only =
			"was opened for writing by the parent process: open it again in this one";
	}
}

void kb_local_destroy(struct kb_local *local)
{
	if (local->writer)
		kb_writer_close(local->writer);
	kb_memory_destroy(&local->memory);
	free(local->handle.origin);
	free(local);
}

static int local_destroy(struct kbloom *handle)
{
	kb_local_destroy(local_of(handle));
	return 0;
}

static const struct kb_ops local_ops = {
	.ask = local_ask,
	.change = local_change,
	.run = local_run,
	.run_items = local_run_items,
	.begin_turn = local_begin_turn,
	.end_turn = local_end_turn,
	.stats = local_stats,
	.clear = local_clear,
	.seal = local_seal,
	.load = local_load,
	.merge = local_merge,
	.commit = local_commit,
	.write = local_write,
	.pin = local_pin,
	.forked = local_forked,
	.destroy = local_destroy,
};

/* The file that this process may commit through @handle, or NULL. */
struct kb_writer *kb_writer_of(struct kbloom *handle)
{
	if (handle->ops != &local_ops || local_of(handle)->read_only)
		return NULL;
	return local_of(handle)->writer;
}

/* A handle with no filter yet, or NULL. */
static struct kb_local *create(const char *name)
{
	struct kb_local *local = calloc(1, sizeof(*local) + strlen(name) + 1);

	if (local) {
		memcpy(local->name, name, strlen(name));
		kb_memory_init(&local->memory);
		mutex_init(&local->turn);
		local->handle = (struct kbloom){ &local_ops, local->name, &local->filter.lock };
	}
	return local;
}

/* Give @local its @table. If that is an ERR_PTR(), so is the result. */
static struct kb_local *with_table(struct kb_local *local, struct bloom_table *table)
{
	if (IS_ERR(table)) {
		kb_local_destroy(local);
		return (void *)table;
	}
	bloom_filter_init(&local->filter, local->name, table);
	return local;
}

/* This and the next fail with ERR_PTR(). */
struct kb_local *kb_local_read(const struct kb_input *input)
{
	struct kb_local *local = create(input->name ?: "the filter");

	return local ? with_table(local, kb_input_table(input, &local->memory.alloc)) :
		       ERR_PTR(kb_no_memory());
}

/* The file's count of changes goes on in the files that replace it. */
static int inherit_count(struct kb_local *local, int fd)
{
	struct bloom_header header;
	struct stat status;
	int err = kb_read_header(fd, local->name, &header, &status);

	if (err)
		return err;
	atomic64_set(&bloom_locked_table(&local->filter)->state->changes,
		     kb_read_changes(fd, &header) + 1);
	return 0;
}

/* Messages call the file at @path by its @name. */
struct kb_local *kb_local_open_to_write(const char *path, const char *name, bool wait)
{
	struct kb_writer *writer;
	struct kb_local *local;
	struct kb_dest dest;
	int err = kb_dest_lock(&dest, path, name, true, wait);

	if (err)
		return ERR_PTR(err);
	local = kb_local_read(&(struct kb_input){ .fd = dest.fd, .name = name });
	if (IS_ERR(local))
		goto leave;
	err = inherit_count(local, dest.fd);
	writer = err ? ERR_PTR(err) : kb_writer_open(&dest, &local->filter);
	if (!IS_ERR(writer)) {
		local->writer = writer;
		local->handle.origin = strdup(dest.path);
		return local;
	}
	kb_local_destroy(local);
	local = (void *)writer;
leave:
	kb_dest_leave(&dest);
	return local;
}

/* What a public function returns for @local, which is ready or is an ERR_PTR(). */
struct kbloom *kb_local_handle(struct kb_local *local)
{
	if (IS_ERR(local))
		return kb_null(PTR_ERR(local));
	kb_enlist(&local->handle);
	return &local->handle;
}

struct kbloom *kbloom_new(const char *words)
{
	struct bloom_sizing sizing;
	struct bloom_table *table;
	struct kb_local *local;
	struct bloom_why why;
	int err = kb_parse_words(words, &sizing);

	local = err ? NULL : create("the filter");
	if (!local)
		return kb_null(err ?: kb_no_memory());
	table = bloom_table_create(&local->memory.alloc, &sizing, bloom_now(), &why);
	if (IS_ERR(table))
		kb_fail_why(PTR_ERR(table), NULL, &why);
	return kb_local_handle(with_table(local, table));
}

struct kbloom *kbloom_read(int fd)
{
	return kb_local_handle(kb_local_read(&(struct kb_input){ .fd = fd }));
}

struct kbloom *kbloom_from_bytes(const void *bytes, size_t size)
{
	struct kb_input input = { .bytes = bytes ?: "", .size = size };

	return kb_local_handle(kb_local_read(&input));
}
