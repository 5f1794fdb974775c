/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The middle stage, from items to hashes. See bloom_stages.h.
 *
 * This is the kernel's jhash() with an item in each lane, keeping 64 bits of
 * its state. With a seed below 2^32, the high half is jhash()'s own result.
 */

#define LANES		(GROUPS_AT_ONCE * ITEMS_AT_ONCE)

/* Sorting costs about as much as hashing this many bytes more of each item. */
#define UNEVEN_BYTES	48

struct jhash_state {
	u32v a, b, c;
	u32v left;	/* bytes */
};

static __always_inline struct jhash_state jhash_begin(u32v length, u64 seed)
{
	u32v a = length + (JHASH_INITVAL + lower_32_bits(seed));

	return (struct jhash_state){ a, a, a + upper_32_bits(seed), length };
}

/* Take in 12 bytes, in the lanes that have more left. The caller may know that @all do. */
static __always_inline void jhash_round(struct jhash_state *state, const u8 *text, const u32 *start,
					bool all)
{
	u32v a, b, c, active = u32v_of(U32_MAX);

	load_12_bytes(text, start, &a, &b, &c);
	a += state->a;
	b += state->b;
	c += state->c;
	__jhash_mix(a, b, c);
	if (!all) {
		active = ones_where_above(state->left, 12);
		a = choose(active, a, state->a);
		b = choose(active, b, state->b);
		c = choose(active, c, state->c);
	}
	*state = (struct jhash_state){ a, b, c, state->left - (active & 12) };
}

/*
 * Take in the last 0 to 12 bytes. jhash() starts from the sum of seed and
 * length and adds the item to that, so an item can cancel its length. Hence
 * the length goes in again at the end.
 */
static __always_inline void jhash_end(struct jhash_state state, const u8 *text, const u32 *tail,
				      u32v length, u32v *high, u32v *low)
{
	u32v a, b, c, bits = state.left << 3;

	load_12_bytes(text, tail, &a, &b, &c);
	a = state.a + (a & ~ones_from(bits));
	b = state.b + (b & ~ones_from(minus_or_0(bits, 32)));
	c = state.c + (c & ~ones_from(minus_or_0(bits, 64)));
	__jhash_final(a, b, c);
	*high = c;
	*low = b + length;
}

/* Each round waits for the last, so several groups go side by side. */
static __always_inline void jhash_lanes(const u8 *text, const u32 *start, const u32 *length,
					u64 seed, u32 *high, u32 *low, bool one_round)
{
	struct jhash_state state[GROUPS_AT_ONCE];
	u32v shortest = u32v_of(U32_MAX), longest = u32v_of(0);
	const u8 *at = text;
	u32 tail[LANES], i;

	UNROLLED(i, GROUPS_AT_ONCE) {
		state[i] = jhash_begin(u32v_load(length + i * ITEMS_AT_ONCE), seed);
		shortest = lesser(shortest, state[i].left);
		longest = greater(longest, state[i].left);
	}
	for (; !one_round && !any_negative(shortest - 13); shortest -= 12, longest -= 12, at += 12)
		UNROLLED(i, GROUPS_AT_ONCE)
			jhash_round(&state[i], at, start + i * ITEMS_AT_ONCE, true);
	for (; !one_round && any_negative(12 - longest); longest -= 12, at += 12)
		UNROLLED(i, GROUPS_AT_ONCE)
			jhash_round(&state[i], at, start + i * ITEMS_AT_ONCE, false);

	UNROLLED(i, GROUPS_AT_ONCE) {
		u32 lane = i * ITEMS_AT_ONCE;
		u32v whole = u32v_load(length + lane), upper, lower;

		if (!one_round) {
			u32v_store(tail + lane, u32v_load(start + lane) + whole - state[i].left);
			keep_in_memory(tail);
		}
		jhash_end(state[i], text, one_round ? start + lane : tail + lane, whole, &upper,
			  &lower);
		u32v_store(high + lane, upper);
		u32v_store(low + lane, lower);
	}
}

/* @high and @low may be @start and @length. */
static __always_inline void jhash_items(const struct bloom_batch *batch, u32 *start, u32 *length,
					size_t count, u32 *high, u32 *low, u64 seed,
					const struct bloom_probe *next, bool one_round)
{
	u32 blocks[ITEMS_AT_ONCE], j;
	const u8 *text = batch->text;
	size_t i;

	for (i = count; i % LANES; i++) {
		start[i] = start[count - 1];
		length[i] = length[count - 1];
	}
	for (i = 0; i < count; i += LANES) {
		jhash_lanes(text, start + i, length + i, seed, high + i, low + i, one_round);
		for (j = 0; next && j < LANES; j += ITEMS_AT_ONCE)
			find_blocks(next, u32v_load(high + i + j), u32v_load(low + i + j), blocks);
	}
}

static __always_inline u32v longest_in_each_lane(const struct bloom_batch *batch)
{
	u32v longest = u32v_of(0);
	u32 i;

	for (i = batch->count; i % ITEMS_AT_ONCE; i++)
		batch->length[i] = 0;
	for (i = 0; i < batch->count; i += ITEMS_AT_ONCE)
		longest = greater(longest, u32v_load(batch->length + i));
	return longest;
}

/*
 * Hash a padded batch, but for the items that are too long for a lane, and
 * return true if there are such. Meanwhile fetch the blocks of @next, if given.
 */
bool STAGE(jhash)(struct bloom_batch *batch, u64 seed, const struct bloom_probe *next)
{
	u32 *high = batch->hash[0], *low = batch->hash[1], *start, *length, i, count = batch->count;
	u32 mean = (batch->start[count - 1] - batch->start[0]) / count;
	u32v longest = longest_in_each_lane(batch);
	const u16 *order = batch->list;
	bool uneven;

	if (!any_negative(12 - longest)) {
		jhash_items(batch, batch->start, batch->length, count, high, low, seed, next, true);
		return false;
	}
	/* Lanes wait for the longest among them, so uneven items go in order of length. */
	uneven = any_negative(min_t(u32, mean, BLOOM_LANE_BYTES - UNEVEN_BYTES) + UNEVEN_BYTES -
			      longest);
	start = uneven ? batch->spare : batch->start;
	length = uneven ? start + count + LANES : batch->length;
	if (uneven)
		count = bloom_batch_sort(batch, start, length);
	jhash_items(batch, start, length, count, uneven ? start : high, uneven ? length : low, seed,
		    next, false);
	for (i = 0; uneven && i < count; i++) {
		high[order[i]] = start[i];
		low[order[i]] = length[i];
	}
	return count < batch->count;
}
