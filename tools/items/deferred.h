/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Claims that wait until their lines are written.
 *
 * A Bloom filter cannot take a claim back, and a file must never hold one whose line was not
 * written. So such a job only asks at first, prints the lines that are new, and then claims those
 * that it has written. Nobody else can claim them meanwhile, as the job holds the file's lock.
 */
#ifndef ITEMS_DEFERRED_H
#define ITEMS_DEFERRED_H

#include "worker.h"

/* Give the chunk the answers that claims would, without changing the filter. */
void deferred_answer(struct worker *worker);

/* Write the selection, and claim what was written. */
void deferred_write(struct worker *worker);

#endif /* ITEMS_DEFERRED_H */
