// SPDX-License-Identifier: GPL-2.0
#define XXH_INLINE_ALL
#include <string.h>
#include <sys/random.h>
#include <xxhash.h>

#include "repeats.h"

void repeats_init(struct repeats *repeats)
{
	*repeats = (struct repeats){ };
	if (getentropy(&repeats->seed, sizeof(repeats->seed)))
		die("cannot get a random seed: %m");
}

void repeats_free(struct repeats *repeats)
{
	free(repeats->current.slots.data);
	free(repeats->previous.slots.data);
}

static bool clear(struct hashes *hashes, size_t items)
{
	size_t slots = 16;

	while (slots < 3 * items)
		slots *= 2;
	if (!buffer_reserve(&hashes->slots, slots * sizeof(uint64_t)))
		return false;
	memset(hashes->slots.data, 0, slots * sizeof(uint64_t));
	hashes->mask = slots - 1;
	return true;
}

/* The slot that holds @hash, or else the empty one where it belongs. */
static uint64_t *find(const struct hashes *hashes, uint64_t hash)
{
	uint64_t *slots = hashes->slots.data;
	size_t i = hash >> 32 & hashes->mask;

	while (slots[i] && slots[i] != hash)
		i = (i + 1) & hashes->mask;
	return &slots[i];
}

bool repeats_mark(struct repeats *repeats, struct chunk *chunk)
{
	struct hashes oldest = repeats->previous;

	repeats->previous = repeats->current;
	repeats->current = oldest;
	if (!clear(&repeats->current, chunk->item_count - chunk_count_hits(chunk)))
		return false;
	for (size_t i = 0; i < chunk->item_count; i++) {
		const struct kbloom_item *item = &chunk->items[i];
		uint64_t hash, *slot;

		if (chunk_answer(chunk, i))
			continue;
		hash = XXH3_64bits_withSeed(item->data, item->size, repeats->seed) ?: 1;
		slot = find(&repeats->current, hash);
		if (*slot || (repeats->previous.mask && *find(&repeats->previous, hash)))
			chunk->answers[i / 8] |= 1 << i % 8;
		*slot = hash;
	}
	return true;
}
