// SPDX-License-Identifier: GPL-2.0
/* The rules for a line. Every door reads its lines by these. */
#include "lines.h"

#define BOM_BYTES	(sizeof(BLOOM_BOM) - 1)
/* With its operation, a carriage return and a few byte-order marks. */
#define MAX_LINE	(BLOOM_MAX_ITEM + 64)

/* The format that a batch's arguments ask for. Returns 0, -EINVAL or -EMSGSIZE. */
int bloom_format_init(struct bloom_format *format, const struct bloom_batch_args *args)
{
	u32 rest = 0;

	*format = (struct bloom_format){
		.op = bloom_op(args->op),
		.separator = args->separator,
		.lines = args->flags & BLOOM_BATCH_LINES,
		.width = args->width,
	};
	if (format->op && args->width > BLOOM_MAX_ITEM)
		return -EMSGSIZE;
	if (args->width)
		div_u64_rem(args->items_size, args->width, &rest);
	if (!format->op || rest || (args->flags & ~BLOOM_BATCH_LINES) || args->separator > U8_MAX ||
	    (args->width && (args->flags || args->separator)))
		return -EINVAL;
	return 0;
}

/* Drop what editors add: byte-order marks at the start, and one carriage return at the end. */
void bloom_line_trim(struct bloom_item *line)
{
	while (line->size >= BOM_BYTES && !memcmp(line->data, BLOOM_BOM, BOM_BYTES)) {
		line->data += BOM_BYTES;
		line->size -= BOM_BYTES;
	}
	if (line->size && line->data[line->size - 1] == '\r')
		line->size--;
}

/* Narrow @line to its item. Returns its operation, 0 if it is to be skipped, or an error. */
int bloom_line_read(const struct bloom_format *format, struct bloom_item *line)
{
	bool too_long = line->size > MAX_LINE;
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

/* What bloom_line_read() is bound to give for a line that has this @start, or 0 if that is open. */
int bloom_line_foresee(const struct bloom_format *format, struct bloom_item start)
{
	struct bloom_item rest = start;

	if (bloom_format_trims(format)) {
		bloom_line_trim(&rest);
		if (rest.size && rest.size < BOM_BYTES && start.data[start.size - 1] != '\r' &&
		    !memcmp(rest.data, BLOOM_BOM, rest.size))
			return 0;
	}
	return bloom_line_read(format, &start);
}
