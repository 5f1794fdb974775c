/* SPDX-License-Identifier: GPL-2.0 */
/* Snapshots: the format, which docs/snapshots.md describes, and loading and saving it. */
#ifndef BLOOM_SNAPSHOT_H
#define BLOOM_SNAPSHOT_H

#include "table.h"

#define BLOOM_SNAPSHOT_VERSION	2
/* From version 2 on: the size of the header, and of the parts that have a checksum each. */
#define BLOOM_PART		SZ_4K
/* Blocks are summed and counted in pieces that are still in the cache after their copy. */
#define BLOOM_PIECE		SZ_64K
#define BLOOM_MAX_TAIL		((BLOOM_MAX_LAYERS + 1) * sizeof(__le64))

/**
 * struct bloom_header - a snapshot's header, and where all else lies
 * @version: of the format
 * @state: as much of the filter's as is saved
 * @age: in a window, the time since turn 0 began
 * @saved_at: and the time since 1970
 * @offsets: where each layer's blocks begin, and then where the last one's end
 * @sum: the header's checksum
 * @sums_offset: where the parts' checksums begin; in version 1, the last checksum
 * @tail_offset: where the tail begins; in version 1, which has none, the end
 * @size: of the whole snapshot
 */
struct bloom_header {
	u32 version;
	struct bloom_state state;
	u64 age;
	u64 saved_at;
	u64 offsets[BLOOM_MAX_LAYERS + 1];
	u64 sum;
	u64 sums_offset;
	u64 tail_offset;
	u64 size;
};

/* The checksum of the part at @offset is the 8 bytes at this offset. */
static inline u64 bloom_part_sum_offset(const struct bloom_header *header, u64 offset)
{
	return header->sums_offset + (offset / BLOOM_PART - 1) * sizeof(__le64);
}

int bloom_snapshot_damaged(struct bloom_why *why, const char *how);
void bloom_header_write(struct bloom_header *header, u8 *bytes);
int bloom_header_read(struct bloom_header *header, const u8 *bytes, size_t size,
		      struct bloom_why *why);
int bloom_header_cut_short(u64 size, struct bloom_why *why);
int bloom_header_check_size(const struct bloom_header *header, u64 size, struct bloom_why *why);
__le64 bloom_part_sum(const struct bloom_header *header, u64 offset, const void *part);
void bloom_tail_write(const struct bloom_header *header, const u64 *loads, u8 *bytes);
int bloom_tail_read(const struct bloom_header *header, const u8 *bytes, u64 *loads,
		    struct bloom_why *why);

struct bloom_loader {
	struct bloom_header header;	/* once header.size is not 0 */
	struct bloom_table *table;
	struct bloom_host *host;	/* or NULL if the snapshot is only checked */
	u64 expected;			/* bytes in all, or 0 if that is not known */
	u64 done;
	u32 layer;			/* whose blocks come next */
	u64 loads[BLOOM_MAX_LAYERS];

	u8 *piece;			/* is judged as soon as it is whole */
	size_t piece_size, piece_done;
	u8 *buffer;			/* for a piece that is no part of the table */
	struct xxh64_state found;	/* version 1: of all so far; 2: of the sums as worked out */
	struct xxh64_state stated;	/* version 2: of the sums as read */

	int err;			/* the snapshot is refused for good, and */
	struct bloom_why why;
};

struct bloom_loader *bloom_loader_create(struct bloom_host *host, u64 expected);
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
	__le64 *sums;
	u8 *piece;
};

struct bloom_saver *bloom_saver_create(struct bloom_table *table);
const void *bloom_saver_next(struct bloom_saver *saver, size_t *size);
void bloom_saver_destroy(struct bloom_saver *saver);

#endif /* BLOOM_SNAPSHOT_H */
