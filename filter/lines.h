/* SPDX-License-Identifier: GPL-2.0 */
/* How a text divides into items, and the rules for a line. */
#ifndef BLOOM_LINES_H
#define BLOOM_LINES_H

#include "op.h"

#define BLOOM_BOM	"\xef\xbb\xbf"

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

int bloom_format_init(struct bloom_format *format, const struct bloom_batch_args *args);
void bloom_line_trim(struct bloom_item *line);
int bloom_line_read(const struct bloom_format *format, struct bloom_item *line);
int bloom_line_foresee(const struct bloom_format *format, struct bloom_item start);

#endif /* BLOOM_LINES_H */
