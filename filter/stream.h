/* SPDX-License-Identifier: GPL-2.0 */
/* A stream turns bytes, however they are cut up, into a filter's operations. */
#ifndef BLOOM_STREAM_H
#define BLOOM_STREAM_H

#include "filter.h"
#include "sink.h"
#include "traffic.h"

/* The most bytes at a time: enough long lines for those of like length to fill a vector. */
#define BLOOM_STREAM_CHUNK	SZ_128K

/**
 * struct bloom_stream - one writer's input
 * @filter: where its items go
 * @sink: where their answers go
 * @format: how its text divides
 * @held: @text starts with this much of an unfinished line. Set it to 0 to drop that.
 * @marked: the chunk that is coming in has its separators marked already
 * @size: the room in @text
 * @text: the buffer
 * @memory: which lies in this
 * @batch: NULL until a chunk is long enough to need one
 * @items: done so far
 * @traffic: what those were. Its owner may reset it.
 */
struct bloom_stream {
	struct bloom_filter *filter;
	struct bloom_sink *sink;
	struct bloom_format format;
	u32 held;
	bool marked;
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

#endif /* BLOOM_STREAM_H */
