// SPDX-License-Identifier: GPL-2.0
/* From a text to a batch of items, and from those to their hashes. */
#include "batch.h"

static void *new_array(struct bloom_batch *batch, size_t count, size_t size)
{
	void *array = kcalloc(count, size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);

	batch->arrays[batch->array_count++] = array;
	return array;
}

#define NEW_ARRAY(batch, field, count) \
	((batch)->field = new_array(batch, count, sizeof(*(batch)->field)))

/* A batch for texts of up to @text_size new bytes at a time, or NULL. */
struct bloom_batch *bloom_batch_create(u32 text_size)
{
	struct bloom_batch *batch = kzalloc(sizeof(*batch), GFP_KERNEL_ACCOUNT);
	u32 slots = clamp(text_size / 4, 2U * BLOOM_SLACK, 0U + BLOOM_BATCH_ITEMS + BLOOM_SLACK);

	if (!batch)
		return NULL;
	batch->capacity = slots - BLOOM_SLACK;
	batch->text_size = text_size;
	batch->span.backend = bloom_backend;
	batch->span.scratch = &batch->scratch;
	if (NEW_ARRAY(batch, marks, DIV_ROUND_UP(text_size, 64) + BLOOM_MARKS_SLACK) &&
	    NEW_ARRAY(batch, start, slots) && NEW_ARRAY(batch, length, slots) &&
	    NEW_ARRAY(batch, ops, slots) && NEW_ARRAY(batch, span.answers, slots) &&
	    NEW_ARRAY(batch, span.high, slots) && NEW_ARRAY(batch, span.low, slots) &&
	    NEW_ARRAY(batch, scratch.ends, slots) && NEW_ARRAY(batch, scratch.edges, slots) &&
	    NEW_ARRAY(batch, scratch.classes, slots) && NEW_ARRAY(batch, scratch.ranks, slots) &&
	    NEW_ARRAY(batch, scratch.sorted_start, slots) &&
	    NEW_ARRAY(batch, scratch.sorted_length, slots) &&
	    NEW_ARRAY(batch, scratch.sorted_high, slots) &&
	    NEW_ARRAY(batch, scratch.sorted_low, slots) &&
	    NEW_ARRAY(batch, scratch.blocks, slots) && NEW_ARRAY(batch, scratch.groups, slots) &&
	    NEW_ARRAY(batch, scratch.places[0], slots) &&
	    NEW_ARRAY(batch, scratch.places[1], slots) &&
	    NEW_ARRAY(batch, scratch.sought_high, slots) &&
	    NEW_ARRAY(batch, scratch.sought_low, slots) &&
	    NEW_ARRAY(batch, scratch.sought_items, slots) &&
	    NEW_ARRAY(batch, scratch.found_items, slots) &&
	    NEW_ARRAY(batch, scratch.found, slots) &&
	    NEW_ARRAY(batch, scratch.holders, slots) && NEW_ARRAY(batch, scratch.open_ops, slots))
		return batch;
	bloom_batch_destroy(batch);
	return NULL;
}

void bloom_batch_destroy(struct bloom_batch *batch)
{
	while (batch && batch->array_count)
		kfree(batch->arrays[--batch->array_count]);
	kfree(batch);
}

/* Mark the separators of a @piece that starts @at bytes, a multiple of 64, after cursor->marked. */
void bloom_batch_mark(struct bloom_batch *batch, u8 separator, u32 at, struct bloom_piece piece)
{
	piece.marks = batch->marks + at / 64;
	bloom_run_stage(batch->span.backend, mark, &piece, separator);
}

/* End the batch after @count items, and go back to the line of the next. */
void bloom_batch_cut(struct bloom_batch *batch, const struct bloom_format *format,
		     struct bloom_cursor *cursor, u32 count)
{
	u32 line = batch->start[count];

	while (!format->width && line && batch->text[line - 1] != format->separator)
		line--;
	cursor->line = line;
	batch->span.count = count;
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

static void describe_ops(struct bloom_batch *batch, u8 any, u8 all)
{
	batch->span.op = any;
	batch->span.ops = any == all ? NULL : batch->ops;
}

/* For plain lines that start with different bytes. Returns false unless all are operations. */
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

/* Take each line through the rules. An error is about the line after the batch. */
static int read_lines(struct bloom_batch *batch, const struct bloom_format *format,
		      struct bloom_cursor *cursor)
{
	u32 i, kept = 0, count = batch->span.count, prefix = !format->op;
	u8 any = 0, all = U8_MAX;
	int op = 0;

	for (i = 0; i < count; i++) {
		u32 start = batch->start[i] - prefix;
		struct bloom_item line = { batch->text + start, batch->length[i] + prefix };

		op = bloom_line_read(format, &line);
		if (op < 0) {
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
	return min(op, 0);
}

/* Fill @batch with the next items. An error is about the line after them. */
int bloom_batch_split(struct bloom_batch *batch, const struct bloom_format *format,
		      struct bloom_cursor *cursor)
{
	u8 op = format->op ?: bloom_op(batch->text[cursor->line]);
	u32 todo;

	describe_ops(batch, op, op);
	if (format->width) {
		split_fixed(batch, format->width, cursor);
		return 0;
	}
	todo = bloom_run_stage(batch->span.backend, split, batch, format, cursor);
	/* Only a line that began in an earlier chunk can be too long. */
	if (!op || (todo & BLOOM_SPLIT_ODD) || batch->length[0] > BLOOM_MAX_ITEM ||
	    ((todo & BLOOM_SPLIT_MIXED) && !read_ops(batch)))
		return read_lines(batch, format, cursor);
	return 0;
}

void bloom_batch_hash(struct bloom_batch *batch, const struct bloom_key *key)
{
	struct bloom_span *span = &batch->span;
	bool lanes = key->hash == BLOOM_HASH_JHASH;
	u32 i;

	if (lanes && !bloom_run_stage(span->backend, jhash, batch, key->seed))
		return;
	for (i = 0; i < span->count; i++) {
		if (!lanes || batch->length[i] > BLOOM_LANE_BYTES) {
			u64 hash = bloom_hash(key, batch->text + batch->start[i], batch->length[i]);

			span->high[i] = upper_32_bits(hash);
			span->low[i] = lower_32_bits(hash);
		}
	}
}
