/* SPDX-License-Identifier: GPL-2.0 */
/* How a text divides into items, and the rules by which every line is read. */
#ifndef BLOOM_LINES_H
#define BLOOM_LINES_H

#include "op.h"

#define BLOOM_BOM	"\xef\xbb\xbf"
#define BLOOM_BOM_BYTES	(sizeof(BLOOM_BOM) - 1)
/* With its operation, a carriage return and a few byte-order marks. */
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
		op = bloom_op(*line->data++);
		line->size--;
		if (!op)
			return -EINVAL;
	}
	return too_long || line->size > BLOOM_MAX_ITEM ? -EMSGSIZE : op;
}

int bloom_format_init(struct bloom_format *format, const struct bloom_batch_args *args);
int bloom_line_foresee(const struct bloom_format *format, struct bloom_item start);

#endif /* BLOOM_LINES_H */
