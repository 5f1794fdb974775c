/* SPDX-License-Identifier: GPL-2.0 */
/* Cutting the arguments, standard input or a series of files into chunks of whole records. */
#ifndef INPUT_READER_H
#define INPUT_READER_H

#include "header.h"
#include "source.h"

/* One text: a file, one in an archive, or the arguments. */
struct input_list {
	uint64_t number;	/* counted from 1 */
	char name[512];		/* empty for standard input and the arguments */
	bool opened;
	uint64_t size;		/* of the file, or 0 if that is not known */
};

/* What became of a last record with no end, in a file that is still being written. */
enum unfinished { UNFINISHED_NONE, UNFINISHED_TAKEN, UNFINISHED_LEFT };

/* A chunk as it was read: whole records of one list, which items/chunk.c then parses. */
struct raw_chunk {
	struct input_list list;
	struct syntax syntax;	/* with what the list's header has told */
	struct buffer text;	/* records, each with its separator */
	size_t size;
	uint64_t skipped;	/* the lines just before them that stand above a header */
	struct buffer header;	/* the list's header; a record that equals it is no row */
	size_t header_size;
	bool prints_header;	/* the first record is the header, and is to be printed */
	bool has_other_header;	/* the list begins here, with another header than was printed */
	bool doubts_header;	/* the header may be a title, as a row has the key's names too */
	enum unfinished unfinished;
	uint64_t bytes_read;	/* of the file, so far */
	bool last;
	char failure[600];	/* what is wrong with the record that follows, if anything */
};

struct reader {
	const struct syntax *given;	/* by the options, before any header has changed it */
	const char *const *arguments;	/* the items or the paths that are left */
	bool gathers;		/* make chunks large, as each one's output waits for a disk */
	bool leaves_unfinished;	/* a last line that may still grow is left for the next run */
	char failure[512];	/* a failure that gather() met, for the next read to report */
	const char *path;
	struct source *source, *file;	/* the top and the bottom of the stack of sources */
	struct buffer printed;	/* the header that was printed last */
	size_t printed_size;

	/* Of the present list. */
	struct input_list list;
	struct syntax syntax;
	struct header header;
	bool ended;		/* all of it has been read */
	bool may_grow;		/* its file is being written, so its last record may go on */
	bool has_lines;		/* its first line has been looked at */
	bool has_records;	/* some record of it has been put in a chunk */
	bool has_rows;		/* it has had a record that is not blank */
	struct buffer rest;	/* what was read after the last chunk's records */
	size_t rest_size;
};

void reader_init(struct reader *reader, const struct syntax *syntax, const struct options *options);
void reader_free(struct reader *reader);

/* Give what has arrived, waiting only if that is not yet one record. The chunk may be empty. */
void reader_next(struct reader *reader, struct raw_chunk *raw);

#endif /* INPUT_READER_H */
