/* SPDX-License-Identifier: GPL-2.0 */
/* What a contender gives the race: a store, which holds a filter, and doors to it. */
#ifndef BENCH_DOOR_H
#define BENCH_DOOR_H

#include <string.h>

#include "bench.h"
#include "keys.h"

/* The filter to make. */
struct order {
	char words[96];		/* for ours */
	uint64_t items;		/* that it will hold */
	double p;
	uint64_t bits;		/* that our Bloom kind takes for those */
	uint64_t window;	/* in seconds, or 0 */
};

struct store {
	void *(*open)(const struct order *order);
	/* Add @count 8-byte numbers from @first on, which are in no work. */
	void (*fill)(void *filter, uint64_t first, uint64_t count);
	/* Add a work's bare lines, by the quickest way. */
	void (*add)(void *filter, const struct work *work);
	/* If there is one, it is called once the filter is loaded. */
	void (*ready)(void *filter);
	/* Fill in the memory and the predicted rate. */
	void (*describe)(void *filter, struct result *result);
	void (*close)(void *filter);
};

struct timing {
	double start, end;	/* in seconds */
	size_t hits;		/* answers that were 1 */
};

struct door {
	const char *name;
	const struct store *store;
	struct timing (*run)(void *filter, const struct work *work);
	bool prefixed;		/* it reads a work's text, and not its bare lines */
	bool asks_only;
};

/* Each list ends with a door that has no name. Those of a missing peer are empty. */
extern const struct door device_doors[], process_doors[], library_doors[];
extern const struct door boost_doors[], libbloom_doors[];

#define for_each_line(line, end, work)							\
	for (line = (work)->bare; line < (work)->bare + (work)->bare_size &&		\
	     (end = (const char *)rawmemchr(line, '\n')); line = end + 1)

#endif /* BENCH_DOOR_H */
