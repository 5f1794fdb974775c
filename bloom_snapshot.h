/* SPDX-License-Identifier: GPL-2.0 */
/* The snapshot format, which docs/snapshots.md describes, and a pass through one. */
#ifndef BLOOM_SNAPSHOT_H
#define BLOOM_SNAPSHOT_H

#include <linux/xxhash.h>

#include "bloom.h"

#define BLOOM_SNAPSHOT_MAGIC	"\211BLOOM\r\n"
#define BLOOM_SNAPSHOT_VERSION	1

#define BLOOM_SNAPSHOT_GROW	BIT(0)
#define BLOOM_SNAPSHOT_SEALED	BIT(1)

struct bloom_snapshot_head {
	u8 magic[8];
	__le32 version;
	__le32 layers;
	__le32 flags;
	__le32 hash;
	__le64 seed;
	__le64 p;
	__le64 window;
	__le64 age;
	__le64 saved_at;
};

struct bloom_snapshot_layer {
	__le32 blocks;
	__le32 k;
	__le64 n;
	__le64 turn;
	__le64 renewed[BLOOM_SLICES - 1];
};

/* A snapshot being read from a table, or written into a new one, in pieces of any size. */
struct bloom_snapshot {
	struct bloom_table *table;
	struct bloom_filter *saving;	/* the table's filter, in a save */
	bool sealed;
	u64 size;			/* in all, or 0 while that is not known */
	u64 done;
	u32 part;			/* which is being passed, and */
	size_t offset;			/* how far into it */
	struct xxh64_state sum;		/* of all before that */
	void *copy;			/* of bits being saved, which writers may change */
	int err;			/* a load is refused for good, and */
	struct bloom_why why;

	struct bloom_snapshot_head head;
	struct bloom_snapshot_layer layers[BLOOM_MAX_LAYERS];
	__le64 head_sum, last_sum;
};

struct bloom_snapshot *bloom_snapshot_save(struct bloom_filter *filter);
ssize_t bloom_snapshot_read(struct bloom_snapshot *snapshot, struct iov_iter *to);
struct bloom_snapshot *bloom_snapshot_load(u64 size);
ssize_t bloom_snapshot_write(struct bloom_snapshot *snapshot, struct iov_iter *from);
struct bloom_table *bloom_snapshot_take(struct bloom_snapshot *snapshot, struct bloom_why *why);
void bloom_snapshot_destroy(struct bloom_snapshot *snapshot);

#endif /* BLOOM_SNAPSHOT_H */
