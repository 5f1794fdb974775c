/* SPDX-License-Identifier: GPL-2.0 */
/* The memory of layers. The kernel and the library each supply these functions. */
#ifndef BLOOM_MEMORY_H
#define BLOOM_MEMORY_H

#include "layer.h"
#include "why.h"

/* What a layer of @shape really takes: a multiple of 4 KiB. */
u64 bloom_memory_size(struct bloom_shape shape);
/* Whether @bytes more could be had now: 0, -EDQUOT for a limit that was set, or -ENOMEM. */
int bloom_memory_allows(u64 bytes);
/* The same, as -ENOMEM with a sentence about @what. */
int bloom_memory_check(u64 bytes, const char *what, struct bloom_why *why);
/* Zeroed, and aligned to a page. Fails with ERR_PTR() of those two errors, or of -EINTR. */
void *bloom_memory_get(struct bloom_shape shape);
void bloom_memory_put(void *blocks, struct bloom_shape shape);

#endif /* BLOOM_MEMORY_H */
