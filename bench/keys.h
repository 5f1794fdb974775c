/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_KEYS_H
#define BENCH_KEYS_H

#include <stddef.h>

#define MOST_LINES	200000

/* The same lines twice: each after its operation, and bare. */
struct work {
	char op;		/* or 0 for a random mix of adds, questions and claims */
	size_t lines;
	char *text, *bare;
	size_t size, bare_size;
};

struct keys {
	const char *name;
	struct work all;	/* with a NUL for each operation */
	size_t *starts;		/* of each bare line, and of the end */
};

/* Read the first @lines lines of a file of distinct lines. */
void keys_open(struct keys *keys, const char *path, size_t lines);
/* Write out one edition of the keys. The work is valid until the next call. */
struct work keys_edition(const struct keys *keys, unsigned int edition, char op);
/* The bare lines of part @part of @parts. */
struct work keys_part(const struct keys *keys, size_t part, size_t parts);
/* Print a list for a command to read: @lines lines, with @distinct keys in them. */
void keys_print(const char *path, const char *format, size_t lines, size_t distinct);

#endif /* BENCH_KEYS_H */
