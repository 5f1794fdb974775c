// SPDX-License-Identifier: GPL-2.0
/* Standard output, which takes whole records or none. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "output.h"
#include "stop.h"

/* After a signal, a slow reader gets this long to take what is left, or to take a record's rest. */
#define TICKS_TO_WRITE		2
#define TICKS_TO_END_RECORD	12

/* The reader may itself be waiting for the filter's turn, so no write keeps that for longer. */
#define SECONDS_WITH_TURN	1

/* The byte of the output that a claim locks, to keep other claims' lines out of its own. */
#define RESERVED_BYTE	0x626c6f6f6d

/* The bytes that a socket and a terminal take without blocking, once poll() calls them writable. */
#define SOCKET_ROOM	(16 << 10)
#define TERMINAL_ROOM	256

#define OUTPUT_PATH	"/proc/self/fd/1"

/* A file that the shell has just made is lost in a power cut, unless its name is on disk too. */
static void sync_directory(void)
{
	char *path = realpath(OUTPUT_PATH, NULL);
	int directory = path ? open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	if (directory >= 0) {
		fsync(directory);
		close(directory);
	}
	free(path);
}

struct output output_open(bool claims, char ending)
{
	struct output output = { .claims = claims, .reader = -1, .ending = ending };
	struct statfs system;
	struct stat status;

	if (!claims || fstat(STDOUT_FILENO, &status))
		return output;
	signal(SIGPIPE, SIG_IGN);
	if (S_ISREG(status.st_mode))
		output.to = TO_FILE;
	else if (S_ISFIFO(status.st_mode))
		output.to = TO_PIPE;
	else if (S_ISSOCK(status.st_mode))
		output.to = TO_SOCKET;
	else if (isatty(STDOUT_FILENO))
		output.to = TO_TERMINAL;
	if (output.to == TO_FILE) {
		output.reader = open(OUTPUT_PATH, O_RDONLY | O_CLOEXEC);
		output.waits_for_disk = fstatfs(STDOUT_FILENO, &system) ||
					system.f_type != TMPFS_MAGIC;
		sync_directory();
	}
	return output;
}

/* How much the pipe takes without blocking in mid-write, having been enlarged for @wanted. */
static size_t pipe_room(size_t wanted)
{
	long size = fcntl(STDOUT_FILENO, F_GETPIPE_SZ), page = sysconf(_SC_PAGESIZE);
	int unread = 0;

	if (size < (long)wanted)
		size = MAX(size, fcntl(STDOUT_FILENO, F_SETPIPE_SZ, wanted));
	ioctl(STDOUT_FILENO, FIONREAD, &unread);
	if (!unread)
		return MAX(size, (long)wanted);
	/*
	 * A pipe's capacity is in pages, and those may be only half full, so unread bytes count
	 * twice. The pages at the ends of the unread bytes and of our write may hold still less.
	 */
	return MAX(size - 2L * unread - 3 * page, PIPE_BUF);
}

/* A POSIX lock, which is the process's. A lock of the open file would be shared between runs. */
static struct flock reservation(short type)
{
	return (struct flock){ .l_type = type, .l_start = RESERVED_BYTE, .l_len = 1 };
}

static void reserve(struct output *output, bool reserves)
{
	struct flock lock = reservation(reserves ? F_WRLCK : F_UNLCK);

	if (reserves != output->is_reserved)
		fcntl(STDOUT_FILENO, F_SETLK, &lock);
	output->is_reserved = reserves;
}

static bool is_reserved_by_another(void)
{
	struct flock lock = reservation(F_WRLCK);

	return !fcntl(STDOUT_FILENO, F_GETLK, &lock) && lock.l_type != F_UNLCK &&
	       lock.l_start == RESERVED_BYTE;
}

/* Whether a signal came so long ago that the output is given up. */
static bool is_given_up(const struct output *output)
{
	return stop_ticks() >= (output->fragment ? TICKS_TO_END_RECORD : TICKS_TO_WRITE);
}

size_t output_room(const struct output *output, size_t size)
{
	struct pollfd out = { STDOUT_FILENO, POLLOUT };
	size_t room;

	if (output->to == TO_ANYTHING || output->to == TO_FILE)
		return SIZE_MAX;
	if (poll(&out, 1, 0) <= 0 || is_reserved_by_another())
		return 0;
	/* If the reader has left, the write will find that out. */
	if (out.revents != POLLOUT)
		return size;
	if (output->to != TO_PIPE)
		return output->to == TO_SOCKET ? SOCKET_ROOM : TERMINAL_ROOM;
	room = pipe_room(size);
	return room >= size ? room : 0;
}

bool output_await(struct output *output, size_t size)
{
	struct pollfd out = { STDOUT_FILENO, POLLOUT };
	long pause = 20;

	while (!output->error && !output_room(output, size)) {
		stop_allow_ticks(true);
		if (is_given_up(output)) {
			output->error = -EINTR;
		} else if (poll(&out, 1, -1) > 0 && !output_room(output, size)) {
			/* poll() cannot wait for a given amount of room, or for a lock. */
			usleep(pause);
			pause = MIN(2 * pause, 50000);
		}
		stop_allow_ticks(false);
	}
	return !output->error;
}

/* A full disk may take the start of a record. Take that off again, unless more has followed it. */
static void remove_fragment(size_t size)
{
	off_t end = lseek(STDOUT_FILENO, 0, SEEK_CUR);
	struct stat status;

	if (size && !fstat(STDOUT_FILENO, &status) && status.st_size == end &&
	    !ftruncate(STDOUT_FILENO, end - size))
		lseek(STDOUT_FILENO, end - size, SEEK_SET);
}

static size_t bytes_written(const struct output *output, const struct selection *selection)
{
	return selection->boundaries[selection->written].bytes + output->fragment;
}

/* Try once to write the selection up to its byte @end. Returns 0, or a negative errno. */
static int write_some(struct output *output, struct selection *selection, size_t end)
{
	size_t next = bytes_written(output, selection);
	ssize_t done;

	if (is_given_up(output))
		return -EINTR;
	if (stop_ticks() >= TICKS_TO_WRITE)
		end = MIN(end, selection->boundaries[selection->written + 1].bytes);
	done = write(STDOUT_FILENO, selection->text + next, end - next);
	if (done >= 0) {
		selection->written = selection_reach(selection, output->fragment + done);
		output->fragment = next + done - selection->boundaries[selection->written].bytes;
	} else if (errno == EAGAIN) {
		poll(&(struct pollfd){ STDOUT_FILENO, POLLOUT }, 1, -1);
	} else if (errno != EINTR) {
		int error = -errno;

		remove_fragment(output->fragment);
		return error;
	}
	return 0;
}

static int write_up_to(struct output *output, struct selection *selection, size_t end)
{
	int error = 0;

	while (!error && bytes_written(output, selection) < end)
		error = write_some(output, selection, end);
	return error;
}

static int write_in_time(struct output *output, struct selection *selection, size_t end)
{
	double deadline = seconds_on(CLOCK_MONOTONIC) + SECONDS_WITH_TURN;
	int error;

	stop_force_ticks(true);
	do
		error = write_some(output, selection, end);
	while (!error && bytes_written(output, selection) < end &&
	       seconds_on(CLOCK_MONOTONIC) < deadline);
	stop_force_ticks(false);
	reserve(output, output->fragment);
	return error;
}

/* A run that was killed may have left half a line, which ours must not continue. */
static int start_line(const struct output *output)
{
	bool appends = fcntl(STDOUT_FILENO, F_GETFL) & O_APPEND;
	off_t end = lseek(output->reader, 0, SEEK_END);
	char last;

	if (end <= 0 || (!appends && lseek(STDOUT_FILENO, 0, SEEK_CUR) != end) ||
	    pread(output->reader, &last, 1, end - 1) != 1 || last == output->ending)
		return 0;
	return write(STDOUT_FILENO, &output->ending, 1) < 0 ? -errno : 0;
}

bool output_write(struct output *output, struct selection *selection)
{
	size_t end = selection->boundaries[selection->count].bytes;

	if (!selection->count)
		return true;
	stop_allow_ticks(true);
	if (output->to == TO_FILE)
		output->error = start_line(output) ?: write_up_to(output, selection, end);
	else if (output->claims)
		output->error = write_in_time(output, selection, end);
	else
		output->error = write_up_to(output, selection, end);
	stop_allow_ticks(false);
	if (output->waits_for_disk && fdatasync(STDOUT_FILENO) && errno != EINVAL) {
		if (!output->error)
			output->error = -errno;
		selection->written = 0;
	}
	return !output->error;
}

void output_extend_fragment(struct output *output, struct selection *selection)
{
	size_t end = selection->boundaries[selection->written + 1].bytes;

	stop_allow_ticks(true);
	output->error = write_up_to(output, selection, end - 1);
	stop_allow_ticks(false);
}

char *output_failure(const struct output *output)
{
	return text_of("cannot write to standard output: %s", output->error == -EINTR ?
		       "it was still blocked after a signal" : strerror(-output->error));
}
