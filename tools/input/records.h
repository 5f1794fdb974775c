/* SPDX-License-Identifier: GPL-2.0 */
/* Records and their fields. A record is a line, or several if the quotes of CSV span them. */
#ifndef INPUT_RECORDS_H
#define INPUT_RECORDS_H

#include <string.h>

#include "syntax.h"

/* A search for the end of the record at @start. It can go on when more text has come. */
struct scan {
	size_t start;
	size_t next;		/* the first byte that has not been looked at */
	size_t quoted_from;	/* the offset after a quote that is open, or 0 */
	bool broken;		/* a quote has run on into other rows, so it ends with its line */
};

static inline struct scan scan_from(size_t start)
{
	return (struct scan){ start, start };
}

/* The offset after the record's separator, or 0 if that is not among the @size bytes yet. */
size_t record_end(const struct syntax *syntax, const char *text, size_t size, struct scan *scan);

/* Like record_end(), in a text that ends with a separator, and to which no more will come. */
size_t record_end_at_last(const struct syntax *syntax, const char *text, size_t size,
			  struct scan *scan);

static inline bool syntax_has_quotes(const struct syntax *syntax)
{
	return syntax->style == KEY_CSV && !syntax->arguments;
}

/* The record from @start to its separator at @end, less any byte-order mark and carriage return. */
static inline struct kbloom_item record_content(const struct syntax *syntax, const char *start,
						const char *end)
{
	/* Most lines have neither, and are spared the call. That saves 3% of "check --csv -k". */
	if (syntax->separator == '\n' && start < end && (*start & 0x80 || end[-1] == '\r'))
		return kbloom_line_item(start, end - start);
	return (struct kbloom_item){ start, end - start };
}

/* Whether @record has nothing but spaces and tabs in any field. */
bool record_is_blank(const struct syntax *syntax, struct kbloom_item record);

/* Whether a space follows each delimiter in this record of CSV, as in "id, name, email". */
bool record_is_padded(const struct syntax *syntax, struct kbloom_item record);

struct field {
	const char *start, *end;
	bool quoted;		/* so each quote in it is doubled */
};

/* A walk along a record's fields. @next is NULL after the last. */
struct walk {
	const char *next, *end;
	bool bad_quote;
};

static inline struct walk walk_along(struct kbloom_item record)
{
	return (struct walk){ record.data, (const char *)record.data + record.size };
}

static inline bool is_blank(char byte)
{
	return byte == ' ' || byte == '\t';
}

bool walk_to_word(struct walk *walk, struct field *field);

/* In CSV, step over any padding. Returns whether a quoted field comes next. */
bool walk_to_quote(const struct syntax *syntax, struct walk *walk);
bool walk_to_quoted(struct walk *walk, char delimiter, struct field *field);

/* Give the next @field. Returns false if there is none, or at a bad quote. */
static inline bool walk_on(const struct syntax *syntax, struct walk *walk, struct field *field)
{
	const char *delimiter;

	if (syntax->style == KEY_BLANKS)
		return walk_to_word(walk, field);
	if (!walk->next)
		return false;
	if (syntax->style == KEY_CSV && walk->next < walk->end) {
		char first = *walk->next;

		if (first == '"' || (first == ' ' && walk_to_quote(syntax, walk)))
			return walk_to_quoted(walk, syntax->delimiter, field);
	}
	delimiter = memchr(walk->next, syntax->delimiter, walk->end - walk->next);
	*field = (struct field){ walk->next, delimiter ? delimiter : walk->end };
	walk->next = delimiter ? delimiter + 1 : NULL;
	return true;
}

#endif /* INPUT_RECORDS_H */
