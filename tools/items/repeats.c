// SPDX-License-Identifier: GPL-2.0
#define XXH_INLINE_ALL
#include <string.h>
#include <xxhash.h>

#include "repeats.h"

/* In a table this sparse, the first slot is nearly always empty, so branches are well predicted. */
#define SLOTS_PER_ITEM	8

static bool clear(struct repeats *repeats, size_t items)
{
	size_t slots = 1;

	while (slots < SLOTS_PER_ITEM * items)
		slots *= 2;
	repeats->hashes.count = 0;
	if (!buffer_reserve(&repeats->slots, slots * sizeof(uint32_t)) ||
	    !buffer_reserve(&repeats->numbers, (items + 1) * sizeof(uint32_t)) ||
	    !buffer_reserve(&repeats->hashes.buffer, items * sizeof(uint64_t)))
		return false;
	memset(repeats->slots.data, 0, slots * sizeof(uint32_t));
	repeats->mask = slots - 1;
	return true;
}

/* The slot that leads to @hash, or else the empty one where it belongs. */
static inline uint32_t *find(const struct repeats *repeats, uint64_t hash)
{
	const uint64_t *hashes = repeats->hashes.buffer.data;
	uint32_t *slots = repeats->slots.data;
	size_t i = hash & repeats->mask;

	while (slots[i] && hashes[slots[i] - 1] != hash)
		i = (i + 1) & repeats->mask;
	return &slots[i];
}

static void mark(const struct repeats *repeats, struct chunk *chunk, size_t index)
{
	uint32_t item = ((uint32_t *)repeats->numbers.data)[index];

	chunk->answers[item / 8] |= 1 << item % 8;
}

bool repeats_mark_own(struct repeats *repeats, struct chunk *chunk)
{
	uint32_t *numbers;
	uint64_t *hashes;
	size_t count = 0;

	if (!clear(repeats, chunk->item_count - chunk_count_hits(chunk)))
		return false;
	numbers = repeats->numbers.data;
	hashes = repeats->hashes.buffer.data;
	for (size_t i = 0; i < chunk->item_count; i++) {
		numbers[count] = i;
		count += !chunk_answer(chunk, i);
	}
	for (size_t i = 0; i < count; i++) {
		const struct kbloom_item *item = &chunk->items[numbers[i]];

		hashes[i] = XXH3_64bits_withSeed(item->data, item->size, repeats->seed);
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t *slot = find(repeats, hashes[i]);

		if (*slot)
			mark(repeats, chunk, i);
		else
			*slot = i + 1;
	}
	repeats->hashes.count = count;
	return true;
}

void repeats_mark_previous(struct repeats *repeats, struct chunk *chunk, struct hashes *previous)
{
	const struct hashes theirs = *previous;
	const uint64_t *hashes = theirs.buffer.data;

	for (size_t i = 0; repeats->hashes.count && i < theirs.count; i++) {
		uint32_t slot = *find(repeats, hashes[i]);

		if (slot)
			mark(repeats, chunk, slot - 1);
	}
	*previous = repeats->hashes;
	repeats->hashes = theirs;
}

void repeats_free(struct repeats *repeats)
{
	free(repeats->hashes.buffer.data);
	free(repeats->numbers.data);
	free(repeats->slots.data);
}
