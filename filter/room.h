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

/* After a write to the @open layer: tell those who take no lock whether it takes another claim. */
static inline void bloom_state_note_room(struct bloom_state *state, const struct bloom_layer *open)
{
	bool takes = bloom_layer_load(open) + open->shape.k <= state->claim_limit;

	if (unlikely(takes != state->takes_claims))
		WRITE_ONCE(state->takes_claims, takes);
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
