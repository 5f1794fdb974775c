// SPDX-License-Identifier: GPL-2.0
/* Where our doors put their answers. */
#include <string.h>

#include "answers.h"

static unsigned char answers[ANSWERS_SIZE];

void *answers_room(void)
{
	return memset(answers, 0, sizeof(answers));
}

size_t answers_count_bits(const struct work *work)
{
	size_t i, hits = 0;

	for (i = 0; i < work->lines; i++)
		hits += answers[i / 8] >> i % 8 & 1;
	return hits;
}
