/* SPDX-License-Identifier: GPL-2.0 */
/* What is printed of a chunk, and standard output, which takes whole records or none. */
#ifndef ITEMS_OUTPUT_H
#define ITEMS_OUTPUT_H

#include "chunk.h"

enum selects { SELECT_NOTHING, SELECT_PRESENT, SELECT_ABSENT, SELECT_NEW, SELECT_ANSWERS };

/* A place between two printed records, as the bytes and the items that come before it. */
struct place {
	uint32_t bytes, items;
};

struct selection {
	const char *text;
	/* From the start, which is places[0], to the end, which is places[count]. */
	struct place *places;
	size_t count;
	size_t written;		/* the place that the output has reached */

	struct buffer text_buffer, place_buffer, chosen;
};

/* Get the memory beforehand, since nothing may fail between a claim and its line's output. */
bool selection_reserve(struct selection *selection, const struct chunk *chunk);
void selection_free(struct selection *selection);

/* With SELECT_NEW, records that have no key are passed on too. */
void selection_make(struct selection *selection, struct chunk *chunk, enum selects selects);

/* The last place, from @selection->written on, that is within @bytes and @items of that one. */
size_t selection_reach(const struct selection *selection, size_t bytes, size_t items);

/* The bytes and the items that are not yet written. */
struct place selection_unwritten(const struct selection *selection);

struct output {
	bool guards_pipe;	/* it is a pipe, in which no write may stop in mid-record */
	int error;		/* the first; -EINTR if a write was given up after a signal */
};

/* With @claims, a reader that has left is an error like any other, and does not kill us. */
struct output output_open(bool claims);

/* Write up to the place @until, and move @selection->written as far as that worked. */
bool output_write(struct output *output, struct selection *selection, size_t until);

#endif /* ITEMS_OUTPUT_H */
