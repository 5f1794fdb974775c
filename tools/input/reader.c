// SPDX-License-Identifier: GPL-2.0
/*
 * Reading the lists one after another, and cutting them into chunks of whole records.
 * Functions here that return a number fail as sources do, with -1.
 */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "growing.h"
#include "reader.h"
#include "records.h"
#include "stop.h"
#include "unpack.h"

/* With its keys and its output, a chunk of this size stays in a core's own cache. */
#define READ_SIZE	(256 << 10)
#define GATHERED_SIZE	(4 << 20)
#define GATHERED_PIPE	(1 << 20)
#define MAX_RECORD_MIB	64
#define MAX_RECORD	(MAX_RECORD_MIB << 20)

void reader_init(struct reader *reader, const struct syntax *syntax, const struct options *options)
{
	static const char *const standard_input[] = { "-", NULL };

	*reader = (struct reader){
		.given = syntax,
		.arguments = options->argc ? (const char *const *)options->argv : standard_input,
		.syntax = *syntax,
		.ended = !syntax->arguments,
	};
}

static void close_file(struct reader *reader)
{
	source_close_all(&reader->source);
	reader->file = NULL;
}

void reader_free(struct reader *reader)
{
	close_file(reader);
	free(reader->printed.data);
	free(reader->header.text.data);
	free(reader->rest.data);
}

/* Put @size bytes at *@used in @buffer. */
static int append(struct buffer *buffer, size_t *used, const void *bytes, size_t size)
{
	if (!buffer_reserve(buffer, *used + size + 1))
		return source_fail("%m");
	if (size)
		memcpy(buffer->data + *used, bytes, size);
	*used += size;
	return 0;
}

/* Returns as unpack_first(). */
static int open_file(struct reader *reader)
{
	const char *encoding = reader->given->encoding;
	struct stat status;

	reader->path = *reader->arguments++;
	reader->file = source_open(reader->path);
	reader->source = reader->file;
	reader->list.opened = reader->file;
	if (!reader->file)
		return -1;
	reader->list.size = 0;
	if (!fstat(reader->file->fd, &status) && S_ISREG(status.st_mode))
		reader->list.size = status.st_size;
	if (reader->gathers)
		fcntl(reader->file->fd, F_SETPIPE_SZ, GATHERED_PIPE);
	if (reader->given->separator == '\n')
		return unpack_first(&reader->source, encoding);
	return encoding ? unpack_encoding(&reader->source, encoding) : 1;
}

/* Name the list for messages: "FILE", "MEMBER in FILE", or for standard input "MEMBER" or "". */
static void name_list(struct reader *reader)
{
	const char *path = strcmp(reader->path, "-") ? reader->path : NULL;
	char *name = reader->list.name;
	size_t size = sizeof(reader->list.name);
	const struct source *source;
	const char *member = NULL;

	for (source = reader->source; source && !member; source = source->below)
		member = source->member;
	if (member && path)
		snprintf(name, size, "%s in %s", member, path);
	else if (member)
		snprintf(name, size, "%s", member);
	else
		snprintf(name, size, "%s", path ? path : "");
}

/* Go on to the next list. Returns 1, or 0 if there is none. */
static int next_list(struct reader *reader)
{
	int found = reader->source ? unpack_next(&reader->source, reader->given->encoding) : 0;

	while (!found && !reader->given->arguments && *reader->arguments) {
		close_file(reader);
		found = open_file(reader);
	}
	if (!found)
		return 0;
	name_list(reader);
	reader->list.number++;
	reader->syntax = *reader->given;
	reader->header = (struct header){ reader->header.text };
	reader->ended = false;
	reader->has_lines = false;
	reader->has_records = false;
	reader->has_rows = false;
	return found;
}

/* The chunk holds the start of one record, which is @size bytes so far. */
static int check_record(const struct reader *reader, const struct raw_chunk *raw, size_t size)
{
	const struct syntax *syntax = &reader->syntax;
	const char *text = raw->text.data;

	/* Lines that end with a carriage return alone would all be taken as one item. */
	if ((reader->ended || size > MAX_RECORD) && !reader->has_lines && size &&
	    syntax->separator == '\n' && memchr(text, '\r', size - 1))
		return source_fail("there are carriage returns but no line feed; convert them with \"tr '\\r' '\\n'\"");
	/* A byte-order mark and a carriage return, 4 bytes in all, do not count for the limit. */
	if (size <= MAX_RECORD || (size <= MAX_RECORD + 4 &&
				   record_content(syntax, text, text + size).size <= MAX_RECORD))
		return 0;
	return source_fail("it is longer than the limit of %d MiB%s", MAX_RECORD_MIB,
			   syntax_has_quotes(syntax) ? ", or has a quote that is never closed" : "");
}

/* Read on while that needs no wait. The end, or a failure, is met again by the next read. */
static void gather(struct reader *reader, struct raw_chunk *raw)
{
	struct source *source = reader->source;
	ssize_t got = 1;

	while (source->fd < 0)
		source = source->below;
	/* An unpacker may take all that a pipe has, and wait for more before it gives anything. */
	if (source != reader->source && (source != reader->file || !reader->list.size))
		return;
	while (got > 0 && raw->size < GATHERED_SIZE &&
	       buffer_reserve(&raw->text, raw->size + READ_SIZE) &&
	       poll(&(struct pollfd){ source->fd, POLLIN }, 1, 0) > 0) {
		got = source_read(reader->source, raw->text.data + raw->size, READ_SIZE);
		if (got > 0)
			raw->size += got;
	}
	if (got < 0)
		snprintf(reader->failure, sizeof(reader->failure), "%s", source_failure());
}

/* The list has ended. Its last record may lack its separator, or be only the start of one. */
static int end_list(struct reader *reader, struct raw_chunk *raw)
{
	const char *separator = &reader->syntax.separator, *text = raw->text.data;

	reader->ended = true;
	reader->may_grow = raw->size && source_may_grow(reader->source);
	if (!raw->size || text[raw->size - 1] == *separator)
		return 0;
	if (check_record(reader, raw, raw->size))
		return -1;
	if (reader->may_grow && reader->leaves_unfinished)
		return 0;
	if (reader->may_grow)
		raw->unfinished = UNFINISHED_TAKEN;
	return append(&raw->text, &raw->size, separator, 1);
}

/* The list has ended, and the chunk has what is no whole record. */
static int leave_rest(struct reader *reader, struct raw_chunk *raw)
{
	if (!raw->size)
		return 0;
	if (!reader->may_grow || !reader->leaves_unfinished)
		return source_fail("it has a quote that is never closed");
	/* The next run may be given the same open file, and must not start in mid-line. */
	if (reader->source == reader->file)
		lseek(reader->file->fd, -(off_t)raw->size, SEEK_CUR);
	raw->unfinished = UNFINISHED_LEFT;
	raw->size = 0;
	return 0;
}

static int read_more(struct reader *reader, struct raw_chunk *raw)
{
	ssize_t got;

	if (reader->syntax.arguments) {
		for (const char *next; raw->size < READ_SIZE && (next = *reader->arguments);
		     reader->arguments++)
			if (append(&raw->text, &raw->size, next, strlen(next) + 1))
				return -1;
		reader->ended = !*reader->arguments;
		return 0;
	}
	if (!buffer_reserve(&raw->text, raw->size + READ_SIZE))
		return source_fail("%m");
	if (*reader->failure)
		return source_fail("%s", reader->failure);
	/* An unpacker may have gigabytes to give before it next reads, and sees the stop. */
	if (stop_signal())
		return -1;
	got = source_read(reader->source, raw->text.data + raw->size, READ_SIZE);
	if (got < 0)
		return -1;
	if (!got)
		return end_list(reader, raw);
	raw->size += got;
	/* A large first batch tells the library to bring all of a filter's file in at once. */
	if (reader->gathers ||
	    (reader->list.number == 1 && reader->list.size && !reader->has_lines))
		gather(reader, raw);
	return 0;
}

static void drop(struct raw_chunk *raw, size_t size, char separator)
{
	char *text = raw->text.data;

	if (!size)
		return;
	raw->skipped += kbloom_find_lines(text, size, separator, NULL, SIZE_MAX);
	raw->size -= size;
	memmove(text, text + size, raw->size);
}

static enum more more_of(const struct reader *reader)
{
	if (reader->ended)
		return MORE_NEVER;
	return reader->list.size ? MORE_AT_ONCE : MORE_SOME_TIME;
}

/* The chunk has a whole line, or the list has ended: drop what stands above the first record. */
static int drop_top(struct reader *reader, struct raw_chunk *raw)
{
	struct syntax *syntax = &reader->syntax;
	const char *text = raw->text.data;
	size_t skip = 0;

	/* Lines are printed as they came, but a byte-order mark on the first is the file's. */
	if (!reader->has_lines && raw->size && syntax->separator == '\n') {
		drop(raw, (const char *)kbloom_line_item(text, raw->size).data - text, '\n');
		if (syntax->style == KEY_CSV)
			drop(raw, header_read_separator(syntax, text, raw->size), '\n');
	}
	reader->has_lines = true;
	if (!syntax->has_header || reader->header.found)
		return 0;
	if (header_seek(&reader->header, syntax, text, raw->size, more_of(reader), &skip)) {
		/* The message is about the list as a whole, so it names the first line. */
		raw->skipped = 0;
		return -1;
	}
	drop(raw, skip, syntax->separator);
	return 0;
}

/* How much of a chunk of CSV is whole records under one header. @scan goes on where it was. */
static ssize_t whole_csv(struct reader *reader, struct raw_chunk *raw, struct scan *scan)
{
	struct syntax *syntax = &reader->syntax;
	const char *text = raw->text.data;
	size_t end;

	for (; (end = record_end(syntax, text, raw->size, scan)); *scan = scan_from(end)) {
		struct kbloom_item record = record_content(syntax, text + scan->start,
							   text + end - 1);
		int moved;

		if (!reader->has_rows && !record_is_blank(syntax, record)) {
			if (!syntax->has_header && !syntax->arguments &&
			    header_check_separator(syntax, record)) {
				/* Blank records above it go first. The next chunk then fails. */
				return scan->start ? (ssize_t)scan->start : -1;
			}
			syntax->is_padded = record_is_padded(syntax, record);
			reader->has_rows = true;
		}
		if (!syntax->has_header || !header_returns(&reader->header, syntax, record))
			continue;
		/* A chunk has one header, so a new one has to begin the next chunk. */
		if (scan->start)
			break;
		moved = header_change(&reader->header, syntax, record);
		if (moved < 0)
			return -1;
		raw->prints_header = moved;
	}
	return scan->start;
}

/* Whether the chunk has to be read record by record. If not, each of its lines is a record. */
static bool needs_csv_scan(const struct reader *reader, const struct raw_chunk *raw)
{
	if (reader->syntax.style != KEY_CSV)
		return false;
	return reader->syntax.has_header || !reader->has_rows ||
	       memchr(raw->text.data, '"', raw->size);
}

/* Read until the chunk has a whole record, and return how much of it is whole records. */
static ssize_t read_records(struct reader *reader, struct raw_chunk *raw)
{
	const struct syntax *syntax = &reader->syntax;
	struct scan scan = scan_from(0);

	for (size_t old = 0;;) {
		char *text = raw->text.data;
		char *last = memrchr(text + old, syntax->separator, raw->size - old);
		bool seeks = syntax->has_header && !reader->header.found;
		ssize_t whole = 0;

		if ((last || reader->ended) && (seeks || !reader->has_lines)) {
			if (drop_top(reader, raw))
				return -1;
			last = memrchr(text, syntax->separator, raw->size);
			seeks = syntax->has_header && !reader->header.found;
		}
		if (last && !seeks) {
			if (needs_csv_scan(reader, raw))
				whole = whole_csv(reader, raw, &scan);
			else
				whole = last + 1 - text;
		}
		if (whole)
			return whole;
		if (reader->ended)
			return leave_rest(reader, raw);
		old = raw->size;
		if (check_record(reader, raw, old) || read_more(reader, raw))
			return -1;
		/* An unfinished line has no separator, but may show that a quote is stray. */
		if (reader->ended)
			old = 0;
	}
}

/* Tell @raw of its header. Of the headers that lists begin with, only the first is printed. */
static int note_header(struct reader *reader, struct raw_chunk *raw)
{
	const struct header *header = &reader->header;

	if (!reader->has_records && reader->printed_size)
		raw->has_other_header = header->size != reader->printed_size ||
			memcmp(header->text.data, reader->printed.data, header->size);
	raw->doubts_header = header->has_rival;
	if (!reader->printed_size)
		raw->prints_header = true;
	if (raw->prints_header) {
		reader->printed_size = 0;
		if (append(&reader->printed, &reader->printed_size, header->text.data,
			   header->size))
			return -1;
	}
	return append(&raw->header, &raw->header_size, header->text.data, header->size);
}

static int fill(struct reader *reader, struct raw_chunk *raw)
{
	const struct syntax *syntax = &reader->syntax;
	struct scan scan = scan_from(0);
	ssize_t whole;

	if (reader->ended && !reader->rest_size) {
		int found = next_list(reader);

		raw->last = !found;
		if (found <= 0)
			return found;
	}
	if (append(&raw->text, &raw->size, reader->rest.data, reader->rest_size))
		return -1;
	reader->rest_size = 0;
	whole = read_records(reader, raw);
	if (whole <= 0)
		return whole;
	/* Only the first record can be too long, as any other has come in at most two reads. */
	if (whole > MAX_RECORD &&
	    check_record(reader, raw, record_end(syntax, raw->text.data, whole, &scan) - 1))
		return -1;
	if (append(&reader->rest, &reader->rest_size, raw->text.data + whole, raw->size - whole))
		return -1;
	if (syntax->has_header && note_header(reader, raw))
		return -1;
	raw->size = whole;
	reader->has_records = true;
	raw->last = syntax->arguments && reader->ended && !reader->rest_size;
	return 0;
}

void reader_next(struct reader *reader, struct raw_chunk *raw)
{
	*raw = (struct raw_chunk){ .text = raw->text, .header = raw->header };
	if (fill(reader, raw)) {
		raw->size = 0;
		raw->last = true;
		snprintf(raw->failure, sizeof(raw->failure), "%s", source_failure());
	}
	raw->list = reader->list;
	raw->syntax = reader->syntax;
	raw->bytes_read = reader->file ? reader->file->fetched : 0;
}
