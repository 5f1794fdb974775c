// SPDX-License-Identifier: GPL-2.0
/*
 * From columns and from text to operations. Text is taken a chunk at a time, and its
 * whole lines are done. A long chunk goes through in batches, and a short one line by line.
 */
#include "item.h"
#include "stream.h"

/* Less text than this does not repay the setting up of a batch. */
#define BATCH_FROM	128
/* Each chunk starts a cache line. */
#define ALIGNMENT	64
/* bloom_stream_find() makes a bitmap of so many bytes at a time. */
#define FIND_SLICE	SZ_16K

void bloom_stream_init(struct bloom_stream *stream, struct bloom_filter *filter,
		       struct bloom_sink *sink, struct bloom_format format)
{
	*stream = (struct bloom_stream){ .filter = filter, .sink = sink, .format = format };
}

void bloom_stream_destroy(struct bloom_stream *stream)
{
	bloom_batch_destroy(stream->batch);
	kvfree(stream->memory);
}

/* Move the unfinished @line to the front of @memory, so that it ends where a cache line starts. */
static void hold(struct bloom_stream *stream, u8 *memory, const u8 *line)
{
	/* The 1 leaves a readable byte before the text, which struct bloom_cursor asks for. */
	stream->text = PTR_ALIGN(memory + 1, ALIGNMENT) + -stream->held % ALIGNMENT;
	if (stream->held)
		memmove(stream->text, line, stream->held);
}

static bool is_oversized(const struct bloom_stream *stream, u32 bytes)
{
	return stream->size > 2 * BLOOM_STREAM_CHUNK && bytes <= stream->size / 8;
}

/* Grow the buffer to hold @bytes of text, or shrink it if it is far larger than that. */
static int fit_buffer(struct bloom_stream *stream, u32 bytes)
{
	u8 *memory;
	u32 size;

	if (bytes <= stream->size && !is_oversized(stream, bytes))
		return 0;
	/*
	 * Sizes are a power of two, an eighth of that and 144, so that a whole chunk fits after
	 * an unfinished line. Taking off a ninth and 127 first finds the least that holds @bytes.
	 */
	size = max(bytes, 256U);
	size = roundup_pow_of_two(size - size / 9 - 127);
	size += size / 8 + 144;
	memory = kvzalloc(2 * ALIGNMENT + size + BLOOM_TEXT_SLACK(size),
			  GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!memory)
		return bytes <= stream->size ? 0 : -ENOMEM;
	hold(stream, memory, stream->text);
	kvfree(stream->memory);
	stream->memory = memory;
	stream->size = size;
	return 0;
}

static int fit_batch(struct bloom_stream *stream, u32 size)
{
	if (size < BATCH_FROM || (stream->batch && size <= stream->batch->text_size))
		return 0;
	bloom_batch_destroy(stream->batch);
	stream->batch = bloom_batch_create(bloom_backend, roundup_pow_of_two(size));
	return stream->batch ? 0 : -ENOMEM;
}

/* Where to put the next @size bytes, at most BLOOM_STREAM_CHUNK; or NULL for want of memory. */
u8 *bloom_stream_space(struct bloom_stream *stream, u32 size)
{
	/* The last line may need a separator added. */
	if (fit_buffer(stream, stream->held + size + 1) || fit_batch(stream, size))
		return NULL;
	return stream->text + stream->held;
}

/*
 * Fill bloom_stream_space() from @at on, and find the separators in the same pass. This is
 * for long chunks that have separators. @at is a multiple of 64, and @from is read up to
 * a multiple of 64 too. The bytes at @next, which will follow, are prefetched.
 */
void bloom_stream_copy(struct bloom_stream *stream, u32 at, const u8 *from, u32 size,
		       const u8 *next)
{
	struct bloom_slice slice = { from, size, stream->text + stream->held + at, next };

	bloom_batch_find_separators(stream->batch, stream->format.separator, at, slice);
	stream->has_bitmap = true;
}

/* Make room in the sink, if @op has an answer for it. Returns 0, -EAGAIN or the sink's error. */
static int reserve_one(struct bloom_stream *stream, u8 op)
{
	int room;

	if (!(op & BLOOM_ANSWERS) || (op & BLOOM_DIRECT))
		return 0;
	room = stream->sink->reserve(stream->sink, 1);
	if (room > 0)
		return 0;
	return room < 0 ? room : -EAGAIN;
}

static noinline int hash_line(struct bloom_stream *stream, struct bloom_item line)
{
	struct bloom_hashes *hashes = stream->hashes;
	u64 hash;

	if (hashes->count == hashes->capacity)
		return -EAGAIN;
	hash = bloom_hash(&hashes->key, line.data, line.size);
	hashes->high[hashes->count] = upper_32_bits(hash);
	hashes->low[hashes->count] = lower_32_bits(hash);
	hashes->count++;
	stream->items++;
	return 0;
}

static __always_inline int run_line(struct bloom_stream *stream, const u8 *text, u32 size)
{
	struct bloom_item line = { text, size };
	int result, op = bloom_line_read(&stream->format, &line);

	if (op <= 0)
		return op;
	if (unlikely(stream->hashes))
		return hash_line(stream, line);
	result = reserve_one(stream, op);
	if (result)
		return result;
	result = bloom_filter_one(stream->filter, op & ~BLOOM_DIRECT, line.data, line.size);
	if (result < 0)
		return result;
	bloom_traffic_count(&stream->traffic, op, 1, result);
	if (op & BLOOM_DIRECT) {
		/* The write's error is the answer: a claim has lost, or an item is absent. */
		if ((op & BLOOM_CLAIMS) && result)
			return -EEXIST;
		if (!(op & BLOOM_CLAIMS) && !result)
			return -ENOENT;
	} else if (op & BLOOM_ANSWERS) {
		stream->sink->put(stream->sink, &(u8){ result }, 1);
	}
	stream->items++;
	return 0;
}

static __always_inline int run_lines(struct bloom_stream *stream, const u8 *text,
				     struct bloom_cursor *cursor)
{
	u32 end, next, width = stream->format.width;
	int err;

	while (cursor->scanned < cursor->end) {
		if (width) {
			end = cursor->line + width;
			next = end;
		} else {
			end = bloom_bytes_find(text, cursor->scanned, cursor->end,
					       stream->format.separator);
			next = end + 1;
		}
		if (next > cursor->end)
			break;
		err = run_line(stream, text + cursor->line, end - cursor->line);
		if (err)
			return err;
		cursor->line = next;
		cursor->scanned = cursor->line;
	}
	return 0;
}

/* Make room in the sink. Returns how many items of @span can then be done, or an error. */
static int reserve_many(struct bloom_stream *stream, const struct bloom_span *span)
{
	int i, room;

	if (stream->hashes)
		return min(span->count, stream->hashes->capacity - stream->hashes->count);
	if (!(span->op & BLOOM_ANSWERS))
		return span->count;
	room = stream->sink->reserve(stream->sink, span->count);
	if (room < 0 || room == span->count)
		return room;
	for (i = 0; i < span->count; i++) {
		if (!(bloom_span_op(span, i) & BLOOM_ANSWERS))
			continue;
		if (!room)
			break;
		room--;
	}
	return i;
}

static void hash_batch(struct bloom_batch *batch, struct bloom_hashes *hashes)
{
	const struct bloom_span *span = &batch->span;

	batch->aim = (struct bloom_aim){ };
	bloom_batch_hash(batch, &hashes->key);
	memcpy(hashes->high + hashes->count, span->high, span->count * sizeof(*span->high));
	memcpy(hashes->low + hashes->count, span->low, span->count * sizeof(*span->low));
	hashes->count += span->count;
}

/* Do the batch. An error, which is -EAGAIN if the sink is full, cuts it to what was done. */
static int run_batch(struct bloom_stream *stream)
{
	struct bloom_span *span = &stream->batch->span;
	int refusal = 0, fitting, err;
	u32 answers, next;

	if (!span->count)
		return 0;
	fitting = reserve_many(stream, span);
	if (fitting <= 0) {
		span->count = 0;
		return fitting < 0 ? fitting : -EAGAIN;
	}
	err = fitting < span->count ? -EAGAIN : 0;
	span->count = fitting;
	/* Hashing overwrites the entries after the last item. bloom_batch_cut() needs the first. */
	next = stream->batch->start[fitting];
	if (stream->hashes)
		hash_batch(stream->batch, stream->hashes);
	else
		refusal = bloom_filter_run(stream->filter, stream->batch);
	stream->batch->start[fitting] = next;
	answers = bloom_run_stage(span->backend, tally, span, &stream->traffic);
	if (answers)
		stream->sink->put(stream->sink, span->answers, answers);
	stream->items += span->count;
	cond_resched();
	/* A refusal is about an earlier item than a full sink is. */
	return refusal ? refusal : err;
}

static noinline int run_few(struct bloom_stream *stream, const struct bloom_column *column)
{
	int err = 0;

	while (!err && stream->items < column->count) {
		u32 start = column->offsets[stream->items];
		u32 length = bloom_column_length(column, stream->items);

		if ((u64)start + length > column->size)
			return -EINVAL;
		err = run_line(stream, column->data + start, length);
	}
	return err;
}

/* Do the format's operation on @column, from stream->items on. An error is about that item. */
int bloom_stream_run_column(struct bloom_stream *stream, const struct bloom_column *column)
{
	/* The device has a stream for each call, so a short column gets a small batch or none. */
	u32 items = min_t(size_t, column->count, SZ_4K / 8);
	int err;

	if (items < BATCH_FROM / 8 && !stream->batch)
		return run_few(stream, column);
	err = fit_batch(stream, 8 * items);
	while (!err && stream->items < column->count) {
		stream->batch->span.op = stream->format.op;
		stream->batch->span.ops = NULL;
		err = bloom_batch_take(stream->batch, column, stream->items) ?: run_batch(stream);
	}
	return err;
}

/* Returns an error, or BLOOM_DIRECT at a line that cannot go in a batch. */
static noinline int run_batches(struct bloom_stream *stream, const u8 *text,
				struct bloom_cursor *cursor)
{
	struct bloom_slice new = { text + cursor->scanned, cursor->end - cursor->scanned };
	struct bloom_batch *batch = stream->batch;
	int stop = 0, err;

	batch->text = text;
	cursor->bitmap_start = cursor->scanned;
	if (!stream->has_bitmap && !stream->format.width)
		bloom_batch_find_separators(batch, stream->format.separator, 0, new);
	while (!stop && cursor->scanned < cursor->end) {
		stop = bloom_batch_split(batch, &stream->format, cursor);
		err = run_batch(stream);
		if (err) {
			bloom_batch_cut(batch, &stream->format, cursor);
			return err;
		}
	}
	return stop;
}

/* Do the whole lines of @text. After an error, cursor->line is the one that it is about. */
static __always_inline int run_text(struct bloom_stream *stream, const u8 *text,
				    struct bloom_cursor *cursor)
{
	if (cursor->end - cursor->scanned >= BATCH_FROM) {
		int stop = run_batches(stream, text, cursor);

		if (stop <= 0)
			return stop;
		cursor->scanned = cursor->line;
	}
	return run_lines(stream, text, cursor);
}

/* If an unfinished line is sure to be refused, refuse it now: close() could not report that. */
static noinline int check_unfinished(struct bloom_stream *stream, u32 line, u32 end)
{
	struct bloom_item start = { stream->text + line, end - line };
	int op = bloom_line_foresee(&stream->format, start);

	if (op <= 0 || stream->hashes)
		return min(op, 0);
	return bloom_filter_admit(stream->filter, op) ?: reserve_one(stream, op);
}

/*
 * Take the @size bytes that were put at bloom_stream_space(), and do the whole
 * lines. An error, or -EAGAIN when the sink is full, is about one line. All
 * before it are done, earlier chunks gave stream->held bytes of it, and the
 * last *@refused bytes of this chunk were not taken.
 */
int bloom_stream_take(struct bloom_stream *stream, u32 size, u32 *refused)
{
	struct bloom_cursor cursor = { .scanned = stream->held, .end = stream->held + size };
	int err = run_text(stream, stream->text, &cursor);
	u32 taken;

	stream->has_bitmap = false;
	if (!err && cursor.line < cursor.end)
		err = check_unfinished(stream, cursor.line, cursor.end);
	taken = err ? max(cursor.line, stream->held) : cursor.end;
	*refused = cursor.end - taken;
	stream->held = taken - cursor.line;
	if (cursor.line)
		hold(stream, stream->memory, stream->text + cursor.line);
	return err;
}

/* Do a last line that has no separator. After an error it is still held. */
int bloom_stream_finish(struct bloom_stream *stream)
{
	int err = stream->held ? run_line(stream, stream->text, stream->held) : 0;

	if (!err)
		stream->held = 0;
	return err;
}

/* Do whole lines where they lie, while that spares a copy. Returns as bloom_stream_run(). */
static int run_in_place(struct bloom_stream *stream, const u8 *text, size_t size, size_t *done)
{
	const u32 slack = BLOOM_TEXT_SLACK(BLOOM_STREAM_CHUNK);

	/* A split reads the byte before each separator, so the text must not start with one. */
	while (size - *done >= 2 * slack && (*done || *text != stream->format.separator)) {
		struct bloom_cursor cursor = {
			.end = min_t(size_t, size - *done - slack, BLOOM_STREAM_CHUNK),
		};
		int err = fit_batch(stream, cursor.end) ?: run_text(stream, text + *done, &cursor);

		*done += cursor.line;
		if (err || !cursor.line)
			return err;
	}
	return 0;
}

/*
 * Do all of a @text that nobody changes meanwhile, and tell how many bytes of
 * it are *@done. An error is about the line that starts there. Nothing is held afterwards.
 */
int bloom_stream_run(struct bloom_stream *stream, const u8 *text, size_t size, size_t *done)
{
	u32 chunk, refused;
	int err = 0;
	u8 *space;

	*done = 0;
	while (!err && *done < size) {
		/* A short unfinished line is still in @text, so go back to its start there. */
		if (stream->held < BLOOM_LANE_BYTES) {
			size_t before = *done - stream->held, after = before;

			err = run_in_place(stream, text, size, &after);
			if (err || after > before) {
				stream->held = 0;
				*done = after;
			}
			if (err)
				break;
		}
		chunk = min_t(size_t, size - *done, BLOOM_STREAM_CHUNK);
		space = bloom_stream_space(stream, chunk);
		if (!space) {
			err = -ENOMEM;
			break;
		}
		memcpy(space, text + *done, chunk);
		err = bloom_stream_take(stream, chunk, &refused);
		*done += chunk - refused;
	}
	if (!err)
		err = bloom_stream_finish(stream);
	*done -= stream->held;
	stream->held = 0;
	return err;
}

/*
 * Find the first @most separators in *@size bytes of @text, and do no lines. Returns how many
 * it has found. @ends, unless it is NULL, gets the offset after each. *@size is cut to the bytes
 * that this covers: whole cache lines, or 0 if the text is short or there is no memory.
 */
size_t bloom_stream_find(struct bloom_stream *stream, const u8 *text, u32 *size, u32 *ends,
			 size_t most)
{
	size_t found = 0;
	u32 at, slice, i;

	*size -= *size % ALIGNMENT;
	if (*size < BATCH_FROM || fit_batch(stream, min_t(u32, *size, FIND_SLICE)))
		*size = 0;
	for (at = 0; at < *size && found < most; at += slice) {
		const __le64 *bitmap = stream->batch->bitmap;

		slice = min_t(u32, *size - at, FIND_SLICE);
		bloom_batch_find_separators(stream->batch, stream->format.separator, 0,
					    (struct bloom_slice){ text + at, slice });
		for (i = 0; i < slice; i += 64) {
			u64 left = le64_to_cpu(*bitmap++);

			for (; left && found < most; left &= left - 1, found++)
				if (ends)
					ends[found] = at + i + __ffs64(left) + 1;
		}
	}
	return found;
}
