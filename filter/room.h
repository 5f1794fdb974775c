/* SPDX-License-Identifier: GPL-2.0 */
/* How many more items a table takes, and when it is full. */
#ifndef BLOOM_ROOM_H
#define BLOOM_ROOM_H

#include "view.h"

/* Numbers of items that are sure to be taken. They are 0 where the next would be refused. */
struct bloom_room {
	u64 adds;
	u64 claims;
};

/* The properties of the operations that there is no @room for. */
static inline u8 bloom_room_refuses(const struct bloom_room *room)
{
	u8 refused = 0;

	if (!room->adds)
		refused |= BLOOM_ADDS;
	if (!room->claims)
		refused |= BLOOM_CLAIMS;
	return refused;
}

/* For a table that bloom_table_make_room() has got ready. A state in a file may hold anything. */
static inline struct bloom_layer *bloom_open_layer(const struct bloom_table *table)
{
	u32 index = READ_ONCE(table->state->open);

	return (struct bloom_layer *)&table->layers[min(index, table->count - 1)];
}

/* Whether the open layer has room for an item within the @limit on its load. */
static inline bool bloom_has_room(const struct bloom_table *table, u64 limit)
{
	const struct bloom_layer *open = bloom_open_layer(table);

	return bloom_layer_load(open) + open->shape.k <= limit;
}

/* With no window: whether bloom_table_make_room() would find room for @op, and do nothing. */
static inline bool bloom_table_is_ready(const struct bloom_table *table, u8 op)
{
	const struct bloom_state *state = table->state;

	return state->open != BLOOM_NO_LAYER && !state->why_full &&
	       bloom_has_room(table, op & BLOOM_CLAIMS ? min(state->limit, state->claim_limit) :
							 state->limit);
}

/* After a write: tell those who take no lock whether the next claim would be refused. */
static inline void bloom_table_note_room(struct bloom_table *table)
{
	bool takes = bloom_has_room(table, table->state->claim_limit);

	if (unlikely(takes != table->state->takes_claims))
		WRITE_ONCE(table->state->takes_claims, takes);
}

int bloom_table_make_room(struct bloom_table *table, u64 now, u8 op, struct bloom_room *room);
struct bloom_room bloom_view_room(const struct bloom_view *view);

/* Why bloom_table_begin_atomic() has failed. */
#define BLOOM_NO_SPARE	"a window that allows BPF needs a fourth layer, and there is no memory for that"

int bloom_table_begin_atomic(struct bloom_table *table, u64 now);
void bloom_table_end_atomic(struct bloom_table *table);
bool bloom_table_wants_spare(const struct bloom_table *table);
int bloom_table_prepare_spare(struct bloom_table *table);

#endif /* BLOOM_ROOM_H */
