/* SPDX-License-Identifier: GPL-2.0 */
/* Cutting the arguments, standard input or a series of files into pieces of whole records. */
#ifndef INPUT_READER_H
#define INPUT_READER_H

#include "buffer.h"
#include "source.h"
#include "syntax.h"

#define TOO_LONG	"its item is longer than the limit of 1 MiB; give a digest in its place"

/* One file, or the arguments. It stays as it is from its first record on. */
struct list {
	const char *path;	/* "-" for standard input, and NULL for the arguments */
	bool opened;
	uint64_t size;		/* of the file, or 0 if that is not known */
	struct columns columns;
	struct kbloom_item header;
};

struct piece {
	const struct list *list;
	struct buffer text;	/* records, each with its separator */
	size_t size;
	uint64_t position;	/* how many of the file's bytes have been read */
	bool has_header;	/* the list's own is in this piece */
	bool has_first_header;	/* and no list before it had one */
	bool last;
	char failure[600];	/* what is wrong with the record that follows, if anything */
};

struct reader {
	const struct syntax *syntax;
	char **arguments;	/* that are left */
	struct list *lists, *list, *lists_end;
	struct source *source, *file;
	bool has_records;	/* this list has given some */
	bool has_header;	/* some list has given one */
	struct buffer rest;	/* the start of a record, left from the last piece */
	size_t rest_size;
};

void reader_init(struct reader *reader, const struct syntax *syntax, const struct options *options);
void reader_free(struct reader *reader);

/* Give what has arrived, waiting only if that is not yet one record. The piece may be empty. */
void reader_next(struct reader *reader, struct piece *piece);

#endif /* INPUT_READER_H */
