/* SPDX-License-Identifier: GPL-2.0 */
/* A back end is one build of the stages. This is their table, and the choice between them. */
#ifndef BLOOM_SIMD_BACKEND_H
#define BLOOM_SIMD_BACKEND_H

#include "../kinds/kind.h"
#include "../span.h"

/* What a split leaves to be done. */
#define BLOOM_SPLIT_MIXED	BIT(0)	/* the lines do not all start with one byte */
#define BLOOM_SPLIT_IRREGULAR		BIT(1)	/* some line may need trimming or skipping */

struct bloom_batch;
struct bloom_cursor;
struct bloom_format;

/* Some text to find the separators of. It is read, and copied, up to a multiple of 64 bytes. */
struct bloom_slice {
	const u8 *from;
	u32 size;
	u8 *to;			/* NULL, or where to copy it in the same pass */
	const u8 *next;		/* with a copy: as many bytes from here on are prefetched */
	__le64 *bitmap;		/* gets a bit for each byte, which is 1 for a separator */
};

/* Each stage is described at its definition. The table in stages.h names those. */
struct bloom_stages {
	u32 slack;	/* how far they may run past an array: in items, or in bytes of a bitmap */
	u32 (*find_separators)(const struct bloom_slice *slice, u8 separator);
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
	u32 (*ask_rows)(const struct bloom_layer *layer, const struct bloom_span *span);
	u32 (*set_aside)(const struct bloom_span *sought, u8 *depths, u8 depth);
	u32 (*tally)(const struct bloom_span *span, struct bloom_traffic *traffic);
	u32 (*count_ones)(const void *bytes, u32 size);
	u32 (*count_taken)(const void *buckets, u32 count);
	/* For one item, with no bloom_run_stage(), where BLOOM_STAGES_FOR_ONE allows that. */
	bool (*test_one)(const struct bloom_layer *layer, u64 hash);
	u32 (*set_one)(const struct bloom_layer *layer, u64 hash);
	bool (*ask_one)(const struct bloom_layer *layer, u64 hash);
	bool (*ask_one_row)(const struct bloom_layer *layer, u64 hash);
	bloom_look_t *look_at_bits;
	bloom_look_t *look_in_buckets;
};

/**
 * struct bloom_backend - the stages, for one sort of CPU
 * @name: as users write it
 * @stages: its table
 * @usable: whether this CPU can run those. NULL if they use no vector register.
 * @harmful: optional: whether this CPU is better off with the next slower back end
 */
struct bloom_backend {
	const char *name;
	const struct bloom_stages *stages;
	bool (*usable)(void);
	bool (*harmful)(void);
};

extern const struct bloom_stages bloom_portable_stages, bloom_avx2_stages, bloom_avx512_stages,
				 bloom_neon_stages;
extern const struct bloom_backend bloom_portable, bloom_avx2, bloom_avx512, bloom_neon;
/* The one that new batches use. It is the portable one until another is chosen. */
extern const struct bloom_backend *bloom_backend;

const struct bloom_backend *bloom_backend_find(const char *name);

static inline void bloom_backend_begin(const struct bloom_backend *backend)
{
	if (backend->usable)
		kernel_fpu_begin();
}

/* Passes a stage's @result on. */
static inline u32 bloom_backend_end(const struct bloom_backend *backend, u32 result)
{
	if (backend->usable)
		kernel_fpu_end();
	return result;
}

/* Preemption is off for one stage of one batch, and no longer. */
#define bloom_run_stage(backend, name, ...) \
	(bloom_backend_begin(backend), \
	 bloom_backend_end(backend, (backend)->stages->name(__VA_ARGS__)))

/* A bit for each byte of @word, which is set if that is @byte. */
static __always_inline u64 bloom_bytes_equal(u64 word, u8 byte)
{
	const u64 ones = U64_MAX / 0xff, low = ones * 0x7f;

	word ^= ~(ones * byte);
	/* Set the top bit of each byte that is all ones; the product gathers those eight. */
	return (((word & low) + ones) & word & ~low) * 0x0002040810204081ULL >> 56;
}

#endif /* BLOOM_SIMD_BACKEND_H */
