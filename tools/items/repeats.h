/* SPDX-License-Identifier: GPL-2.0 */
/* Finding the repeats among items that the filter has been asked for, but not yet given. */
#ifndef ITEMS_REPEATS_H
#define ITEMS_REPEATS_H

#include "chunk.h"

/* The 64-bit hashes of one chunk's new items. Among so few, two alike are one item. */
struct hashes {
	struct buffer slots;
	size_t mask;		/* the number of slots, less one; 0 if there are none */
};

struct repeats {
	struct hashes current, previous;
	uint64_t seed;
};

void repeats_init(struct repeats *repeats);
void repeats_free(struct repeats *repeats);

/*
 * Answer 1 for each item that came earlier in this chunk, or in the chunk before it. Older chunks
 * must have been in the filter when it was asked. Returns false if there is no memory.
 */
bool repeats_mark(struct repeats *repeats, struct chunk *chunk);

#endif /* ITEMS_REPEATS_H */
