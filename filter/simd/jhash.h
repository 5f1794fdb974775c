/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stage from items to hashes. See stages.h.
 *
 * This is jhash64() of hash.c, with an item in each lane.
 */

#define ITEMS_TOGETHER	(GROUPS_AT_ONCE * LANES)

/* Sorting costs about as much as hashing this many bytes more of each item. */
#define UNEVEN_BYTES	48

/*
 * The rounds of 12 bytes that come before an item's last 1 to 12: (length - 1) / 12, or 0 for
 * an empty item. Vectors cannot divide, so this multiplies. It is exact up to 64 KiB.
 */
#define rounds_of(length)	((length) * ((1 << 19) / 12) >> 19)

/*
 * Items are sorted into classes: short ones by their rounds, and long ones by each 256 bytes.
 * The last class has those that are too long for a lane.
 */
#define LENGTH_CLASSES		(32 + BLOOM_LANE_BYTES / 256 + 1)

static __always_inline u32v length_class(u32v length)
{
	length = u32v_min(length, u32v_of(BLOOM_LANE_BYTES + 1));
	return u32v_min(rounds_of(length), 31 + ((length + 255) >> 8));
}

/*
 * A counting sort: copy the items to the sorted arrays, shortest first, and note each
 * one's rank there. Returns how many of them fit in a lane.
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
	/* Kept apart from the next loop: a store is slow if its address depends on two loads. */
	FOR_EACH_ITEM(i, count)
		rank[i] += before[class[i]];
	FOR_EACH_ITEM(i, count) {
		size_t to = rank[i];

		sorted_start[to] = start[i];
		sorted_length[to] = length[i];
	}
	return before[LENGTH_CLASSES - 1];
}

struct jhash_state {
	u32v a, b, c;
};

static __always_inline void jhash_begin(struct jhash_state *state, u32v length, u64 seed)
{
	state->a = length + (JHASH_INITVAL + lower_32_bits(seed));
	state->b = state->a;
	state->c = state->a + upper_32_bits(seed);
}

/* Take in 12 bytes. A lane that is not @active keeps its state, unless @all are. */
static __always_inline void jhash_round(struct jhash_state *state, const u8 *text, const u32 *start,
					bool all, u32v active)
{
	u32v a, b, c;

	load_12_bytes(text, start, &a, &b, &c);
	a += state->a;
	b += state->b;
	c += state->c;
	__jhash_mix(a, b, c);
	if (!all) {
		a = blend(active, a, state->a);
		b = blend(active, b, state->b);
		c = blend(active, c, state->c);
	}
	state->a = a;
	state->b = b;
	state->c = c;
}

/* Take in the 0 to 12 bytes that are @left. */
static __always_inline void jhash_end(const struct jhash_state *state, const u8 *text,
				      const u32 *tail, u32v left, u32v length, u32 *high, u32 *low)
{
	u32v a, b, c;

	load_12_bytes(text, tail, &a, &b, &c);
	a = state->a + first_bytes(a, 0, left);
	b = state->b + first_bytes(b, 1, left);
	c = state->c + first_bytes(c, 2, left);
	__jhash_final(a, b, c);
	u32v_store(high, c);
	u32v_store(low, b + length);
}

#define group_at(array, i)	((array) + (i) * LANES)
#define group_of(array, i)	u32v_load(group_at(array, i))

/*
 * The blocks of the items that were hashed last, of which @left are still to be prefetched.
 * That is worth 25% on a large filter. A few go with each round of hashing, since all at
 * once would stall the CPU.
 */
struct prefetch_queue {
	struct visits visits;
	size_t left;
};

static __always_inline void prefetch_some(struct prefetch_queue *queue)
{
	const u32 some = DIV_ROUND_UP(ITEMS_TOGETHER, 4);
	u32 i;

	if (!queue->left)
		return;
	queue->left -= some;
	UNROLLED(i, some)
		__builtin_prefetch(block_of(queue->visits, queue->left + i));
}

/* Prefetch what is left in @queue, and refill it with the blocks of these new hashes. */
static __always_inline void queue_prefetches(struct prefetch_queue *queue,
					     const struct bloom_batch *batch, const u32 *high,
					     const u32 *low)
{
	const struct bloom_aim aim = batch->aim;
	u32 i;

	while (queue->left)
		prefetch_some(queue);
	UNROLLED(i, GROUPS_AT_ONCE) {
		u32v x = group_of(high, i) * aim.salt[0] + group_of(low, i) * aim.salt[1];

		u32v_store(group_at(batch->scratch.blocks, i), scale_to(x, u32v_of(0), aim.blocks));
	}
	queue->left = ITEMS_TOGETHER;
	prefetch_some(queue);
}

/* Do all rounds but the last. */
static __always_inline void jhash_rounds(struct jhash_state *state, const u8 *text,
					 const u32 *start, const u32 *length,
					 struct prefetch_queue *queue)
{
	u32v shortest = u32v_of(U32_MAX), reach = u32v_of(12);
	u32 first, i;

	UNROLLED(i, GROUPS_AT_ONCE)
		shortest = u32v_min(shortest, group_of(length, i));
	/* While every item has more to come, no lane needs to be masked. */
	for (; all_above(shortest, reach); reach += 12, text += 12) {
		UNROLLED(i, GROUPS_AT_ONCE)
			jhash_round(state + i, text, group_at(start, i), true, reach);
		prefetch_some(queue);
	}
	/* Groups drop out from the first on, which in a sorted batch is the shortest. */
	UNROLLED(first, GROUPS_AT_ONCE) {
		for (; any_above(group_of(length, first), reach); reach += 12, text += 12) {
			UNROLLED(i, GROUPS_AT_ONCE) {
				u32v active = ones_where_above(group_of(length, i), reach);

				if (i >= first)
					jhash_round(state + i, text, group_at(start, i), false,
						    active);
			}
			prefetch_some(queue);
		}
	}
}

/* Hash ITEMS_TOGETHER items. With @one_round, none is longer than 12 bytes. */
static __always_inline void jhash_lanes(const u8 *text, const u32 *start, const u32 *length,
					u64 seed, u32 *high, u32 *low, bool one_round,
					struct prefetch_queue *queue)
{
	struct jhash_state state[GROUPS_AT_ONCE];
	u32 i, tails[ITEMS_TOGETHER];
	const u32 *tail = one_round ? start : tails;

	UNROLLED(i, GROUPS_AT_ONCE)
		jhash_begin(state + i, group_of(length, i), seed);
	if (!one_round) {
		UNROLLED(i, GROUPS_AT_ONCE)
			u32v_store(group_at(tails, i),
				   group_of(start, i) + 12 * rounds_of(group_of(length, i)));
		jhash_rounds(state, text, start, length, queue);
	}
	UNROLLED(i, GROUPS_AT_ONCE) {
		u32v left = group_of(length, i) - (group_of(tail, i) - group_of(start, i));

		jhash_end(state + i, text, group_at(tail, i), left, group_of(length, i),
			  group_at(high, i), group_at(low, i));
	}
}

static __always_inline void jhash_items(const struct bloom_batch *batch, u32 *start, u32 *length,
					size_t count, u32 *high, u32 *low, u64 seed, bool one_round)
{
	struct prefetch_queue queue = { { batch->aim.base, batch->scratch.blocks } };
	const u8 *text = batch->text;
	size_t i;

	/* Spare lanes repeat the last item, so that they read within the text. */
	for (i = count; i % ITEMS_TOGETHER; i++) {
		start[i] = start[count - 1];
		length[i] = length[count - 1];
	}
	for (i = 0; i < count; i += ITEMS_TOGETHER) {
		jhash_lanes(text, start + i, length + i, seed, high + i, low + i, one_round,
			    &queue);
		if (batch->aim.base)
			queue_prefetches(&queue, batch, high + i, low + i);
	}
}

static void jhash_any(const struct bloom_batch *batch, u32 *start, u32 *length, size_t count,
		      u32 *high, u32 *low, u64 seed)
{
	jhash_items(batch, start, length, count, high, low, seed, false);
}

static __always_inline bool any_longer(const struct bloom_batch *batch, u32 bytes)
{
	u32v longer = u32v_of(0);
	size_t i;

	/* The difference is negative for a longer item, and the OR keeps its sign bit. */
	FOR_EACH_GROUP(i, batch->span.count)
		longer |= bytes - u32v_load(batch->length + i);
	return any_negative(longer);
}

/* Hash the items that fit in a lane, and return whether any does not. */
static u32 jhash_batch(struct bloom_batch *batch, u64 seed)
{
	const struct bloom_scratch *scratch = &batch->scratch;
	u32 *high = batch->span.high, *low = batch->span.low, count = batch->span.count;
	u32 mean = (batch->start[count - 1] - batch->start[0]) / count, fitting;
	const u32 *sorted_high = scratch->sorted_high, *sorted_low = scratch->sorted_low;
	const u32 *rank = scratch->ranks;
	size_t i;

	for (i = count; i % LANES; i++)
		batch->length[i] = 0;
	if (mean < 16 && !any_longer(batch, 12)) {
		jhash_items(batch, batch->start, batch->length, count, high, low, seed, true);
		return false;
	}
	if (!any_longer(batch, min_t(u32, mean + UNEVEN_BYTES, BLOOM_LANE_BYTES))) {
		jhash_any(batch, batch->start, batch->length, count, high, low, seed);
		return false;
	}
	/* Lanes wait for the longest among them, so uneven items go in order of length. */
	fitting = sort_by_length(batch);
	jhash_any(batch, scratch->sorted_start, scratch->sorted_length, fitting,
		  scratch->sorted_high, scratch->sorted_low, seed);
	FOR_EACH_ITEM(i, count) {
		size_t from = rank[i];

		high[i] = sorted_high[from];
		low[i] = sorted_low[from];
	}
	return fitting < count;
}
