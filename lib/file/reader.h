/* SPDX-License-Identifier: GPL-2.0 */
/* A file's reader: it answers questions from an image, and keeps that up with the path. */
#ifndef KB_READER_H
#define KB_READER_H

#include "../handle.h"
#include "image.h"

/**
 * struct kb_reader - the part of a handle that only reads its file
 * @image: the file
 * @lock: for changing @image and @is_remote. Questions take no lock.
 * @is_remote: the file cannot be shared
 * @writer_look: when the handle's writer is to look at the path again
 * @path: where the file is, whatever the working directory
 * @handle: whose part it is
 */
struct kb_reader {
	struct kb_image image;
	struct mutex lock;	/* a fork waits for it */
	bool is_remote;
	u64 writer_look;
	const char *path;
	struct kbloom *handle;
};

/* The coarse clock is read with no system call, whatever the clock source. */
static inline u64 kb_coarse_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static inline const char *kb_reader_name(const struct kb_reader *reader)
{
	return reader->image.filter.name;
}

static inline bool kb_reader_is_outdated(const struct kb_reader *reader)
{
	return unlikely(READ_ONCE(reader->image.version) < BLOOM_SNAPSHOT_VERSION);
}

/* All of these explain their failures. kb_reader_close() follows also an open that has failed. */
int kb_reader_open(struct kb_reader *reader, const char *path, const char *name);
void kb_reader_close(struct kb_reader *reader);
int kb_reader_follow(struct kb_reader *reader, bool now);
void kb_reader_look_soon(struct kb_reader *reader);

int kb_reader_ask(struct kb_reader *reader, const void *item, u32 size);
int kb_reader_ask_many(struct kb_reader *reader, struct kb_items *items);
int kb_reader_stats(struct kb_reader *reader, struct kbloom_stats *stats);
int kb_reader_write(struct kb_reader *reader, struct kb_output *output);
struct bloom_table *kb_reader_copy(struct kb_reader *reader, struct bloom_allocator *alloc);

#endif /* KB_READER_H */
