/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The last stage, from hashes to bits. See bloom_stages.h.
 *
 * A span goes through an array one probe at a time. Items are located some way
 * ahead of their use, in a ring, so that their blocks arrive from memory meanwhile.
 */

#define AHEAD		(32 / ITEMS_AT_ONCE)	/* groups */

/* Where a probe puts a group of items: each has a block, and a byte for each word in that. */
struct spots {
	u32 block[ITEMS_AT_ONCE];
	__le32 places[2][ITEMS_AT_ONCE];
};

static_assert(sizeof(struct spots) == ITEMS_AT_ONCE * sizeof(u32[BLOOM_BATCH_SPARE]));

/* One probe of one span. Passed by value, so that stores to the bits cannot seem to change it. */
struct pass {
	const struct bloom_probe *probe;
	u64 *words;
	const u32 *high, *low;
	struct spots *ring;
	const u16 *list;	/* the first item of each group, or NULL if they are all there */
	size_t groups;
};

static __always_inline u64 *block_at(u64 *words, u32 block)
{
	return words + (size_t)block * BLOOM_LANES;
}

/* Note the blocks of a group of hashes, and start to fetch them. */
static __always_inline void find_blocks(const struct bloom_probe *probe, u32v high, u32v low,
					u32 *blocks)
{
	bool far = bloom_probe_is_far(probe);
	u32 i;

	u32v_store(blocks, scale_to(high * probe->salt[0] + low * probe->salt[1],
				    high * probe->salt[2], probe->blocks));
	keep_in_memory(blocks);
	if (far)
		UNROLLED(i, ITEMS_AT_ONCE)
			__builtin_prefetch(block_at(probe->words, blocks[i]));
}

static __always_inline size_t first_item(struct pass pass, size_t group)
{
	return pass.list ? pass.list[group] : group * ITEMS_AT_ONCE;
}

/* A byte's low six bits are a place in its word. Its top two help to choose the unused words. */
static __always_inline void locate(struct pass pass, size_t group, struct spots *spots)
{
	const struct bloom_probe *probe = pass.probe;
	u32v high = u32v_load(pass.high + first_item(pass, group));
	u32v low = u32v_load(pass.low + first_item(pass, group));
	u32v first = high * probe->salt[2], second = low * probe->salt[3], turn;

	find_blocks(probe, high, low, spots->block);
	first ^= first >> 16;
	second ^= second >> 16;
	turn = (first + (second >> 2)) >> 29;
	store_le32(spots->places[0], (first & 0x3f3f3f3f) | pick_of_8(probe->unused, turn));
	store_le32(spots->places[1], (second & 0x3f3f3f3f) | pick_of_8(probe->unused + 4, turn));
}

static __always_inline struct pass begin_pass(const struct bloom_probe *probe,
					      const struct bloom_span *span, const u16 *list,
					      size_t groups)
{
	const struct bloom_batch *batch = span->batch;
	struct pass pass = {
		probe, probe->words, batch->hash[0] + span->first, batch->hash[1] + span->first,
		(struct spots *)batch->spare, list, groups,
	};
	size_t group;

	for (group = 0; group < min_t(size_t, groups, AHEAD); group++)
		locate(pass, group, &pass.ring[group]);
	return pass;
}

/* A group's place in the ring goes to a later one. */
static __always_inline void end_group(struct pass pass, size_t group, struct spots *spots)
{
	if (group + AHEAD < pass.groups)
		locate(pass, group + AHEAD, spots);
}

#define PARTS	(BLOOM_LANES / WORDS_AT_ONCE)	/* of a block */

static __always_inline u64v bits_of(const struct spots *spots, u32 i, u32 part)
{
	u32 word = part * WORDS_AT_ONCE;

	return bits_at((const u8 *)&spots->places[word / 4][i] + word % 4);
}

static __always_inline bool has_bits(u64 *words, const struct spots *spots, u32 i)
{
	const u64 *block = block_at(words, spots->block[i]);
	u64v missing = u64v_of(0);
	u32 part;

	UNROLLED(part, PARTS) {
		/* A writer may be at work, but it only turns 0 into 1. */
		missing |= ~data_race(u64v_load(block)) & bits_of(spots, i, part);
		block += WORDS_AT_ONCE;
	}
	return all_zero(missing);
}

/* If there is a list for the @next probe, put there the groups with an item still @in. */
static __always_inline u32 sift(struct pass pass, u8 *in, u16 *next)
{
	size_t group, kept = 0;

	for (group = 0; group < pass.groups; group++) {
		struct spots *spots = &pass.ring[group % AHEAD];
		size_t item = first_item(pass, group);
		u8 any = 0;
		u32 i;

		UNROLLED(i, ITEMS_AT_ONCE) {
			u8 hit = has_bits(pass.words, spots, i) & (pass.list ? in[item + i] : 1);

			in[item + i] = hit;
			any |= hit;
		}
		end_group(pass, group, spots);
		if (next) {
			next[kept] = item;
			kept += any;
		}
	}
	return kept;
}

/* Answer in @in whether each item of @span has all its bits set. Returns false if none can. */
bool STAGE(test)(const struct bloom_array *array, const struct bloom_span *span, u8 *in)
{
	u32 i, groups = DIV_ROUND_UP(span->count, ITEMS_AT_ONCE);
	struct pass pass = begin_pass(array->probe, span, NULL, groups);
	u16 *list = span->batch->list;

	if (array->probes == 1) {
		sift(pass, in, NULL);
		return true;
	}
	groups = sift(pass, in, list);
	for (i = 1; i < array->probes && groups; i++)
		groups = sift(begin_pass(array->probe + i, span, list, groups), in, list);
	return groups;
}

/* Set item @i's bits that are not @spared, and count them. Returns whether it had them all. */
static __always_inline bool set_bits(u64 *words, const struct spots *spots, u32 i, u64v spared,
				     u64v *changed)
{
	u64 *block = block_at(words, spots->block[i]);
	u64v missing = u64v_of(0);
	u32 part;

	UNROLLED(part, PARTS) {
		u64v old = u64v_load(block), bits = bits_of(spots, i, part);
		u64v new = old | (bits & ~spared);

		missing |= bits & ~old;
		*changed = count_change(*changed, old, new);
		/* However this store is torn, a reader finds every bit that was set before. */
		data_race(({ u64v_store(block, new); 0; }));
		block += WORDS_AT_ONCE;
	}
	return all_zero(missing);
}

/* The answers of a @later probe narrow those that are there. */
static __always_inline u32 set_all(struct pass pass, size_t count, const u8 *ops, u8 *answer,
				   bool later)
{
	u64v changed = u64v_of(0);
	size_t group;

	for (group = 0; group < pass.groups; group++) {
		struct spots *spots = &pass.ring[group % AHEAD];
		size_t item = first_item(pass, group), i;

		/* What fills the last group up gets no bits. */
		for (i = count - item; ITEMS_AT_ONCE > 1 && unlikely(i < ITEMS_AT_ONCE); i++) {
			spots->places[0][i] = cpu_to_le32(BLOOM_NO_PLACE * 0x01010101);
			spots->places[1][i] = spots->places[0][i];
		}
		UNROLLED(i, ITEMS_AT_ONCE) {
			u64v spared = u64v_of(0);
			bool hit;

			if (ops)
				spared = ones_if(ops + item + i, BLOOM_ASK);
			hit = set_bits(pass.words, spots, i, spared, &changed);
			if (answer)
				answer[item + i] = hit & (later ? answer[item + i] : 1);
		}
		end_group(pass, group, spots);
	}
	/* An item has at most one bit in a word, so words changed are bits set. */
	return sum_changes(changed, pass.groups * ITEMS_AT_ONCE * BLOOM_LANES);
}

/*
 * Set the bits of each item of @span, unless there are @ops and its own is
 * BLOOM_ASK. Say in @answer, which only plain adds may go without, whether
 * they were all set before. Returns how many bits changed.
 */
u32 STAGE(set)(struct bloom_array *array, const struct bloom_span *span, const u8 *ops, u8 *answer)
{
	u32 i, bits = 0, count = span->count;

	for (i = 0; i < array->probes; i++) {
		struct pass pass = begin_pass(array->probe + i, span, NULL,
					      DIV_ROUND_UP(count, ITEMS_AT_ONCE));

		/* Constant arguments give each case a loop of its own. */
		if (!answer)
			bits += set_all(pass, count, NULL, NULL, false);
		else if (!ops)
			bits += i ? set_all(pass, count, NULL, answer, true) :
				    set_all(pass, count, NULL, answer, false);
		else
			bits += i ? set_all(pass, count, ops, answer, true) :
				    set_all(pass, count, ops, answer, false);
	}
	return bits;
}
