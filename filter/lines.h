/* SPDX-License-Identifier: GPL-2.0 */
/* Lines: how a text divides into items, and the rules by which each is read. */
#ifndef BLOOM_LINES_H
#define BLOOM_LINES_H

#include "batch.h"

#define BLOOM_BOM	"\xef\xbb\xbf"
#define BLOOM_BOM_BYTES	(sizeof(BLOOM_BOM) - 1)
/* The longest item, with its operation, a carriage return and a few byte-order marks. */
#define BLOOM_MAX_LINE	(BLOOM_MAX_ITEM + 64)

struct bloom_format {
	u8 op;			/* or 0: each line starts with its own */
	u8 separator;
	bool lines;		/* as BLOOM_BATCH_LINES */
	u32 width;		/* if not 0, there are no separators */
};

struct bloom_item {
	const u8 *data;
	size_t size;
};

/* Where a split has got to in its text, which must have a readable byte before it. */
struct bloom_cursor {
	u32 line;		/* the start of the first line that is not yet in a batch */
	u32 scanned;		/* that line has no separator before here */
	u32 end;
	u32 bitmap_start;	/* the byte that bit 0 of the batch's bitmap stands for */
};

/* Where the first @byte is from @at on, or @end if there is none. It reads 15 bytes further. */
static inline u32 bloom_bytes_find(const u8 *text, u32 at, u32 end, u8 byte)
{
	for (; at < end; at += 16) {
		u64 found = bloom_bytes_equal(get_unaligned_le64(text + at), byte) |
			    bloom_bytes_equal(get_unaligned_le64(text + at + 8), byte) << 8;

		if (found)
			return min_t(u32, at + __ffs64(found), end);
	}
	return end;
}

/* Whether items are lines of text, which bloom_line_trim() is for. */
static inline bool bloom_format_trims(const struct bloom_format *format)
{
	return format->lines && format->separator == '\n';
}

/* Drop what editors add: byte-order marks at the start, and one carriage return at the end. */
static inline void bloom_line_trim(struct bloom_item *line)
{
	while (line->size >= BLOOM_BOM_BYTES && !memcmp(line->data, BLOOM_BOM, BLOOM_BOM_BYTES)) {
		line->data += BLOOM_BOM_BYTES;
		line->size -= BLOOM_BOM_BYTES;
	}
	if (line->size && line->data[line->size - 1] == '\r')
		line->size--;
}

/* The operation of a line that starts with @byte, or 0 if there is none. */
static inline u8 bloom_line_op(u8 byte)
{
	if (byte == BLOOM_CLAIM_NOW)
		return BLOOM_OP_CLAIM | BLOOM_DIRECT;
	if (byte == BLOOM_ASK_NOW)
		return BLOOM_OP_ASK | BLOOM_DIRECT;
	return bloom_op(byte);
}

/* Narrow @line to its item. Returns its operation, 0 if it is to be skipped, or an error. */
static inline int bloom_line_read(const struct bloom_format *format, struct bloom_item *line)
{
	bool too_long = line->size > BLOOM_MAX_LINE;
	u8 op = format->op;

	if (bloom_format_trims(format))
		bloom_line_trim(line);
	if (format->lines && !line->size)
		return too_long ? -EMSGSIZE : 0;
	if (!op) {
		op = bloom_line_op(*line->data++);
		line->size--;
		if (!op)
			return -EINVAL;
	}
	return too_long || line->size > BLOOM_MAX_ITEM ? -EMSGSIZE : op;
}

int bloom_format_init(struct bloom_format *format, const struct bloom_batch_args *args);
int bloom_line_foresee(const struct bloom_format *format, struct bloom_item start);
void bloom_batch_find_separators(struct bloom_batch *batch, u8 separator, u32 at,
				 struct bloom_slice slice);
int bloom_batch_split(struct bloom_batch *batch, const struct bloom_format *format,
		      struct bloom_cursor *cursor);
void bloom_batch_cut(struct bloom_batch *batch, const struct bloom_format *format,
		     struct bloom_cursor *cursor);

#endif /* BLOOM_LINES_H */
