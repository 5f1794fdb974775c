/* SPDX-License-Identifier: GPL-2.0 */
/* What is printed of a chunk: some of its records, or an answer for each. */
#ifndef ITEMS_SELECTION_H
#define ITEMS_SELECTION_H

#include "chunk.h"

enum selects {
	SELECT_NOTHING,
	SELECT_PRESENT,
	SELECT_ABSENT,
	SELECT_ABSENT_OR_KEYLESS,
	SELECT_NEW,		/* the same, and they are claimed once they are printed */
	SELECT_ANSWERS,
};

static inline bool selects_keyless(enum selects selects)
{
	return selects == SELECT_NEW || selects == SELECT_ABSENT_OR_KEYLESS;
}

/* A boundary between two printed records, as the bytes and the items that come before it. */
struct boundary {
	uint32_t bytes, items;
};

struct selection {
	const char *text;
	/* From the start, which is boundaries[0], to the end, which is boundaries[count]. */
	struct boundary *boundaries;
	size_t count;
	size_t written;		/* the boundary that the output has reached */

	struct buffer text_buffer, boundary_buffer;
	struct buffer chosen;	/* each selected record's number in the chunk, as a uint32_t */
};

bool selection_reserve(struct selection *selection, const struct chunk *chunk);
void selection_free(struct selection *selection);

/* Select from all of a chunk whose items have their answers. This is not for SELECT_NEW. */
void selection_make(struct selection *selection, struct chunk *chunk, enum selects selects);

/* The items that a claim selects, and will add once their records are printed. */
struct new_items {
	uint64_t room;		/* the most that may be selected */
	uint32_t *offsets, *lengths;	/* these get the items, with one spare entry after them */
};

/*
 * Select for a claim, from @start up to the record @end, or up to the first new item for which
 * there is no room. Returns where it stopped.
 */
struct position selection_make_new(struct selection *selection, const struct chunk *chunk,
				   struct position start, size_t end, struct new_items new);

/* The last boundary, from @selection->written on, that is within @bytes of that one. */
size_t selection_reach(const struct selection *selection, size_t bytes);

#endif /* ITEMS_SELECTION_H */
