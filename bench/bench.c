// SPDX-License-Identifier: GPL-2.0
/* The timing program's commands. bench/run calls them, and a profiler can too. */
#include <err.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench.h"
#include "keys.h"
#include "preempt.h"
#include "race.h"
#include "storage.h"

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

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	if (argc > 4 && !strcmp(argv[1], "race"))
		race(argv[2], argv[3], argv + 4, argc - 4);
	else if (argc == 6 && !strcmp(argv[1], "print"))
		keys_print(argv[2], argv[3], atol(argv[4]), atol(argv[5]));
	else if (argc == 2 && !strcmp(argv[1], "preempt"))
		time_preemption();
	else if (argc == 2 && !strcmp(argv[1], "load"))
		time_loads();
	else if (argc == 2 && !strcmp(argv[1], "bytes"))
		measure_bytes();
	else
		errx(2, "usage: bench race SETUP 'DOOR:WORK|...' KEY-FILE...\n"
			"       bench print KEY-FILE plain|halved|fields|json LINES DISTINCT\n"
			"       bench preempt|load|bytes");
	return 0;
}
