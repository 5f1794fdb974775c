/* SPDX-License-Identifier: GPL-2.0 */
/* A stream of bytes that can be looked into: a file, or a decoder on top of another source. */
#ifndef INPUT_SOURCE_H
#define INPUT_SOURCE_H

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "report.h"

struct source {
	/* Like read(2): returns what there is, and waits only if that is nothing. */
	ssize_t (*fetch)(struct source *source, void *bytes, size_t size);
	void (*release)(struct source *source);
	struct source *below;
	int fd;			/* of a file; otherwise -1 */
	uint64_t fetched;
	bool ended;

	/* Bytes that were fetched and not yet taken. */
	char *next;
	size_t held;
	char ahead[64 << 10];
};

/*
 * Functions here return -1 or NULL on failure, and source_failure() then has the cause. That is
 * empty if the input was merely stopped. Only one thread at a time may use sources.
 */
__printf(1, 2) int source_fail(const char *format, ...);
const char *source_failure(void);

/* Allocate a zeroed structure of @size bytes that starts with a source. */
void *source_new(size_t size, struct source *below);

/* "-" is standard input. */
struct source *source_open(const char *path);

/* Close a source and all below it. */
void source_close(struct source *source);

ssize_t source_read(struct source *source, void *bytes, size_t size);

/* Add to the held bytes. Returns how many came, which is 0 at the end. */
ssize_t source_hold_more(struct source *source);
void source_skip(struct source *source, size_t size);

/*
 * Libraries that are loaded only when the input needs them. A script may run "check -F" once for
 * each question, and nearly all of that is start-up: it takes 1.1 ms as it is, 1.5 ms linked with
 * the decoders and yajl, and 3 ms with libarchive too.
 */

/* Returns NULL, and leaves the reason to dlerror(), if the library is not installed. */
#define DYNAMIC_OPEN(soname)		dlopen(soname, RTLD_NOW)

/* A function of an open library, with the type that the library's header gives it. */
#define DYNAMIC(library, function)	((typeof(&function))dlsym(library, #function))

#endif /* INPUT_SOURCE_H */
