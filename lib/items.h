/* SPDX-License-Identifier: GPL-2.0 */
/* What all handles share in doing items. */
#ifndef KB_ITEMS_H
#define KB_ITEMS_H

#include <kbloom.h>

#include "../filter/filter.h"
#include "handle.h"

/* Items are copied this many at a time, which stay in the cache. */
#define KB_PACKED_BYTES	SZ_64K
#define KB_PACKED_ITEMS	4096

int kb_refused(struct kbloom *handle, int op, int err);
struct bloom_batch_args kb_batch_rest(const struct kbloom_batch *batch);
size_t kb_items_left(const struct kb_items *items);
int kb_stream_items(struct bloom_filter *filter, struct kb_items *items);

#endif /* KB_ITEMS_H */
