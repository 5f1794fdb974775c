// SPDX-License-Identifier: GPL-2.0
/* Whole snapshots, to and from descriptors and memory. */
#include <kbloom.h>

#include "../filter/snapshot.h"
#include "descriptor.h"
#include "error.h"
#include "file/inode.h"
#include "file/locks.h"
#include "snapshots.h"

static _Thread_local void (*watcher)(uint64_t done, uint64_t total);

void kbloom_watch(void (*progress)(uint64_t done, uint64_t total))
{
	watcher = progress;
}

void kb_progress(u64 done, u64 total)
{
	if (watcher)
		watcher(done, total);
}

int kb_read_failed(int err, const char *name)
{
	return kb_fail_system(err, "cannot read %s", name ?: "the snapshot");
}

/*
 * Whether each part that writers have changed in the file @fd is marked, so that a wrong sum is
 * damage. A kill loses no mark. A power cut can, and so can a copy that is made meanwhile.
 */
bool kb_marks_are_whole(int fd, const struct bloom_header *header)
{
	if (!(header->use & BLOOM_UNMARKED))
		return true;
	return (header->identity && header->identity == kb_identity(fd)) || kb_has_writers(fd);
}

static ssize_t get(const struct kb_input *input, u64 done, void *space, size_t size)
{
	if (!input->bytes)
		return kb_read(input->fd, space, size);
	size = min_t(u64, size, input->size - done);
	memcpy(space, input->bytes + done, size);
	return size;
}

/* With no @alloc for a @table, the snapshot is only checked. */
struct load {
	const struct kb_input *input;
	struct bloom_allocator *alloc;
	struct bloom_table *table;
	u64 unchecked;
};

/* Returns the snapshot's version. */
static int load_once(void *context)
{
	struct load *load = context;
	const struct kb_input *input = load->input;
	u64 expected = input->bytes ? input->size : kb_bytes_left(input->fd);
	struct bloom_loader *loader = bloom_loader_create(load->alloc, expected);
	/* A snapshot in memory is a copy, so its marks may be incomplete. */
	bool knows_marks = input->bytes;
	struct bloom_table *loaded;
	struct bloom_why why;
	ssize_t got;
	int result;

	if (!loader)
		return kb_no_memory();
	do {
		size_t size;
		void *space = bloom_loader_space(loader, &size);

		if (!knows_marks && loader->header.size) {
			knows_marks = true;
			if (kb_marks_are_whole(input->fd, &loader->header))
				loader->header.use &= ~BLOOM_UNMARKED;
		}
		kb_progress(loader->done, loader->header.size);
		got = get(input, loader->done, space, size);
	} while (got > 0 && !bloom_loader_take(loader, got));

	loaded = got < 0 ? NULL : bloom_loader_finish(loader, &why);
	if (got < 0)
		result = kb_read_failed(got, input->name);
	else if (IS_ERR(loaded))
		result = kb_fail_why(PTR_ERR(loaded), input->name, &why);
	else
		result = loader->header.version;
	load->table = loaded;
	load->unchecked = loader->unchecked;
	bloom_loader_destroy(loader);
	return result;
}

/* Fails with ERR_PTR(). */
struct bloom_table *kb_input_table(const struct kb_input *input, struct bloom_allocator *alloc)
{
	struct load load = { input, alloc };
	int result;

	if (input->bytes)
		result = load_once(&load);
	else
		result = kb_read_steadily(input->fd, input->name, load_once, &load);
	return result < 0 ? ERR_PTR(result) : load.table;
}

int kbloom_verify(int fd)
{
	return kbloom_verify_parts(fd, NULL);
}

int kbloom_verify_parts(int fd, uint64_t *unchecked)
{
	struct load load = { &(struct kb_input){ .fd = fd } };
	int result = kb_read_steadily(fd, NULL, load_once, &load);

	if (unchecked)
		*unchecked = load.unchecked;
	return result;
}

int kb_output_begin(struct kb_output *output, u64 size)
{
	output->size = size;
	/* Pages that were never written stay out of the cache, and out of large folios. */
	if (output->is_new && fallocate(output->fd, 0, 0, size))
		output->is_new = false;
	if (!output->to_memory)
		return 0;
	output->bytes = size <= SIZE_MAX / 2 ? malloc(size) : NULL;
	return output->bytes ? 0 : kb_no_memory();
}

int kb_output_put(struct kb_output *output, const void *bytes, size_t size)
{
	int err = 0;

	if (output->to_memory)
		memcpy(output->bytes + output->done, bytes, size);
	else if (output->is_new && !memchr_inv(bytes, 0, size))
		err = lseek(output->fd, size, SEEK_CUR) < 0 ? -errno : 0;
	else
		err = kb_write(output->fd, bytes, size);
	output->failed = err;
	if (err && output->name)
		return kb_fail_system(err, "cannot write to %s", output->name);
	if (err)
		return kb_fail_system(err, "cannot write the snapshot");
	output->done += size;
	kb_progress(output->done, output->size);
	return 0;
}

int kb_output_filter(struct kb_output *output, struct bloom_filter *filter)
{
	struct bloom_saver *saver = bloom_filter_save(filter);
	int err;

	if (!saver)
		return kb_no_memory();
	if (output->keeps_count)
		saver->header.changes = atomic64_read(&saver->header.state.changes);
	err = kb_output_begin(output, saver->header.size);
	while (!err && output->done < output->size) {
		size_t size;
		const void *piece = bloom_saver_next(saver, &size);

		err = kb_output_put(output, piece, size);
	}
	bloom_saver_destroy(saver);
	return err;
}
