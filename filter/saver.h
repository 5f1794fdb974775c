/* SPDX-License-Identifier: GPL-2.0 */
/* From a table to a snapshot's bytes, a piece at a time. */
#ifndef BLOOM_SAVER_H
#define BLOOM_SAVER_H

#include "snapshot.h"

struct bloom_saver {
	struct bloom_table *table;
	struct bloom_header header;	/* header.size tells how much will come */
	u64 done;
	u32 layer;			/* whose blocks come next */
	u64 loads[BLOOM_MAX_LAYERS];
	__le64 *sums;
	u8 *piece;
};

struct bloom_saver *bloom_saver_create(struct bloom_table *table, bool sealed);
const void *bloom_saver_next(struct bloom_saver *saver, size_t *size);
void bloom_saver_destroy(struct bloom_saver *saver);

#endif /* BLOOM_SAVER_H */
