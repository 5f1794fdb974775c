/* SPDX-License-Identifier: GPL-2.0 */
/* System calls on descriptors. They go on after a signal, and fail with a bare negative errno. */
#ifndef KB_DESCRIPTOR_H
#define KB_DESCRIPTOR_H

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../filter/deps.h"

int kb_duplicate(int fd);
int kb_above_stdio(int fd);
int kb_open_at(int directory, const char *path, int flags);
ssize_t kb_read(int fd, void *bytes, size_t size);
ssize_t kb_read_at(int fd, void *bytes, size_t size, u64 offset);
int kb_write(int fd, const void *bytes, size_t size);
int kb_write_at(int fd, const void *bytes, size_t size, u64 offset);
u64 kb_bytes_left(int fd);

static inline int kb_open(const char *path, int flags)
{
	return kb_open_at(AT_FDCWD, path, flags);
}

#endif /* KB_DESCRIPTOR_H */
