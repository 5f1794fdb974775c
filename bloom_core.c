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
 * a time. filter/kinds/bloom.h tells how a hash picks its bits, and
 * filter/simd/bits.h does the same as this file with vectors.
 */
#include "filter/kinds/bloom.h"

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
		/* One bit for each word in use, twice over, so that a shift rotates them. */
		layer->probes[i].run = ((1U << bits) - 1) * 0x101;
		/* In two steps, because a shift by all 64 bits is undefined. */
		layer->probes[i].unused = BLOOM_NO_POSITIONS << (8 * bits - 1) << 1;
		for (j = 0; j < salts; j++) {
			state *= multiplier;
			layer->probes[i].salt[j] = upper_32_bits(state) | 1;
		}
	}
}

/* Double @bits, and add the bit of @word that the low six bits of @position number. */
static __always_inline u32 shift_in_bit(u32 bits, u64 word, u64 position)
{
#ifdef CONFIG_X86_64
	/* GCC needs three instructions for these two. Worth 8% of a question. */
	asm("bt %2, %1; adc %0, %0" : "+r" (bits) : "r" (word), "r" (position) : "cc");
	return bits;
#else
	return 2 * bits + (word >> position % 64 & 1);
#endif
}

/* Whether the item's block for @probe has all of its bits. No branch depends on a bit. */
static __always_inline bool probe_has(const struct bloom_layer *layer,
				      const struct bloom_probe *probe, u64 hash)
{
	struct bloom_pattern pattern = bloom_locate(layer, probe, hash);
	const __le64 *block = bloom_layer_block(layer, pattern.block);
	u64 positions = pattern.positions;
	u32 set = 0;
	int word;

#pragma GCC unroll 8
	for (word = BLOOM_BLOCK_WORDS - 1; word >= 0; word--) {
		/* This brings the word's position into the low byte. */
		positions = ror64(positions, 56);
		/* Keeps the positions in one register, where GCC would copy them. Worth 5%. */
		OPTIMIZER_HIDE_VAR(positions);
		set = shift_in_bit(set, le64_to_cpu(READ_ONCE(block[word])), positions);
	}
	return !(pattern.words & ~set);
}

/* Set the item's bits for @probe. Returns how many were not set before. */
static __always_inline u32 probe_set(struct bloom_layer *layer, const struct bloom_probe *probe,
				     u64 hash)
{
	struct bloom_pattern pattern = bloom_locate(layer, probe, hash);
	__le64 *block = bloom_layer_block(layer, pattern.block);
	u32 words, changed = 0;

	for (words = pattern.words; words; words &= words - 1) {
		u32 word = __ffs64(words);
		u64 old = le64_to_cpu(block[word]);
		u64 new = old | BIT_ULL((pattern.positions >> 8 * word) % 64);

		WRITE_ONCE(block[word], cpu_to_le64(new));
		changed += new > old;
	}
	return changed;
}

noinline bool bloom_core_has(const struct bloom_layer *layer, u64 hash)
{
	const struct bloom_probe *probe;

	for_each_probe(probe, layer)
		if (!probe_has(layer, probe, hash))
			return false;
	return true;
}

static noinline struct bloom_look look_with_probes(const struct bloom_layer *layer, u64 hash)
{
	return (struct bloom_look){ hash, bloom_core_has(layer, hash) };
}

/* Up to k=8, which is a rate of 0.5%, there is one probe, and a question has no loop or call. */
struct bloom_look bloom_core_look(const struct bloom_layer *layer, u64 seed, const void *item,
				  u32 size)
{
	u64 hash = bloom_jhash(item, size, seed);

	if (layer->shape.k > BLOOM_BLOCK_WORDS)
		return look_with_probes(layer, hash);
	return (struct bloom_look){ hash, probe_has(layer, layer->probes, hash) };
}

/* Returns 1 if all the bits were set already. That makes an add a claim too. */
int bloom_core_add(struct bloom_layer *layer, u64 hash)
{
	const struct bloom_probe *probe;
	u32 changed = 0;

	for_each_probe(probe, layer)
		changed += probe_set(layer, probe, hash);
	bloom_layer_add_load(layer, changed);
	return !changed;
}

/* Tell @visitor of each block that the item has bits in. All operations touch the same ones. */
int bloom_core_walk(const struct bloom_layer *layer, u64 hash, u8 op, struct bloom_visitor *visitor)
{
	const struct bloom_probe *probe;

	for_each_probe(probe, layer) {
		int err = visitor->visit(visitor, bloom_locate(layer, probe, hash).block);

		if (err)
			return err;
	}
	return 0;
}
