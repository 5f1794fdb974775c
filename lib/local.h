/* SPDX-License-Identifier: GPL-2.0 */
/* Handles whose filter is in this process: private ones, and files of an exclusive writer. */
#ifndef KB_LOCAL_H
#define KB_LOCAL_H

#include "handle.h"
#include "memory.h"
#include "writer.h"

/**
 * struct kb_local - a handle with its own filter
 * @handle: what the caller has
 * @writer: for a file that is open for writing; or NULL
 * @read_only: NULL, or why it takes no changes, as the rest of a sentence
 * @turn: held between kbloom_begin_turn() and kbloom_end_turn()
 * @holder: the thread that does, or 0. It changes under the filter's lock.
 * @memory: that of its tables
 * @filter: the filter
 * @name: what messages call it
 */
struct kb_local {
	struct kbloom handle;
	struct kb_writer *writer;
	const char *read_only;
	struct mutex turn;	/* see above */
	pthread_t holder;
	struct kb_memory memory;
	struct bloom_filter filter;
	char name[];
};

struct kb_local *kb_local_read(const struct kb_input *input);
struct kb_local *kb_local_open_to_write(const char *path, const char *name, bool wait);
void kb_local_destroy(struct kb_local *local);
struct kbloom *kb_local_handle(struct kb_local *local);
struct kb_writer *kb_writer_of(struct kbloom *handle);

#endif /* KB_LOCAL_H */
