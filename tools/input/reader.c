// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "reader.h"
#include "records.h"
#include "stop.h"
#include "unpack.h"

/* With its keys and its output, a piece of this size stays in a core's own cache. */
#define READ_SIZE	(256 << 10)
/* The longest record, where the item is only a part of it. */
#define MAX_RECORD	(16 << 20)

void reader_init(struct reader *reader, const struct syntax *syntax, const struct options *options)
{
	bool has_files = options->inputs && options->argc;
	int count = has_files ? options->argc : 1;

	*reader = (struct reader){ .syntax = syntax, .arguments = options->argv };
	reader->lists = calloc(count, sizeof(*reader->lists));
	if (!reader->lists)
		die("%m");
	reader->list = reader->lists;
	reader->lists_end = reader->lists + count;
	for (int i = 0; i < count; i++) {
		reader->lists[i].columns = syntax->columns;
		if (!syntax->arguments)
			reader->lists[i].path = has_files ? options->argv[i] : "-";
	}
}

void reader_free(struct reader *reader)
{
	source_close(reader->source);
	for (struct list *list = reader->lists; list < reader->lists_end; list++)
		free((void *)list->header.data);
	free(reader->lists);
	free(reader->rest.data);
}

static int append(struct piece *piece, const void *bytes, size_t size)
{
	if (!buffer_reserve(&piece->text, piece->size + size))
		return source_fail("%m");
	if (size)
		memcpy(piece->text.data + piece->size, bytes, size);
	piece->size += size;
	return 0;
}

/* Both this and read_records() return 1 if the list has more, and 0 at its end. */
static int take_arguments(struct reader *reader, struct piece *piece)
{
	for (; *reader->arguments && piece->size < READ_SIZE; reader->arguments++)
		if (append(piece, *reader->arguments, strlen(*reader->arguments) + 1))
			return -1;
	return !!*reader->arguments;
}

static int open_list(struct reader *reader)
{
	struct stat status;

	reader->has_records = false;
	reader->file = source_open(reader->list->path);
	reader->source = reader->file;
	if (!reader->file)
		return -1;
	reader->list->opened = true;
	if (!fstat(reader->file->fd, &status) && S_ISREG(status.st_mode))
		reader->list->size = status.st_size;
	return reader->syntax->separator == '\n' ? text_unwrap(&reader->source) : 0;
}

/* How much of the piece is whole records. Its first @old bytes are known to end none. */
static size_t whole_size(const struct syntax *syntax, const struct piece *piece, size_t old)
{
	const char *text = piece->text.data, *end = text + piece->size, *next = text;
	const char *found = memrchr(text + old, syntax->separator, piece->size - old);

	if (!found)
		return 0;
	if (syntax->style != KEY_CSV || !memchr(text, '"', piece->size))
		return found + 1 - text;
	while ((found = record_end(syntax, next, end)))
		next = found + 1;
	return next - text;
}

/* Lines that end with a carriage return alone would all be taken as one item. */
static int check_line_ends(const struct reader *reader, const struct piece *piece)
{
	if (reader->has_records || reader->syntax->separator != '\n' ||
	    !memchr(piece->text.data, '\r', piece->size - 1) ||
	    memchr(piece->text.data, '\n', piece->size))
		return 0;
	return source_fail("there are carriage returns but no line feed; convert them with \"tr '\\r' '\\n'\"");
}

/* The piece holds the start of one record. Give up on it as soon as it must be too long. */
static int check_length(const struct reader *reader, const struct piece *piece)
{
	const struct syntax *syntax = reader->syntax;
	const char *text = piece->text.data;
	size_t most = syntax->style == KEY_WHOLE ? KBLOOM_MAX_ITEM : MAX_RECORD;

	if (record_content(syntax, text, text + piece->size).size <= most &&
	    piece->size <= MAX_RECORD + READ_SIZE)
		return 0;
	if (check_line_ends(reader, piece))
		return -1;
	if (syntax->style == KEY_WHOLE)
		return source_fail(TOO_LONG);
	return source_fail("it is longer than the limit of %d bytes%s", MAX_RECORD,
			   syntax->style == KEY_CSV ? ", or has a quote that is never closed" : "");
}

/* The last record may lack its separator. */
static int end_last_record(const struct reader *reader, struct piece *piece)
{
	if (!piece->size)
		return 0;
	if (check_line_ends(reader, piece) || append(piece, &reader->syntax->separator, 1))
		return -1;
	if (!whole_size(reader->syntax, piece, 0))
		return source_fail("it has a quote that is never closed");
	return 0;
}

/* Lines are printed as they came, but a byte-order mark on the first belongs to the file. */
static void drop_first_mark(struct piece *piece)
{
	char *text = piece->text.data;
	const char *start = kbloom_line_item(text, piece->size).data;

	piece->size -= start - text;
	memmove(text, start, piece->size);
}

static int read_records(struct reader *reader, struct piece *piece)
{
	size_t whole;

	if ((!reader->source && open_list(reader)) ||
	    append(piece, reader->rest.data, reader->rest_size))
		return -1;
	reader->rest_size = 0;
	do {
		size_t old = piece->size;
		ssize_t got;

		if (!buffer_reserve(&piece->text, old + READ_SIZE))
			return source_fail("%m");
		/* A decoder may have gigabytes to give before it next reads, and sees the stop. */
		if (stop_signal() || check_length(reader, piece))
			return -1;
		got = source_read(reader->source, piece->text.data + old, READ_SIZE);
		if (got <= 0)
			return got ?: end_last_record(reader, piece);
		piece->size += got;
		whole = whole_size(reader->syntax, piece, old);
	} while (!whole);

	if (!buffer_reserve(&reader->rest, piece->size - whole + 1))
		return source_fail("%m");
	reader->rest_size = piece->size - whole;
	memcpy(reader->rest.data, piece->text.data + whole, reader->rest_size);
	piece->size = whole;
	return 1;
}

/* The header is the first record that is not empty. */
static int find_header(struct reader *reader, struct piece *piece)
{
	const struct syntax *syntax = reader->syntax;
	struct list *list = reader->list;
	const char *next = piece->text.data, *end = next + piece->size;
	struct kbloom_item header = { };
	void *copy;

	while (next < end && !header.size) {
		const char *separator = record_end(syntax, next, end);

		header = record_content(syntax, next, separator);
		next = separator + 1;
	}
	if (!header.size)
		return 0;
	if (fields_find_names(syntax, header, &list->columns))
		return -1;
	copy = malloc(header.size);
	if (!copy)
		return source_fail("%m");
	list->header = (struct kbloom_item){ memcpy(copy, header.data, header.size), header.size };
	piece->has_header = true;
	piece->has_first_header = !reader->has_header;
	reader->has_header = true;
	return 0;
}

void reader_next(struct reader *reader, struct piece *piece)
{
	const struct syntax *syntax = reader->syntax;
	struct list *list = reader->list;
	int more;

	*piece = (struct piece){ .list = list, .text = piece->text };
	more = syntax->arguments ? take_arguments(reader, piece) : read_records(reader, piece);
	if (more >= 0 && piece->size) {
		if (!reader->has_records && syntax->separator == '\n')
			drop_first_mark(piece);
		reader->has_records = true;
		if (syntax->has_header && !list->header.size && find_header(reader, piece))
			more = -1;
	}
	if (reader->file)
		piece->position = reader->file->fetched;
	if (more < 0) {
		piece->size = 0;
		snprintf(piece->failure, sizeof(piece->failure), "%s", source_failure());
	}
	if (!more) {
		source_close(reader->source);
		reader->source = NULL;
		reader->list++;
	}
	piece->last = more < 0 || reader->list == reader->lists_end;
}
