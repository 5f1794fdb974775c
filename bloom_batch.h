/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A batch of items, and the stages that it passes through:
 *
 *	text --split--> items --hash--> hashes --sift or set--> answers
 *
 * bloom_stages.h is the one source of the stages. bloom_portable.c and
 * bloom_avx2.c each build it, and bloom_path.c chooses between the two.
 */
#ifndef BLOOM_BATCH_H
#define BLOOM_BATCH_H

#include "bloom_sizing.h"

#define BLOOM_MIXED		0	/* in place of an operation: each item has its own */

#define BLOOM_BATCH_ITEMS	512
/* Stages work in whole groups, and may run this far past an array's last item. */
#define BLOOM_BATCH_SLACK	72

/* Lanes hash items of up to this many bytes, and any lane may read as far as the longest. */
#define BLOOM_LANE_BYTES	2048
#define BLOOM_TEXT_SLACK	(BLOOM_LANE_BYTES + 64)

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
	u64 *hash;
	u8 *ops;		/* if mixed */
	u8 *answer;		/* 0 or 1 */
	/* For a stage's own use. */
	u16 *found;
	u8 *age;
	u8 *write;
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

/* An item's visit to one block: which block, and which bits in it. */
struct bloom_probe {
	u64 block_salt;
	u64 bits_salt;
	const u64 (*lanes)[BLOOM_LANES];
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

#define BLOOM_DECLARE_STAGES(path)							\
bool path##_split(struct bloom_batch *batch, const struct bloom_format *format,		\
		  struct bloom_cursor *cursor);						\
bool path##_jhash(struct bloom_batch *batch, u64 seed);					\
u32 path##_sift(const struct bloom_array *array, const struct bloom_span *span);	\
u32 path##_set(struct bloom_array *array, const struct bloom_span *span, const u8 *write)

BLOOM_DECLARE_STAGES(bloom_portable);
BLOOM_DECLARE_STAGES(bloom_avx2);

/* bloom_portable.c */
u64 bloom_jhash(const u8 *item, u32 length, u64 seed);
void bloom_array_init(struct bloom_array *array, u64 *words, struct bloom_shape shape, u32 index);

/* bloom_path.c */
extern bool bloom_avx2_on;
bool bloom_avx2_usable(void);
bool bloom_batch_split(struct bloom_batch *batch, const struct bloom_format *format,
		       struct bloom_cursor *cursor);
void bloom_batch_hash(struct bloom_batch *batch, struct bloom_key key);
void bloom_array_ask(const struct bloom_array *array, const struct bloom_span *span, u8 *marks,
		     u8 mark);
u32 bloom_array_add(struct bloom_array *array, const struct bloom_span *span, const u8 *write);

#endif /* BLOOM_BATCH_H */
