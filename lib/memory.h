/* SPDX-License-Identifier: GPL-2.0 */
/* A handle as the allocator of its tables. */
#ifndef KB_MEMORY_H
#define KB_MEMORY_H

#include "../filter/table.h"

struct kb_memory {
	struct bloom_allocator alloc;
	struct kb_region *regions;
	u32 faults;	/* in its mappings of files */
};

void kb_memory_init(struct kb_memory *memory);
void kb_memory_destroy(struct kb_memory *memory);
u64 kb_blocks_size(struct bloom_shape shape);
void *kb_memory_map(struct kb_memory *memory, int fd, u64 size);
void *kb_memory_map_file(struct kb_memory *memory, int fd, u64 size, bool writable);

#endif /* KB_MEMORY_H */
