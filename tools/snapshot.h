/* SPDX-License-Identifier: GPL-2.0 */
/* save, load, merge and verify. */
#ifndef SNAPSHOT_H
#define SNAPSHOT_H

#include <kbloom.h>

#include "options.h"

int run_save(const struct options *options);
int run_load(const struct options *options);
int run_merge(const struct options *options);
int run_verify(const struct options *options);

/* Returns a descriptor, or dies. A @path of "-" is standard input. */
int open_snapshot(const char *path);

/* The same as a filter. Returns NULL, having said why, if it is none. */
struct kbloom *read_snapshot(const char *path);

/* Show the progress of snapshots from now on. */
void watch_snapshots(void);

#endif /* SNAPSHOT_H */
