/* SPDX-License-Identifier: GPL-2.0 */
/* The snapshot format, which docs/snapshots.md describes: its header, checksums and tail. */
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
 * @sizing: the filter's
 * @sealed: whether it was
 * @age: in a window, the time since turn 0 began
 * @saved_at: and the time since 1970
 * @count: of layers
 * @layers: each one's record, and the offset of its blocks
 * @sum: the header's checksum
 * @sums_offset: where the parts' checksums begin; in version 1, the last checksum
 * @tail_offset: where the tail begins; in version 1, which has none, the end
 * @size: of the whole snapshot
 */
struct bloom_header {
	u32 version;
	struct bloom_sizing sizing;
	bool sealed;
	u64 age;
	u64 saved_at;
	u32 count;
	struct bloom_header_layer {
		struct bloom_shape shape;
		u64 n;
		u64 turn;
		u64 renewed[BLOOM_WINDOW_LAYERS - 1];
		u64 offset;
	} layers[BLOOM_MAX_LAYERS];
	u64 sum;
	u64 sums_offset;
	u64 tail_offset;
	u64 size;
};

/* Where the blocks of layer @i end, with their padding. */
static inline u64 bloom_header_layer_end(const struct bloom_header *header, u32 i)
{
	return i + 1 < header->count ? header->layers[i + 1].offset : header->sums_offset;
}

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

#endif /* BLOOM_SNAPSHOT_H */
