// SPDX-License-Identifier: GPL-2.0
/* What is printed of a chunk, and standard output, which takes whole records or none. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "output.h"
#include "stop.h"

bool selection_reserve(struct selection *selection, const struct chunk *chunk)
{
	size_t most = chunk->lines + 1;

	/* The answer to an empty line is a byte longer than the line. */
	return buffer_reserve(&selection->text_buffer, chunk->piece.size + most) &&
	       buffer_reserve(&selection->place_buffer, (most + 1) * sizeof(struct place)) &&
	       buffer_reserve(&selection->chosen, most * sizeof(uint32_t));
}

void selection_free(struct selection *selection)
{
	free(selection->text_buffer.data);
	free(selection->place_buffer.data);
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
	selection->places[++selection->count] = (struct place){ out - selection->text, item };
}

/* List the numbers of the records to print. No branch depends on an answer, which is a toss-up. */
static size_t choose_records(const struct chunk *chunk, enum selects selects, uint32_t *chosen)
{
	bool wanted = selects == SELECT_PRESENT, wants_header = chunk->piece.prints_header;
	size_t count = 0, item = 0;

	for (size_t i = 0; i < chunk->record_count; i++) {
		chosen[count] = i;
		if (chunk->types[i] == RECORD_ITEM) {
			count += chunk_answer(chunk, item++) == wanted;
		} else if (chunk->types[i] == RECORD_KEYLESS) {
			count += selects == SELECT_NEW;
		} else if (chunk->types[i] == RECORD_HEADER) {
			count += wants_header;
			wants_header = false;
		}
	}
	return count;
}

static void select_records(struct selection *selection, const struct chunk *chunk,
			   enum selects selects)
{
	const char *text = chunk->piece.text.data, ending = chunk->syntax->ending;
	const uint32_t *starts = chunk->starts;
	uint32_t *chosen = selection->chosen.data;
	size_t count = choose_records(chunk, selects, chosen);
	char *out = selection->text_buffer.data;
	struct place place = { };

	for (size_t i = 0; i < count; i++) {
		uint32_t record = chosen[i], size = starts[record + 1] - starts[record];

		/* A copy of fixed size needs no call, and no branch on the line's length. */
		memcpy(out + place.bytes, text + starts[record], BUFFER_SLACK);
		if (size > BUFFER_SLACK)
			memcpy(out + place.bytes, text + starts[record], size);
		place.bytes += size;
		place.items += chunk->types[record] == RECORD_ITEM;
		out[place.bytes - 1] = ending;
		selection->places[i + 1] = place;
	}
	selection->count = count;
}

/* Plain lines that are all selected, or none of them, need not be taken apart. */
static bool select_whole(struct selection *selection, const struct chunk *chunk,
			 enum selects selects)
{
	size_t hits = chunk_count_hits(chunk);
	size_t selected = selects == SELECT_PRESENT ? hits : chunk->item_count - hits;

	if (selects == SELECT_ANSWERS || !syntax_is_plain(chunk->syntax))
		return false;
	if (!selected)
		return true;
	if (selected < chunk->lines || selects == SELECT_NEW || chunk->syntax->arguments)
		return false;
	selection->text = chunk->piece.text.data;
	selection->places[++selection->count] = (struct place){ chunk->piece.size, selected };
	return true;
}

void selection_make(struct selection *selection, struct chunk *chunk, enum selects selects)
{
	static struct place nowhere;

	selection->text = selection->text_buffer.data;
	selection->places = &nowhere;
	selection->count = 0;
	selection->written = 0;
	if (selects == SELECT_NOTHING || !chunk->piece.size)
		return;
	selection->places = selection->place_buffer.data;
	selection->places[0] = nowhere;
	if (select_whole(selection, chunk, selects))
		return;
	chunk_find_records(chunk);
	if (selects == SELECT_ANSWERS)
		select_answers(selection, chunk);
	else
		select_records(selection, chunk, selects);
}

size_t selection_reach(const struct selection *selection, size_t bytes, size_t items)
{
	const struct place *places = selection->places, from = places[selection->written];
	size_t low = selection->written, high = selection->count;

	while (low < high) {
		size_t middle = high - (high - low) / 2;

		if (places[middle].bytes - from.bytes <= bytes &&
		    places[middle].items - from.items <= items)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}

struct place selection_unwritten(const struct selection *selection)
{
	struct place from = selection->places[selection->written];
	struct place to = selection->places[selection->count];

	return (struct place){ to.bytes - from.bytes, to.items - from.items };
}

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
