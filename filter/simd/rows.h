/* SPDX-License-Identifier: GPL-2.0 */
/* The stage from hashes to the rows of a static layer: kinds/ribbon.c, many words at once. */

/* A row has up to nine cache lines, so fewer items are prefetched than of the other kinds. */
#define ROWS_AHEAD	16

static __always_inline bool row_adds_up(const struct bloom_row *row, u32 k)
{
	u32 word = 0, sum = 0;

	do {
		u64v picked = (u64v_load(row->groups + word) & row->first) ^
			      (u64v_load(row->groups + k + word) & row->second);

		sum |= odd_words(ones_in_words(picked)) << word;
		word += WORDS_AT_ONCE;
	} while (word < k);
	/* The last vector may have read words beyond the k of a group. */
	return !((sum ^ row->sum) & (BIT(k) - 1));
}

static bool ask_one_row(const struct bloom_layer *layer, u64 hash)
{
	struct bloom_row row;

	bloom_find_row(layer, hash, &row);
	return row_adds_up(&row, layer->shape.k);
}

static __always_inline void prefetch_row(const struct bloom_row *row, u32 k)
{
	u32 word = 0;

	do {
		__builtin_prefetch(row->groups + word);
		word += BLOOM_BLOCK_WORDS;
	} while (word < 2 * k);
	__builtin_prefetch(row->groups + 2 * k - 1);
}

/* Answer for each item of @span. A row waits in a ring from its prefetch until its turn. */
static u32 ask_rows(const struct bloom_layer *shared, const struct bloom_span *span)
{
	/* No call is given this copy, so all that follows from it stays in registers. */
	const struct bloom_layer layer = *shared;
	const struct bloom_level first = bloom_level_at(&layer, 0, 0);
	const struct bloom_span items = *span;
	struct bloom_row ring[ROWS_AHEAD];
	size_t i;

	for (i = 0; i < items.count + ROWS_AHEAD; i++) {
		struct bloom_row *row = &ring[i % ROWS_AHEAD];

		if (i >= ROWS_AHEAD)
			items.answers[i - ROWS_AHEAD] = row_adds_up(row, layer.shape.k);
		if (i >= items.count)
			continue;
		if (!bloom_level_row(&layer, first, bloom_span_hash(&items, i), row))
			bloom_find_bumped_row(shared, bloom_span_hash(&items, i), row);
		prefetch_row(row, layer.shape.k);
	}
	return 0;
}
