/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A slow filter, written from docs/snapshots.md alone. It shares no code with
 * the module, and holds its layers as the bytes of a snapshot.
 */
#ifndef BLOOM_TESTS_REFERENCE_H
#define BLOOM_TESTS_REFERENCE_H

#include "../filter/deps.h"

struct reference_hash {
	u32 high, low;
};

struct reference_layer {
	u8 *bytes;
	u32 blocks, k, index;
};

/* The little-endian word at @at, of which the bytes from @size on count as 0. */
static inline u32 reference_word(const u8 *bytes, u32 size, u32 at)
{
	u32 i, word = 0;

	for (i = 0; i < 4 && at + i < size; i++)
		word |= (u32)bytes[at + i] << 8 * i;
	return word;
}

static inline struct reference_hash reference_jhash(const u8 *item, u32 size, u64 seed)
{
	u32 at, a = JHASH_INITVAL + size + (u32)seed, b = a, c = a + (u32)(seed >> 32);

	for (at = 0;; at += 12) {
		a += reference_word(item, size, at);
		b += reference_word(item, size, at + 4);
		c += reference_word(item, size, at + 8);
		if (at + 12 >= size)
			break;
		__jhash_mix(a, b, c);
	}
	__jhash_final(a, b, c);
	return (struct reference_hash){ c, b + size };
}

static inline struct reference_hash reference_siphash(const u8 *item, u32 size, u64 seed)
{
	u64 hash = siphash(item, size, &(siphash_key_t){ { seed, ~seed } });

	return (struct reference_hash){ hash >> 32, hash };
}

static inline u32 reference_salt(u32 layer, u32 probe, u32 number)
{
	u64 power = 1;
	u32 i;

	for (i = 0; i < 32 * layer + 4 * probe + number + 1; i++)
		power *= 0xf1357aea2e62a9c5ULL;
	return power >> 32 | 1;
}

static inline u32 reference_block(u32 high, u32 low, u32 blocks)
{
	return mul_u64_u64_shr((u64)high << 32 | low, blocks, 64);
}

/* Returns whether the item had all the bits of one probe. */
static inline bool reference_probe(const struct reference_layer *layer, struct reference_hash hash,
				   u32 probe, bool add)
{
	u32 w, probes = (layer->k + 7) / 8, b = layer->k / probes + (probe < layer->k % probes);
	u32 x = hash.high * reference_salt(layer->index, probe, 0) +
		hash.low * reference_salt(layer->index, probe, 1);
	u32 y = hash.high * reference_salt(layer->index, probe, 2);
	u32 z = hash.low * reference_salt(layer->index, probe, 3);
	u8 *block = layer->bytes + 64 * reference_block(x, y, layer->blocks);
	bool had = true;

	y ^= y >> 16;
	z ^= z >> 16;
	for (w = 0; w < 8; w++) {
		u32 position = ((u64)z << 32 | y) >> 8 * w & 63;
		u8 *byte = block + 8 * w + position / 8, bit = 1 << position % 8;

		if ((((y + (z >> 2)) >> 29) + w) % 8 >= b)
			continue;
		if (!(*byte & bit))
			had = false;
		if (add)
			*byte |= bit;
	}
	return had;
}

/* This and reference_buckets() return whether the layer had the item. */
static inline bool reference_bits(const struct reference_layer *layer, struct reference_hash hash,
				  bool add)
{
	bool had = true;
	u32 probe;

	for (probe = 0; probe < (layer->k + 7) / 8; probe++)
		had &= reference_probe(layer, hash, probe, add);
	return had;
}

/* The word that an item has in the bucket that is @step strides from its home. */
static inline u32 reference_slot_word(struct reference_hash hash, u32 step)
{
	return step ? hash.low | 1 : hash.low & ~1;
}

static inline bool reference_buckets(const struct reference_layer *layer,
				     struct reference_hash hash, bool add)
{
	u32 home = reference_block(hash.high, hash.low, layer->blocks), s = hash.low >> 27;
	u8 *bucket, tag = hash.high;
	u32 step, slot, i;

	if (!tag)
		tag = 1;
	for (step = 0; step < 56; step++) {
		u32 word = reference_slot_word(hash, step);

		bucket = layer->bytes + 64 * ((home + step * (s + 1)) % layer->blocks);
		for (slot = 0; slot < 12; slot++)
			if (bucket[slot] == tag &&
			    reference_word(bucket, 64, 16 + 4 * slot) == word)
				return true;
		if (!(reference_word(bucket, 64, 12) >> s & 1))
			break;
	}
	for (step = 0; add && step < 56; step++) {
		u32 word = reference_slot_word(hash, step);

		bucket = layer->bytes + 64 * ((home + step * (s + 1)) % layer->blocks);
		for (slot = 0; slot < 12 && bucket[slot]; slot++)
			;
		if (slot < 12) {
			bucket[slot] = tag;
			for (i = 0; i < 4; i++)
				bucket[16 + 4 * slot + i] = word >> 8 * i;
			break;
		}
		bucket[12 + s / 8] |= 1 << s % 8;
	}
	return false;
}

/* Slot @s of the level whose groups begin with number @group. */
static inline u32 reference_slot(const struct reference_layer *layer, size_t group, u64 s)
{
	const u8 *words = layer->bytes + (group + s / 64) * 8 * layer->k;
	u32 c, slot = 0;

	for (c = 0; c < layer->k; c++)
		slot |= (u32)(words[8 * c + s % 64 / 8] >> s % 8 & 1) << c;
	return slot;
}

/* Whether a static layer has the item. */
static inline bool reference_rows(const struct reference_layer *layer, struct reference_hash hash)
{
	u32 k = layer->k, all = (64 * (size_t)layer->blocks - 32 * k - 64) / (32 * k + 1);
	const u8 *thresholds = layer->bytes + (4 * (size_t)all + 4) * 8 * k;
	u64 h = (u64)hash.high << 32 | hash.low;
	u32 i, j, first = 0, slots = 0;

	for (i = 0; i < 4; i++) {
		u32 left = all - first - (4 - i), bands = 1 + left - (i < 3 ? left / 16 : 0);
		u64 start = mul_u64_u64_shr(h, 256ULL * bands, 64);
		u8 t = thresholds[first + start / 256];

		h = (h ^ h >> 32) * 0xd6e8feb86659fd93ULL;
		h ^= h >> 32;
		if (t == 255 || start % 256 < t) {
			first += bands;
			continue;
		}
		for (j = 0; j < 64; j++)
			if ((h | 1) >> j & 1)
				slots ^= reference_slot(layer, 4 * (size_t)first + i, start + j);
		return slots == (h * 0x9e3779b97f4a7c15ULL >> 32) % (1ULL << k);
	}
	return false;
}

#endif /* BLOOM_TESTS_REFERENCE_H */
