// SPDX-License-Identifier: GPL-2.0
/* What is printed of a chunk, and standard output, which takes whole records or none. */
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

bool selection_reserve(struct selection *selection, const struct chunk *chunk)
{
	size_t most = chunk->lines + 1;

	/* The answer to an empty line is a byte longer than the line. */
	return buffer_reserve(&selection->text_buffer, chunk->raw.size + most) &&
	       buffer_reserve(&selection->boundary_buffer, (most + 1) * sizeof(struct boundary)) &&
	       buffer_reserve(&selection->chosen, most * sizeof(uint32_t));
}

void selection_free(struct selection *selection)
{
	free(selection->text_buffer.data);
	free(selection->boundary_buffer.data);
	free(selection->chosen.data);
}

/* Each record but a header has an answer, so that they can be set beside the input. */
static void select_answers(struct selection *selection, const struct chunk *chunk)
{
	char *out = selection->text_buffer.data;
	size_t item = 0;

	for (size_t i = 0; i < chunk->record_count; i++) {
		enum record_type type = chunk->types[i];

		if (type == RECORD_HEADER)
			continue;
		*out++ = type == RECORD_ITEM && chunk_answer(chunk, item++) ? '1' : '0';
		*out++ = chunk->syntax->ending;
	}
	selection->count = 1;
	selection->boundaries[1] = (struct boundary){ out - selection->text, item };
}

/* List the numbers of the records to print. No branch depends on an answer, which is a toss-up. */
static size_t choose_records(const struct chunk *chunk, enum selects selects, uint32_t *chosen)
{
	bool wanted = selects == SELECT_PRESENT, wants_header = chunk->raw.prints_header;
	size_t count = 0, item = 0;

	for (size_t i = 0; i < chunk->record_count; i++) {
		chosen[count] = i;
		if (chunk->types[i] == RECORD_ITEM) {
			count += chunk_answer(chunk, item++) == wanted;
		} else if (chunk->types[i] == RECORD_HEADER) {
			count += wants_header;
			wants_header = false;
		}
	}
	return count;
}

void selection_copy(struct selection *selection, const struct chunk *chunk, size_t count)
{
	const char *text = chunk->raw.text.data, ending = chunk->syntax->ending;
	const uint32_t *starts = chunk->starts;
	uint32_t *chosen = selection->chosen.data;
	char *out = selection->text_buffer.data;
	struct boundary boundary = { };

	selection->text = out;
	selection->boundaries = selection->boundary_buffer.data;
	selection->boundaries[0] = boundary;
	selection->written = 0;
	for (size_t i = 0; i < count; i++) {
		uint32_t record = chosen[i], size = starts[record + 1] - starts[record];

		/* A copy of fixed size needs no call, and no branch on the line's length. */
		memcpy(out + boundary.bytes, text + starts[record], BUFFER_SLACK);
		if (size > BUFFER_SLACK)
			memcpy(out + boundary.bytes, text + starts[record], size);
		boundary.bytes += size;
		boundary.items += chunk->types[record] == RECORD_ITEM;
		out[boundary.bytes - 1] = ending;
		selection->boundaries[i + 1] = boundary;
	}
	selection->count = count;
}

/* Plain lines that are all selected, or none of them, need not be taken apart. */
static bool select_whole(struct selection *selection, const struct chunk *chunk,
			 enum selects selects)
{
	size_t hits = chunk_count_hits(chunk, chunk->item_count);
	size_t selected = selects == SELECT_PRESENT ? hits : chunk->item_count - hits;

	if (selects == SELECT_ANSWERS || !syntax_is_plain(chunk->syntax))
		return false;
	if (!selected)
		return true;
	if (selected < chunk->lines || chunk->syntax->arguments)
		return false;
	selection->text = chunk->raw.text.data;
	selection->count = 1;
	selection->boundaries[1] = (struct boundary){ chunk->raw.size, selected };
	return true;
}

void selection_make(struct selection *selection, struct chunk *chunk, enum selects selects)
{
	static struct boundary nowhere;

	selection->text = selection->text_buffer.data;
	selection->boundaries = &nowhere;
	selection->count = 0;
	selection->written = 0;
	if (selects == SELECT_NOTHING || !chunk->raw.size)
		return;
	selection->boundaries = selection->boundary_buffer.data;
	selection->boundaries[0] = nowhere;
	if (select_whole(selection, chunk, selects))
		return;
	chunk_find_records(chunk);
	if (selects == SELECT_ANSWERS)
		select_answers(selection, chunk);
	else
		selection_copy(selection, chunk,
			       choose_records(chunk, selects, selection->chosen.data));
}

/* The last boundary, from @selection->written on, that is within @bytes of that one. */
static size_t selection_reach(const struct selection *selection, size_t bytes)
{
	const struct boundary *boundaries = selection->boundaries;
	size_t boundary = selection->written, from = boundaries[boundary].bytes;

	if (boundaries[selection->count].bytes - from <= bytes)
		return selection->count;
	while (boundaries[boundary + 1].bytes - from <= bytes)
		boundary++;
	return boundary;
}

/* After a signal, a slow reader gets this long to take what is left, or to take a record's rest. */
#define TICKS_TO_WRITE		2
#define TICKS_TO_END_RECORD	12

/* The reader may itself be waiting for the filter's turn, so no write keeps that for longer. */
#define SECONDS_WITH_TURN	1

/* The byte of the output that a claim locks, to keep other claims' lines out of its own. */
#define RESERVED_BYTE	0x626c6f6f6d

/* What these take once poll() has said that they take something. */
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
	output.to = S_ISREG(status.st_mode) ? TO_FILE : S_ISFIFO(status.st_mode) ? TO_PIPE :
		    S_ISSOCK(status.st_mode) ? TO_SOCKET :
		    isatty(STDOUT_FILENO) ? TO_TERMINAL : TO_ANYTHING;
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
	/* A pipe counts pages. Unread bytes may fill theirs by half, and the outer ones by less. */
	return MAX(size - 2L * unread - 3 * page, PIPE_BUF);
}

/* A process's own lock, as runs that share an output also share its open file. */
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
		output->error = output->error ?: -errno;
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
