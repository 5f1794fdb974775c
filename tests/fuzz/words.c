// SPDX-License-Identifier: GPL-2.0
/* Sizing words: refused with a sentence, or resolved to a filter that keeps what they say. */
#include "filter/words.h"
#include "fuzz.h"

static void fuzz(struct input input)
{
	char *words = strndupa((const char *)input.at, input.size);
	struct bloom_sizing given = { }, sizing;
	struct bloom_why why = { };
	struct bloom_decimal text;
	struct bloom_shape shape;
	int err = bloom_sizing_parse(&given, words, &why);
	double p;

	sizing = given;
	err = err ?: bloom_sizing_resolve(&sizing, &why);
	if (err) {
		assert((err == -EINVAL || err == -ENOMEM) && *why.text);
		return;
	}
	shape = bloom_sizing_shape(&sizing);
	assert(shape.blocks && shape.k && shape.k <= BLOOM_MAX_K);
	assert(sizing.m == bloom_shape_bits(shape) * bloom_sizing_layers(&sizing));
	assert(!given.m || (sizing.m >= given.m && sizing.m - given.m < 3 * BLOOM_BLOCK_BITS));
	assert(sizing.k == (given.k ?: sizing.k) && sizing.p == (given.p ?: sizing.p));
	assert(sizing.n && sizing.n <= bloom_shape_bits(shape) &&
	       sizing.n == (given.n ?: sizing.n));
	assert(sizing.p >= BLOOM_MIN_P && sizing.p <= BLOOM_MAX_P);
	assert(bloom_kinds[sizing.kind]->expected(shape, sizing.n) <= sizing.p);
	p = strtod(bloom_chance_text(sizing.p, &text), NULL) * 0x1p64;
	assert(p > sizing.p * 0.99999 && p < sizing.p * 1.00001);
}
