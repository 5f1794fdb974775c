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

/* For a table that bloom_table_make_room() has got ready. A state in a file may hold anything. */
static inline struct bloom_layer *bloom_open_layer(const struct bloom_table *table)
{
	u32 index = READ_ONCE(table->state->open);

	return (struct bloom_layer *)&table->layers[min(index, table->count - 1)];
}

int bloom_table_make_room(struct bloom_table *table, u64 now, u8 op, struct bloom_room *room);
void bloom_table_note_room(struct bloom_table *table);
struct bloom_room bloom_view_room(const struct bloom_view *view);

#endif /* BLOOM_ROOM_H */
