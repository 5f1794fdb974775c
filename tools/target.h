/* SPDX-License-Identifier: GPL-2.0 */
/* What a command is about: a filter, live or in a file, its sizing words, and snapshots. */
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
/* Have udev's rules set the group and the mode of the filter @name again. */
void rerun_udev(const char *name);

/* A new string of all @count sizing words, with a space between each two. */
char *words_join(char *const *words, int count);

/*
 * The statistics of a filter that @words would make. Dies, with a message that starts with @where,
 * if they are bad. With @must_choose, as for a new filter, they have to give a rate or a size.
 */
struct kbloom_stats words_size(const char *where, const char *words, bool must_choose);

#define MAX_BYTES_PATH	"/sys/module/bloom/parameters/max_bytes"

struct target {
	struct kbloom *filter;
	const char *name;	/* for messages: the node's path, or the file's */
	bool is_file;
	bool is_list;		/* it only gathers the items that the file will be built from */
	bool is_ours;		/* a file that we have alone, and change all at once */
};

enum target_use {
	TARGET_READ,	/* to ask, and to read statistics */
	TARGET_SHARE,	/* to change, beside others */
	TARGET_WRITE,	/* to replace; this takes a file's lock, and says so if it must wait */
};

/* Dies with the cause and its remedy, such as a missing module, node or permission. */
struct target target_open(const struct options *options, enum target_use use);

/* Like target_open(), for a live filter that the command line does not name. */
struct target target_open_live(const char *filter);

/* Become one of the writers of a file, and say so if that has to wait. Dies if it fails. */
void target_join(const struct target *target);

/*
 * Call this each time that the file @path is found locked. Returns the flags for the next try:
 * KBLOOM_NOWAIT, after a pause; or else 0, after a note, once the wait has lasted a second.
 * @since is when it began, by CLOCK_MONOTONIC.
 */
unsigned int wait_for_writer(const char *path, double since);

/* Dies if the statistics cannot be read. */
struct kbloom_stats target_stats(const struct target *target);

/* The fold of the filter that has these @stats. */
enum kbloom_fold fold_in(const struct kbloom_stats *stats);

/* Give a file this @fold if it has none, and no items. Dies if that cannot be written. */
void target_offer_fold(const struct target *target, enum kbloom_fold fold);

/* Dies, with "cannot @verb", the target and the cause, if the library's @result is an error. */
void target_check(const struct target *target, int result, const char *verb);

/* Write a file's changes to disk. Returns false, having said why, if that fails. */
bool target_commit(const struct target *target);

/* Commit as target_commit() does, and close the handle. */
bool target_close(struct target *target);

/*
 * Explain the library's last failure, whose negative errno is @error: its own sentence, and
 * what a user of bloomctl can do about it. Returns a new string.
 */
char *target_error(const struct target *target, int error);

/* Dies, with the cause and its remedy, if creating or removing the live filter @name failed. */
void check_managed(int result, const char *verb, const char *name);

/* kbloom_save(), which says so if it has to wait for a writer of @path. */
int save_to_file(struct kbloom *filter, const char *path);

/* Show the progress of snapshots from now on. */
void watch_snapshots(void);

#endif /* TARGET_H */
