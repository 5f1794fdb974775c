/* SPDX-License-Identifier: GPL-2.0 */
/* A sorter: it takes any number of hashes, and gives them back in order and without repeats. */
#ifndef KB_SORTER_H
#define KB_SORTER_H

#include "../../filter/deps.h"

/* The top bits of a hash choose its range. */
#define KB_RANGE_BITS	11
#define KB_RANGES	(1U << KB_RANGE_BITS)

struct kb_sorter;

/* Hashes in memory. It starts as zeros, and its owner frees @hashes. */
struct kb_sorted {
	u64 *hashes;
	size_t count;
	size_t room;
};

/* Those that return an int fail with a bare errno. @directory has to outlive the sorter. */
struct kb_sorter *kb_sorter_create(const char *directory);
void kb_sorter_destroy(struct kb_sorter *sorter);
int kb_sorter_open_file(struct kb_sorter *sorter);

/* By one thread at a time. After a failure, the sorter lacks some hashes. */
int kb_sorter_add(struct kb_sorter *sorter, u64 hash);
/* Append one range to @sorted. Any number of threads may do so, while none adds. */
int kb_sorter_read(const struct kb_sorter *sorter, u32 range, struct kb_sorted *sorted);

#endif /* KB_SORTER_H */
