/* SPDX-License-Identifier: GPL-2.0 */
/* Memory that is used again and again, and grows when it must. */
#ifndef INPUT_BUFFER_H
#define INPUT_BUFFER_H

#include <stdbool.h>
#include <stdlib.h>

/* Spare bytes after a buffer's room, so that a read or a copy of fixed size may overshoot. */
#define BUFFER_SLACK	64

struct buffer {
	void *data;
	size_t room;
};

/* Make room for @size bytes, keeping those that are there. */
static inline bool buffer_reserve(struct buffer *buffer, size_t size)
{
	void *data;

	if (size <= buffer->room)
		return true;
	size += size / 4;
	data = realloc(buffer->data, size + BUFFER_SLACK);
	if (!data)
		return false;
	*buffer = (struct buffer){ data, size };
	return true;
}

#endif /* INPUT_BUFFER_H */
