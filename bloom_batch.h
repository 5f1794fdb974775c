/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A batch of items, and the stages that it passes through:
 *
 *	bytes --scan--> text --split--> items --hash--> hashes --test or set--> answers
 *
 * bloom_stages.h is the one source of the stages. bloom_portable.c and
 * bloom_avx2.c each build it, and bloom_path.h chooses between the two.
 */
#ifndef BLOOM_BATCH_H
#define BLOOM_BATCH_H

#include <linux/sizes.h>

#include "bloom_sizing.h"

#define BLOOM_MIXED		0	/* in place of an operation: each item has its own */

#define BLOOM_BATCH_ITEMS	1024
/* Stages work in whole groups, and may run this far past an array's last item. */
#define BLOOM_BATCH_SLACK	72
#define BLOOM_BATCH_SPARE	3	/* words for each item */

/* Lanes hash items of up to this many bytes, and any lane may read as far as the longest. */
#define BLOOM_LANE_BYTES	8192
#define BLOOM_TEXT_SLACK(size)	(min_t(u32, size, BLOOM_LANE_BYTES) + 64)

/* A word's place for a bit is 0 to 63, or has this added if the word gets none. */
#define BLOOM_NO_PLACE		64

/* An item's visit to one block of an array: how it chooses the block, and the bits in it. */
struct bloom_probe {
	u32 salt[4];
	u32 unused[12];		/* BLOOM_NO_PLACE or 0 for four words, from each turn on */
};

/* Items of one text, as parallel arrays. */
struct bloom_batch {
	const u8 *text;
	u32 count;
	u32 capacity;
	u8 op;			/* of every item, or BLOOM_MIXED */
	bool padded;		/* the text and the arrays have their slack */
	bool vector;		/* padded, and worth the vector path's set-up */
	u32 *start;		/* offset in the text */
	u32 *length;
	u32 *hash[2];		/* high and low halves */
	u8 *ops;		/* if mixed */
	u8 *answer;		/* 0 or 1 */
	u32 line_bytes;		/* the mean, lately */
	/* Scratch space. */
	u32 *spare;
	u16 *list;
	u8 *age, *in;
};

/* How a text divides into items. */
struct bloom_format {
	u8 op;			/* or BLOOM_MIXED: each item follows its own */
	u8 separator;
	bool lines;		/* as BLOOM_BATCH_LINES */
	u32 width;		/* if not 0, there are no separators */
};

/* Where a split has got to in its text. */
struct bloom_cursor {
	u32 line;		/* the start of the first line not yet in a batch */
	u32 scanned;		/* that line has no separator before here */
	u32 end;
	__le64 *marks;		/* NULL, or a bit for each byte: 1 for a separator */
	u32 marked;		/* the byte of the first mark; wraps if that is before the text */
};

/* A split may read this many words of marks past those of its text. */
#define BLOOM_MARKS_SLACK	4

/* Bytes for a scan to copy, and to mark the separators of. */
struct bloom_piece {
	u8 *to;			/* may be @from */
	const u8 *from;
	const u8 *next;		/* as many bytes from here on are prefetched, but not read */
	__le64 *marks;
	u32 size;		/* the scan goes on to a multiple of 64 */
};

/* One Bloom filter in the textbook's sense. */
struct bloom_array {
	u64 *words;
	struct bloom_shape shape;
	u32 probes;
	struct bloom_probe probe[BLOOM_MAX_K / BLOOM_LANES];
};

/* A stretch of a batch. */
struct bloom_span {
	struct bloom_batch *batch;
	u32 first;
	u32 count;
};

static inline u8 bloom_batch_op(const struct bloom_batch *batch, u32 i)
{
	return batch->op == BLOOM_MIXED ? batch->ops[i] : batch->op;
}

static inline bool bloom_format_drops_cr(const struct bloom_format *format)
{
	return format->lines && format->separator == '\n';
}

/* Where the line from @start to @end ends once a carriage return is dropped. */
static inline u32 bloom_line_end(const struct bloom_format *format, const u8 *text, u32 start,
				 u32 end)
{
	return end - (end > start && bloom_format_drops_cr(format) && text[end - 1] == '\r');
}

/* bloom_portable.c */
u32 bloom_find(const u8 *text, u32 at, u32 end, u8 byte);
u64 bloom_jhash(const u8 *item, u32 length, u64 seed, bool padded);
u32 bloom_portable_one(const struct bloom_array *array, const struct bloom_span *span, bool add,
		       u8 *in);

/* bloom_batch.c */
extern bool bloom_avx2_on;
bool bloom_batch_split(struct bloom_batch *batch, const struct bloom_format *format,
		       struct bloom_cursor *cursor);
void bloom_batch_hash(struct bloom_batch *batch, struct bloom_key key);

/* bloom_array.c */
void bloom_array_init(struct bloom_array *array, u64 *words, struct bloom_shape shape, u32 index);
bool bloom_array_ask(const struct bloom_array *array, const struct bloom_span *span, u8 *in);
void bloom_array_mark(const struct bloom_array *array, const struct bloom_span *span, u8 *marks,
		      u8 mark);
u32 bloom_array_add(struct bloom_array *array, const struct bloom_span *span, const u8 *ops,
		    u8 *answer);

#endif /* BLOOM_BATCH_H */
