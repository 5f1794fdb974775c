/* SPDX-License-Identifier: GPL-2.0 */
/* One description for the columns of NumPy and Arrow, from which batches are filled. */
#ifndef KBLOOM_PYTHON_COLUMN_H
#define KBLOOM_PYTHON_COLUMN_H

#include "batch.h"

/* What a row's value is. */
enum layout {
	NULLS,		/* nothing */
	SIGNED,		/* a signed integer, or such an index into the dictionary */
	UNSIGNED,	/* an unsigned integer, or such an index */
	FIXED,		/* the item */
	PADDED,		/* the item, and then NULs */
	UUIDS,		/* the bytes of a UUID, whose text is the item */
	FIELDS,		/* nothing: the row is a key, whose fields are in other columns */
	OFFSETS,	/* where the item starts in buffers[0]. The next row's value is its end. */
	VIEWS,		/* Arrow's view: a short item, or its place in one of the buffers */
};

/**
 * struct column - an array of NumPy's, or a chunk of Arrow's, in its owner's memory
 * @layout: what the values are
 * @rows: how many
 * @values: the first row's value
 * @width: the size of each
 * @stride: from one to the next, in bytes
 * @swapped: integers have the other byte order
 * @validity: a bit for each row, which is 0 for a null; or NULL
 * @first_bit: the number of the first row's bit in @validity, and of its row in @fields
 * @buffers: where items lie, for %OFFSETS and %VIEWS
 * @sizes: the size of each
 * @buffer_count: how many there are
 * @dictionary: the items, if the values are indexes; or NULL
 * @fields: for %FIELDS, the first of @width columns
 * @next_field: the one after this among such columns, or NULL
 */
struct column {
	enum layout layout;
	size_t rows;
	const char *values;
	size_t width;
	ptrdiff_t stride;
	bool swapped;
	const uint8_t *validity;
	size_t first_bit;
	const void *const *buffers;
	const int64_t *sizes;
	size_t buffer_count;
	const struct column *dictionary;
	const struct column *fields;
	const struct column *next_field;
};

uint64_t column_integer(const struct column *column, size_t row);
bool column_fill(const struct column *column, size_t first, struct batch *batch);

#endif
