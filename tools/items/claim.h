/* SPDX-License-Identifier: GPL-2.0 */
/* Claims that print first, and remember after. */
#ifndef ITEMS_CLAIM_H
#define ITEMS_CLAIM_H

#include "job.h"

/* Do what needs neither the filter nor the output. Returns false for want of memory. */
bool claim_prepare(struct worker *worker);

/* Print the chunk's new records, and claim their items. A failure cuts the chunk. */
void claim_chunk(struct worker *worker);

#endif /* ITEMS_CLAIM_H */
