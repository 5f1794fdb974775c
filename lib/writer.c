// SPDX-License-Identifier: GPL-2.0
/* A file that is open for writing: its filter is in memory, and a commit replaces the file. */
#include "descriptor.h"
#include "error.h"
#include "file/inode.h"
#include "file/locks.h"
#include "snapshots.h"
#include "writer.h"

static void take_outline(struct bloom_filter *filter, struct kb_outline *outline)
{
	const struct bloom_table *table;
	u32 i;

	mutex_lock(&filter->lock);
	table = bloom_locked_table(filter);
	*outline = (struct kb_outline){ table->state->sealed, table->count };
	for (i = 0; i < table->count; i++) {
		outline->loads[i] = bloom_layer_load(&table->layers[i]);
		outline->epochs[i] = atomic64_read(&table->layers[i].record->epoch);
	}
	mutex_unlock(&filter->lock);
}

/* Takes over @dest, unless it fails with ERR_PTR(). */
struct kb_writer *kb_writer_open(struct kb_dest *dest, struct bloom_filter *filter)
{
	struct kb_writer *writer;
	struct kb_tmpfile trial;
	/* A file that cannot be replaced is refused now, before any work depends on it. */
	int err = kb_tmpfile_begin(&trial, dest);

	kb_tmpfile_end(&trial);
	if (err)
		return ERR_PTR(err);
	writer = calloc(1, sizeof(*writer));
	if (!writer)
		return ERR_PTR(kb_no_memory());
	writer->filter = filter;
	writer->dest = *dest;
	writer->dest.name = filter->name;
	mutex_init(&writer->lock);
	take_outline(filter, &writer->committed);
	return writer;
}

/* Keep the new file's lock, and leave the old one's to kb_tmpfile_end(). */
static void adopt(struct kb_writer *writer, struct kb_tmpfile *tmp)
{
	int old = writer->dest.fd;

	mutex_lock(&writer->filter->lock);
	writer->dest.fd = tmp->fd;
	mutex_unlock(&writer->filter->lock);
	kb_set_holder(writer->dest.fd, true);
	tmp->fd = old;
}

static int replace_file(struct kb_writer *writer)
{
	struct kb_tmpfile tmp;
	int err = kb_tmpfile_begin(&tmp, &writer->dest);
	struct kb_output output = {
		.fd = tmp.fd, .name = writer->dest.name, .is_new = true, .keeps_count = true,
	};

	err = err ?: kb_output_filter(&output, writer->filter) ?: kb_tmpfile_finish(&tmp) ?:
	      kb_tmpfile_publish(&tmp);
	if (tmp.placed)
		adopt(writer, &tmp);
	kb_tmpfile_end(&tmp);
	return err;
}

/* Replace the file if the filter has changed, or @always. */
int kb_writer_commit(struct kb_writer *writer, bool always)
{
	struct kb_outline now;
	bool removed;
	int err = 0;

	mutex_lock(&writer->lock);
	removed = __atomic_exchange_n(&writer->removed, false, __ATOMIC_ACQUIRE);
	take_outline(writer->filter, &now);
	if (always || (removed && READ_ONCE(writer->added)) ||
	    memcmp(&now, &writer->committed, sizeof(now)))
		err = replace_file(writer);
	/* An empty outline matches no filter, so after a failure the next commit tries again. */
	writer->committed = err ? (struct kb_outline){ } : now;
	mutex_unlock(&writer->lock);
	return err;
}

bool kb_writer_is_of(struct kb_writer *writer, const char *path)
{
	bool same;

	mutex_lock(&writer->lock);
	same = kb_is_at(writer->dest.fd, path);
	mutex_unlock(&writer->lock);
	return same;
}

void kb_writer_close(struct kb_writer *writer)
{
	kb_dest_leave(&writer->dest);
	free(writer);
}

/* In a child, which has lost the descriptor. */
void kb_writer_disown(struct kb_writer *writer)
{
	writer->dest.fd = -1;
}
