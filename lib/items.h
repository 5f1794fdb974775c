/* SPDX-License-Identifier: GPL-2.0 */
/* What all handles share in doing items. */
#ifndef KB_ITEMS_H
#define KB_ITEMS_H

#include <kbloom.h>

#include "../filter/stream.h"
#include "handle.h"

/* An array's items are copied this many at a time, so that the copies stay in the cache. */
#define KB_GATHERED_BYTES	SZ_64K
#define KB_GATHERED_ITEMS	4096

/* Scattered items, copied side by side. Vector lanes read past the last, so there is slack. */
struct kb_gathered {
	u32 offsets[KB_GATHERED_ITEMS + 1];
	u8 data[KB_GATHERED_BYTES + 2 * BLOOM_LANE_BYTES];
};

static inline bool kb_is_finished(const struct kb_items *items)
{
	if (items->form == KB_TEXT)
		return items->batch.done_size == items->batch.size;
	return items->batch.done == items->count;
}

int kb_refused(struct kbloom *handle, int op, int err);
struct bloom_batch_args kb_batch_rest(const struct kbloom_batch *batch);
size_t kb_items_left(const struct kb_items *items);
int kb_check_first_fold(struct kbloom *handle, u32 old, u32 fold, bool has_items);
int kb_check_new_fold(struct kbloom *handle, const struct bloom_table *table, u32 fold);
void kb_append_answers(struct kbloom_batch *batch, const u8 *bits, size_t count);
int kb_run_one(struct kbloom *filter, int op, const void *item, size_t size, u32 fold);

/* These are in streams.c. */
struct bloom_column kb_gather(const struct kb_items *items, struct kb_gathered *to);
int kb_stream_items(struct bloom_filter *filter, struct kb_items *items);
int kb_hash_items(struct bloom_hashes *hashes, struct kb_items *items);
bool kb_add_hashes(struct bloom_filter *filter, const struct bloom_hashes *hashes);

#endif /* KB_ITEMS_H */
