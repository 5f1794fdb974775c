// SPDX-License-Identifier: GPL-2.0
/* Splits and hashes a batch: by its stage where that suits, and otherwise an item at a time. */
#include <linux/siphash.h>

#include "bloom_path.h"

bool bloom_avx2_on __ro_after_init;

static void split_fixed(struct bloom_batch *batch, u32 width, struct bloom_cursor *cursor)
{
	u32 i;

	batch->count = min((cursor->end - cursor->line) / width, batch->capacity);
	for (i = 0; i < batch->count; i++, cursor->line += width) {
		batch->start[i] = cursor->line;
		batch->length[i] = width;
	}
	cursor->scanned = batch->count == batch->capacity ? cursor->line : cursor->end;
}

/* Returns true for the usual case: one line, which is not empty. */
static bool split_unmarked(struct bloom_batch *batch, const struct bloom_format *format,
			   struct bloom_cursor *cursor)
{
	u32 at = cursor->scanned, prefix = format->op == BLOOM_MIXED, count = 0;
	const u8 *text = batch->text;

	while (at < cursor->end && count < batch->capacity) {
		at = min(bloom_find(text, at, cursor->end, format->separator), cursor->end);
		if (at == cursor->end)
			break;
		batch->start[count] = cursor->line + prefix;
		batch->length[count++] = bloom_line_end(format, text, cursor->line, at) -
					 (cursor->line + prefix);
		cursor->line = ++at;
	}
	batch->count = count;
	cursor->scanned = at;
	return count == 1 && batch->length[0] + prefix;
}

/* Fill @batch with the next items. Returns false if they have yet to be sorted out. */
bool bloom_batch_split(struct bloom_batch *batch, const struct bloom_format *format,
		       struct bloom_cursor *cursor)
{
	if (cursor->marks)
		return bloom_run_stage(batch, split, batch, format, cursor);
	if (!format->width)
		return split_unmarked(batch, format, cursor);
	split_fixed(batch, format->width, cursor);
	return true;
}

static __always_inline void hash_one(struct bloom_batch *batch, u32 i, struct bloom_key key)
{
	const u8 *item = batch->text + batch->start[i];
	u64 hash;

	if (key.hash == BLOOM_JHASH)
		hash = bloom_jhash(item, batch->length[i], key.seed, batch->padded);
	else
		hash = siphash(item, batch->length[i], &(siphash_key_t){ { key.seed, ~key.seed } });
	batch->hash[0][i] = upper_32_bits(hash);
	batch->hash[1][i] = lower_32_bits(hash);
}

static noinline void hash_many(struct bloom_batch *batch, struct bloom_key key)
{
	bool lanes = key.hash == BLOOM_JHASH && batch->padded;
	u32 i;

	if (lanes && !bloom_run_stage(batch, jhash, batch, key.seed))
		return;
	for (i = 0; i < batch->count; i++)
		if (!lanes || batch->length[i] > BLOOM_LANE_BYTES)
			hash_one(batch, i, key);
}

void bloom_batch_hash(struct bloom_batch *batch, struct bloom_key key)
{
	if (batch->count == 1)
		hash_one(batch, 0, key);
	else
		hash_many(batch, key);
}
