/* SPDX-License-Identifier: GPL-2.0 */
/* From a snapshot's bytes, in pieces of any size, to a table. */
#ifndef BLOOM_LOADER_H
#define BLOOM_LOADER_H

#include "snapshot.h"

struct bloom_loader {
	struct bloom_header header;	/* once header.size is not 0 */
	struct bloom_table *table;
	bool check_only;		/* no table is made */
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

struct bloom_loader *bloom_loader_create(u64 expected, bool check_only);
void *bloom_loader_space(struct bloom_loader *loader, size_t *size);
int bloom_loader_take(struct bloom_loader *loader, size_t size);
struct bloom_table *bloom_loader_finish(struct bloom_loader *loader, struct bloom_why *why);
void bloom_loader_destroy(struct bloom_loader *loader);

struct bloom_table *bloom_header_table(const struct bloom_header *header, struct bloom_why *why);

#endif /* BLOOM_LOADER_H */
