/* SPDX-License-Identifier: GPL-2.0 */
/* The items of a chunk that have been answered 0, which a claim has to look at again. */
#ifndef ITEMS_ABSENT_H
#define ITEMS_ABSENT_H

#include "chunk.h"

struct absent {
	size_t count;
	uint32_t *offsets, *lengths;
	uint32_t *numbers;	/* of the items in the chunk, in rising order */
	unsigned char *answers;	/* room for a bit for each */
	struct buffer buffer;
};

/* List those of a chunk that is split. Returns false for want of memory. */
bool absent_list(struct absent *absent, const struct chunk *chunk);

/* The column of @count of them, from the entry @first on. */
struct kbloom_column absent_column(const struct absent *absent, const struct chunk *chunk,
				   size_t first, size_t count);

/* That column has its @absent->answers. Give each 1 among them to the item in the chunk. */
void absent_pass_answers(const struct absent *absent, struct chunk *chunk, size_t first,
			 size_t count);

#endif /* ITEMS_ABSENT_H */
