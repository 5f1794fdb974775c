// SPDX-License-Identifier: GPL-2.0
/*
 * Reads the rows of a column into batches, with no GIL.
 *
 * Items that lie end to end stay where they are, and others are copied side by side. Nothing
 * is read past a buffer's end, which may be the end of a page.
 */
#include "column.h"

#define VIEW_INLINE	12

struct view {
	uint32_t size;
	char prefix[4];
	uint32_t buffer;
	uint32_t offset;
};

static inline const char *value_at(const struct column *column, size_t row)
{
	return column->values + (ptrdiff_t)row * column->stride;
}

static inline uint64_t integer_at(const struct column *column, size_t row, bool is_signed)
{
	const char *value = value_at(column, row);
	uint64_t eight;
	uint32_t four;
	uint16_t two;

	switch (column->width) {
	case 8:
		memcpy(&eight, value, 8);
		return column->swapped ? __builtin_bswap64(eight) : eight;
	case 4:
		memcpy(&four, value, 4);
		four = column->swapped ? __builtin_bswap32(four) : four;
		return is_signed ? (uint64_t)(int32_t)four : four;
	case 2:
		memcpy(&two, value, 2);
		two = column->swapped ? __builtin_bswap16(two) : two;
		return is_signed ? (uint64_t)(int16_t)two : two;
	default:
		return is_signed ? (uint64_t)(int8_t)*value : (uint8_t)*value;
	}
}

uint64_t column_integer(const struct column *column, size_t row)
{
	return integer_at(column, row, column->layout == SIGNED);
}

static inline bool is_null(const struct column *column, enum layout layout, size_t row)
{
	size_t bit = column->first_bit + row;

	return layout == NULLS || (column->validity && !(column->validity[bit / 8] >> bit % 8 & 1));
}

/* Each add_ function returns false, and adds nothing, if the row points outside the column. */
static inline bool add_by_offsets(struct batch *batch, const struct column *column, size_t row,
				  bool in_place)
{
	uint64_t start = integer_at(column, row, false), end = integer_at(column, row + 1, false);
	struct kbloom_item item = { (const char *)column->buffers[0] + start, end - start };
	uint64_t size = column->sizes[0];

	if (start > end || end > size)
		return false;
	if (in_place && !batch->count) {
		batch->data = item.data;
		batch->size = size - start;
	}
	if (in_place)
		batch_add_in_place(batch, item);
	else
		batch_add_copy(batch, item, size - start);
	return true;
}

static inline bool add_by_view(struct batch *batch, const struct column *column, size_t row)
{
	const char *value = value_at(column, row), *start = value + offsetof(struct view, prefix);
	uint64_t readable = (column->rows - row - 1) * sizeof(struct view) + VIEW_INLINE;
	struct view view;

	memcpy(&view, value, sizeof(view));
	if (view.size > VIEW_INLINE) {
		if (view.buffer >= column->buffer_count ||
		    (int64_t)view.offset + view.size > column->sizes[view.buffer])
			return false;
		start = (const char *)column->buffers[view.buffer] + view.offset;
		readable = column->sizes[view.buffer] - view.offset;
	}
	batch_add_copy(batch, (struct kbloom_item){ start, view.size }, readable);
	return true;
}

static inline bool add_row(struct batch *batch, const struct column *column, enum layout layout,
			   size_t row, bool in_place)
{
	const char *value = value_at(column, row);
	size_t size = column->width;

	if (is_null(column, layout, row)) {
		batch_add_null(batch);
	} else if (layout == OFFSETS) {
		return add_by_offsets(batch, column, row, in_place);
	} else if (layout == VIEWS) {
		return add_by_view(batch, column, row);
	} else if (layout == SIGNED || layout == UNSIGNED) {
		batch_add_integer(batch, integer_at(column, row, layout == SIGNED),
				  layout == SIGNED);
	} else if (layout == UUIDS) {
		batch_add_uuid(batch, (const unsigned char *)value);
	} else {
		while (layout == PADDED && size && !value[size - 1])
			size--;
		batch_add_copy(batch, (struct kbloom_item){ value, size }, column->width);
	}
	return true;
}

static inline void fill(struct batch *batch, const struct column *column, enum layout layout,
			size_t row)
{
	while (row < column->rows && !batch_is_full(batch) &&
	       add_row(batch, column, layout, row, true))
		row++;
}

static inline bool add_by_dictionary(struct batch *batch, const struct column *column,
				     const struct column *items, size_t row)
{
	uint64_t index = integer_at(column, row, column->layout == SIGNED);

	if (!is_null(column, SIGNED, row))
		return index < items->rows && add_row(batch, items, items->layout, index, false);
	batch_add_null(batch);
	return true;
}

static void fill_by_dictionary(struct batch *batch, struct column column, size_t row)
{
	const struct column items = *column.dictionary;

	while (row < column.rows && !batch_is_full(batch) &&
	       add_by_dictionary(batch, &column, &items, row))
		row++;
}

static inline bool add_field(struct batch *batch, const struct column *field, size_t row)
{
	if (row >= field->rows)
		return false;
	if (field->dictionary)
		return add_by_dictionary(batch, field, field->dictionary, row);
	return add_row(batch, field, field->layout, row, false);
}

/* Returns as column_fill(). */
static bool fill_with_keys(struct batch *batch, const struct column *column, size_t row)
{
	for (; row < column->rows && batch_takes_key(batch, column->width); row++) {
		const struct column *field = is_null(column, FIELDS, row) ? NULL : column->fields;
		struct key_start start = batch_begin_key(batch, column->width);

		for (; field; field = field->next_field) {
			bool is_valid = add_field(batch, field, column->first_bit + row);

			if (!is_valid || (batch->last.data && !batch_copy_last(batch))) {
				batch_drop_key(batch, start);
				return !is_valid || batch->rows;
			}
		}
		batch_end_key(batch, start);
	}
	return true;
}

/*
 * Fill an empty @batch with the rows from @first on. It stops before one that is invalid.
 * Returns false if there is no memory even for the first.
 *
 * Flattening gives each common layout a loop of its own, without the tests for the others.
 * That saves a tenth of the time for a column of integers.
 */
__attribute__((flatten))
bool column_fill(const struct column *column, size_t first, struct batch *batch)
{
	if (column->layout == FIELDS)
		return fill_with_keys(batch, column, first);
	if (column->dictionary)
		fill_by_dictionary(batch, *column, first);
	else if (column->layout == OFFSETS)
		fill(batch, column, OFFSETS, first);
	else if (column->layout == VIEWS)
		fill(batch, column, VIEWS, first);
	else if (column->layout == SIGNED)
		fill(batch, column, SIGNED, first);
	else
		fill(batch, column, column->layout, first);
	return true;
}
