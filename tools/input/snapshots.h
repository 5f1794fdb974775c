/* SPDX-License-Identifier: GPL-2.0 */
/* Opening the snapshots that a command names, which may be packed as lists are. */
#ifndef INPUT_SNAPSHOTS_H
#define INPUT_SNAPSHOTS_H

#include <kbloom.h>

/* A snapshot's @path of "-" is standard input or output. */
bool is_standard(const char *path);

/* What messages call the snapshot that is read from @path. */
const char *input_name(const char *path);

/* Both return a descriptor. If they fail, they say why; the first returns -1, the second dies. */
int try_open_snapshot(const char *path);
int open_snapshot(const char *path);

/* Open the snapshot at @path as a filter. Returns NULL, having said why, if that fails. */
struct kbloom *read_snapshot(const char *path);

#endif /* INPUT_SNAPSHOTS_H */
