/* SPDX-License-Identifier: GPL-2.0 */
/* The statistics that a filter's contents decide. */
#ifndef BLOOM_STATS_H
#define BLOOM_STATS_H

#include "filter.h"

void bloom_table_stats(const struct bloom_table *table, u64 now, struct bloom_stats *stats);
void bloom_filter_stats(struct bloom_filter *filter, struct bloom_stats *stats);

#endif /* BLOOM_STATS_H */
