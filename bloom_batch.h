/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A batch of items, and the stages that it passes through:
 *
 *	text --split--> items --hash--> hashes --test or set--> answers
 *
 * bloom_stages.h is the one source of the stages. bloom_portable.c and
 * bloom_avx2.c each build it, and bloom_batch.c chooses between the two.
 */
#ifndef BLOOM_BATCH_H
#define BLOOM_BATCH_H

#include <linux/sizes.h>

#include "bloom_sizing.h"

#define BLOOM_MIXED		0	/* in place of an operation: each item has its own */

#define BLOOM_BATCH_ITEMS	512
/* Stages work in whole groups, and may run this far past an array's last item. */
#define BLOOM_BATCH_SLACK	72
#define BLOOM_BATCH_SPARE	3	/* words for each item */

/* Lanes hash items of up to this many bytes, and any lane may read as far as the longest. */
#define BLOOM_LANE_BYTES	2048
#define BLOOM_TEXT_SLACK(size)	(min_t(u32, size, BLOOM_LANE_BYTES) + 64)

/* A word's place for a bit is 0 to 63, or has this added if the word gets none. */
#define BLOOM_NO_PLACE		64

/* An item's visit to one block of an array: how it chooses the block, and the bits in it. */
struct bloom_probe {
	u64 *words;
	u32 blocks;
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
	u32 ends_in_64;		/* lines that have lately ended in 64 bytes */
	/* Scratch space. */
	u32 *spare;
	u16 *list;
	u8 *age, *in;
	struct bloom_probe next;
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

/* Whether its blocks are too many for a core's own cache. */
static inline bool bloom_probe_is_far(const struct bloom_probe *probe)
{
	return probe->blocks > SZ_256K / BLOOM_BLOCK_BYTES;
}

static inline bool bloom_format_drops_cr(const struct bloom_format *format)
{
	return format->lines && format->separator == '\n';
}

#define BLOOM_DECLARE_STAGES(path)							\
bool path##_split(struct bloom_batch *batch, const struct bloom_format *format,		\
		  struct bloom_cursor *cursor);						\
bool path##_jhash(struct bloom_batch *batch, u64 seed, const struct bloom_probe *next);	\
bool path##_test(const struct bloom_array *array, const struct bloom_span *span, u8 *in); \
u32 path##_set(struct bloom_array *array, const struct bloom_span *span, const u8 *ops,	\
	       u8 *answer)

BLOOM_DECLARE_STAGES(bloom_portable);
BLOOM_DECLARE_STAGES(bloom_avx2);

/* bloom_portable.c */
u64 bloom_jhash(const u8 *item, u32 length, u64 seed, bool padded);

/* bloom_batch.c */
extern bool bloom_avx2_on;
bool bloom_avx2_usable(void);
bool bloom_batch_split(struct bloom_batch *batch, const struct bloom_format *format,
		       struct bloom_cursor *cursor);
u32 bloom_batch_sort(struct bloom_batch *batch, u32 *start, u32 *length);
void bloom_batch_hash(struct bloom_batch *batch, struct bloom_key key,
		      const struct bloom_probe *next);
void bloom_array_init(struct bloom_array *array, u64 *words, struct bloom_shape shape, u32 index);
bool bloom_array_ask(const struct bloom_array *array, const struct bloom_span *span, u8 *in);
void bloom_array_mark(const struct bloom_array *array, const struct bloom_span *span, u8 *marks,
		      u8 mark);
u32 bloom_array_add(struct bloom_array *array, const struct bloom_span *span, const u8 *ops,
		    u8 *answer);

#endif /* BLOOM_BATCH_H */
