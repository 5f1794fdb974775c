// SPDX-License-Identifier: GPL-2.0
/*
 * The Bloom filter, for one item.
 *
 * An item's hash selects k bits of an array. Adding the item sets them, and
 * asking looks whether all are set. If one is not, the item was never added.
 * If all are, it was added, or else other items have set just those bits.
 *
 * To spare cache misses, the array is made of blocks of one cache line: eight
 * 64-bit words. A probe picks one block, and one bit in each of some of its
 * words. With k=3, these two items happen to pick the same block:
 *
 *			word 0   1   2   3   4   5   6   7
 *	add "foo"	     .   .  17  60   5   .   .   .	sets three bits
 *	ask "foo"	     .   .  17  60   5   .   .   .	all are set: 1
 *	ask "bar"	     .   .   .  60  33   9   .   .	33 and 9 are not: 0
 *
 * One probe has at most eight bits, so k=20 takes three, of 7, 7 and 6 bits.
 *
 * Bits only ever go from 0 to 1, so a question needs no lock. Adds come one at
 * a time. filter/simd/bits.h does the same as this file, for a batch of items.
 */
#include "filter/kinds/bloom.h"

/* The bits of one probe of one item. */
struct spot {
	u32 block;
	u32 words;		/* bit w is set if word w has one of them */
	u64 places;		/* and then byte w tells which of its bits that is */
};

/* Each layer takes other salts from one generator, and so errs on other items than the rest. */
void bloom_core_prepare(struct bloom_layer *layer, u32 index)
{
	const u64 multiplier = 0xf1357aea2e62a9c5ULL;
	const u32 salts = ARRAY_SIZE(layer->probes[0].salt);
	u64 state = int_pow(multiplier, index * BLOOM_MAX_PROBES * salts);
	u32 i, j;

	for (i = 0; i < bloom_shape_probes(layer->shape); i++) {
		u32 bits = bloom_shape_probe_bits(layer->shape, i);

		layer->probes[i].bits = bits;
		layer->probes[i].run = ((1U << bits) - 1) * 0x101;
		for (j = 0; j < salts; j++) {
			state *= multiplier;
			layer->probes[i].salt[j] = upper_32_bits(state) | 1;
		}
	}
}

/* This is part of the snapshot format, and can never change. */
static __always_inline struct spot locate(const struct bloom_layer *layer,
					  const struct bloom_probe *probe, u64 hash)
{
	u32 high = upper_32_bits(hash), low = lower_32_bits(hash);
	u32 x = high * probe->salt[0] + low * probe->salt[1];
	u32 y = high * probe->salt[2];
	u32 z = low * probe->salt[3];
	struct spot spot = { .block = bloom_shape_pick(layer->shape, (u64)x << 32 | y) };

	/* A product's high bits are its well-mixed ones, so fold them into the low. */
	y ^= y >> 16;
	z ^= z >> 16;
	/* The words are a run of neighbours, rotated by three more bits of the hash. */
	spot.words = (u8)(probe->run >> ((y + (z >> 2)) >> 29));
	spot.places = (u64)z << 32 | y;
	return spot;
}

static u32 place_in(struct spot spot, u32 word)
{
	return (spot.places >> 8 * word) % 64;
}

/* A bit for each word of @block, which is set if that has a 1 at its place. */
static __always_inline u32 words_with_bit(const __le64 *block, struct spot spot)
{
	u64 places = spot.places;
	u32 words = 0;
	int word;

#pragma GCC unroll 8
	for (word = BLOOM_BLOCK_WORDS - 1; word >= 0; word--) {
		places = places << 8 | places >> 56;
		/* Keeps the places in one register; without this, each is copied and shifted. */
		OPTIMIZER_HIDE_VAR(places);
		words += words + (le64_to_cpu(READ_ONCE(block[word])) >> places % 64 & 1);
	}
	return words;
}

bool bloom_core_has(const struct bloom_layer *layer, u64 hash)
{
	const struct bloom_probe *probe, *end = layer->probes + bloom_shape_probes(layer->shape);

	for (probe = layer->probes; probe < end; probe++) {
		struct spot spot = locate(layer, probe, hash);
		const __le64 *block = bloom_layer_block(layer, spot.block);

		if (spot.words & ~words_with_bit(block, spot))
			return false;
	}
	return true;
}

/* Returns 1 if all the bits were set already. That makes an add a claim too. */
int bloom_core_add(struct bloom_layer *layer, u64 hash)
{
	const struct bloom_probe *probe, *end = layer->probes + bloom_shape_probes(layer->shape);
	u32 word, changed = 0;

	for (probe = layer->probes; probe < end; probe++) {
		struct spot spot = locate(layer, probe, hash);
		__le64 *block = bloom_layer_block(layer, spot.block);

#pragma GCC unroll 8
		for (word = 0; word < BLOOM_BLOCK_WORDS; word++) {
			u64 bit = (u64)(spot.words >> word & 1) << place_in(spot, word);
			u64 old = le64_to_cpu(block[word]);

			WRITE_ONCE(block[word], cpu_to_le64(old | bit));
			changed += old < (old | bit);
		}
	}
	bloom_layer_add_load(layer, changed);
	return !changed;
}

int bloom_core_walk(const struct bloom_layer *layer, u64 hash, u8 op, struct bloom_visitor *visitor)
{
	int err = 0;
	u32 i;

	for (i = 0; !err && i < bloom_shape_probes(layer->shape); i++)
		err = visitor->visit(visitor, locate(layer, &layer->probes[i], hash).block);
	return err;
}
