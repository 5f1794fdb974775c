// SPDX-License-Identifier: GPL-2.0
/* Hands a batch to the library, and its answers back to their rows. */
#include "batch.h"

void batch_clear(struct batch *batch)
{
	batch->rows = 0;
	batch->count = 0;
	batch->done = 0;
	batch->data = batch->text;
	batch->size = sizeof(batch->text);
	batch->used = 0;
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
			err = kbloom_run_column(filter, op, &rest, bits, &done);
		else
			err = kbloom_run_items(filter, op, &batch->last, 1, bits, &done);
		batch->done += done;
		if (!answers)
			continue;
		for (size_t i = 0, count = done; i < count; i++) {
			bool was_seen = seen[i / 8] >> i % 8 & 1;

			answers[row_of[i]] = was_seen == wanted;
		}
	}
	return err;
}
