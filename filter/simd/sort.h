/* SPDX-License-Identifier: GPL-2.0 */
/* A counting sort of items by length, for the hashing stage. See stages.h. */

/* The rounds of 12 bytes that come before an item's last 1 to 12. Exact up to 64 KiB. */
#define rounds_of(length)	((length) * ((1 << 19) / 12) >> 19)

/* By rounds, and more coarsely for long items. The last class is too long for a lane. */
#define LENGTH_CLASSES		(32 + BLOOM_LANE_BYTES / 256 + 1)

static __always_inline u32v length_class(u32v length)
{
	length = lesser(length, u32v_of(BLOOM_LANE_BYTES + 1));
	return lesser(rounds_of(length), 31 + ((length + 255) >> 8));
}

/*
 * Copy the items to the sorted arrays, shortest first, and note each one's rank
 * there. Returns how many of them fit in a lane.
 */
static u32 sort_by_length(const struct bloom_batch *batch)
{
	const struct bloom_scratch *scratch = &batch->scratch;
	u32 *sorted_start = scratch->sorted_start, *sorted_length = scratch->sorted_length;
	u32 before[LENGTH_CLASSES + 1] = { }, *class = scratch->classes, *rank = scratch->ranks;
	const u32 *start = batch->start, *length = batch->length;
	size_t i, count = batch->span.count;

	FOR_EACH_GROUP(i, count)
		u32v_store(class + i, length_class(u32v_load(length + i)));
	FOR_EACH_ITEM(i, count)
		rank[i] = before[class[i] + 1UL]++;
	for (i = 1; i < LENGTH_CLASSES; i++)
		before[i] += before[i - 1];
	/* In a loop of its own, since stores are slow whose address comes from two loads. */
	FOR_EACH_ITEM(i, count)
		rank[i] += before[class[i]];
	FOR_EACH_ITEM(i, count) {
		size_t to = rank[i];

		sorted_start[to] = start[i];
		sorted_length[to] = length[i];
	}
	return before[LENGTH_CLASSES - 1];
}
