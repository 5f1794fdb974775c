/* SPDX-License-Identifier: GPL-2.0 */
/* Seeing that no line is claimed and then lost. */
#ifndef ITEMS_CLAIM_H
#define ITEMS_CLAIM_H

#include "job.h"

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
