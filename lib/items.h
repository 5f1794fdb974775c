/* SPDX-License-Identifier: GPL-2.0 */
/* What the sorts of handle share in doing items. */
#ifndef KB_ITEMS_H
#define KB_ITEMS_H

#include "sort.h"

int kb_refused(struct kbloom *handle, int op, int err);
struct bloom_batch_args kb_batch_rest(const struct kbloom_batch *batch);
struct bloom_format kb_batch_format(const struct kbloom_batch *batch);
size_t kb_batch_count(const struct kbloom_batch *batch);
int kb_run_singly(struct kbloom *handle, struct kbloom_batch *batch, size_t most,
		  int (*one)(struct kbloom *handle, int op, const void *item, size_t size));

#endif /* KB_ITEMS_H */
