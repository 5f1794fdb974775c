/* SPDX-License-Identifier: GPL-2.0 */
/* What is to be printed of a chunk. */
#ifndef ITEMS_SELECTION_H
#define ITEMS_SELECTION_H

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

#endif /* ITEMS_SELECTION_H */
