/* SPDX-License-Identifier: GPL-2.0 */
/* Snapshots: the format, which docs/snapshots.md describes, and loading and saving it. */
#ifndef BLOOM_SNAPSHOT_H
#define BLOOM_SNAPSHOT_H

#include "table.h"

#define BLOOM_SNAPSHOT_VERSION	4
/* From version 2 on: the size of the header, and of the parts that have a checksum each. */
#define BLOOM_PART		SZ_4K
/* From version 4 on, the header's fields lie in one sector, which a disk writes whole. */
#define BLOOM_SECTOR		512
/* Blocks are copied this many bytes at a time, to be checksummed while they are in the cache. */
#define BLOOM_PIECE		SZ_64K
#define BLOOM_MAX_CHANGES	(1ULL << 62)
#define BLOOM_MAX_TAIL		((BLOOM_MAX_LAYERS + 1) * sizeof(__le64))

/* How a file is being used, from version 3 on. A snapshot at rest has none of these. */
#define BLOOM_IN_USE		0x10	/* no tail; a part that is marked goes unchecked */
#define BLOOM_UNMARKED		0x20	/* a power cut may have lost marks, so wrong sums pass */
#define BLOOM_REPLACED		0x40	/* another file has taken its name */
#define BLOOM_FLAGS_OFFSET	16	/* of the header's byte that has these three */

/**
 * struct bloom_header - a snapshot's header, and where all else lies
 * @version: of the format
 * @use: %BLOOM_IN_USE, %BLOOM_UNMARKED and %BLOOM_REPLACED
 * @state: as much of the filter's as is saved
 * @age: in a window, the time since epoch 0 began
 * @saved_at: in a window, the time since 1970 at which it had that @age
 * @changes: counts what may have changed a file's items, and each change of its header
 * @identity: tells where and when a file was last changed in place; or 0
 * @offsets: where each layer's blocks begin
 * @sums: where the checksums of each layer's parts begin
 * @sum: the header's checksum
 * @sum_offset: where that lies
 * @seed: of all other checksums
 * @tail_offset: where the tail begins; if there is none, the end
 * @size: of the whole snapshot. One that is in use may be followed by anything.
 */
struct bloom_header {
	u32 version;
	u32 use;
	struct bloom_state state;
	u64 age;
	u64 saved_at;
	u64 changes;
	u64 identity;
	u64 offsets[BLOOM_MAX_LAYERS];
	u64 sums[BLOOM_MAX_LAYERS];
	u64 sum;
	u32 sum_offset;
	u64 seed;
	u64 tail_offset;
	u64 size;
};

static inline u64 bloom_shape_parts(struct bloom_shape shape)
{
	return DIV_ROUND_UP(bloom_shape_bytes(shape), BLOOM_PART);
}

/* The bytes of a layer's blocks, with their padding. */
static inline u64 bloom_layer_size(const struct bloom_header *header, u32 index)
{
	struct bloom_shape shape = header->state.layers[index].shape;

	if (header->version == 1)
		return bloom_shape_bytes(shape);
	return bloom_shape_parts(shape) * BLOOM_PART;
}

/* The bytes of a layer's checksums with their padding, from version 3 on. */
static inline u64 bloom_sums_size(struct bloom_shape shape)
{
	return ALIGN(bloom_shape_parts(shape) * sizeof(__le64), BLOOM_PART);
}

static inline u64 bloom_largest_sums(const struct bloom_header *header)
{
	u64 most = 0;
	u32 i;

	for (i = 0; i < header->state.count; i++)
		most = max(most, bloom_sums_size(header->state.layers[i].shape));
	return most;
}

/* What a writer puts in place of a part's checksum, before it changes the part. */
static inline __le64 bloom_part_mark(u32 version, u64 seed, u64 offset)
{
	if (version < 4)
		return 0;
	/* Damage makes zeros too, so version 4 has a value that only a writer would put there. */
	return cpu_to_le64((seed + offset) * 0x9e3779b97f4a7c15ULL | 1);
}

/* Whether a part passes although the sum that is @stated for it is wrong. */
static inline bool bloom_part_is_excused(u32 use, __le64 stated, __le64 mark)
{
	if (!(use & BLOOM_IN_USE))
		return false;
	/* A mark that a power cut lost leaves the older sum. No sum is 0, so that is damage. */
	return stated == mark || (stated && (use & BLOOM_UNMARKED));
}

int bloom_snapshot_damaged(struct bloom_why *why, const char *how);
void bloom_header_take(struct bloom_header *header, const struct bloom_table *table);
void bloom_header_write(struct bloom_header *header, u8 *bytes);
int bloom_header_read(struct bloom_header *header, const u8 *bytes, size_t size,
		      struct bloom_why *why);
int bloom_header_cut_short(u64 size, struct bloom_why *why);
int bloom_header_check_size(const struct bloom_header *header, u64 size, struct bloom_why *why);
__le64 bloom_part_sum(u32 version, u64 seed, u64 offset, const void *part);
void bloom_tail_write(const struct bloom_header *header, const u64 *loads, u8 *bytes);
int bloom_tail_read(const struct bloom_header *header, const u8 *bytes, u64 *loads,
		    struct bloom_why *why);

struct bloom_loader {
	struct bloom_header header;	/* once header.size is not 0 */
	struct bloom_table *table;
	struct bloom_allocator *alloc;	/* or NULL if the snapshot is only checked */
	u64 expected;			/* bytes in all, or 0 if that is not known */
	u64 done;
	u32 layer;			/* whose blocks come next */
	u64 loads[BLOOM_MAX_LAYERS];

	u8 *piece;			/* the bytes being gathered, to be checked together */
	size_t piece_size, piece_done;
	u8 *buffer;			/* for a piece that is no part of the table */
	struct xxh64_state found;	/* hashes version 1's bytes, or version 2's computed sums */
	struct xxh64_state stated;	/* hashes version 2's sums as they are read */
	__le64 *sums;			/* from version 3 on: the latest layer's computed sums */
	u64 unchecked;			/* parts that bloom_part_is_excused() let pass */

	int err;			/* once set, the snapshot is refused for good */
	struct bloom_why why;		/* the reason for err */
};

struct bloom_loader *bloom_loader_create(struct bloom_allocator *alloc, u64 expected);
void *bloom_loader_space(struct bloom_loader *loader, size_t *size);
int bloom_loader_take(struct bloom_loader *loader, size_t size);
struct bloom_table *bloom_loader_finish(struct bloom_loader *loader, struct bloom_why *why);
void bloom_loader_destroy(struct bloom_loader *loader);

struct bloom_saver {
	struct bloom_table *table;
	struct bloom_header header;	/* header.size tells how much will come */
	u64 done;
	u32 layer;			/* whose blocks come next */
	u64 loads[BLOOM_MAX_LAYERS];
	__le64 *sums;			/* of the layer whose blocks were copied last */
	u8 *piece;
};

struct bloom_saver *bloom_saver_create(struct bloom_table *table);
const void *bloom_saver_next(struct bloom_saver *saver, size_t *size);
void bloom_saver_destroy(struct bloom_saver *saver);

#endif /* BLOOM_SNAPSHOT_H */
