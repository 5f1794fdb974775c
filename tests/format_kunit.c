// SPDX-License-Identifier: GPL-2.0
/* The hash, the bits and the buckets of the snapshot format: every path against the reference. */
#include "kunit.h"
#include "reference.h"

#define SEED	0x0123456789abcdefULL

static void fill_text(struct test_batch *b)
{
	u32 i;

	for (i = 0; i < TEST_TEXT; i++)
		b->text[i] = i * 7 + (i >> 8);
}

static u64 reference(const struct bloom_key *key, const u8 *item, u32 size)
{
	struct reference_hash hash = key->hash == BLOOM_HASH_JHASH ?
				     reference_jhash(item, size, key->seed) :
				     reference_siphash(item, size, key->seed);

	return (u64)hash.high << 32 | hash.low;
}

static void hash_is_jhash_in_its_high_half(struct kunit *test)
{
	const struct bloom_key key = { 12345 };
	struct test_batch *b = test->priv;
	u32 length, at;

	if (IS_ENABLED(CONFIG_CPU_BIG_ENDIAN))
		kunit_skip(test, "jhash() reads words in the CPU's byte order");
	fill_text(b);
	for (length = 1; length < 100; length++)
		for (at = 0; at < 8; at++)
			KUNIT_ASSERT_EQ(test, bloom_hash(&key, b->text + at, length) >> 32,
					jhash(b->text + at, length, key.seed));
}

static void hash_is_pinned(struct kunit *test)
{
	static const struct {
		u32 length;
		u64 hash[BLOOM_HASHES];
	} pins[] = {
		{ 0, { 0x45751f16d3932f7a, 0xb7e67c99394ba858 } },
		{ 1, { 0xe87534783fe7a085, 0x5f5ef95064812cb4 } },
		{ 11, { 0x7c7efbe8acb69b93, 0xabe499662acc76d4 } },
		{ 12, { 0x39248f21ca6ae482, 0xbb36da2bff9f5e9f } },
		{ 13, { 0xf6b783894700dfb1, 0x7012821305c7e631 } },
		{ 24, { 0xc5da59f59c4831a3, 0x8a7f52c393f05967 } },
		{ 25, { 0xfd5cbc39050f0b3a, 0xbd8ded38e7a4b1c0 } },
		{ 100, { 0x2232cd62eab9ca20, 0x4d2cb9e5d23154a7 } },
		{ 2048, { 0x8f4b43bc6fce991c, 0xdb348386e6b0da07 } },
		{ 2049, { 0x413d04e3c5955732, 0xb64759568da72a03 } },
	};
	struct bloom_key key = { SEED };
	struct test_batch *b = test->priv;
	u32 i;

	fill_text(b);
	for (key.hash = 0; key.hash < BLOOM_HASHES; key.hash++) {
		for (i = 0; i < ARRAY_SIZE(pins); i++) {
			u64 pin = pins[i].hash[key.hash];

			KUNIT_EXPECT_EQ(test, bloom_hash(&key, b->text, pins[i].length), pin);
			KUNIT_EXPECT_EQ(test, reference(&key, b->text, pins[i].length), pin);
		}
	}
}

static void length_does_not_cancel_content(struct kunit *test)
{
	const struct bloom_key key = { 1 };

	KUNIT_EXPECT_EQ(test, jhash("bbbbbbbbb", 9, 1), jhash("abbbabbba", 10, 1));
	KUNIT_EXPECT_NE(test, bloom_hash(&key, "bbbbbbbbb", 9), bloom_hash(&key, "abbbabbba", 10));
}

static void check_hashes(struct kunit *test, const char *backend)
{
	static const u32 longest[] = { 1, 13, 14, 40, 300, 2100, TEST_TEXT };
	struct test_batch *b = test_batch(test, backend);
	u32 round, i, *start = b->batch->start, *length = b->batch->length;
	struct rnd_state random;

	fill_text(b);
	prandom_seed_state(&random, 1);
	for (round = 0; round < 42; round++) {
		struct bloom_key key = { SEED, BLOOM_HASH_JHASH };

		if (round % 11 == 10)
			key.hash = BLOOM_HASH_SIPHASH;
		b->span->count = 1 + prandom_u32_state(&random) % b->batch->capacity;
		for (i = 0; i < b->span->count; i++) {
			u32 most = longest[round % ARRAY_SIZE(longest)];

			length[i] = prandom_u32_state(&random) % (i % 16 ? min(most, 30U) : most);
			start[i] = round % 2 ? i : prandom_u32_state(&random) % 1024;
			start[i] = min(start[i], TEST_TEXT - length[i]);
		}
		/* At the limit of a lane, or just to either side. */
		if (round % 5 == 0) {
			start[0] = 0;
			length[0] = BLOOM_LANE_BYTES - 1 + round / 5 % 3;
		}
		bloom_batch_hash(b->batch, &key);
		for (i = 0; i < b->span->count; i++) {
			u64 wanted = reference(&key, b->text + start[i], length[i]);

			KUNIT_ASSERT_EQ(test, bloom_span_hash(b->span, i), wanted);
			KUNIT_ASSERT_EQ(test, bloom_hash(&key, b->text + start[i], length[i]),
					wanted);
		}
	}
}

static void bits_are_pinned(struct kunit *test)
{
	static const u32 pins[] = {
		28177, 28363, 28448, 28515, 28597, 28637, 37912, 37994, 38067, 38096, 38155,
	};
	struct reference_layer layer = {
		kunit_kzalloc(test, 100 * 64, GFP_KERNEL), 100, ARRAY_SIZE(pins), 2
	};
	u32 i;

	reference_bits(&layer, (struct reference_hash){ SEED >> 32, (u32)SEED }, true);
	KUNIT_EXPECT_EQ(test, memweight(layer.bytes, 100 * 64), ARRAY_SIZE(pins));
	for (i = 0; i < ARRAY_SIZE(pins); i++)
		KUNIT_EXPECT_TRUE(test, layer.bytes[pins[i] / 8] >> pins[i] % 8 & 1);
}

/* One layer three times over: for the stages, for single items, and for the reference. */
struct triplet {
	struct bloom_record records[2];
	struct bloom_probe probes[BLOOM_MAX_PROBES];
	const struct bloom_kind *kind;
	struct bloom_layer batched, single;
	struct reference_layer reference;
};

static bool by_reference(struct triplet *t, u64 hash, bool add)
{
	struct reference_hash halves = { hash >> 32, hash };

	if (t->kind == bloom_kinds[BLOOM_KIND_BLOOM])
		return reference_bits(&t->reference, halves, add);
	return reference_buckets(&t->reference, halves, add);
}

/* Hashes of which about one in four comes again, within the batch or in a later one. */
static void random_hashes(struct bloom_span *span, u32 count, u32 salt, struct rnd_state *random)
{
	u32 i;

	span->count = count;
	for (i = 0; i < count; i++) {
		u32 item = prandom_u32_state(random) % 1500;

		span->high[i] = jhash_2words(item, salt, 0);
		span->low[i] = jhash_2words(item, salt, 1);
	}
}

/* As a process does one item. */
static bool by_stages(struct triplet *t, const struct bloom_backend *backend, u64 hash, bool add)
{
	u32 changed;

	if (t->kind != bloom_kinds[BLOOM_KIND_BLOOM])
		return add ? t->kind->add(&t->single, hash) :
			     bloom_run_stage(backend, ask_one, &t->single, hash);
	if (!add)
		return bloom_run_stage(backend, test_one, &t->single, hash);
	changed = bloom_run_stage(backend, set_one, &t->single, hash);
	bloom_layer_add_load(&t->single, changed);
	return !changed;
}

static void check_round(struct kunit *test, struct triplet *t, const struct bloom_span *span)
{
	size_t bytes = bloom_shape_bytes(t->single.shape);
	u32 i;

	if (span->op == BLOOM_OP_ASK)
		t->kind->ask(&t->batched, span);
	else
		KUNIT_ASSERT_EQ(test, t->kind->update(&t->batched, span), span->count);
	for (i = 0; i < span->count; i++) {
		u64 hash = bloom_span_hash(span, i);
		u8 op = bloom_span_op(span, i);
		bool had = by_reference(t, hash, op & BLOOM_ADDS);
		int single;

		if (i % 2)
			single = by_stages(t, span->backend, hash, op & BLOOM_ADDS);
		else if (op & BLOOM_ADDS)
			single = t->kind->add(&t->single, hash);
		else
			single = t->kind->has(&t->single, hash);
		KUNIT_ASSERT_EQ(test, single, (int)had);
		/* With several probes a false positive may come early, but those have none here. */
		if (op & BLOOM_ANSWERS)
			KUNIT_ASSERT_EQ(test, span->answers[i], (u8)had);
	}
	KUNIT_ASSERT_EQ(test, memcmp(t->batched.blocks, t->reference.bytes, bytes), 0);
	KUNIT_ASSERT_EQ(test, memcmp(t->single.blocks, t->reference.bytes, bytes), 0);
	KUNIT_ASSERT_EQ(test, bloom_layer_load(&t->batched), bloom_layer_load(&t->single));
	KUNIT_ASSERT_EQ(test, bloom_layer_load(&t->batched),
			t->kind->count(t->reference.bytes, t->reference.blocks));
}

/* Random questions fail at the first probe, so take each bit of one item away in turn. */
static void check_every_bit_counts(struct kunit *test, struct triplet *t, struct bloom_span *span)
{
	size_t i, bytes = bloom_shape_bytes(t->single.shape);
	u8 *blocks = memset(t->single.blocks, 0, bytes);
	u64 hash = bloom_span_hash(span, 0);

	span->count = 1;
	t->kind->add(&t->single, hash);
	for (i = 0; i < bytes; i++) {
		u8 byte = blocks[i];

		if (!byte)
			continue;
		blocks[i] &= byte - 1;
		t->kind->ask(&t->single, span);
		KUNIT_ASSERT_FALSE(test, span->answers[0] || t->kind->has(&t->single, hash) ||
					 by_stages(t, span->backend, hash, false));
		blocks[i] = byte;
	}
}

static void check_layer(struct kunit *test, struct test_batch *b, u32 kind,
			struct bloom_shape shape)
{
	static const char *const rounds[] = { "+", "@", "+?@", "?" };
	struct triplet *t = kunit_kzalloc(test, sizeof(*t), GFP_KERNEL);
	size_t bytes = bloom_shape_bytes(shape);
	u8 *memory = kunit_kzalloc(test, 3 * bytes, GFP_KERNEL);
	u32 round, index = shape.k % BLOOM_MAX_LAYERS;
	struct rnd_state random;

	KUNIT_ASSERT_TRUE(test, t && memory);
	t->kind = bloom_kinds[kind];
	t->batched = (struct bloom_layer){ memory, shape, &t->records[0], { t->probes } };
	t->single = (struct bloom_layer){
		memory + bytes, shape, &t->records[1], { t->probes }
	};
	t->kind->prepare(&t->single, index);
	t->reference = (struct reference_layer){ memory + 2 * bytes, shape.blocks, shape.k, index };
	prandom_seed_state(&random, shape.k + shape.blocks);
	for (round = 0; round < ARRAY_SIZE(rounds); round++) {
		u32 count = kind == BLOOM_KIND_BLOOM ? 60 : 310;

		random_hashes(b->span, count + prandom_u32_state(&random) % 9, shape.blocks,
			      &random);
		test_mix(b, rounds[round], &random);
		if (!rounds[round][1])
			b->span->ops = NULL;
		check_round(test, t, b->span);
	}
	if (kind == BLOOM_KIND_BLOOM)
		check_every_bit_counts(test, t, b->span);
	kunit_kfree(test, memory);
}

static void check_layers(struct kunit *test, const char *backend)
{
	static const u32 buckets[] = { 61, 67, 71, 73, 79 };
	struct test_batch *b = test_batch(test, backend);
	u32 k;

	for (k = 1; k <= BLOOM_MAX_K; k++)
		check_layer(test, b, BLOOM_KIND_BLOOM,
			    (struct bloom_shape){ k <= 8 ? k : 100 + 5 * k, k });
	/* So full that many items overflow. */
	for (k = 0; k < ARRAY_SIZE(buckets); k++)
		check_layer(test, b, BLOOM_KIND_FINGERPRINT, (struct bloom_shape){ buckets[k], 1 });
}

static void portable_hashes_match(struct kunit *test)
{
	check_hashes(test, "portable");
}

static void vector_hashes_match(struct kunit *test)
{
	on_vector_backends(test, check_hashes);
}

static void portable_layers_match(struct kunit *test)
{
	check_layers(test, "portable");
}

static void vector_layers_match(struct kunit *test)
{
	on_vector_backends(test, check_layers);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(hash_is_jhash_in_its_high_half),
	KUNIT_CASE(hash_is_pinned),
	KUNIT_CASE(length_does_not_cancel_content),
	KUNIT_CASE(bits_are_pinned),
	KUNIT_CASE(portable_hashes_match),
	KUNIT_CASE(vector_hashes_match),
	KUNIT_CASE(portable_layers_match),
	KUNIT_CASE(vector_layers_match),
	{ }
};

static struct kunit_suite format_suite = {
	.name = "bloom_format", .init = test_begin, .test_cases = cases,
};

kunit_test_suite(format_suite);
