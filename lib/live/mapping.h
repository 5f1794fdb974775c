/* SPDX-License-Identifier: GPL-2.0 */
/* Asking a live filter through a mapping of its layers, with no system call. */
#ifndef KB_MAPPING_H
#define KB_MAPPING_H

#include "../memory.h"

/* Returned in place of an answer: the caller has to use the ioctl. */
#define KB_UNMAPPED	(-EAGAIN)

/**
 * struct kb_mapping - a live filter's layers, as this process sees them
 * @counter: the module's generation, in the first page; NULL until the first question
 * @generation: the one that @table describes. @table is rewritten only once @counter differs.
 * @serves: the filter's fold if that generation can be asked through @table, and otherwise -1
 * @first_page: the same as @counter, but set once the fold is needed, which maps no layer
 * @fold_generation: the one in which @fold was read
 * @fold: the filter's, or the errno of reading that
 * @impossible: not even the first page can be mapped
 * @table: leads to the mapped blocks
 * @state: for @table
 * @memory: holds the mappings
 * @fd: the filter's node
 * @lock: held to change any other field. Questions take no lock.
 */
struct kb_mapping {
	const u32 *counter;
	u32 generation;
	int serves;
	const u32 *first_page;
	u32 fold_generation;
	int fold;
	bool impossible;
	struct bloom_table table;
	struct bloom_state state;
	struct kb_memory memory;
	int fd;
	struct mutex lock;	/* held by the one thread that renews @table */
};

void kb_mapping_init(struct kb_mapping *mapping, int fd);
void kb_mapping_destroy(struct kb_mapping *mapping);
int kb_mapping_ask(struct kb_mapping *mapping, const void *item, u32 size, int fold);
int kb_mapping_fold(struct kb_mapping *mapping);

#endif /* KB_MAPPING_H */
