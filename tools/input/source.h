/* SPDX-License-Identifier: GPL-2.0 */
/* A stream of bytes that can be looked into: a file, or an unpacker on top of another source. */
#ifndef INPUT_SOURCE_H
#define INPUT_SOURCE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "report.h"

struct source {
	/* Like read(2): returns what there is, and waits only if that is nothing. */
	ssize_t (*fetch)(struct source *source, void *bytes, size_t size);
	/* Only of an archive: go to its next file. Returns 1, or 0 after the last. */
	int (*advance)(struct source *source);
	void (*release)(struct source *source);
	struct source *below;
	const char *format;	/* the name of what it unpacks */
	const char *member;	/* the path of an archive's present file */
	int fd;			/* of a file or a pipe; otherwise -1 */
	atomic_ullong fetched;
	uint64_t limit;		/* the source ends once @fetched has reached this */
	bool ended;

	/* Bytes that were fetched and not yet taken. */
	char *next;
	size_t held;
	char ahead[64 << 10];
};

/*
 * Functions here return -1 or NULL on failure, and source_failure() then gives the same thread the
 * cause. That is empty if the input was merely stopped. One thread at a time may use a source.
 */
__printf(1, 2) int source_fail(const char *format, ...);
const char *source_failure(void);

/* Allocate a zeroed structure of @size bytes that starts with a source. */
void *source_new(size_t size, struct source *below);

/* "-" is standard input. */
struct source *source_open(const char *path);

/* The fetch of any source that has an @fd. */
ssize_t source_fetch_fd(struct source *source, void *bytes, size_t size);

/* Close a source, and return the one below it. */
struct source *source_close(struct source *source);
/* Close *@top and all below it, which leaves NULL. */
void source_close_all(struct source **top);

ssize_t source_read(struct source *source, void *bytes, size_t size);

/* Add to the held bytes. Returns how many came, which is 0 at the end. */
ssize_t source_hold_more(struct source *source);

/* Hold at least @size bytes. Returns 1, or 0 if the source ends before. */
int source_hold(struct source *source, size_t size);
void source_skip(struct source *source, size_t size);

/* Skip the zeros with which tapes, tar and xz pad their data. Returns as source_hold(). */
int source_skip_zeros(struct source *source);

#endif /* INPUT_SOURCE_H */
