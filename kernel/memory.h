/* SPDX-License-Identifier: GPL-2.0 */
/* The module as the allocator of tables, and the one limit on all their memory. */
#ifndef BLOOM_KERNEL_MEMORY_H
#define BLOOM_KERNEL_MEMORY_H

#include "../filter/table.h"

extern struct bloom_allocator bloom_kernel_allocator;
extern atomic64_t bloom_max_bytes;

u64 bloom_memory_used(void);
u64 bloom_memory_round(u64 bytes, u64 huge_page);

#endif /* BLOOM_KERNEL_MEMORY_H */
