// SPDX-License-Identifier: GPL-2.0
/* What all sources share: their look-ahead and their failures. Also the source that is a file. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "source.h"
#include "stop.h"

static _Thread_local char failure[512];

int source_fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(failure, sizeof(failure), format, args);
	va_end(args);
	return -1;
}

const char *source_failure(void)
{
	return failure;
}

void *source_new(size_t size, struct source *below)
{
	struct source *source = calloc(1, size);

	if (!source) {
		source_fail("%m");
		return NULL;
	}
	source->below = below;
	source->fd = -1;
	source->limit = UINT64_MAX;
	source->next = source->ahead;
	return source;
}

ssize_t source_fetch_fd(struct source *file, void *bytes, size_t size)
{
	while (stop_wait_for_input(file->fd)) {
		ssize_t got = read(file->fd, bytes, size);

		if (got >= 0)
			return got;
		if (errno != EAGAIN && errno != EINTR)
			return source_fail("cannot read: %m");
	}
	return -1;
}

/* A file that is also our output would never end, so it is read only as far as it goes now. */
static void limit_if_output(struct source *file)
{
	struct stat input, output;

	if (!fstat(file->fd, &input) && !fstat(STDOUT_FILENO, &output) && S_ISREG(input.st_mode) &&
	    input.st_dev == output.st_dev && input.st_ino == output.st_ino)
		file->limit = MAX(input.st_size - lseek(file->fd, 0, SEEK_CUR), 0);
}

struct source *source_open(const char *path)
{
	struct source *file = source_new(sizeof(*file), NULL);

	if (!file)
		return NULL;
	file->fetch = source_fetch_fd;
	/* Without O_NONBLOCK, a FIFO would wait for its writer here, where nothing can stop it. */
	file->fd = strcmp(path, "-") ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : STDIN_FILENO;
	if (file->fd >= 0) {
		limit_if_output(file);
		return file;
	}
	source_fail("cannot open: %m");
	free(file);
	return NULL;
}

struct source *source_close(struct source *source)
{
	struct source *below = source->below;

	if (source->release)
		source->release(source);
	if (source->fd > STDERR_FILENO)
		close(source->fd);
	free(source);
	return below;
}

void source_close_all(struct source **top)
{
	while (*top)
		*top = source_close(*top);
}

/* A terminal can give more after its end, so a source that has ended is never asked again. */
static ssize_t fetch(struct source *source, void *bytes, size_t size)
{
	uint64_t left = source->ended ? 0 : source->limit - source->fetched;
	ssize_t got = left ? source->fetch(source, bytes, MIN(size, left)) : 0;

	source->ended = !got;
	source->fetched += MAX(got, 0);
	return got;
}

ssize_t source_read(struct source *source, void *bytes, size_t size)
{
	if (!source->held)
		return fetch(source, bytes, size);
	size = MIN(size, source->held);
	memcpy(bytes, source->next, size);
	source_skip(source, size);
	return size;
}

ssize_t source_hold_more(struct source *source)
{
	ssize_t got;

	source->next = memmove(source->ahead, source->next, source->held);
	got = fetch(source, source->next + source->held, sizeof(source->ahead) - source->held);
	source->held += MAX(got, 0);
	return got;
}

void source_skip(struct source *source, size_t size)
{
	source->next += size;
	source->held -= size;
}

int source_hold(struct source *source, size_t size)
{
	ssize_t got = 1;

	while (got > 0 && source->held < size)
		got = source_hold_more(source);
	return MIN(got, 1);
}

int source_skip_zeros(struct source *source)
{
	int more;

	while ((more = source_hold(source, 1)) > 0 && !*source->next)
		source_skip(source, 1);
	return more;
}
