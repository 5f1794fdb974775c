// SPDX-License-Identifier: GPL-2.0
/* The items that load a filter before it is timed. */
#include "ballast.h"
#include "bench.h"

bool ballast_next(struct work *work, uint64_t *first, uint64_t end)
{
	static uint64_t numbers[MOST_LINES];
	uint64_t i, next = *first;

	for (i = 0; i < ARRAY_SIZE(numbers) && next < end; i++)
		numbers[i] = next++;
	*first = next;
	*work = (struct work){
		.op = '+', .lines = i, .bare = (char *)numbers, .bare_size = i * BALLAST_WIDTH,
	};
	return i;
}
