// SPDX-License-Identifier: GPL-2.0
/* Finds the rows of a batch that a claim would win, and keeps copies of them. */
#define _GNU_SOURCE
#include "pending.h"

#include <sys/mman.h>

/* A mapping of whole huge pages keeps them when it moves. */
#define HUGE_PAGE	(2 << 20)

/* The copies of one batch. The bytes of its items follow their lengths. */
struct copy {
	size_t width;
	size_t count;
	size_t bytes;
	uint32_t lengths[];
};

static size_t copy_size(size_t count, size_t bytes)
{
	size_t size = sizeof(struct copy) + count * sizeof(uint32_t) + bytes;

	return size + -size % _Alignof(struct copy);
}

static bool enlarge(struct pending *pending, size_t needed)
{
	size_t size = 2 * needed + -(2 * needed) % HUGE_PAGE;
	void *copies;

	if (needed > SIZE_MAX / 4)
		return false;
	if (pending->copies)
		copies = mremap(pending->copies, pending->size, size, MREMAP_MAYMOVE);
	else
		copies = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			      -1, 0);
	if (copies == MAP_FAILED)
		return false;
	/* A few rows are not worth a huge page. */
	if (size > HUGE_PAGE)
		madvise(copies, size, MADV_HUGEPAGE);
	pending->copies = copies;
	pending->size = size;
	return true;
}

/* Returns room for a copy of @size bytes, or NULL. */
static struct copy *reserve(struct pending *pending, size_t size)
{
	size_t needed = pending->used + size + SHORT_ITEM;

	if (needed > pending->size && !enlarge(pending, needed))
		return NULL;
	return (struct copy *)(pending->copies + pending->used);
}

/* Keep the items of the rows of @batch whose answer is set, but for its last. */
static int keep_rows(struct pending *pending, const struct batch *batch, const char *answers)
{
	const size_t width = batch->width;
	uint16_t kept[BATCH_ROWS + 1];
	size_t count = 0, bytes = 0;
	struct copy *copy;
	char *out;

	/* Answers cannot be predicted, so each item is listed, and then counted or not. */
	for (size_t key = 0; key < batch->count; key += width) {
		for (size_t i = key; i < key + width; i++) {
			kept[count] = i;
			count += answers[batch->row_of[key]];
		}
	}
	if (!count)
		return 0;
	for (size_t i = 0; i < count; i++)
		bytes += batch->lengths[kept[i]];
	copy = reserve(pending, copy_size(count, bytes));
	if (!copy)
		return NO_MEMORY;
	*copy = (struct copy){ width, count, bytes };
	out = (char *)(copy->lengths + count);
	for (size_t i = 0; i < count; i++) {
		size_t offset = batch->offsets[kept[i]], size = batch->lengths[kept[i]];

		copy_item(out, (struct kbloom_item){ batch->data + offset, size },
			  batch->size - offset);
		copy->lengths[i] = size;
		out += size;
	}
	pending->used += copy_size(count, bytes);
	return 0;
}

static int keep_last(struct pending *pending, struct kbloom_item item)
{
	struct copy *copy = reserve(pending, copy_size(1, item.size));

	if (!copy || item.size >= UINT32_MAX)
		return NO_MEMORY;
	*copy = (struct copy){ 1, 1, item.size };
	copy->lengths[0] = item.size;
	memcpy(copy->lengths + 1, item.data, item.size);
	pending->used += copy_size(1, item.size);
	return 0;
}

/*
 * Answer as batch_run() does for claims, but only ask @filter. It may also return NO_MEMORY.
 * After a signal it can be called again, as only the question can be interrupted.
 */
int pending_run(struct pending *pending, struct batch *batch, struct kbloom *filter, char *answers)
{
	char present[BATCH_ROWS];
	int err;

	memset(present, 0, batch->rows);
	batch->done = 0;
	err = batch_run(batch, filter, KBLOOM_ASK, present);
	if (err)
		return err;
	batch->done = 0;
	err = batch_run(batch, pending->seen, KBLOOM_CLAIM, answers);
	if (err)
		return err;
	for (size_t row = 0, rows = batch->rows; row < rows; row++)
		answers[row] &= !present[row];
	err = keep_rows(pending, batch, answers);
	if (!err && batch->last.data && answers[batch->row_of[batch->count]])
		err = keep_last(pending, batch->last);
	return err;
}

/* Fill an empty @batch with the copy that is *@at, and move past that. Returns false at the end. */
bool pending_fill(const struct pending *pending, size_t *at, struct batch *batch)
{
	const struct copy *copy;
	size_t offset = 0;

	if (*at == pending->used)
		return false;
	copy = (const struct copy *)(pending->copies + *at);
	batch->data = (const char *)(copy->lengths + copy->count);
	batch->size = copy->bytes + SHORT_ITEM;
	for (size_t i = 0; i < copy->count;) {
		struct key_start start = batch_begin_key(batch, copy->width);

		for (size_t end = i + copy->width; i < end; i++) {
			batch_add_at(batch, offset, copy->lengths[i]);
			offset += copy->lengths[i];
		}
		batch_end_key(batch, start);
	}
	*at += copy_size(copy->count, copy->bytes);
	return true;
}

void pending_destroy(struct pending *pending)
{
	kbloom_close(pending->seen);
	if (pending->copies)
		munmap(pending->copies, pending->size);
}
