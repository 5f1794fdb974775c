/* SPDX-License-Identifier: GPL-2.0 */
/* A batch: some rows of a column or an iterable, as the library takes them. It needs no GIL. */
#ifndef KBLOOM_PYTHON_BATCH_H
#define KBLOOM_PYTHON_BATCH_H

#include "decimal.h"

#define BATCH_ROWS	4096
#define BATCH_BYTES	(1 << 20)
/*
 * Copying this much whatever an item's size spares the mispredicted branches of memcpy().
 * That saves 16% of the time for a column of Arrow's string views.
 */
#define SHORT_ITEM	64

/**
 * struct batch - rows, of which those that are not null have an item
 * @rows: how many
 * @count: the items at @offsets
 * @done: the items that the filter has done
 * @data: what @offsets count from: @text, or a column's own bytes
 * @size: how much of that can be read
 * @used: the bytes of @text that are taken
 * @last: one more item, which did not fit and so ends the batch. It stays where it lies.
 * @offsets: where each item starts
 * @lengths: their sizes
 * @row_of: the row of each
 * @text: copies of items, and the digits of integers
 */
struct batch {
	size_t rows;
	size_t count;
	size_t done;
	const char *data;
	size_t size;
	size_t used;
	struct kbloom_item last;
	uint32_t offsets[BATCH_ROWS];
	uint32_t lengths[BATCH_ROWS];
	uint16_t row_of[BATCH_ROWS];
	char text[BATCH_BYTES + BATCH_ROWS * DECIMAL_ROOM + SHORT_ITEM];
};

void batch_clear(struct batch *batch);
int batch_run(struct batch *batch, struct kbloom *filter, int op, char *answers);
size_t batch_rows_done(const struct batch *batch);

static inline bool batch_is_full(const struct batch *batch)
{
	return batch->rows == BATCH_ROWS || batch->last.data;
}

static inline void batch_add_null(struct batch *batch)
{
	batch->rows++;
}

static inline void batch_add_at(struct batch *batch, size_t offset, size_t size)
{
	batch->offsets[batch->count] = offset;
	batch->lengths[batch->count] = size;
	batch->row_of[batch->count++] = batch->rows++;
}

static inline void batch_add_last(struct batch *batch, struct kbloom_item item)
{
	batch->last = item;
	batch->row_of[batch->count] = batch->rows++;
}

/* @item lies within batch->data. */
static inline void batch_add_in_place(struct batch *batch, struct kbloom_item item)
{
	size_t offset = (const char *)item.data - batch->data;

	if (offset > BATCH_BYTES || item.size > BATCH_BYTES)
		batch_add_last(batch, item);
	else
		batch_add_at(batch, offset, item.size);
}

/* From the start of @item, @readable bytes can be read. */
static inline void batch_add_copy(struct batch *batch, struct kbloom_item item, size_t readable)
{
	size_t offset = batch->used;

	if (offset + item.size > BATCH_BYTES) {
		batch_add_last(batch, item);
		return;
	}
	batch_add_at(batch, offset, item.size);
	batch->used += item.size;
	if (item.size > SHORT_ITEM || readable < SHORT_ITEM) {
		memcpy(batch->text + offset, item.data, item.size);
		return;
	}
	/* GCC would make one memcpy() of this a "rep movs", which takes 7 ns. */
#pragma GCC unroll 4
	for (size_t i = 0; i < SHORT_ITEM; i += 16)
		memcpy(batch->text + offset + i, (const char *)item.data + i, 16);
}

static inline void batch_add_integer(struct batch *batch, uint64_t bits, bool is_signed)
{
	struct kbloom_item item = decimal(batch->text + batch->used, bits, is_signed);

	batch_add_at(batch, (const char *)item.data - batch->text, item.size);
	batch->used += DECIMAL_ROOM;
}

#endif
