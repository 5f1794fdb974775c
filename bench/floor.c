// SPDX-License-Identifier: GPL-2.0
/* What no filter behind write() can avoid: a copy of the input, and a prefetched load a block. */
#include <stdlib.h>
#include <string.h>

#include "bench.h"

#define CHUNK	(16 << 10)
#define AHEAD	24

struct floor {
	char *memory;
	uint64_t blocks, probes;
};

static void *floor_open(const struct setup *setup)
{
	struct floor *floor = malloc(sizeof(*floor));

	*floor = (struct floor){ huge_alloc(setup->bits / 8), setup->bits / 512, (setup->k +
										  7) / 8 };
	return floor;
}

static void floor_fill(void *filter, uint64_t count)
{
}

static uint64_t floor_bytes(void *filter)
{
	return ((struct floor *)filter)->blocks * 64;
}

static void floor_close(void *filter)
{
	huge_free(((struct floor *)filter)->memory);
	free(filter);
}

static const char *block(const struct floor *floor, uint64_t i)
{
	uint64_t hash = i * 0x9e3779b97f4a7c15;

	return floor->memory + ((hash ^ hash << 29) >> 32) * floor->blocks / (1ULL << 32) * 64;
}

static long floor_run(void *filter, const struct work *work)
{
	const struct floor floor = *(struct floor *)filter;
	static char chunk[CHUNK];
	uint64_t i, sum = 0;

	for (i = 0; i < work->size; i += CHUNK) {
		memcpy(chunk, work->text + i, work->size - i < CHUNK ? work->size - i : CHUNK);
		asm volatile("" : : "r" (chunk) : "memory");
	}
	for (i = 0; i < work->lines * floor.probes; i++) {
		__builtin_prefetch(block(&floor, i + AHEAD));
		sum += *block(&floor, i);
	}
	return sum;
}

const struct contender floor_contender = {
	"floor", floor_open, floor_fill, floor_bytes, floor_close, { { "floor", floor_run } },
};
