/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_H
#define BENCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))

#define MOST_LINES		500000

/* A filter to time, loaded with @items. */
struct setup {
	const char *name;
	const char *words;
	uint64_t bits;		/* what a peer gets */
	int k;
	uint64_t items;
	bool layered;		/* Boost has nothing like it */
};

/* The same lines twice: each after its operation, and bare. */
struct work {
	char op;		/* or 0 for a mix */
	size_t lines;
	char *text, *bare;
	size_t size, bare_size;
};

/* One way to use a filter. Returns the answers that were 1, or -1 to sit this work out. */
struct method {
	const char *name;
	long (*run)(void *filter, const struct work *work);
};

struct contender {
	const char *name;
	/* Returns NULL to sit this setup out. */
	void *(*open)(const struct setup *setup);
	/* Add the 8-byte numbers from 0 to @count, which are in no work. */
	void (*fill)(void *filter, uint64_t count);
	uint64_t (*bytes)(void *filter);
	void (*close)(void *filter);
	struct method methods[5];
};

extern const struct contender device_contender, module_contender, floor_contender;
extern const struct contender boost_contender, libbloom_contender;

/* keys.c */
size_t keys_open(const char *kind, size_t most);
int keys_print(const char *kind, size_t count, const char *path, const char *other_path);
void work_make(struct work *work, char op, bool absent);
void work_free(struct work *work);

/* preempt.c */
int time_preemption(void);

/* bench.c */
double seconds(void);
void *huge_alloc(size_t size);
void huge_free(void *memory);
/* Set by a method that times itself. */
extern double own_seconds;

#endif /* BENCH_H */
