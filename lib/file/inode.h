/* SPDX-License-Identifier: GPL-2.0 */
/* What the system tells of an open file: where it lies, and whether it is still at its path. */
#ifndef KB_INODE_H
#define KB_INODE_H

#include "../descriptor.h"

/* A handle in use looks this often whether its path still leads to what it has mapped. */
#define KB_LOOK_NS	(NSEC_PER_SEC / 100)
/* So often in a row, a file may be replaced just as we have got its lock. */
#define KB_MOST_MOVES	10000

/* 1 if this machine alone has the file, so that its locks and pages can be shared; 0; or errno. */
int kb_can_share(int fd);
bool kb_is_on_nfs(int fd);
bool kb_is_on_overlay(int fd);
bool kb_is_mount_point(int fd);

/* Stays the same only while the kernel's cache of the file can have lost nothing; or 0. */
u64 kb_identity(int fd);

#define KB_MOVED	1

/*
 * Returns 0 if @fd is the file at @path, KB_MOVED if another is there, or a bare errno.
 * That is -ESTALE if the path leads to no file that has a name.
 */
int kb_compare_with_path(int fd, const char *path);
/* The same, and explains an error with the file's @name. */
int kb_check_path(int fd, const char *path, const char *name);
bool kb_is_at(int fd, const char *path);
bool kb_is_gone(const char *path);
int kb_fail_stale(const char *name);
int kb_fail_overwritten(const char *name);
int kb_fail_restless(const char *name);

/* For a change that their mappings do not show: wait until all handles are due to look. */
void kb_await_looks(void);

#endif /* KB_INODE_H */
