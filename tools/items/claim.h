/* SPDX-License-Identifier: GPL-2.0 */
/* Seeing that no line is claimed and then lost. */
#ifndef ITEMS_CLAIM_H
#define ITEMS_CLAIM_H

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

void repeats_free(struct repeats *repeats);

struct worker;

/* Give the chunk the answers that claims would, without changing the filter. */
void deferred_answer(struct worker *worker);

/* Write the selection, and claim what was written. */
void deferred_write(struct worker *worker);

/*
 * After the pipeline has run, see that none is lost. A filter that @can_delete takes them back.
 * Otherwise they go to a private file, or to standard error. Returns what became of them as a new
 * string, or NULL if there were none.
 */
char *rescue_unwritten(struct worker *workers, bool can_delete);

#endif /* ITEMS_CLAIM_H */
