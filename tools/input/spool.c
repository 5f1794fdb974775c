// SPDX-License-Identifier: GPL-2.0
/*
 * Looking far ahead in a source, as links.c must to reach a zip's index. A regular file is read
 * with pread(). The bytes of any other source wait in a temporary file until they are fetched.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "spool.h"

struct spool {
	struct source source;
	int waiting;		/* the temporary file, or -1 */
	uint64_t taken;		/* the offset in that file of the next byte to fetch */
	uint64_t kept;		/* that file's size */
};

static ssize_t read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	ssize_t got = pread(fd, bytes, size, offset);

	return got < 0 ? source_fail("cannot read: %m") : got;
}

static ssize_t fetch_spool(struct source *source, void *bytes, size_t size)
{
	struct spool *spool = (struct spool *)source;
	ssize_t got;

	if (spool->taken == spool->kept)
		return source_read(source->below, bytes, size);
	got = read_at(spool->waiting, bytes, size, spool->taken);
	spool->taken += MAX(got, 0);
	return got;
}

static void release_spool(struct source *source)
{
	close(((struct spool *)source)->waiting);
}

struct source *spool_open(struct source *below)
{
	struct spool *spool = source_new(sizeof(*spool), below);

	if (!spool)
		return NULL;
	spool->source.fetch = fetch_spool;
	spool->source.release = release_spool;
	spool->waiting = -1;
	return &spool->source;
}

bool source_is_spool(const struct source *source)
{
	return source->fetch == fetch_spool;
}

static int open_temporary(const char *directory)
{
	char *path = text_of("%s/bloomctl.XXXXXX", directory);
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd >= 0)
		unlink(path);
	free(path);
	return fd;
}

/* Have @size bytes wait in the temporary file, or all that the source below has left. */
static int keep(struct spool *spool, uint64_t size)
{
	const char *directory = getenv("TMPDIR");
	struct source *below = spool->source.below;

	if (!directory || !*directory)
		directory = P_tmpdir;
	if (spool->waiting < 0)
		spool->waiting = open_temporary(directory);
	while (spool->waiting >= 0) {
		ssize_t written;
		int more;

		if (spool->kept - spool->taken >= size)
			return 0;
		more = source_hold(below, 1);
		if (more <= 0)
			return more;
		written = write(spool->waiting, below->next, below->held);
		if (written < 0)
			break;
		source_skip(below, written);
		spool->kept += written;
	}
	return source_fail("cannot keep the rest of it in %s: %m; set TMPDIR, or unpack it first",
			   directory);
}

/* Copy bytes that lie @distance beyond those that have been fetched. */
static ssize_t peek_unfetched(struct spool *spool, char *bytes, size_t size, uint64_t distance)
{
	const struct source *below = spool->source.below;
	struct stat status;

	if (!below->below && !fstat(below->fd, &status) && S_ISREG(status.st_mode))
		return read_at(below->fd, bytes, size,
			       lseek(below->fd, 0, SEEK_CUR) - below->held + distance);
	if (keep(spool, distance + size))
		return -1;
	return read_at(spool->waiting, bytes, size, spool->taken + distance);
}

ssize_t spool_peek(struct source *spool, char *bytes, size_t size, uint64_t offset)
{
	size_t held = 0;
	ssize_t got;

	if (offset < spool->fetched) {
		size_t back = spool->fetched - offset;

		held = MIN(size, back);
		memcpy(bytes, spool->next + spool->held - back, held);
	}
	if (held == size)
		return size;
	got = peek_unfetched((struct spool *)spool, bytes + held, size - held,
			     offset + held - spool->fetched);
	return got < 0 ? -1 : (ssize_t)held + got;
}
