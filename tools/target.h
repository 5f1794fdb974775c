/* SPDX-License-Identifier: GPL-2.0 */
/* The filter that a command is about, and what the system knows of live ones. */
#ifndef TARGET_H
#define TARGET_H

#include <kbloom.h>
#include <stdbool.h>

#include "options.h"

/* The path of a filter's node, as a new string. @filter is as for kbloom_open(). */
char *node_of(const char *filter);

/* Whether there is a live filter of this name; "" is the default. It is false with no module. */
bool filter_exists(const char *name);

/* The name of the filter that a node leads to, whatever the node is called, or NULL. */
char *filter_behind(const char *node);

void load_module(void);

/* udev sets a new node's group and mode, and must have finished before anybody else does. */
void wait_for_udev(void);
/* Have its rules do so again, for the filter @name. */
void rerun_udev(const char *name);

/* A new string of all @count of them, with a space between each two. */
char *words_join(char *const *words, int count);

/* What they would give. Dies if they are bad, with a message that starts with @where. */
struct kbloom_stats words_size(const char *where, const char *words);

/* The same, and also dies unless they choose the rate or the memory, as a new filter's must. */
struct kbloom_stats words_size_new(const char *where, const char *words);

#define MAX_BYTES_PATH	"/sys/module/bloom/parameters/max_bytes"

struct target {
	struct kbloom *filter;
	const char *name;	/* for messages: the node's path, or the file's */
	bool is_file;
	bool is_ours;		/* a file that we have alone, and change all at once */
};

enum target_use {
	TARGET_READ,	/* to ask, and to read statistics */
	TARGET_SHARE,	/* to change, beside others */
	TARGET_WRITE,	/* to replace; this takes a file's lock, and says so if it must wait */
};

/* Dies with the cause and its remedy, such as a missing module, node or permission. */
struct target target_open(const struct options *options, enum target_use use);

/* The same for a live filter that the command line does not name. */
struct target target_open_live(const char *filter);

/* Become one of the writers of a file, and say so if that has to wait. Dies if it fails. */
void target_join(const struct target *target);

/* Say that the file @path is locked, before waiting for it. */
void say_waiting(const char *path);

/* Dies if they cannot be read. Of a file, this may read it all. */
struct kbloom_stats target_stats(const struct target *target);

/* Dies, with "cannot @verb", the target and the cause, if the library's @result is an error. */
void target_check(const struct target *target, int result, const char *verb);

/* Write a file's changes to disk. Returns false, having said why, if that fails. */
bool target_commit(const struct target *target);

/* Commit, with the same result, and give the handle back. */
bool target_close(struct target *target);

/*
 * Explain the library's last failure, whose negative errno is @error: its own sentence, and
 * what a user of bloomctl can do about it. Returns a new string.
 */
char *target_error(const struct target *target, int error);

#endif /* TARGET_H */
