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
#define UUID_BYTES	16
#define UUID_TEXT	36
/* What a batch's text has beyond its room: for the texts of integers or UUIDs, and a short copy. */
#define BATCH_SLACK	(BATCH_ROWS * UUID_TEXT + SHORT_ITEM)

_Static_assert(DECIMAL_ROOM <= UUID_TEXT, "the slack holds either text for each row");

/**
 * struct batch - rows, of which those that are not null have an item
 * @rows: how many
 * @width: the items that make one row's key
 * @count: the items at @offsets
 * @done: the items that the filter has done
 * @data: what @offsets count from: @text, or a column's own bytes
 * @size: how much of that can be read
 * @used: the bytes of @text that are taken
 * @room: the bytes of @text that copies may take
 * @last: one more item, which did not fit and so ends the batch. It stays where it lies.
 * @offsets: where each item starts
 * @lengths: their sizes
 * @row_of: the row of each
 * @text: copies of items, and the texts of integers and UUIDs
 */
struct batch {
	size_t rows;
	size_t width;
	size_t count;
	size_t done;
	const char *data;
	size_t size;
	size_t used;
	size_t room;
	struct kbloom_item last;
	uint32_t offsets[BATCH_ROWS];
	uint32_t lengths[BATCH_ROWS];
	uint16_t row_of[BATCH_ROWS];
	char *text;
};

bool batch_init(struct batch *batch);
void batch_clear(struct batch *batch);
bool batch_copy_last(struct batch *batch);
void batch_add_uuid(struct batch *batch, const unsigned char bytes[UUID_BYTES]);
void batch_keep(struct batch *batch, const char *chosen);
int batch_run(struct batch *batch, struct kbloom *filter, int op, char *answers);
size_t batch_rows_done(const struct batch *batch);

static inline bool batch_is_full(const struct batch *batch)
{
	return batch->rows == BATCH_ROWS || batch->last.data;
}

/* Whether a key of @width fields can follow. Those are always copied, so @last is not used. */
static inline bool batch_takes_key(const struct batch *batch, size_t width)
{
	if (batch->count && batch->width != width)
		return false;
	return !batch_is_full(batch) && batch->count + width <= BATCH_ROWS &&
	       batch->used < BATCH_BYTES;
}

/* Where a batch stood before the fields of a key were added to it, each as if it were a row. */
struct key_start {
	size_t rows, count, used;
};

static inline struct key_start batch_begin_key(struct batch *batch, size_t width)
{
	batch->width = width;
	return (struct key_start){ batch->rows, batch->count, batch->used };
}

static inline void batch_drop_key(struct batch *batch, struct key_start start)
{
	batch->rows = start.rows;
	batch->count = start.count;
	batch->used = start.used;
	batch->last.data = NULL;
}

/* Make one row of the fields since @start. It is a null if any of them was. */
static inline void batch_end_key(struct batch *batch, struct key_start start)
{
	if (batch->count < start.count + batch->width)
		batch_drop_key(batch, start);
	batch->rows = start.rows + 1;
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

	if (offset + item.size > batch->room) {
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
