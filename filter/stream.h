/* SPDX-License-Identifier: GPL-2.0 */
/* A stream takes columns, or text however it is cut up, to a filter, and its answers to a sink. */
#ifndef BLOOM_STREAM_H
#define BLOOM_STREAM_H

#include "filter.h"
#include "lines.h"

/* The most bytes at a time: enough long lines for those of like length to fill a vector. */
#define BLOOM_STREAM_CHUNK	SZ_128K

/**
 * struct bloom_sink - a taker of answers
 * @reserve: make room for up to @count more, so that none is lost once it is
 *	known. Returns how many of them fit, or an error.
 * @put: take @count of those, which are a byte each
 */
struct bloom_sink {
	int (*reserve)(struct bloom_sink *sink, u32 count);
	void (*put)(struct bloom_sink *sink, const u8 *answers, u32 count);
};

/* Store @count answers as bits, from bit number @at on. For a ring, @mask wraps byte offsets. */
static inline void bloom_pack_answers(u8 *bits, size_t mask, size_t at, const u8 *answers,
				      u32 count)
{
	/* A product with this has the low bit of each byte in its top byte. */
	const u64 gather = 0x0102040810204080;

	while (count) {
		u8 *byte = &bits[at / 8 & mask];

		if (at % 8 || count < 8) {
			u8 earlier = at % 8 ? *byte : 0;

			WRITE_ONCE(*byte, earlier | *answers++ << at % 8);
			at++;
			count--;
			continue;
		}
		for (; count >= 8; count -= 8, at += 8, answers += 8)
			bits[at / 8 & mask] = get_unaligned_le64(answers) * gather >> 56;
	}
}

/* The hashes of items that are to be added later, in halves as a span has them. */
struct bloom_hashes {
	struct bloom_key key;
	u32 *high, *low;
	u32 count;
	u32 capacity;
};

/**
 * struct bloom_stream - one writer's input
 * @filter: where its items go
 * @hashes: NULL, or what takes them in its place. Once that is full, items get -EAGAIN.
 * @sink: where their answers go
 * @format: how its text divides
 * @held: @text starts with this much of an unfinished line. Set it to 0 to drop that.
 * @has_bitmap: the batch's bitmap already has the separators of the chunk that is coming in
 * @size: the room in @text
 * @text: the buffer
 * @memory: the allocation that @text lies in
 * @batch: NULL until a chunk is long enough to need one
 * @items: done so far
 * @traffic: those items, counted by operation. The stream's owner may reset it.
 */
struct bloom_stream {
	struct bloom_filter *filter;
	struct bloom_hashes *hashes;
	struct bloom_sink *sink;
	struct bloom_format format;
	u32 held;
	bool has_bitmap;
	u32 size;
	u8 *text;
	u8 *memory;
	struct bloom_batch *batch;
	u64 items;
	struct bloom_traffic traffic;
};

void bloom_stream_init(struct bloom_stream *stream, struct bloom_filter *filter,
		       struct bloom_sink *sink, struct bloom_format format);
void bloom_stream_destroy(struct bloom_stream *stream);
u8 *bloom_stream_space(struct bloom_stream *stream, u32 size);
void bloom_stream_copy(struct bloom_stream *stream, u32 at, const u8 *from, u32 size,
		       const u8 *next);
int bloom_stream_take(struct bloom_stream *stream, u32 size, u32 *refused);
int bloom_stream_finish(struct bloom_stream *stream);
int bloom_stream_run(struct bloom_stream *stream, const u8 *text, size_t size, size_t *done);
int bloom_stream_run_column(struct bloom_stream *stream, const struct bloom_column *column);
size_t bloom_stream_find(struct bloom_stream *stream, const u8 *text, u32 *size, u32 *ends,
			 size_t most);

/* The operation or the error that the unfinished line will have, or 0 if that is not yet known. */
static inline int bloom_stream_held_op(const struct bloom_stream *stream)
{
	return bloom_line_foresee(&stream->format,
				  (struct bloom_item){ stream->text, stream->held });
}

#endif /* BLOOM_STREAM_H */
