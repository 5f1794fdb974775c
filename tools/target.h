/* SPDX-License-Identifier: GPL-2.0 */
/* The filter that a command works on: a live one (-f) or a file (-F). */
#ifndef TARGET_H
#define TARGET_H

#include <kbloom.h>

#include "node.h"
#include "options.h"

#define MAX_BYTES_PATH	"/sys/module/bloom/parameters/max_bytes"

struct target {
	struct kbloom *filter;
	const char *name;	/* for messages: the node's path, or the file's */
	bool is_file;
};

enum target_use {
	TARGET_READ,	/* to ask, and to read statistics */
	TARGET_WRITE,	/* to change; this takes a file's lock, and says so if it must wait */
};

/* Dies with the cause and its remedy, such as a missing module, node or permission. */
struct target target_open(const struct options *options, enum target_use use);

/* The same for a live filter that the command line does not name. */
struct target target_open_live(const char *filter);

/* Say that the file @path is locked, before waiting for it. */
void say_waiting(const char *path);

/* Dies if they cannot be read. Of a file, this may read it all. */
struct kbloom_stats target_stats(const struct target *target);

/* Dies, with "cannot @verb", the target and the cause, if the library's @result is an error. */
void target_check(const struct target *target, int result, const char *verb);

/* Write a file's changes to disk. Returns false, having said why, if the old file is left. */
bool target_commit(const struct target *target);

/* Commit, with the same result, and give the handle back. */
bool target_close(struct target *target);

/*
 * Explain the library's last failure, whose negative errno is @error: its own sentence, and
 * what a user of bloomctl can do about it. Returns a new string.
 */
char *target_error(const struct target *target, int error);

#endif /* TARGET_H */
