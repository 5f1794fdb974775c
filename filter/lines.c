// SPDX-License-Identifier: GPL-2.0
/* Which formats there are, and what the rules of lines.h will make of an unfinished line. */
#include "lines.h"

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

/* What bloom_line_read() is bound to give for a line that has this @start, or 0 if that is open. */
int bloom_line_foresee(const struct bloom_format *format, struct bloom_item start)
{
	struct bloom_item rest = start;

	if (bloom_format_trims(format)) {
		bloom_line_trim(&rest);
		if (rest.size && rest.size < BLOOM_BOM_BYTES &&
		    start.data[start.size - 1] != '\r' && !memcmp(rest.data, BLOOM_BOM, rest.size))
			return 0;
	}
	return bloom_line_read(format, &start);
}
