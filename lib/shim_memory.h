/* SPDX-License-Identifier: GPL-2.0 */
/* The memory of layers, in a process. filter/memory.h declares the functions. */
#ifndef BLOOM_SHIM_MEMORY_H
#define BLOOM_SHIM_MEMORY_H

#include "../filter/memory.h"

/* The most memory for all layers together, besides what the machine has. Tests lower it. */
extern u64 bloom_memory_limit;

#endif /* BLOOM_SHIM_MEMORY_H */
