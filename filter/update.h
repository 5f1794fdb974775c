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

/* Whether there is nothing to decide for @op: it adds, and the table's only layer has room. */
static __always_inline bool bloom_table_is_ready(const struct bloom_table *table, u8 op)
{
	const struct bloom_state *state = table->state;
	u64 load = bloom_layer_load(table->layers) + table->layers->shape.k;

	if (table->count != 1 || !(op & BLOOM_ADDS) || state->open || state->why_full)
		return false;
	return load <= state->limit && (load <= state->claim_limit || !(op & BLOOM_CLAIMS));
}

/* bloom_table_apply() for a table that is ready. */
static __always_inline int bloom_table_store(struct bloom_table *table, u64 hash)
{
	struct bloom_layer *layer = table->layers;
	int had;

	bloom_table_touch(table, layer, BLOOM_OP_ADD, hash);
	had = table->kind->add(layer, hash);
	if (!had)
		bloom_state_changed(table->state);
	bloom_state_note_room(table->state, layer);
	return had;
}

struct bloom_table *bloom_table_merge(struct bloom_table *table, const struct bloom_table *other,
				      bool force, struct bloom_why *why);

#endif /* BLOOM_UPDATE_H */
