/* SPDX-License-Identifier: GPL-2.0 */
/* The one limit on all filters' memory. filter/memory.h declares the rest. */
#ifndef BLOOM_KERNEL_MEMORY_H
#define BLOOM_KERNEL_MEMORY_H

#include "../filter/memory.h"

extern atomic64_t bloom_max_bytes;

u64 bloom_memory_used(void);
u64 bloom_memory_round(u64 bytes, u64 huge_page);

#endif /* BLOOM_KERNEL_MEMORY_H */
