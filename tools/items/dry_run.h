/* SPDX-License-Identifier: GPL-2.0 */
/* Claims that only ask the filter. */
#ifndef ITEMS_DRY_RUN_H
#define ITEMS_DRY_RUN_H

#include "job.h"

/* The chunk is split, and has the filter's answers. Change them to what claims would get. */
void dry_run_chunk(struct worker *worker);

#endif /* ITEMS_DRY_RUN_H */
