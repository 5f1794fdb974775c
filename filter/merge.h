/* SPDX-License-Identifier: GPL-2.0 */
/* Merging one table into another. */
#ifndef BLOOM_MERGE_H
#define BLOOM_MERGE_H

#include "table.h"

struct bloom_table *bloom_table_merge(struct bloom_table *table, const struct bloom_table *other,
				      bool force, struct bloom_why *why);

#endif /* BLOOM_MERGE_H */
