/* SPDX-License-Identifier: GPL-2.0 */
/* Lines that were claimed and could not be written. */
#ifndef ITEMS_RESCUE_H
#define ITEMS_RESCUE_H

#include "worker.h"

/*
 * After the pipeline has run, see that none is lost. A filter that @can_delete takes them back.
 * Otherwise they go to a private file, or to standard error. Returns what became of them as a new
 * string, or NULL if there were none.
 */
char *rescue_unwritten(struct worker workers[WORKERS], bool can_delete);

#endif /* ITEMS_RESCUE_H */
