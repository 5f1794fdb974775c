// SPDX-License-Identifier: GPL-2.0
/*
 * The static kind, which is built once from a whole list: asking it, and its sizing. It is a
 * bumped ribbon, after Dillinger, Hübschle-Schneider, Sanders and Walzer (2022).
 *
 * There is about one slot of k bits for each item. An item's hash gives it a start, a row of
 * 64 bits that picks among the 64 slots from there on, and a sum of k bits. The builder has
 * filled the slots so that those of each item XOR to its sum. For any other item they do so
 * by chance, once in 2^k. With k=3, and rows of five slots:
 *
 *			slot  0   1   2   3   4   5   6   7
 *			     101 011 000 110 001 111 100 010
 *	"foo", sum 100		  1   0   1   1   0		011 ^ 110 ^ 001 = 100: 1
 *	"bar", sum 011			  1   0   1   1   1	110 ^ 111 ^ 100 ^ 010 = 111: 0
 *
 * A group of 64 slots is stored as k words, of which word c has bit c of each slot. So bit c
 * of the sum is the parity of the row, ANDed with word c of two groups that lie side by side.
 *
 * The slots can be full only if the items that crowd them go elsewhere. A band of 256 starts
 * therefore has a threshold, of one byte. An item that starts below that is bumped: it is in
 * the next level, with another hash. Each level takes about 15 in 16 of the items that reach it.
 *
 *	| level 0                          | 1      | 2  |3| thresholds |
 *
 * Where the levels lie follows from the layer's size alone, so no byte of the blocks can lead a
 * question outside them. lib/static/solver.c is the builder; the module has none.
 */
#include "../simd/backend.h"
#include "../sizing.h"
#include "ribbon.h"

/* A question ends early once one of so many bits of the sum is wrong. */
#define BITS_AT_ONCE	8

/* The row of an item that level 0 has bumped. */
void bloom_find_bumped_row(const struct bloom_layer *layer, u64 hash, struct bloom_row *row)
{
	struct bloom_level level = bloom_level_at(layer, 0, 0);

	while (level.number < BLOOM_LEVELS - 1) {
		level = bloom_level_after(layer, level);
		hash = bloom_remix(hash);
		if (bloom_level_row(layer, level, hash, row))
			return;
	}
	/* The last level bumps no item of the list. An empty row cannot add up to 1. */
	*row = (struct bloom_row){ layer->blocks, .sum = 1 };
}

static bool row_adds_up(struct bloom_row row, u32 k)
{
	u32 bit, wrong = 0;

	for (bit = 0; bit < k; bit++) {
		u64 picked = (le64_to_cpu(row.groups[bit]) & row.first) ^
			     (le64_to_cpu(row.groups[k + bit]) & row.second);

		if (bit % BITS_AT_ONCE == 0 && (wrong & 1))
			return false;
		wrong |= hweight64(picked) ^ row.sum >> bit;
	}
	return !(wrong & 1);
}

static bool has(const struct bloom_layer *layer, u64 hash)
{
	struct bloom_row row;

	if (BLOOM_STAGES_FOR_ONE)
		return bloom_backend->stages->ask_one_row(layer, hash);
	bloom_find_row(layer, hash, &row);
	return row_adds_up(row, layer->shape.k);
}

static struct bloom_look look(const struct bloom_layer *layer, u64 seed, const void *item, u32 size)
{
	u64 hash = bloom_jhash(item, size, seed);

	return (struct bloom_look){ hash, has(layer, hash) };
}

static void ask(const struct bloom_layer *layer, const struct bloom_span *span)
{
	bloom_run_stage(span->backend, ask_rows, layer, span);
}

static int visit_bytes(const struct bloom_layer *layer, const void *bytes, size_t size,
		       struct bloom_visitor *visitor)
{
	size_t offset = bytes - layer->blocks, block = offset / BLOOM_BLOCK_BYTES;
	int err = 0;

	for (; !err && block * BLOOM_BLOCK_BYTES < offset + size; block++)
		err = visitor->visit(visitor, block);
	return err;
}

static int walk(const struct bloom_layer *layer, u64 hash, u8 op, struct bloom_visitor *visitor)
{
	struct bloom_level level = bloom_level_at(layer, 0, 0);

	for (;; level = bloom_level_after(layer, level), hash = bloom_remix(hash)) {
		u64 start = bloom_level_start(level, hash);
		const u8 *threshold = bloom_level_threshold(layer, level, start);
		int err = visit_bytes(layer, threshold, 1, visitor);

		if (!err && !bloom_is_bumped(start, *threshold))
			return visit_bytes(layer, bloom_level_group(layer, level, start),
					   2 * layer->shape.k * sizeof(u64), visitor);
		if (err || level.number == BLOOM_LEVELS - 1)
			return err;
	}
}

/* ---- Sizing ---- */

/* A band's groups and its threshold. */
static u32 band_bytes(u32 k)
{
	return BLOOM_BAND_GROUPS * k * sizeof(u64) + 1;
}

/* Each level's last group, and a block that keeps a vector's read within the layer. */
static u32 other_bytes(u32 k)
{
	return BLOOM_LEVELS * k * sizeof(u64) + BLOOM_BLOCK_BYTES;
}

static u32 bands_in(struct bloom_shape shape)
{
	return div_u64(bloom_shape_bytes(shape) - other_bytes(shape.k), band_bytes(shape.k));
}

static u64 blocks_for(u64 bands, u32 k)
{
	return DIV_ROUND_UP(bands * band_bytes(k) + other_bytes(k), BLOOM_BLOCK_BYTES);
}

static void prepare(struct bloom_layer *layer, u32 index)
{
	layer->bands = bands_in(layer->shape);
}

/* The fewest bits that keep within @rate. Reading "0.125" has rounded that down a little. */
static u32 width_for(u64 rate)
{
	u32 k = 1;

	while (BLOOM_CERTAIN >> k > rate + 64)
		k++;
	return k;
}

/* About one slot in 2,000 stays empty. Nearly all lists fit this; the builder enlarges the rest. */
static bool fit(struct bloom_shape *shape, u64 items, u64 rate)
{
	u32 k = width_for(rate);
	u64 blocks;

	if (items > bloom_shape_bits((struct bloom_shape){ BLOOM_MAX_BLOCKS }))
		return false;
	blocks = blocks_for((items + items / 1536) / BLOOM_BAND_STARTS + BLOOM_LEVELS, k);
	*shape = (struct bloom_shape){ blocks, k };
	return blocks <= BLOOM_MAX_BLOCKS;
}

/* An absent item may also have the very hash of one that is there. */
static u64 expected(struct bloom_shape shape, u64 items)
{
	return (BLOOM_CERTAIN >> shape.k) + items;
}

static u64 rate_at(struct bloom_shape shape, u64 load)
{
	return expected(shape, (u64)bands_in(shape) * BLOOM_BAND_STARTS);
}

static u64 no_room(struct bloom_shape shape, u64 rate)
{
	return 0;
}

static int resolve(struct bloom_sizing *sizing, struct bloom_why *why)
{
	struct bloom_shape shape;

	if (!bloom_sizing_has(sizing, BLOOM_WORD_GROW))
		sizing->grow = false;
	if (sizing->grow || sizing->window || bloom_sizing_has(sizing, BLOOM_WORD_M) ||
	    bloom_sizing_has(sizing, BLOOM_WORD_K))
		return bloom_refuse(why, -EINVAL,
				    "m, k, grow and window do not go with kind=static, which is sized by p and its list");
	if (!bloom_sizing_has(sizing, BLOOM_WORD_P))
		return bloom_refuse(why, -EINVAL,
				    "a static filter needs p, the false-positive rate, as in p=0.001");
	if (!bloom_sizing_has(sizing, BLOOM_WORD_N))
		sizing->n = BLOOM_DEFAULT_N;
	if (!fit(&shape, sizing->n, sizing->p))
		return bloom_refuse(why, -ENOMEM, "n=%llu is more than one layer can hold",
				    sizing->n);
	sizing->m = bloom_shape_bits(shape);
	sizing->k = shape.k;
	sizing->p_stated = true;
	sizing->strict = true;
	return 0;
}

static const char *invalid(const struct bloom_sizing *sizing, struct bloom_shape shape)
{
	if (!sizing->strict || sizing->grow || sizing->window)
		return "set of flags";
	if (shape.k != width_for(sizing->p))
		return "k";
	return shape.blocks < blocks_for(BLOOM_LEVELS, shape.k) ? "size" : NULL;
}

const struct bloom_kind bloom_kind_static = {
	.name = "static",
	.first_version = 4,
	.max_block_load = BLOOM_BLOCK_BITS,
	.has_k = true,
	.resolve = resolve,
	.invalid = invalid,
	.fit = fit,
	.expected = expected,
	.rate = rate_at,
	.limit = no_room,
	.prepare = prepare,
	.has = has,
	.look = look,
	.ask = ask,
	.walk = walk,
	.count = bloom_count_ones,
};
