/* SPDX-License-Identifier: GPL-2.0 */
/* Counting lines in the input's order, so that each message can say where it applies. */
#ifndef ITEMS_TALLY_H
#define ITEMS_TALLY_H

#include "chunk.h"

struct tally {
	const struct list *list;
	uint64_t lines;		/* of that list, so far */
	bool told_odd_byte;
	uint64_t keyless;
	char *first_keyless;	/* where it was, and what it lacked */
	const struct list *first_with_header;
};

/* Count a chunk, and give the notes that it calls for. */
void tally_chunk(struct tally *tally, const struct chunk *chunk, bool prints);

/* The line after the last that was counted, as a new string: "line 7", or "line 7 of FILE". */
char *tally_next_line(const struct tally *tally, const struct syntax *syntax);

/* That line, and the @failure that it met in the input, as a new string. */
char *tally_input_failure(const struct tally *tally, const struct syntax *syntax,
			  const char *failure);

/* Say how many lines had no key, and what was @done with them. Returns whether any had none. */
bool tally_end(struct tally *tally, const struct syntax *syntax, const char *done);

#endif /* ITEMS_TALLY_H */
