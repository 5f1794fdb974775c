/* SPDX-License-Identifier: GPL-2.0 */
/* What the options say about the input: where a record ends, and which part of it is the item. */
#ifndef INPUT_SYNTAX_H
#define INPUT_SYNTAX_H

#include <kbloom.h>
#include <limits.h>

#include "options.h"

/* The end of a range that goes on to a record's last field. */
#define LAST_FIELD	UINT_MAX

enum key_style { KEY_WHOLE, KEY_BLANKS, KEY_DELIMITED, KEY_CSV, KEY_JSON };

/* The fields that make an item, in order, counted from 1. None means all. */
struct columns {
	unsigned int count;
	unsigned int numbers[MAX_COLUMNS];
	unsigned int lasts[MAX_COLUMNS];	/* where the number starts a range; otherwise 0 */
};

struct syntax {
	bool arguments;		/* the records are the arguments, so an empty one counts */
	char separator;		/* after each record: a line feed or NUL */
	char ending;		/* after each record that is printed */
	const char *unit;	/* "line" or "item", for messages */

	enum key_style style;
	char delimiter;
	bool knows_delimiter;		/* the user or the file has said which it is */
	bool is_padded;			/* in this CSV, spaces before a field are not part of it */
	struct columns columns;		/* a named one's number is 0 until the header is found */
	const char *names[MAX_COLUMNS];
	bool has_header;		/* some column is given by its name */
	const struct option_list *json_keys;
	enum kbloom_fold fold;		/* what is done to the keys */
	enum kbloom_fold filter_fold;	/* what the filter asks for: the same, or nothing */
	const char *encoding;		/* or NULL */
};

/* Dies if the options do not go together. */
struct syntax syntax_of(const struct options *options);

/* Each record is its own item, so the library can take the text as it stands. */
static inline bool syntax_is_plain(const struct syntax *syntax)
{
	return syntax->style == KEY_WHOLE && syntax->fold == KBLOOM_FOLD_NONE;
}

#endif /* INPUT_SYNTAX_H */
