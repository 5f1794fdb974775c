/* SPDX-License-Identifier: GPL-2.0 */
/* A back end is one build of the stages. This is their table, and the choice between them. */
#ifndef BLOOM_SIMD_BACKEND_H
#define BLOOM_SIMD_BACKEND_H

#include "../layer.h"
#include "../span.h"
#include "../traffic.h"

/* What a split leaves to be done. */
#define BLOOM_SPLIT_MIXED	BIT(0)	/* the lines do not all start with one byte */
#define BLOOM_SPLIT_ODD		BIT(1)	/* some line may need trimming or skipping */

/* A split may read this many words of marks past those of its text. */
#define BLOOM_MARKS_SLACK	4

struct bloom_batch;
struct bloom_cursor;
struct bloom_format;

/* Bytes to mark the separators of. The work goes on to a multiple of 64. */
struct bloom_piece {
	const u8 *from;
	u32 size;
	u8 *to;			/* NULL, or where to copy them meanwhile */
	const u8 *next;		/* with a copy: as many bytes from here on are prefetched */
	__le64 *marks;
};

/* Each is described where stages.h finds it. */
struct bloom_stages {
	u32 (*mark)(const struct bloom_piece *piece, u8 separator);
	u32 (*split)(struct bloom_batch *batch, const struct bloom_format *format,
		     struct bloom_cursor *cursor);
	u32 (*jhash)(struct bloom_batch *batch, u64 seed);
	u32 (*test_bits)(const struct bloom_layer *layer, u32 probe, const struct bloom_span *span);
	u32 (*set_bits)(const struct bloom_layer *layer, u32 probe, const struct bloom_span *span);
	u32 (*prefetch_bits)(const struct bloom_layer *layer, u32 probe,
			     const struct bloom_span *span);
	u32 (*ask_buckets)(const struct bloom_layer *layer, const struct bloom_span *span);
	u32 (*update_buckets)(struct bloom_layer *layer, const struct bloom_span *span);
	u32 (*prefetch_buckets)(const struct bloom_layer *layer, const struct bloom_span *span);
	u32 (*set_aside)(const struct bloom_span *sought, u8 *holders, u8 holder);
	u32 (*tally)(const struct bloom_span *span, struct bloom_traffic *traffic);
	u32 (*count_ones)(const void *words, u32 count);
};

struct bloom_backend {
	const char *name;
	bool (*usable)(void);		/* or NULL if it is on every CPU */
	bool vector;			/* its stages use the vector registers */
	const struct bloom_stages *stages;
};

extern const struct bloom_stages bloom_portable_stages, bloom_avx2_stages;

/* The one that new batches use. It is the portable one until another is chosen. */
extern const struct bloom_backend *bloom_backend;

const struct bloom_backend *bloom_backend_find(const char *name);
void bloom_backend_begin(const struct bloom_backend *backend);
u32 bloom_backend_end(const struct bloom_backend *backend, u32 result);

/* Preemption is off for one stage of one batch, and no longer. */
#define bloom_run_stage(backend, name, ...) \
	(bloom_backend_begin(backend), \
	 bloom_backend_end(backend, (backend)->stages->name(__VA_ARGS__)))

#endif /* BLOOM_SIMD_BACKEND_H */
