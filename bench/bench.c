// SPDX-License-Identifier: GPL-2.0
/* What all parts of the timing program use. */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench.h"

void result_print(const struct result *result)
{
	printf("%s\t%s\t%s\t%s\t%.3f\t%lu\t%.3g\t%lu\t%lu\n", result->setup, result->keys,
	       result->work, result->door, result->value, result->bytes, result->predicted,
	       result->absent, result->wrong);
}

double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

void touch(const char *memory, size_t size)
{
	size_t i;

	for (i = 0; i < size; i += 64)
		asm volatile("" : : "r" (memory[i]));
}

uint64_t scaled(uint64_t count)
{
	return count * (atof(getenv("SCALE") ?: "") ?: 1);
}

int rounds(int usual)
{
	return atoi(getenv("ROUNDS") ?: "") ?: usual;
}

bool matches(const char *name, const char *patterns)
{
	char any[strlen(patterns) + sizeof("@()")];

	snprintf(any, sizeof(any), "@(%s)", patterns);
	return !fnmatch(any, name, FNM_EXTMATCH);
}
