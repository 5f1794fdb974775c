// SPDX-License-Identifier: GPL-2.0
/* Finding the lines of a text, and making a batch of their items. */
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
	if (!format->op || (args->flags & ~BLOOM_BATCH_LINES) || args->separator > U8_MAX)
		return -EINVAL;
	/* Items of one width fill their text exactly, and are not lines. */
	if (args->width && (rest || args->flags || args->separator))
		return -EINVAL;
	return 0;
}

/*
 * What bloom_line_read() will return for an unfinished line that has this @start, or 0
 * if that depends on the bytes to come.
 */
int bloom_line_foresee(const struct bloom_format *format, struct bloom_item start)
{
	struct bloom_item rest = start;

	if (bloom_format_trims(format)) {
		bloom_line_trim(&rest);
		/* The start of a byte-order mark may yet become a whole one, and be trimmed. */
		if (rest.size && rest.size < BLOOM_BOM_BYTES &&
		    start.data[start.size - 1] != '\r' && !memcmp(rest.data, BLOOM_BOM, rest.size))
			return 0;
	}
	return bloom_line_read(format, &start);
}

/* Fill the bitmap for a @slice that starts @at bytes, a multiple of 64, into the bitmap's text. */
void bloom_batch_find_separators(struct bloom_batch *batch, u8 separator, u32 at,
				 struct bloom_slice slice)
{
	slice.bitmap = batch->bitmap + at / 64;
	bloom_run_stage(batch->span.backend, find_separators, &slice, separator);
}

/* A batch has been cut short: go back to the line of the first item that it has lost. */
void bloom_batch_cut(struct bloom_batch *batch, const struct bloom_format *format,
		     struct bloom_cursor *cursor)
{
	u32 line = batch->start[batch->span.count];

	while (!format->width && line && batch->text[line - 1] != format->separator)
		line--;
	cursor->line = line;
}

static void split_fixed(struct bloom_batch *batch, u32 width, struct bloom_cursor *cursor)
{
	u32 i, count = min((cursor->end - cursor->line) / width, batch->capacity);

	for (i = 0; i < count; i++, cursor->line += width) {
		batch->start[i] = cursor->line;
		batch->length[i] = width;
	}
	batch->span.count = count;
	cursor->scanned = count == batch->capacity ? cursor->line : cursor->end;
}

/* @any and @all are the OR and the AND of the batch's operations, and equal if those are alike. */
static void describe_ops(struct bloom_batch *batch, u8 any, u8 all)
{
	batch->span.op = any;
	batch->span.ops = any == all ? NULL : batch->ops;
}

/* Read each item's operation from the byte before it. Returns false if one is not of + ? @ -. */
static bool read_ops(struct bloom_batch *batch)
{
	const u8 *before = batch->text - 1;
	const u32 *start = batch->start;
	u32 i, count = batch->span.count;
	u8 *ops = batch->ops, any = 0;

	for (i = 0; i < count; i++) {
		u8 op = bloom_op(before[start[i]]);

		if (!op)
			return false;
		ops[i] = op;
		any |= op;
	}
	describe_ops(batch, any, 0);
	return true;
}

/* Take each line through bloom_line_read(). Returns as bloom_batch_split(). */
static int read_lines(struct bloom_batch *batch, const struct bloom_format *format,
		      struct bloom_cursor *cursor)
{
	u32 i, kept = 0, count = batch->span.count, prefix = format->op ? 0 : 1;
	u8 any = 0, all = U8_MAX;
	int op = 0;

	for (i = 0; i < count; i++) {
		u32 start = batch->start[i] - prefix;
		struct bloom_item line = { batch->text + start, batch->length[i] + prefix };

		op = bloom_line_read(format, &line);
		if (op < 0 || (op & BLOOM_DIRECT)) {
			cursor->line = start;
			break;
		}
		if (!op)
			continue;
		batch->start[kept] = line.data - batch->text;
		batch->length[kept] = line.size;
		batch->ops[kept++] = op;
		any |= op;
		all &= op;
	}
	batch->span.count = kept;
	describe_ops(batch, any, all);
	return op < 0 ? op : op & BLOOM_DIRECT;
}

/* Fill @batch with the next items. An error, or BLOOM_DIRECT, is about the line after them. */
int bloom_batch_split(struct bloom_batch *batch, const struct bloom_format *format,
		      struct bloom_cursor *cursor)
{
	u8 op = format->op;
	u32 todo;

	/* Expect all lines to have the operation of the first. */
	if (!op)
		op = bloom_op(batch->text[cursor->line]);
	batch->lacks_slack = false;
	describe_ops(batch, op, op);
	if (format->width) {
		split_fixed(batch, format->width, cursor);
		return 0;
	}
	todo = bloom_run_stage(batch->span.backend, split, batch, format, cursor);
	/* Only the first line can be too long, as only it can have begun in an earlier chunk. */
	if (!op || (todo & BLOOM_SPLIT_IRREGULAR) || batch->length[0] > BLOOM_MAX_ITEM)
		return read_lines(batch, format, cursor);
	if ((todo & BLOOM_SPLIT_MIXED) && !read_ops(batch))
		return read_lines(batch, format, cursor);
	return 0;
}
