/* SPDX-License-Identifier: GPL-2.0 */
/* What the top of a CSV file tells: its separator, and the numbers of its named columns. */
#ifndef INPUT_HEADER_H
#define INPUT_HEADER_H

#include "buffer.h"
#include "syntax.h"

struct header {
	struct buffer text;	/* its record; until that is found, the likeliest so far */
	size_t size;
	bool found;
	int width;		/* the number of its last column that has a name */
	unsigned int records;	/* how many have been tried, and were not the header */
	unsigned int most_fields;	/* the most that any of those records had */
	unsigned int rows;	/* how many rows below it have had the full test for a header */
	bool has_rival;		/* a row could be a header just as well */
	/* By a name's first letter, a bit for the length of its first word. */
	uint64_t words[256];
};

/* Functions that return an int fail as sources do. A @syntax that is not const gets their finds. */

/* The size of the line "sep=;" that @text starts with, or 0. */
size_t header_read_separator(struct syntax *syntax, const char *text, size_t size);

/* For numbered columns: refuse a first @record that commas do not seem to part. */
int header_check_separator(const struct syntax *syntax, struct kbloom_item record);

/* When the text that follows will come. */
enum more { MORE_NEVER, MORE_AT_ONCE, MORE_SOME_TIME };

/* Look for the header in the text so far. Gives the bytes to *@skip, as they stand above it. */
int header_seek(struct header *header, struct syntax *syntax, const char *text, size_t size,
		enum more more, size_t *skip);

/* Whether a later @record is the header again, written in another way, or a better one. */
bool header_returns(struct header *header, const struct syntax *syntax, struct kbloom_item record);

/* Go by such a @record from now on. Returns 1 if the columns have moved, and otherwise 0. */
int header_change(struct header *header, struct syntax *syntax, struct kbloom_item record);

#endif /* INPUT_HEADER_H */
