/* SPDX-License-Identifier: GPL-2.0 */
/* The input's way through the filter to the output, on two threads. */
#ifndef ITEMS_PIPELINE_H
#define ITEMS_PIPELINE_H

#include "worker.h"

/* Do the workers' job. Afterwards, their selections hold whatever could not be written. */
void pipeline_run(struct worker workers[WORKERS]);

#endif /* ITEMS_PIPELINE_H */
