/* SPDX-License-Identifier: GPL-2.0 */
/* Whole snapshots, to and from descriptors and memory. */
#ifndef KB_SNAPSHOTS_H
#define KB_SNAPSHOTS_H

#include "../filter/filter.h"

/**
 * struct kb_input - where a snapshot comes from
 * @fd: a descriptor, or else
 * @bytes: memory,
 * @size: and how much of it
 * @name: for messages, or NULL
 */
struct kb_input {
	int fd;
	const u8 *bytes;
	size_t size;
	const char *name;
};

/**
 * struct kb_output - where a snapshot goes
 * @fd: a descriptor, unless it goes
 * @to_memory: in which case
 * @bytes: returns that, for the caller to free() even after a failure
 * @name: for messages, or NULL
 * @is_new: @fd is an empty file, so zeros need not be written
 * @keeps_count: the snapshot is the next state of a file, and has its count of changes
 * @size: of the snapshot
 * @done: the bytes so far
 * @failed: the destination has refused some
 */
struct kb_output {
	int fd;
	bool to_memory;
	u8 *bytes;
	const char *name;
	bool is_new;
	bool keeps_count;
	u64 size;
	u64 done;
	bool failed;
};

void kb_progress(u64 done, u64 total);
int kb_read_failed(int err, const char *name);
bool kb_marks_are_whole(int fd, const struct bloom_header *header);
struct bloom_table *kb_input_table(const struct kb_input *input, struct bloom_allocator *alloc);
int kb_output_begin(struct kb_output *output, u64 size);
int kb_output_put(struct kb_output *output, const void *bytes, size_t size);
int kb_output_filter(struct kb_output *output, struct bloom_filter *filter);

#endif /* KB_SNAPSHOTS_H */
