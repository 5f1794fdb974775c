/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stages from hashes to bits. See bloom_stages.h.
 *
 * Each call takes a span through one probe of an array. All items are located
 * first, so that each one's block can be fetched some way ahead of its use.
 */

#define AHEAD		(32 / ITEMS_AT_ONCE)		/* groups */
#define PARTS		(BLOOM_LANES / WORDS_AT_ONCE)	/* of a block */

/* Where a probe puts a group of items: each has a block, and a byte for each word in that. */
struct spots {
	u32 block[ITEMS_AT_ONCE];
	__le32 places[2][ITEMS_AT_ONCE];
};

static_assert(sizeof(struct spots) == ITEMS_AT_ONCE * sizeof(u32[BLOOM_BATCH_SPARE]));

/* One probe of one span. Passed by value, so that stores to the bits cannot seem to change it. */
struct pass {
	u64 *words;
	struct spots *spots;
	size_t groups;
	size_t fetching;	/* the groups that fetch a later one's blocks */
};

/* Two loops in the object code, in each of which @fetches is a constant. */
#define THROUGH_PASS(group, fetches, pass)						\
	_Pragma("GCC unroll 2")								\
	for (group = 0, fetches = 2; fetches--;)					\
		for (; group < (fetches ? (pass).fetching : (pass).groups); group++)

static __always_inline u64 *block_of(struct pass pass, size_t group, u32 i)
{
	return pass.words + (size_t)pass.spots[group].block[i] * BLOOM_LANES;
}

static __always_inline const u8 *places_of(struct pass pass, size_t group, u32 i, u32 word)
{
	return (const u8 *)&pass.spots[group].places[word / 4][i] + word % 4;
}

/* A byte's low six bits are a place in its word. Its top two help to choose the unused words. */
static __always_inline void locate(const u32v *salt, const u32 *unused, u32 blocks, u32v high,
				   u32v low, struct spots *spots)
{
	u32v first = high * salt[2], second = low * salt[3], turn;

	u32v_store(spots->block, scale_to(high * salt[0] + low * salt[1], first, blocks));
	first ^= first >> 16;
	second ^= second >> 16;
	turn = (first + (second >> 2)) >> 29;
	store_le32(spots->places[0], (first & 0x3f3f3f3f) | pick_of_8(unused, turn));
	store_le32(spots->places[1], (second & 0x3f3f3f3f) | pick_of_8(unused + 4, turn));
}

/* The @list has the first item of each group, or is NULL if they are all there. */
static __always_inline struct pass begin_pass(const struct bloom_array *array, u32 probe,
					      const struct bloom_span *span, const u16 *list,
					      size_t groups)
{
	struct pass pass = { array->words, (struct spots *)span->batch->spare, groups };
	const u32 *high = span->batch->hash[0] + span->first;
	const u32 *low = span->batch->hash[1] + span->first;
	u32 i, blocks = array->shape.blocks;
	size_t group;
	u32v salt[4];

	UNROLLED(i, ARRAY_SIZE(salt))
		salt[i] = u32v_of(array->probe[probe].salt[i]);
	for (group = 0; group < groups; group++) {
		size_t item = list ? list[group] : group * ITEMS_AT_ONCE;

		locate(salt, array->probe[probe].unused, blocks, u32v_load(high + item),
		       u32v_load(low + item), &pass.spots[group]);
	}
	for (group = 0; group < min_t(size_t, groups, AHEAD); group++)
		UNROLLED(i, ITEMS_AT_ONCE)
			__builtin_prefetch(block_of(pass, group, i));
	pass.fetching = groups - group;
	return pass;
}

static __always_inline bool has_bits(struct pass pass, size_t group, u32 i)
{
	const u64 *block = block_of(pass, group, i);
	u64v found = u64v_of(U64_MAX);
	u32 part;

	UNROLLED(part, PARTS) {
		u32 word = part * WORDS_AT_ONCE;

		/* A writer may be at work, but it only turns 0 into 1. */
		found &= pick_bits(data_race(u64v_load(block + word)),
				   &pass.spots[group].places[word / 4][i], word % 4);
	}
	return all_picked(found);
}

/* With a @list, the answers narrow those that are there. */
static __always_inline void sift(struct pass pass, const u16 *list, u8 *in)
{
	u32 i, fetches;
	size_t group;

	THROUGH_PASS(group, fetches, pass) {
		u8 *answer = in + (list ? list[group] : group * ITEMS_AT_ONCE);

		UNROLLED(i, ITEMS_AT_ONCE) {
			if (fetches)
				__builtin_prefetch(block_of(pass, group + AHEAD, i));
			/* A group of one is listed only if its answer is 1. */
			answer[i] = has_bits(pass, group, i) &
				    (list && ITEMS_AT_ONCE > 1 ? answer[i] : 1);
		}
	}
}

/*
 * Answer in @in whether each item of @span has its bits set, for @probe and
 * those before it. Returns false if those had left no item to look at.
 */
bool STAGE(test)(const struct bloom_array *array, u32 probe, const struct bloom_span *span, u8 *in)
{
	size_t i, groups = 0, count = span->count;
	u16 *list = span->batch->list;

	if (!probe) {
		groups = DIV_ROUND_UP(count, ITEMS_AT_ONCE);
		sift(begin_pass(array, 0, span, NULL, groups), NULL, in);
		return true;
	}
	FOR_EACH_GROUP(i, count) {
		list[groups] = i;
		groups += !!any_bit(widen(in + i, 1));
	}
	sift(begin_pass(array, probe, span, list, groups), list, in);
	return groups;
}

/* Store item @i's block @to somewhere, with its bits set. Returns how many it lacked. */
static __always_inline u32 set_bits(struct pass pass, size_t group, u32 i, u64 *to)
{
	const u64 *block = block_of(pass, group, i);
	u32v changes = u32v_of(0);
	u32 part;

	UNROLLED(part, PARTS) {
		u32 word = part * WORDS_AT_ONCE;
		u64v old = u64v_load(block + word);
		u64v new = old | bits_at(places_of(pass, group, i, word));

		changes = note_changes(changes, old, new, part);
		/* However this store is torn, a reader finds every bit that was set before. */
		data_race(({ u64v_store(to + word, new); 0; }));
	}
	/* An item has at most one bit in a word, so words changed are bits set. */
	return count_changes(changes);
}

/* The answers of a @later probe narrow those that are there. */
static __always_inline u32 set_all(struct pass pass, const u8 *ops, u8 *answer, bool later)
{
	u64 nowhere[BLOOM_LANES] __aligned(sizeof(u64v));
	u32 i, fetches, lacked, bits = 0;
	size_t group;

	THROUGH_PASS(group, fetches, pass)
		UNROLLED(i, ITEMS_AT_ONCE) {
			size_t item = group * ITEMS_AT_ONCE + i;
			/* Of the operations, only a question has bit 4. */
			ulong sets = ops ? (ops[item] >> 4 & 1) - 1UL : ULONG_MAX;
			u64 *to = block_of(pass, group, i);

			if (fetches)
				__builtin_prefetch(block_of(pass, group + AHEAD, i));
			/* A question's bits go nowhere. A branch for that could not be foreseen. */
			if (ops)
				to = RELOC_HIDE(&nowhere[0], ((ulong)to - (ulong)nowhere) & sets);
			lacked = set_bits(pass, group, i, to);
			bits += lacked & sets;
			/* Or the compiler saves the sums up, in more registers than there are. */
			OPTIMIZER_HIDE_VAR(bits);
			if (answer)
				answer[item] = (lacked == 0) & (later ? answer[item] : 1);
		}
	return bits;
}

/*
 * Set the bits that @probe gives each item of @span, unless there are @ops and
 * its own is BLOOM_ASK. Say in @answer, which only plain adds may go without,
 * whether all its bits so far were set before. Returns how many bits changed.
 */
u32 STAGE(set)(struct bloom_array *array, u32 probe, const struct bloom_span *span, const u8 *ops,
	       u8 *answer)
{
	u32 i, groups = DIV_ROUND_UP(span->count, ITEMS_AT_ONCE);
	struct pass pass = begin_pass(array, probe, span, NULL, groups);
	struct spots *last = &pass.spots[groups - 1];

	/* What fills the last group up gets no bits. */
	for (i = span->count % ITEMS_AT_ONCE; i % ITEMS_AT_ONCE; i++) {
		last->places[0][i] = cpu_to_le32(BLOOM_NO_PLACE * 0x01010101);
		last->places[1][i] = last->places[0][i];
	}
	/* Constant arguments give each case a loop of its own. */
	if (!answer)
		return set_all(pass, NULL, NULL, false);
	if (!ops)
		return probe ? set_all(pass, NULL, answer, true) :
			       set_all(pass, NULL, answer, false);
	return probe ? set_all(pass, ops, answer, true) : set_all(pass, ops, answer, false);
}
