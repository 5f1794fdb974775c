// SPDX-License-Identifier: GPL-2.0
/* Hands a batch to the library, and its answers back to their rows. */
#include "batch.h"

#include <stdlib.h>

/* Returns false for want of memory. Either way, the caller frees @batch->text. */
bool batch_init(struct batch *batch)
{
	batch->room = BATCH_BYTES;
	batch->text = malloc(batch->room + BATCH_SLACK);
	batch_clear(batch);
	return batch->text;
}

void batch_clear(struct batch *batch)
{
	batch->rows = 0;
	batch->width = 1;
	batch->count = 0;
	batch->done = 0;
	batch->data = batch->text;
	batch->size = batch->room + BATCH_SLACK;
	batch->used = 0;
	batch->last.data = NULL;
}

/* Enlarge the text, and make an item like any other of @batch->last. This fails as batch_init(). */
bool batch_copy_last(struct batch *batch)
{
	struct kbloom_item item = batch->last;
	uint64_t room = (uint64_t)batch->used + item.size;
	char *text;

	/* Offsets have 32 bits. */
	if (room >= UINT32_MAX - BATCH_SLACK)
		return false;
	text = realloc(batch->text, room + BATCH_SLACK);
	if (!text)
		return false;
	batch->text = text;
	batch->room = room;
	batch->data = text;
	batch->size = room + BATCH_SLACK;
	batch->last.data = NULL;
	batch->rows--;
	batch_add_copy(batch, item, item.size);
	return true;
}

/* As in 6ba7b810-9dad-11d1-80b4-00c04fd430c8. */
void batch_add_uuid(struct batch *batch, const unsigned char bytes[UUID_BYTES])
{
	static const char digits[] = "0123456789abcdef";
	char *out = batch->text + batch->used;

	for (int i = 0; i < UUID_BYTES; i++) {
		if (i == 4 || i == 6 || i == 8 || i == 10)
			*out++ = '-';
		*out++ = digits[bytes[i] >> 4];
		*out++ = digits[bytes[i] & 15];
	}
	batch_add_at(batch, batch->used, UUID_TEXT);
	batch->used += UUID_TEXT;
}

/* Make a null of each row whose byte in @chosen is 0. */
void batch_keep(struct batch *batch, const char *chosen)
{
	size_t kept = 0, count = batch->count, width = batch->width, key = 0;

	/* The choice cannot be predicted, so each item is moved, and then counted or not. */
	for (size_t i = 0; i < count; i++) {
		size_t row;

		if (i == key + width)
			key = i;
		row = batch->row_of[key];
		batch->offsets[kept] = batch->offsets[i];
		batch->lengths[kept] = batch->lengths[i];
		batch->row_of[kept] = row;
		kept += chosen[row];
	}
	batch->count = kept;
	if (!batch->last.data)
		return;
	batch->row_of[kept] = batch->row_of[count];
	if (!chosen[batch->row_of[kept]])
		batch->last.data = NULL;
}

static bool is_done(const struct batch *batch)
{
	size_t items = batch->last.data ? batch->count + 1 : batch->count;

	return batch->done == items;
}

size_t batch_rows_done(const struct batch *batch)
{
	return is_done(batch) ? batch->rows : batch->row_of[batch->done];
}

/*
 * Do the items that are left, and return 0 or the library's error. @answers is NULL, or
 * has a byte for each row. An item's is set to whether a question found it, or a claim won it.
 */
int batch_run(struct batch *batch, struct kbloom *filter, int op, char *answers)
{
	unsigned char seen[BATCH_ROWS / 8], *bits = answers ? seen : NULL;
	/* The library's bit says "seen". A claim is won if the item was not. */
	const bool wanted = op != KBLOOM_CLAIM;
	const size_t width = batch->width;
	int err = 0;

	while (!err && !is_done(batch)) {
		const uint16_t *row_of = batch->row_of + batch->done;
		struct kbloom_column rest = {
			.data = batch->data,
			.size = batch->size,
			.offsets = batch->offsets + batch->done,
			.lengths = batch->lengths + batch->done,
			.count = batch->count - batch->done,
		};
		size_t done;

		if (rest.count)
			err = kbloom_run_keys(filter, op, &rest, width, bits, &done);
		else
			err = kbloom_run_items(filter, op, &batch->last, 1, bits, &done);
		batch->done += done * width;
		if (!answers)
			continue;
		for (size_t i = 0, count = done; i < count; i++) {
			bool was_seen = seen[i / 8] >> i % 8 & 1;

			answers[row_of[i * width]] = was_seen == wanted;
		}
	}
	return err;
}
