/* SPDX-License-Identifier: GPL-2.0 */
/* The stage from hashes to the rows of a static layer: kinds/ribbon.c, many words at once. */

/* A row has up to nine cache lines, so fewer items are prefetched than of the other kinds. */
#define ROWS_AHEAD	16

static __always_inline bool row_adds_up(struct bloom_row row, u32 k)
{
	u64v bits = WORD_NUMBERS, wrong = u64v_of(0);
	u32 word = 0;

	do {
		u64v picked = (u64v_load(row.groups + word) & row.first) ^
			      (u64v_load(row.groups + k + word) & row.second);

		wrong |= ((ones_in_words(picked) ^ u64v_of(row.sum) >> bits) & 1) << bits;
		bits += WORDS_AT_ONCE;
		word += WORDS_AT_ONCE;
	} while (word < k);
	/* The last vector may have read words beyond the k of a group. */
	wrong &= BIT_ULL(k) - 1;
	return no_bits(wrong);
}

static bool ask_one_row(const struct bloom_layer *layer, u64 hash)
{
	return row_adds_up(bloom_find_row(layer, hash), layer->shape.k);
}

static __always_inline void prefetch_row(struct bloom_row row, u32 k)
{
	u32 word;

	for (word = 0; word < 2 * k; word += BLOOM_BLOCK_WORDS)
		__builtin_prefetch(row.groups + word);
	__builtin_prefetch(row.groups + 2 * k - 1);
}

/* Answer for each item of @span. A row waits in a ring from its prefetch until its turn. */
static u32 ask_rows(const struct bloom_layer *shared, const struct bloom_span *span)
{
	const struct bloom_layer layer = *shared;
	const struct bloom_span items = *span;
	struct bloom_row ring[ROWS_AHEAD];
	size_t i;

	for (i = 0; i < items.count + ROWS_AHEAD; i++) {
		struct bloom_row *row = &ring[i % ROWS_AHEAD];

		if (i >= ROWS_AHEAD)
			items.answers[i - ROWS_AHEAD] = row_adds_up(*row, layer.shape.k);
		if (i < items.count) {
			*row = bloom_find_row(&layer, bloom_span_hash(&items, i));
			prefetch_row(*row, layer.shape.k);
		}
	}
	return 0;
}
