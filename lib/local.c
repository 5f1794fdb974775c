// SPDX-License-Identifier: GPL-2.0
/* Handles whose filter is in this process: private ones, and files. */
#include <unistd.h>

#include "../filter/admin.h"
#include "../filter/stats.h"
#include "../filter/view.h"
#include "error.h"
#include "figures.h"
#include "fork.h"
#include "items.h"
#include "local.h"
#include "reader.h"
#include "streams.h"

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

static noinline int ask_memory(struct bloom_filter *filter, const void *item, u32 size)
{
	struct kb_reader reader = kb_read_lock();
	const struct bloom_table *table = rcu_dereference(filter->table);
	u64 hash = bloom_hash(&table->sizing.key, item, size);
	bool found = bloom_table_has(table, hash, bloom_table_now(table));

	kb_read_unlock(reader);
	return found;
}

static int local_ask(struct kbloom *handle, const void *item, u32 size)
{
	struct kb_local *local = local_of(handle);

	return local->parts ? kb_parts_ask(local->parts, item, size) :
			      ask_memory(&local->filter, item, size);
}

static int ask_in_batch(struct kbloom *handle, int op, const void *item, size_t size)
{
	return local_ask(handle, item, size);
}

static int local_run(struct kbloom *handle, struct kbloom_batch *batch)
{
	struct kb_local *local = local_of(handle);
	int err = begin(local, bloom_op(batch->op));

	if (err)
		return err;
	if (local->parts && !kb_parts_all_in(local->parts)) {
		kb_parts_expect(local->parts, kb_batch_count(batch));
		if (!kb_parts_all_in(local->parts))
			return kb_run_singly(handle, batch, SIZE_MAX, ask_in_batch);
	}
	err = kb_stream_run(&local->filter, batch);
	kb_writer_after(local->writer, bloom_op(batch->op));
	return err ? kb_refused(handle, batch->op, err) : 0;
}

static int local_stats(struct kbloom *handle, struct kbloom_stats *stats)
{
	struct bloom_stats figures;

	bloom_filter_stats(&local_of(handle)->filter, &figures);
	kb_convert_stats(stats, &figures);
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
	struct bloom_table *table = err ? ERR_PTR(err) : kb_input_table(&input);

	if (IS_ERR(table))
		return PTR_ERR(table);
	bloom_filter_replace(&local->filter, table, input.sealed);
	kb_writer_after(local->writer, BLOOM_WRITES);
	return 0;
}

static int local_merge(struct kbloom *handle, struct kbloom *other, bool force)
{
	struct kb_local *local = local_of(handle);
	int err = begin(local, BLOOM_ADDS);
	struct bloom_table *table = err ? ERR_PTR(err) : other->sort->pin(other);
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

static int read_all(struct kb_local *local)
{
	return local->parts ? kb_parts_read_all(local->parts) : 0;
}

static int local_write(struct kbloom *handle, struct kb_output *output)
{
	return read_all(local_of(handle)) ?: kb_output_filter(output, &local_of(handle)->filter);
}

static struct bloom_table *local_pin(struct kbloom *handle)
{
	int err = read_all(local_of(handle));

	return err ? ERR_PTR(err) : bloom_filter_pin(&local_of(handle)->filter);
}

static void local_forked(struct kbloom *handle)
{
	struct kb_local *local = local_of(handle);

	/* The saves and merges of other threads are over. */
	refcount_set(&bloom_locked_table(&local->filter)->users, 1);
	if (kb_writer_of(handle)) {
		kb_writer_disown(local->writer);
		local->read_only =
			"was opened for writing by the parent process: open it again in this one";
	}
}

void kb_local_destroy(struct kb_local *local)
{
	if (local->parts)
		kb_parts_close(local->parts);
	if (local->writer)
		kb_writer_close(local->writer);
	bloom_filter_destroy(&local->filter);
	free(local->origin);
	free(local);
}

static void local_destroy(struct kbloom *handle)
{
	kb_local_destroy(local_of(handle));
}

static const struct kb_sort local_sort = {
	.ask = local_ask,
	.change = local_change,
	.run = local_run,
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

const char *kb_origin_of(struct kbloom *handle)
{
	return handle->sort == &local_sort ? local_of(handle)->origin : NULL;
}

/* The file that this process may commit through @handle, or NULL. */
struct kb_writer *kb_writer_of(struct kbloom *handle)
{
	if (handle->sort != &local_sort || local_of(handle)->read_only)
		return NULL;
	return local_of(handle)->writer;
}

/* Takes over @table. This and the next fail with ERR_PTR(), and pass on one that they are given. */
struct kb_local *kb_local_create(const char *name, struct bloom_table *table, bool sealed)
{
	size_t size = strlen(name) + 1;
	struct kb_local *local;

	if (IS_ERR(table))
		return (void *)table;
	local = calloc(1, sizeof(*local) + size);
	if (!local) {
		bloom_table_put(table);
		return ERR_PTR(kb_no_memory());
	}
	memcpy(local->name, name, size);
	bloom_filter_init(&local->filter, local->name, table, sealed);
	local->handle = (struct kbloom){ &local_sort, local->name, &local->filter.lock };
	return local;
}

struct kb_local *kb_local_read(struct kb_input *input)
{
	struct bloom_table *table = kb_input_table(input);

	return kb_local_create(input->name ?: "the filter", table, input->sealed);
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
	struct bloom_why why;
	int err = kb_parse_words(words, &sizing);

	if (err)
		return kb_null(err);
	table = bloom_table_create(&sizing, bloom_now(), &why);
	if (IS_ERR(table))
		return kb_null(kb_fail_why(PTR_ERR(table), NULL, &why));
	return kb_local_handle(kb_local_create("the filter", table, false));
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
