// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "output.h"
#include "stop.h"

/* After a signal, a slow reader gets this long to take what is left, or to take a record's rest. */
#define TICKS_TO_WRITE		2
#define TICKS_TO_END_RECORD	12

struct output output_open(bool claims)
{
	struct stat status;

	if (claims)
		signal(SIGPIPE, SIG_IGN);
	return (struct output){
		.guards_pipe = claims && !fstat(STDOUT_FILENO, &status) && S_ISFIFO(status.st_mode),
	};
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
	/* A pipe counts pages. Unread bytes may fill theirs by half, and the outer ones by less. */
	return MAX(size - 2L * unread - 3 * page, PIPE_BUF);
}

/* poll() cannot wait for a given amount of room. Returns false once the reader has left. */
static bool nap(long *microseconds)
{
	struct pollfd pipe = { STDOUT_FILENO };
	const struct timespec time = { .tv_nsec = *microseconds * 1000 };

	*microseconds = MIN(2 * *microseconds, 50000);
	return ppoll(&pipe, 1, &time, NULL) <= 0;
}

/* The place up to which one write to a pipe is sure to be whole or nothing. */
static size_t reach_in_pipe(const struct selection *selection)
{
	const struct place *from = &selection->places[selection->written];
	size_t first_size = from[1].bytes - from->bytes, reach;
	long pause = 20;

	do {
		reach = selection_reach(selection, pipe_room(first_size), SIZE_MAX);
		if (reach > selection->written)
			break;
	} while (stop_ticks() < TICKS_TO_WRITE && nap(&pause));
	/* If the reader has left or the time is up, the write will find that out. */
	return MAX(reach, selection->written + 1);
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

/* Returns 0, or a negative errno. */
static int write_records(struct selection *selection, size_t until)
{
	const struct place *places = selection->places;
	size_t fragment = 0;

	while (selection->written < until) {
		size_t next = places[selection->written].bytes + fragment;
		size_t end = places[until].bytes;
		ssize_t done;

		if (stop_ticks() >= TICKS_TO_WRITE) {
			if (!fragment || stop_ticks() >= TICKS_TO_END_RECORD)
				return -EINTR;
			end = places[selection->written + 1].bytes;
		}
		done = write(STDOUT_FILENO, selection->text + next, end - next);
		if (done >= 0) {
			selection->written = selection_reach(selection, fragment + done, SIZE_MAX);
			fragment = next + done - places[selection->written].bytes;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ STDOUT_FILENO, POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			int error = -errno;

			remove_fragment(fragment);
			return error;
		}
	}
	return 0;
}

bool output_write(struct output *output, struct selection *selection, size_t until)
{
	if (selection->written == until)
		return true;
	stop_allow_ticks(true);
	while (!output->error && selection->written < until) {
		size_t reach = output->guards_pipe ? reach_in_pipe(selection) : until;

		output->error = write_records(selection, MIN(reach, until));
	}
	stop_allow_ticks(false);
	return !output->error;
}
