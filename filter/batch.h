/* SPDX-License-Identifier: GPL-2.0 */
/* A batch: up to about a thousand items, by their offsets and lengths in one text. */
#ifndef BLOOM_BATCH_H
#define BLOOM_BATCH_H

#include "hash.h"
#include "simd/backend.h"

/* Lanes hash items of up to this many bytes, and any lane may read as far as the longest. */
#define BLOOM_LANE_BYTES	8192
/* How far a text must be readable past the start of its last item, if the longest has @size. */
#define BLOOM_TEXT_SLACK(size)	(min_t(u32, size, BLOOM_LANE_BYTES) + 64)

/* Any number of items. With no @lengths, each ends at the next of the @offsets. */
struct bloom_column {
	const u8 *data;
	size_t size;		/* all of which can be read */
	const u32 *offsets;
	const u32 *lengths;
	size_t count;
};

static inline u32 bloom_column_length(const struct bloom_column *column, size_t i)
{
	return column->lengths ? column->lengths[i] : column->offsets[i + 1] - column->offsets[i];
}

/*
 * The layer that items will go to first, so that their blocks can be prefetched while other
 * items are hashed. An item's block is nearly always at the fraction
 * (high * salt[0] + low * salt[1]) / 2^32 of the layer. Nothing is read or written
 * through @base, so it does no harm if the layer has gone.
 */
struct bloom_aim {
	void *base;		/* or NULL for no prefetching */
	u32 blocks;
	u32 salt[2];
};

/**
 * struct bloom_batch - items, and all the memory that their way through a filter takes
 * @text: where the items lie
 * @start: each one's offset there
 * @length: and its length
 * @span: their number, hashes, operations and answers
 * @ops: what span.ops points to, when the operations differ
 * @bitmap: a bit for each byte of text, which is 1 for a separator
 * @capacity: the most items
 * @text_size: the most text that @bitmap can stand for
 * @line_bytes: the mean length of a line, lately
 * @crowded: for so many more batches, expect other writers at the filter's lock
 * @repeats: the last batch claimed only items that were there, so expect more such
 * @lacks_slack: the text ends too soon after the items for lanes to read them
 * @aim: what to prefetch during hashing
 * @scratch: for the stages
 * @array_count: how many of @arrays there are
 * @arrays: every array that the batch points to. Each is allocated alone, so that
 *	sanitizers see its ends.
 */
struct bloom_batch {
	const u8 *text;
	u32 *start;
	u32 *length;
	struct bloom_span span;
	u8 *ops;
	__le64 *bitmap;
	u32 capacity;
	u32 text_size;
	u32 line_bytes;
	u32 crowded;
	bool repeats;
	bool lacks_slack;
	struct bloom_aim aim;
	struct bloom_scratch scratch;
	u32 array_count;
	void *arrays[32];
};

struct bloom_batch *bloom_batch_create(const struct bloom_backend *backend, u32 text_size);
void bloom_batch_destroy(struct bloom_batch *batch);
int bloom_batch_take(struct bloom_batch *batch, const struct bloom_column *column, size_t first);
void bloom_batch_hash(struct bloom_batch *batch, const struct bloom_key *key);

#endif /* BLOOM_BATCH_H */
