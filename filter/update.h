/* SPDX-License-Identifier: GPL-2.0 */
/* Adds, claims, deletes and merges, by a table's one writer. */
#ifndef BLOOM_UPDATE_H
#define BLOOM_UPDATE_H

#include "room.h"

void bloom_span_fit(struct bloom_span *span, const struct bloom_room *room);
int bloom_table_apply(struct bloom_table *table, u8 op, u64 hash, u64 now);
int bloom_table_apply_within(struct bloom_table *table, const struct bloom_room *room, u8 op,
			     u64 hash, u64 now);
int bloom_table_update(struct bloom_table *table, struct bloom_span *span, u64 now);

struct bloom_table *bloom_table_merge(struct bloom_table *table, const struct bloom_table *other,
				      bool force, struct bloom_why *why);

#endif /* BLOOM_UPDATE_H */
