// SPDX-License-Identifier: GPL-2.0
/* From bytes to batches: input is taken in a chunk at a time, and its whole lines are run. */
#include <linux/sched.h>
#include <linux/slab.h>

#include "bloom_stream.h"

void bloom_stream_init(struct bloom_stream *stream, struct bloom_filter *filter,
		       struct bloom_answers *answers, struct bloom_format format)
{
	*stream = (struct bloom_stream){
		.filter = filter,
		.answers = answers,
		.format = format,
		.may_have_mark = format.op == BLOOM_MIXED,
	};
}

void bloom_stream_destroy(struct bloom_stream *stream)
{
	kvfree(stream->memory);
}

static u32 prefix_of(const struct bloom_stream *stream)
{
	return stream->format.op == BLOOM_MIXED;
}

static int check_op(u8 op)
{
	static const bool known[256] = { [BLOOM_ADD] = 1, [BLOOM_ASK] = 1, [BLOOM_CLAIM] = 1 };

	if (likely(known[op]))
		return 0;
	return op == '-' ? -EOPNOTSUPP : -EINVAL;
}

/* End the batch before item @i, and go back to that item's line. */
static int stop_at(struct bloom_stream *stream, struct bloom_cursor *cursor, u32 i, int err)
{
	cursor->line = stream->batch.start[i] - prefix_of(stream);
	stream->batch.count = i;
	return err;
}

/* For lines that are not plain: drop the empty ones, and read each one's operation. */
static int sort_out(struct bloom_stream *stream, struct bloom_cursor *cursor)
{
	struct bloom_batch *batch = &stream->batch;
	u32 i, kept = 0, count = batch->count, prefix = prefix_of(stream);
	u32 *start = batch->start, *length = batch->length;
	u8 *ops = batch->ops, differ = 0;
	int err = 0;

	for (i = 0; i < count; i++) {
		u8 op = prefix ? stream->text[start[i] - 1] : stream->format.op;

		if (stream->format.lines && length[i] + prefix == 0)
			continue;
		start[kept] = start[i];
		length[kept] = length[i];
		err = check_op(op);
		if (err)
			break;
		ops[kept++] = op;
		differ |= op ^ ops[0];
	}
	batch->op = differ ? BLOOM_MIXED : ops[0];
	batch->count = kept;
	return err ? stop_at(stream, cursor, kept, err) : 0;
}

/* Fill the batch with the next items. An error is about the line after them. */
static int next_batch(struct bloom_stream *stream, struct bloom_cursor *cursor)
{
	struct bloom_batch *batch = &stream->batch;
	u8 first = stream->format.op ?: stream->text[cursor->line];
	int err = 0;

	batch->op = first;
	if (!bloom_batch_split(batch, &stream->format, cursor) || check_op(first))
		err = sort_out(stream, cursor);
	/* Only a line that began in an earlier chunk can be that long. */
	if (batch->count && batch->length[0] > BLOOM_MAX_ITEM)
		err = stop_at(stream, cursor, 0, -EMSGSIZE);
	return err;
}

static u32 room_for_answers(const struct bloom_stream *stream)
{
	return stream->answers->limit - bloom_answers_unread(stream->answers);
}

/* Cut the batch to the answers that there is room for, run it, and queue them. */
static int run_batch(struct bloom_stream *stream, struct bloom_cursor *cursor, int err)
{
	struct bloom_batch *batch = &stream->batch;
	u32 i, answers = 0, room = room_for_answers(stream);
	int refusal;

	if (batch->op != BLOOM_ADD) {
		for (i = 0; room < batch->count && i < batch->count; i++) {
			answers += bloom_batch_op(batch, i) != BLOOM_ADD;
			if (answers > room)
				err = stop_at(stream, cursor, i, -EAGAIN);
		}
		if (bloom_answers_reserve(stream->answers, min(batch->count, room)))
			err = stop_at(stream, cursor, 0, -ENOMEM);
	}
	if (!batch->count)
		return err;

	refusal = bloom_filter_run(stream->filter, batch, &answers);
	bloom_answers_put(stream->answers, batch->answer, answers);
	stream->items += batch->count;
	return refusal ? stop_at(stream, cursor, batch->count, refusal) : err;
}

/* Refuse an unfinished line now if it is bound to be, since close() could not say so. */
static int check_unfinished(struct bloom_stream *stream, const u8 *line, u32 length)
{
	u8 op = stream->format.op ?: line[0];
	int err;

	length = bloom_line_end(&stream->format, line, 0, length);
	if (!length)
		return 0;
	err = check_op(op) ?: bloom_filter_admit(stream->filter, op);
	if (err)
		return err;
	if (length - prefix_of(stream) > BLOOM_MAX_ITEM)
		return -EMSGSIZE;
	if (op == BLOOM_ADD)
		return 0;
	return room_for_answers(stream) ? bloom_answers_reserve(stream->answers, 1) : -EAGAIN;
}

/* Returns false while the text is too short to tell whether it opens with a mark. */
static bool skip_mark(struct bloom_stream *stream, struct bloom_cursor *cursor)
{
	static const u8 mark[] = { 0xef, 0xbb, 0xbf };

	if (!memcmp(stream->text, mark, min_t(u32, cursor->end, sizeof(mark)))) {
		if (cursor->end < sizeof(mark))
			return false;
		cursor->line = sizeof(mark);
		cursor->scanned = sizeof(mark);
	}
	stream->may_have_mark = false;
	return true;
}

/* Run the text that has just come in. Leaves cursor->end after what is accepted of it. */
static int run_text(struct bloom_stream *stream, struct bloom_cursor *cursor)
{
	int err = 0;

	if (!stream->may_have_mark || skip_mark(stream, cursor)) {
		while (!err && cursor->scanned < cursor->end) {
			err = run_batch(stream, cursor, next_batch(stream, cursor));
			cond_resched();
		}
		if (!err && cursor->line < cursor->end)
			err = check_unfinished(stream, stream->text + cursor->line,
					       cursor->end - cursor->line);
	}
	if (err)
		cursor->end = max(cursor->line, stream->held);
	stream->held = cursor->end - cursor->line;
	if (cursor->line)
		bloom_intake_hold(stream, stream->text + cursor->line);
	return err;
}

/*
 * Take a chunk from @from, and do its whole lines. An error, or -EAGAIN when
 * the answers are at their limit, is about one line. All before it are done,
 * earlier chunks gave stream->held bytes of it, and @from is left at the rest.
 */
int bloom_stream_feed(struct bloom_stream *stream, struct iov_iter *from)
{
	struct bloom_cursor cursor;
	int err = bloom_intake_chunk(stream, from, &cursor);
	u32 end;

	if (err)
		return err;
	end = cursor.end;
	err = run_text(stream, &cursor);
	if (err)
		iov_iter_revert(from, end - cursor.end);
	return err;
}

/* Do a last line that has no separator. */
int bloom_stream_finish(struct bloom_stream *stream)
{
	struct bloom_cursor cursor = { .scanned = stream->held, .end = stream->held + 1 };

	if (!stream->held)
		return 0;
	stream->text[stream->held] = stream->format.separator;
	stream->batch.vector = false;
	return run_text(stream, &cursor);
}
