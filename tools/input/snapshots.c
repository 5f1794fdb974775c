// SPDX-License-Identifier: GPL-2.0
/*
 * Opening the snapshots that a command names. A plain file is read where it lies. Anything else
 * is unpacked by a thread, which sends it through a pipe.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "snapshots.h"
#include "stop.h"
#include "target.h"
#include "unpack.h"

#define PIECE_SIZE	(256 << 10)

struct sender {
	const char *path;
	struct source *source;
	int pipe;
	char piece[PIECE_SIZE];
};

bool is_standard(const char *path)
{
	return !strcmp(path, "-");
}

const char *input_name(const char *path)
{
	return is_standard(path) ? "standard input" : path;
}

/* Returns false if the reader has left. It has then said why. */
static bool send_all(int pipe, const char *bytes, size_t size)
{
	while (size) {
		ssize_t sent = write(pipe, bytes, size);

		if (sent < 0 && errno != EINTR)
			return false;
		if (sent > 0) {
			bytes += sent;
			size -= sent;
		}
	}
	return true;
}

/*
 * A packed file's checksum comes after its data. So the last byte is held back until all is known
 * to be good, and the reader of a damaged file gets a snapshot that is cut short.
 */
static int send_source(struct sender *sender)
{
	char *piece = sender->piece;
	size_t held = 0;
	ssize_t got;

	while ((got = source_read(sender->source, piece + held, PIECE_SIZE - held)) > 0) {
		if (!send_all(sender->pipe, piece, held + got - 1))
			return 0;
		piece[0] = piece[held + got - 1];
		held = 1;
	}
	if (got < 0 || unpack_end(&sender->source) < 0)
		return -1;
	send_all(sender->pipe, piece, held);
	return 0;
}

static void *run_sender(void *data)
{
	struct sender *sender = data;

	if (send_source(sender))
		say("%s: %s", input_name(sender->path), source_failure());
	source_close_all(&sender->source);
	close(sender->pipe);
	free(sender);
	return NULL;
}

/* Takes over @source. Returns the pipe to read it from. */
static int start_sender(const char *path, struct source *source)
{
	struct sender *sender = malloc(sizeof(*sender));
	pthread_t thread;
	int ends[2];

	if (!sender || pipe2(ends, O_CLOEXEC))
		die("cannot read %s: %m", input_name(path));
	sender->path = path;
	sender->source = source;
	sender->pipe = ends[1];
	fcntl(ends[1], F_SETPIPE_SZ, 4 * PIECE_SIZE);
	/* The reader leaves early if it refuses the snapshot. */
	signal(SIGPIPE, SIG_IGN);
	errno = pthread_create(&thread, NULL, run_sender, sender);
	if (errno)
		die("cannot read %s: %m", input_name(path));
	pthread_detach(thread);
	return ends[0];
}

static bool is_regular(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISREG(status.st_mode);
}

/* Another descriptor of a plain @file, from before the bytes that were read to tell its format. */
static int rewind_file(const char *path, struct source *file)
{
	int fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);

	if (fd < 0 || lseek(fd, -(off_t)file->fetched, SEEK_CUR) < 0)
		die("cannot read %s: %m", input_name(path));
	source_close(file);
	return fd;
}

int try_open_snapshot(const char *path)
{
	struct source *source;
	int found;

	/* A read of a live filter's node would wait for answers, and never give a snapshot. */
	if (filter_behind(path)) {
		say("%s is a live filter, and not a snapshot; 'bloomctl save' makes one", path);
		return -1;
	}
	stop_init();
	source = source_open(path);
	if (!source) {
		say("cannot open %s: %m", path);
		return -1;
	}
	found = unpack_bytes(&source);
	if (found <= 0) {
		say("%s: %s", input_name(path), found ? source_failure() : "it has no file in it");
		source_close_all(&source);
		return -1;
	}
	if (!source->below && is_regular(source->fd))
		return rewind_file(path, source);
	return start_sender(path, source);
}

int open_snapshot(const char *path)
{
	int fd = try_open_snapshot(path);

	if (fd < 0)
		exit(EXIT_TROUBLE);
	return fd;
}

struct kbloom *read_snapshot(const char *path)
{
	int fd = try_open_snapshot(path);
	struct kbloom *filter;
	bool is_mapped;

	if (fd < 0)
		return NULL;
	is_mapped = !is_standard(path) && is_regular(fd);
	filter = is_mapped ? kbloom_open_file(path, 0) : kbloom_read(fd);
	if (!filter && is_mapped)
		say("%s", kbloom_error());
	else if (!filter)
		say("%s: %s", input_name(path), kbloom_error());
	close(fd);
	return filter;
}
