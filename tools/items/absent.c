// SPDX-License-Identifier: GPL-2.0
/* The items of a chunk that have been answered 0, which a claim has to look at again. */
#include "absent.h"

bool absent_list(struct absent *absent, const struct chunk *chunk)
{
	size_t most = chunk->item_count, count = 0;

	absent->count = 0;
	if (!buffer_reserve(&absent->buffer, 3 * most * sizeof(uint32_t) + most / 8 + 1))
		return false;
	absent->offsets = absent->buffer.data;
	absent->lengths = absent->offsets + most;
	absent->numbers = absent->lengths + most;
	absent->answers = (unsigned char *)(absent->numbers + most);
	/* As in choose(), each item is listed, and the count then moves past it or does not. */
	for (size_t i = 0; i < most; i++) {
		absent->offsets[count] = chunk->offsets[i];
		absent->lengths[count] = chunk->lengths[i];
		absent->numbers[count] = i;
		count += !chunk_answer(chunk, i);
	}
	absent->count = count;
	return true;
}

struct kbloom_column absent_column(const struct absent *absent, const struct chunk *chunk,
				   size_t first, size_t count)
{
	struct kbloom_column column = chunk_column(chunk, 0, count);

	column.offsets = absent->offsets + first;
	column.lengths = absent->lengths + first;
	return column;
}

void absent_pass_answers(const struct absent *absent, struct chunk *chunk, size_t first,
			 size_t count)
{
	for (size_t byte = 0; byte < (count + 7) / 8; byte++) {
		for (unsigned int bits = absent->answers[byte]; bits; bits &= bits - 1) {
			size_t i = 8 * byte + __builtin_ctz(bits);

			if (i < count)
				chunk_set_answer(chunk, absent->numbers[first + i]);
		}
	}
}
