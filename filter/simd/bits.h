/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stages from hashes to the bits of a Bloom layer: bloom_core.c for many
 * items, and for one probe at a time. See stages.h.
 */

#define BLOCK_VECTORS	(BLOOM_BLOCK_WORDS / WORDS_AT_ONCE)

/* One probe's struct bloom_pattern for each item: its block, and its packed positions. */
struct patterns {
	struct visits visits;
	__le64 *positions;
};

/*
 * The packed positions for four words of a block, a byte each. A word gets a bit if its byte of
 * @order, modulo 8, is less than @bits. Adding 64 - @bits makes each of the other bytes reach
 * 64, which is the flag for no bit. So all four are compared at once, with no branch.
 */
static __always_inline u32v four_positions(u32v random, u32v order, u32 bits)
{
	u32v beyond = (order & 0x07070707) + (64 - bits) * 0x01010101;

	return (random & lower_32_bits(BLOOM_POSITION_MASK)) |
	       (beyond & lower_32_bits(BLOOM_NO_POSITIONS));
}

/* bloom_locate() for each item of @span, and the probe of that @number. */
static __always_inline struct patterns locate(const struct bloom_layer *layer, u32 number,
					      const struct bloom_span *span)
{
	const struct bloom_probe probe = layer->probes[number];
	const struct bloom_scratch *scratch = span->scratch;
	struct patterns patterns = { .positions = scratch->positions };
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
		store_pairs(patterns.positions + i,
			    four_positions(y, order + 0x03020100, probe.bits),
			    four_positions(z, order + 0x07060504, probe.bits));
	}
	patterns.visits = begin_visits(layer, blocks, count);
	return patterns;
}

static __always_inline bool block_has(const __le64 *block, const __le64 *positions)
{
	u64v missing = u64v_of(0);
	u32 vector;

	UNROLLED(vector, BLOCK_VECTORS) {
		u32 word = vector * WORDS_AT_ONCE;
		u64v bits = bits_at((const u8 *)positions, word);

		/* A writer may be at work, but it only turns 0 into 1. */
		missing |= bits & ~data_race(u64v_load(block + word));
	}
	return no_bits(missing);
}

static __always_inline bool has_bits(struct patterns patterns, size_t item)
{
	return block_has(visit(patterns.visits, item), patterns.positions + item);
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

		u32v_store(high + kept, compress(u32v_load(all.high + i), hit, &some));
		u32v_store(low + kept, compress(u32v_load(all.low + i), hit, &some));
		u32v_store(numbers + kept, compress(items, hit, &some));
		kept += some;
	}
	return (struct bloom_span){ high, low, .count = kept, .scratch = all.scratch };
}

/*
 * Answer whether each item has the bits of @probe, and of those before it.
 * Returns 0 if the earlier probes had left no item to look at.
 */
static u32 test_probe(const struct bloom_layer *layer, u32 probe, const struct bloom_span *span)
{
	u32 *numbers = span->scratch->listed;
	/* Most absent items fail the first probe, so later ones look only at those that passed. */
	const struct bloom_span items = probe ? still_present(span, numbers) : *span;
	struct patterns patterns = locate(layer, probe, &items);
	u8 *answers = span->answers;
	size_t i;

	if (probe) {
		FOR_EACH_ITEM(i, items.count)
			answers[numbers[i]] = has_bits(patterns, i);
	} else {
		FOR_EACH_ITEM(i, items.count)
			answers[i] = has_bits(patterns, i);
	}
	return items.count;
}

/* Returns how many of the bits @block lacked. Sets them if @adds is all ones, and not if 0. */
static __always_inline u32 set_in_block(__le64 *block, const __le64 *positions, u64 adds)
{
	u32v changes = u32v_of(0);
	u32 vector;

	UNROLLED(vector, BLOCK_VECTORS) {
		u32 word = vector * WORDS_AT_ONCE;
		u64v old = u64v_load(block + word), bits = bits_at((const u8 *)positions, word);

		changes = note_changes(changes, old, old | bits, vector);
		/* However this store is torn, a reader finds every bit that was set before. */
		data_race(({ u64v_store(block + word, old | (bits & adds)); 0; }));
	}
	/* An item has at most one bit in a word, so words changed are bits set. */
	return count_changes(changes);
}

/* With no @ops, all items are added. A @later probe can only turn an answer from 1 to 0. */
static __always_inline u32 set_all(struct patterns patterns, size_t count, const u8 *ops,
				   u8 *answers, bool later)
{
	u32 changed = 0;
	size_t i;

	FOR_EACH_ITEM(i, count) {
		/* All ones if the item is added. In a mix, a branch could not be predicted. */
		u64 adds = ops ? -(u64)!!(ops[i] & BLOOM_ADDS) : U64_MAX;
		u32 lacked = set_in_block(visit(patterns.visits, i), patterns.positions + i, adds);

		changed += lacked & adds;
		/* Present if it lacked no bit, here or in an earlier probe. Again, no branch. */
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
	struct patterns patterns = locate(layer, probe, span);
	u8 *ops = span->ops, *answers = span->answers;

	/* Constant arguments give each case a loop of its own. */
	if (!(span->op & BLOOM_ANSWERS) || !answers)
		return set_all(patterns, span->count, NULL, NULL, false);
	if (!ops)
		return probe ? set_all(patterns, span->count, NULL, answers, true) :
			       set_all(patterns, span->count, NULL, answers, false);
	return probe ? set_all(patterns, span->count, ops, answers, true) :
		       set_all(patterns, span->count, ops, answers, false);
}

static u32 prefetch_probe(const struct bloom_layer *layer, u32 probe, const struct bloom_span *span)
{
	struct patterns patterns = locate(layer, probe, span);
	size_t i;

	FOR_EACH_ITEM(i, span->count)
		visit(patterns.visits, i);
	return 0;
}

static __always_inline bool test_one_probe(const struct bloom_layer *layer,
					   const struct bloom_probe *probe, u64 hash)
{
	struct bloom_pattern pattern = bloom_locate(layer, probe, hash);
	__le64 positions = pattern.packed;

	return block_has(bloom_layer_block(layer, pattern.block), &positions);
}

/* bloom_core_has() with vectors. */
static noinline bool test_one(const struct bloom_layer *layer, u64 hash)
{
	const struct bloom_probe *probe;

	for_each_probe(probe, layer)
		if (!test_one_probe(layer, probe, hash))
			return false;
	return true;
}

/* bloom_core_look() with vectors. */
static struct bloom_look look_at_bits(const struct bloom_layer *layer, u64 seed, const void *item,
				      u32 size)
{
	u64 hash = bloom_jhash(item, size, seed);

	if (layer->shape.k > BLOOM_BLOCK_WORDS)
		return (struct bloom_look){ hash, test_one(layer, hash) };
	return (struct bloom_look){ hash, test_one_probe(layer, layer->probes, hash) };
}

/* Set the bits of one item. Returns how many were not set before. */
static u32 set_one(const struct bloom_layer *layer, u64 hash)
{
	const struct bloom_probe *probe;
	u32 changed = 0;

	for_each_probe(probe, layer) {
		struct bloom_pattern pattern = bloom_locate(layer, probe, hash);
		__le64 *block = bloom_layer_block(layer, pattern.block);
		__le64 positions = pattern.packed;

		changed += set_in_block(block, &positions, U64_MAX);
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
