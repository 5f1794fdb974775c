// SPDX-License-Identifier: GPL-2.0
/* From a column to a batch of items, and from those to their hashes. */
#include "batch.h"

/* With its slack, a batch has this many items. */
#define MAX_SLOTS	1024U

static void *new_array(struct bloom_batch *batch, size_t count, size_t size)
{
	void *array = kcalloc(count, size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);

	batch->arrays[batch->array_count++] = array;
	return array;
}

#define NEW_ARRAY(batch, field, count) \
	((batch)->field = new_array(batch, count, sizeof(*(batch)->field)))

/* A batch for texts of up to @text_size new bytes at a time, or NULL. */
struct bloom_batch *bloom_batch_create(const struct bloom_backend *backend, u32 text_size)
{
	struct bloom_batch *batch = kzalloc(sizeof(*batch), GFP_KERNEL_ACCOUNT);
	u32 slack = backend->stages->slack, slots = clamp(text_size / 4, 2 * slack, MAX_SLOTS);

	if (!batch)
		return NULL;
	batch->capacity = slots - slack;
	batch->text_size = text_size;
	batch->span.backend = backend;
	batch->span.scratch = &batch->scratch;
	if (NEW_ARRAY(batch, bitmap, DIV_ROUND_UP(text_size, 64) + slack / sizeof(u64)) &&
	    NEW_ARRAY(batch, start, slots) && NEW_ARRAY(batch, length, slots) &&
	    NEW_ARRAY(batch, ops, slots) && NEW_ARRAY(batch, span.answers, slots) &&
	    NEW_ARRAY(batch, span.high, slots) && NEW_ARRAY(batch, span.low, slots) &&
	    NEW_ARRAY(batch, scratch.ends, slots) && NEW_ARRAY(batch, scratch.edges, slots) &&
	    NEW_ARRAY(batch, scratch.classes, slots) && NEW_ARRAY(batch, scratch.ranks, slots) &&
	    NEW_ARRAY(batch, scratch.sorted_start, slots) &&
	    NEW_ARRAY(batch, scratch.sorted_length, slots) &&
	    NEW_ARRAY(batch, scratch.sorted_high, slots) &&
	    NEW_ARRAY(batch, scratch.sorted_low, slots) &&
	    NEW_ARRAY(batch, scratch.blocks, slots) && NEW_ARRAY(batch, scratch.listed, slots) &&
	    NEW_ARRAY(batch, scratch.positions, slots) &&
	    NEW_ARRAY(batch, scratch.sought_high, slots) &&
	    NEW_ARRAY(batch, scratch.sought_low, slots) &&
	    NEW_ARRAY(batch, scratch.sought_items, slots) &&
	    NEW_ARRAY(batch, scratch.found_items, slots) &&
	    NEW_ARRAY(batch, scratch.found, slots) &&
	    NEW_ARRAY(batch, scratch.depths, slots) && NEW_ARRAY(batch, scratch.open_ops, slots))
		return batch;
	bloom_batch_destroy(batch);
	return NULL;
}

void bloom_batch_destroy(struct bloom_batch *batch)
{
	if (!batch)
		return;
	while (batch->array_count)
		kfree(batch->arrays[--batch->array_count]);
	kfree(batch);
}

/*
 * Lanes read past an item's end, which they must not do near the end of the @size bytes of
 * text. Cut the batch before the first such item. If it starts with one, use no lanes.
 */
static void cut_before_end(struct bloom_batch *batch, size_t size, u32 longest)
{
	u32 i = 0;

	while ((u64)batch->start[i] + BLOOM_TEXT_SLACK(longest) <= size)
		i++;
	if (i)
		batch->span.count = i;
	else
		batch->lacks_slack = true;
}

/*
 * Fill @batch with items of @column from @first on. If that one is too long, or
 * does not lie within the data, this fails with -EMSGSIZE or -EINVAL.
 */
int bloom_batch_take(struct bloom_batch *batch, const struct bloom_column *column, size_t first)
{
	const struct bloom_column from = *column;
	u32 i, count = min_t(size_t, column->count - first, batch->capacity), longest = 0, last = 0;
	u32 *starts = batch->start, *sizes = batch->length;
	const size_t size = column->size;

	for (i = 0; i < count; i++) {
		u32 start = from.offsets[first + i], length = bloom_column_length(&from, first + i);
		bool within = (u64)start + length <= size;

		if (unlikely(!within || length > BLOOM_MAX_ITEM)) {
			if (!i)
				return within ? -EMSGSIZE : -EINVAL;
			break;
		}
		starts[i] = start;
		sizes[i] = length;
		longest = max(longest, length);
		last = max(last, start);
	}
	batch->text = column->data;
	batch->span.count = i;
	batch->lacks_slack = false;
	if ((u64)last + BLOOM_TEXT_SLACK(longest) > size)
		cut_before_end(batch, size, longest);
	return 0;
}

/* Hash the items in lanes where that is possible, and the others one by one. */
void bloom_batch_hash(struct bloom_batch *batch, const struct bloom_key *key)
{
	struct bloom_span *span = &batch->span;
	bool lanes = key->hash == BLOOM_HASH_JHASH && !batch->lacks_slack;
	u32 i;

	if (lanes) {
		bool any_too_long = bloom_run_stage(span->backend, jhash, batch, key->seed);

		if (!any_too_long)
			return;
	}
	for (i = 0; i < span->count; i++) {
		if (!lanes || batch->length[i] > BLOOM_LANE_BYTES) {
			u64 hash = bloom_hash(key, batch->text + batch->start[i], batch->length[i]);

			span->high[i] = upper_32_bits(hash);
			span->low[i] = lower_32_bits(hash);
		}
	}
}
