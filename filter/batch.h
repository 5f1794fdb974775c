/* SPDX-License-Identifier: GPL-2.0 */
/* A batch: up to about a thousand items of one text, as parallel arrays. */
#ifndef BLOOM_BATCH_H
#define BLOOM_BATCH_H

#include "hash.h"
#include "lines.h"
#include "simd/backend.h"

/* Lanes hash items of up to this many bytes, and any lane may read as far as the longest. */
#define BLOOM_LANE_BYTES	8192
/* So a batch's text must be readable this far past its end, and for one byte before its start. */
#define BLOOM_TEXT_SLACK(size)	(min_t(u32, size, BLOOM_LANE_BYTES) + 64)

/* Where a split has got to in its text. */
struct bloom_cursor {
	u32 line;		/* the start of the first line that is not yet in a batch */
	u32 scanned;		/* that line has no separator before here */
	u32 end;
	u32 marked;		/* the byte that the first of the batch's marks stands for */
};

/**
 * struct bloom_batch - items, and all the memory that their way through a filter takes
 * @text: where the items lie
 * @start: each one's offset there
 * @length: and its length
 * @span: their number, hashes, operations and answers
 * @ops: what span.ops points to, when the operations differ
 * @marks: a bit for each byte of text, which is 1 for a separator
 * @capacity: the most items
 * @text_size: the most text that @marks can stand for
 * @line_bytes: the mean length of a line, lately
 * @crowded: for so many more batches, expect other writers at the filter's lock
 * @repeats: the last batch claimed only items that were there, so expect more such
 * @scratch: for the stages
 * @array_count: how many of @arrays there are
 * @arrays: all of the above. Each is allocated alone, so that sanitizers see its ends.
 */
struct bloom_batch {
	const u8 *text;
	u32 *start;
	u32 *length;
	struct bloom_span span;
	u8 *ops;
	__le64 *marks;
	u32 capacity;
	u32 text_size;
	u32 line_bytes;
	u32 crowded;
	bool repeats;
	struct bloom_scratch scratch;
	u32 array_count;
	void *arrays[32];
};

struct bloom_batch *bloom_batch_create(u32 text_size);
void bloom_batch_destroy(struct bloom_batch *batch);
void bloom_batch_mark(struct bloom_batch *batch, u8 separator, u32 at, struct bloom_piece piece);
int bloom_batch_split(struct bloom_batch *batch, const struct bloom_format *format,
		      struct bloom_cursor *cursor);
void bloom_batch_cut(struct bloom_batch *batch, const struct bloom_format *format,
		     struct bloom_cursor *cursor, u32 count);
void bloom_batch_hash(struct bloom_batch *batch, const struct bloom_key *key);

#endif /* BLOOM_BATCH_H */
