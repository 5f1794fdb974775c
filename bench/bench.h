/* SPDX-License-Identifier: GPL-2.0 */
/* What all parts of the timing program use. */
#ifndef BENCH_H
#define BENCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))

/* One line of output, as report.py reads it. */
struct result {
	const char *setup, *keys, *work, *door;
	double value;		/* nanoseconds an item, unless the work says otherwise */
	uint64_t bytes;		/* the filter's memory, or 0 */
	double predicted;	/* its false-positive rate when loaded, or 0 */
	uint64_t absent, wrong;	/* absent items asked for, and those that it found */
};

void result_print(const struct result *result);

double seconds(void);
/* Read each cache line. */
void touch(const char *memory, size_t size);
/* @count times $SCALE. */
uint64_t scaled(uint64_t count);
/* $ROUNDS, or else @usual. */
int rounds(int usual);
/* @patterns are the shell's, with '|' between them. */
bool matches(const char *name, const char *patterns);

#endif /* BENCH_H */
