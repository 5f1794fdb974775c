/* SPDX-License-Identifier: GPL-2.0 */
/* Finding the repeats among items that the filter has been asked for, but not yet given. */
#ifndef ITEMS_REPEATS_H
#define ITEMS_REPEATS_H

#include "chunk.h"

/* The 64-bit hashes of a chunk's absent items, which are too few to collide by chance. */
struct hashes {
	struct buffer buffer;
	size_t count;
};

/* One worker's table of them. */
struct repeats {
	uint64_t seed;
	struct hashes hashes;
	struct buffer numbers;	/* of each hash's item */
	struct buffer slots;	/* each is 0, or one more than a hash's index */
	size_t mask;
};

/* Answer 1 for each item that came earlier in @chunk. Returns false if there is no memory. */
bool repeats_mark_own(struct repeats *repeats, struct chunk *chunk);

/* Then answer 1 for those of the @previous chunk too, and leave this one's hashes there. */
void repeats_mark_previous(struct repeats *repeats, struct chunk *chunk, struct hashes *previous);

void repeats_free(struct repeats *repeats);

#endif /* ITEMS_REPEATS_H */
