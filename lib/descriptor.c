// SPDX-License-Identifier: GPL-2.0
/* System calls on descriptors. */
#include <poll.h>

#include "descriptor.h"

int kb_duplicate(int fd)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	return copy < 0 ? -errno : copy;
}

/* In a program that has closed its output, what it prints must not end up in a filter. */
int kb_above_stdio(int fd)
{
	int moved;

	if (fd < 0 || fd > STDERR_FILENO)
		return fd;
	moved = kb_duplicate(fd);
	close(fd);
	return moved;
}

/* A file that this creates has mode 0600. */
int kb_open_at(int directory, const char *path, int flags)
{
	int fd;

	do
		fd = openat(directory, path, flags | O_CLOEXEC | O_NOCTTY, 0600);
	while (fd < 0 && errno == EINTR);
	return fd < 0 ? -errno : kb_above_stdio(fd);
}

/* Whether to repeat a call that has just failed. If @fd does not block, this waits for @event. */
static bool worth_retrying(int fd, short event)
{
	if (errno != EAGAIN)
		return errno == EINTR;
	return poll(&(struct pollfd){ fd, event }, 1, -1) >= 0 || errno == EINTR;
}

ssize_t kb_read(int fd, void *bytes, size_t size)
{
	ssize_t got;

	do
		got = read(fd, bytes, size);
	while (got < 0 && worth_retrying(fd, POLLIN));
	return got < 0 ? -errno : got;
}

/* Stops short only at the end of the file. */
ssize_t kb_read_at(int fd, void *bytes, size_t size, u64 offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = pread(fd, bytes + done, size - done, offset + done);

		if (got > 0)
			done += got;
		else if (!got)
			break;
		else if (errno != EINTR)
			return -errno;
	}
	return done;
}

/* Writes all, or fails. */
int kb_write(int fd, const void *bytes, size_t size)
{
	size_t done = 0;

	while (done < size) {
		ssize_t put = write(fd, bytes + done, size - done);

		if (put >= 0)
			done += put;
		else if (!worth_retrying(fd, POLLOUT))
			return -errno;
	}
	return 0;
}

/* Writes all to a regular file, or fails. After a short write, the next one tells the cause. */
int kb_write_at(int fd, const void *bytes, size_t size, u64 offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t put = pwrite(fd, bytes + done, size - done, offset + done);

		if (put <= 0)
			return put ? -errno : -ENOSPC;
		done += put;
	}
	return 0;
}

/* What there is still to read, or 0 if that cannot be known. */
u64 kb_bytes_left(int fd)
{
	off_t at = lseek(fd, 0, SEEK_CUR);
	struct stat status;

	if (at < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode) || status.st_size < at)
		return 0;
	return status.st_size - at;
}
