/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stages from hashes to the bits of a Bloom layer: bloom_core.c for many
 * items, and for one probe at a time. See stages.h.
 */

#define PARTS		(BLOOM_BLOCK_WORDS / WORDS_AT_ONCE)	/* of a block */

/* Where one probe puts the items: each has a block, and a byte for each of its words. */
struct spots {
	struct visits visits;
	__le64 *places;
};

/* The places of four words, which are @order[byte] % 8 words on from a probe's first. */
static __always_inline u32v four_words(u32v random, u32v order, u32 bits)
{
	u32v beyond = (order & 0x07070707) + (64 - bits) * 0x01010101;

	return (random & lower_32_bits(BLOOM_ALL_PLACES)) |
	       (beyond & lower_32_bits(BLOOM_NO_PLACES));
}

static __always_inline struct spots locate(const struct bloom_layer *layer, u32 number,
					   const struct bloom_span *span)
{
	const struct bloom_probe probe = layer->probes[number];
	const struct bloom_scratch *scratch = span->scratch;
	struct spots spots = { .places = scratch->places };
	u32 *blocks = scratch->blocks, range = layer->shape.blocks;
	const u32 *highs = span->high, *lows = span->low;
	size_t i, count = span->count;

	for (i = 0; i < count; i += LANES) {
		u32v high = u32v_load(highs + i), low = u32v_load(lows + i);
		u32v x = high * probe.salt[0] + low * probe.salt[1];
		u32v y = high * probe.salt[2], z = low * probe.salt[3], order;

		u32v_store(blocks + i, scale_to(x, y, range));
		y ^= y >> 16;
		z ^= z >> 16;
		order = in_each_byte((y + (z >> 2)) >> 29);
		store_pairs(spots.places + i, four_words(y, order + 0x03020100, probe.bits),
			    four_words(z, order + 0x07060504, probe.bits));
	}
	spots.visits = begin_visits(layer, blocks, count);
	return spots;
}

static __always_inline bool block_has(const __le64 *block, const __le64 *places)
{
	u64v missing = u64v_of(0);
	u32 part;

	UNROLLED(part, PARTS) {
		u32 word = part * WORDS_AT_ONCE;

		/* A writer may be at work, but it only turns 0 into 1. */
		missing |= bits_at((const u8 *)places, word) & ~data_race(u64v_load(block + word));
	}
	return no_bits(missing);
}

static __always_inline bool has_bits(struct spots spots, size_t item)
{
	return block_has(visit(spots.visits, item), spots.places + item);
}

/* Gather the items of @span that are answered 1 so far, with their @numbers. */
static __always_inline struct bloom_span still_present(const struct bloom_span *span, u32 *numbers)
{
	const struct bloom_span all = *span;
	u32 *high = all.scratch->sorted_high, *low = all.scratch->sorted_low;
	size_t i, some, kept = 0;

	for (i = 0; i < all.count; i += LANES) {
		u32v items = (u32)i + LANE_NUMBERS;
		u32v hit = widen(all.answers + i, 1) & ones_where_above(u32v_of(all.count), items);

		u32v_store(high + kept, close_up(u32v_load(all.high + i), hit, &some));
		u32v_store(low + kept, close_up(u32v_load(all.low + i), hit, &some));
		u32v_store(numbers + kept, close_up(items, hit, &some));
		kept += some;
	}
	return (struct bloom_span){ high, low, .count = kept, .scratch = all.scratch };
}

/*
 * Answer whether each item has the bits of @probe, and of those before it.
 * Returns 0 if those had left no item to look at.
 */
static u32 test_probe(const struct bloom_layer *layer, u32 probe, const struct bloom_span *span)
{
	u32 *numbers = span->scratch->listed;
	/* Most absent items fail at the first. */
	const struct bloom_span items = probe ? still_present(span, numbers) : *span;
	struct spots spots = locate(layer, probe, &items);
	u8 *answers = span->answers;
	size_t i;

	if (probe) {
		FOR_EACH_ITEM(i, items.count)
			answers[numbers[i]] = has_bits(spots, i);
	} else {
		FOR_EACH_ITEM(i, items.count)
			answers[i] = has_bits(spots, i);
	}
	return items.count;
}

/* Returns how many of the bits @block lacked. It gets them only if @adds is all ones. */
static __always_inline u32 give_bits(__le64 *block, const __le64 *places, u64 adds)
{
	u32v changes = u32v_of(0);
	u32 part;

	UNROLLED(part, PARTS) {
		u32 word = part * WORDS_AT_ONCE;
		u64v old = u64v_load(block + word), bits = bits_at((const u8 *)places, word);

		changes = note_changes(changes, old, old | bits, part);
		/* However this store is torn, a reader finds every bit that was set before. */
		data_race(({ u64v_store(block + word, old | (bits & adds)); 0; }));
	}
	/* An item has at most one bit in a word, so words changed are bits set. */
	return count_changes(changes);
}

/* The answers of a @later probe narrow those that are there. */
static __always_inline u32 set_all(struct spots spots, size_t count, const u8 *ops, u8 *answers,
				   bool later)
{
	u32 changed = 0;
	size_t i;

	FOR_EACH_ITEM(i, count) {
		/* With no branch, which in a mix of operations could not be foreseen. */
		u64 adds = ops ? -(u64)!!(ops[i] & BLOOM_ADDS) : U64_MAX;
		u32 lacked = give_bits(visit(spots.visits, i), spots.places + i, adds);

		changed += lacked & adds;
		if (answers)
			answers[i] = (lacked == 0) & (later ? answers[i] : 1);
	}
	return changed;
}

/*
 * Set the bits of @probe for each item that is added or claimed. Unless all are
 * plain adds, answer as test_probe() would have. Returns how many bits changed.
 */
static u32 set_probe(const struct bloom_layer *layer, u32 probe, const struct bloom_span *span)
{
	struct spots spots = locate(layer, probe, span);
	u8 *ops = span->ops, *answers = span->answers;

	/* Constant arguments give each case a loop of its own. */
	if (!(span->op & BLOOM_ANSWERS) || !answers)
		return set_all(spots, span->count, NULL, NULL, false);
	if (!ops)
		return probe ? set_all(spots, span->count, NULL, answers, true) :
			       set_all(spots, span->count, NULL, answers, false);
	return probe ? set_all(spots, span->count, ops, answers, true) :
		       set_all(spots, span->count, ops, answers, false);
}

static u32 prefetch_probe(const struct bloom_layer *layer, u32 probe, const struct bloom_span *span)
{
	struct spots spots = locate(layer, probe, span);
	size_t i;

	FOR_EACH_ITEM(i, span->count)
		visit(spots.visits, i);
	return 0;
}

/* As bloom_core_has(). */
static bool test_one(const struct bloom_layer *layer, u64 hash)
{
	const struct bloom_probe *probe = layer->probes;
	s32 left = layer->shape.k;
	bool has;

	do {
		struct bloom_spot spot = bloom_locate(layer, probe++, hash);
		__le64 places = spot.for_stages;

		has = block_has(bloom_layer_block(layer, spot.block), &places);
		left -= BLOOM_BLOCK_WORDS;
	} while (left > 0 && has);
	return has;
}

/* Returns how many bits it has set. */
static u32 set_one(const struct bloom_layer *layer, u64 hash)
{
	const struct bloom_probe *probe;
	u32 changed = 0;

	for_each_probe(probe, layer) {
		struct bloom_spot spot = bloom_locate(layer, probe, hash);
		__le64 places = spot.for_stages;

		changed += give_bits(bloom_layer_block(layer, spot.block), &places, U64_MAX);
	}
	return changed;
}

/* The bits that are 1 in @size bytes, and on to the end of a vector. */
static u32 count_ones(const void *bytes, u32 size)
{
	const __le64 *words = bytes;
	u64v ones = u64v_of(0);
	size_t i;

	FOR_EACH_ITEM(i, DIV_ROUND_UP(size, sizeof(u64v)))
		ones += ones_in_words(u64v_load(words + i * WORDS_AT_ONCE));
	return sum_of_lanes((u32v)ones);
}
