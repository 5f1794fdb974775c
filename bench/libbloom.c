// SPDX-License-Identifier: GPL-2.0
/* libbloom's one door: a call for each item, on a filter that it sizes for our rate. */
#include "door.h"

#ifdef HAVE_LIBBLOOM
#include <bloom.h>
#include <err.h>
#include <stdlib.h>

#include "huge.h"

#define PATTERN_WORDS	4096

static void *libbloom_open(const struct order *order)
{
	struct bloom *filter = malloc(sizeof(*filter));

	if (bloom_init(filter, order->items, order->p))
		errx(1, "libbloom refuses %lu items", order->items);
	free(filter->bf);
	filter->bf = memset(huge_alloc(filter->bytes + 8), 0, filter->bytes);
	return filter;
}

/* Real adds would take a minute, so set as many bits as they would, in a repeating pattern. */
static void fill(void *opaque, uint64_t first, uint64_t count)
{
	struct bloom *filter = opaque;
	uint64_t pattern[PATTERN_WORDS] = { }, *words = (uint64_t *)filter->bf;
	size_t i, sets = 64.0 * PATTERN_WORDS * count * filter->hashes / filter->bits;

	for (i = 0; i < sets; i++)
		pattern[lrand48() % PATTERN_WORDS] |= 1ULL << lrand48() % 64;
	for (i = 0; i < (filter->bytes + 7) / 8; i++)
		words[i] |= pattern[i % PATTERN_WORDS];
}

/* Its add tells whether the item was there, and so is a claim too. */
static struct timing run(void *filter, const struct work *work)
{
	int (*call)(struct bloom *filter, const void *item, int size) =
		work->op == '?' ? bloom_check : bloom_add;
	double start = seconds();
	const char *line, *end;
	size_t hits = 0;

	for_each_line(line, end, work)
		hits += call(filter, line, end - line);
	return (struct timing){ start, seconds(), hits };
}

static void add(void *filter, const struct work *work)
{
	run(filter, work);
}

static void describe(void *filter, struct result *result)
{
	result->bytes = ((struct bloom *)filter)->bytes;
	result->predicted = ((struct bloom *)filter)->error;
}

static void libbloom_close(void *filter)
{
	huge_free(((struct bloom *)filter)->bf);
	free(filter);
}

static const struct store store = { libbloom_open, fill, add, NULL, describe, libbloom_close };

const struct door libbloom_doors[] = { { "libbloom", &store, run }, { } };
#else
const struct door libbloom_doors[] = { { } };
#endif
