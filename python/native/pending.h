/* SPDX-License-Identifier: GPL-2.0 */
/* The rows that claiming() has found new, and adds later. None of this needs the GIL. */
#ifndef KBLOOM_PYTHON_PENDING_H
#define KBLOOM_PYTHON_PENDING_H

#include "batch.h"

/* In place of an error of the library's. */
#define NO_MEMORY	2

/**
 * struct pending - copies of rows. Their source may change meanwhile, or be readable only once.
 * @seen: a private filter of all the rows so far, which tells repeats
 * @copies: a mapping with the new rows of each batch, or NULL
 * @used: its bytes that are taken
 * @size: all its bytes
 */
struct pending {
	struct kbloom *seen;
	char *copies;
	size_t used;
	size_t size;
};

int pending_run(struct pending *pending, struct batch *batch, struct kbloom *filter, char *answers);
bool pending_fill(const struct pending *pending, size_t *at, struct batch *batch);
void pending_destroy(struct pending *pending);

#endif
