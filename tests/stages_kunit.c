// SPDX-License-Identifier: GPL-2.0
/* The hash and the bits that it selects, which snapshots depend on, on both paths. */
#include <linux/jhash.h>

#include "kunit.h"

#define SEED	0x0123456789abcdefULL

static void fill_text(struct test_batch *b)
{
	u32 i;

	for (i = 0; i < TEST_TEXT; i++)
		b->text[i] = i * 7 + (i >> 8);
}

static u64 hash_of(const struct test_batch *b, u32 i)
{
	return (u64)b->hash[0][i] << 32 | b->hash[1][i];
}

static u64 alone(const void *item, u32 length, u64 seed)
{
	return bloom_jhash(item, length, seed, false);
}

static void hash_is_jhash_in_its_high_half(struct kunit *test)
{
	struct test_batch *b = test_batch(test, false);
	u32 length, at;

	fill_text(b);
	for (length = 1; length < 100; length++) {
		for (at = 0; at < 8; at++) {
			u32 ours = alone(b->text + at, length, 12345) >> 32;

			/* jhash() reads words in the CPU's byte order. */
			if (!IS_ENABLED(CONFIG_CPU_BIG_ENDIAN))
				KUNIT_ASSERT_EQ(test, ours, jhash(b->text + at, length, 12345));
		}
	}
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
	struct test_batch *b = test_batch(test, true);
	u32 i, hash;

	fill_text(b);
	for (hash = 0; hash < BLOOM_HASHES; hash++) {
		b->batch.count = ARRAY_SIZE(pins);
		for (i = 0; i < ARRAY_SIZE(pins); i++)
			b->length[i] = pins[i].length;
		bloom_batch_hash(&b->batch, (struct bloom_key){ SEED, hash });
		for (i = 0; i < ARRAY_SIZE(pins); i++)
			KUNIT_EXPECT_EQ(test, hash_of(b, i), pins[i].hash[hash]);
	}
}

static void length_does_not_cancel_content(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, jhash("bbbbbbbbb", 9, 1), jhash("abbbabbba", 10, 1));
	KUNIT_EXPECT_NE(test, alone("bbbbbbbbb", 9, 1), alone("abbbabbba", 10, 1));
}

static void batches_hash_as_single_items_do(struct kunit *test)
{
	static const u32 longest[] = { 1, 13, 14, 40, 300, 2100, TEST_TEXT };
	struct test_batch *b = test_batch(test, true);
	struct rnd_state random;
	u32 round, i;

	fill_text(b);
	prandom_seed_state(&random, 1);
	for (round = 0; round < 140; round++) {
		b->batch.vector = bloom_avx2_on && round % 4;
		b->batch.count = 1 + prandom_u32_state(&random) % BLOOM_BATCH_ITEMS;
		for (i = 0; i < b->batch.count; i++) {
			u32 most = round % 3 && i % 16 ? 30 : longest[round % ARRAY_SIZE(longest)];

			b->length[i] = prandom_u32_state(&random) % most;
			b->start[i] = prandom_u32_state(&random) % (TEST_TEXT - b->length[i] + 1);
		}
		/* At the limit of a lane, or just to either side. */
		if (round % 5 == 0) {
			b->start[0] = 0;
			b->length[0] = BLOOM_LANE_BYTES - 1 + round / 5 % 3;
		}
		bloom_batch_hash(&b->batch, (struct bloom_key){ SEED });
		for (i = 0; i < b->batch.count; i++)
			KUNIT_ASSERT_EQ(test, hash_of(b, i),
					alone(b->text + b->start[i], b->length[i], SEED));
	}
}

static void lanes_leave_long_items_alone(struct kunit *test)
{
	struct test_batch *b = test_batch(test, true);
	u32 length;

	b->batch.count = 2;
	for (length = BLOOM_LANE_BYTES - 1; length < TEST_TEXT; length++) {
		b->length[1] = length;
		KUNIT_ASSERT_EQ(test, bloom_run_stage(&b->batch, jhash, &b->batch, SEED),
				length > BLOOM_LANE_BYTES);
	}
}

static void bits_are_pinned(struct kunit *test)
{
	static const u32 pins[] = {
		28177, 28363, 28448, 28515, 28597, 28637, 37912, 37994, 38067, 38096, 38155,
	};
	struct test_batch *b = test_batch(test, true);
	u64 *words = kunit_kzalloc(test, 100 * BLOOM_BLOCK_BYTES, GFP_KERNEL);
	struct bloom_span span = { &b->batch, 0, 1 };
	struct bloom_array array;
	u32 i;

	b->hash[0][0] = upper_32_bits(SEED);
	b->hash[1][0] = lower_32_bits(SEED);
	bloom_array_init(&array, words, (struct bloom_shape){ 100, ARRAY_SIZE(pins) }, 2);
	KUNIT_EXPECT_EQ(test, bloom_array_add(&array, &span, NULL, NULL), ARRAY_SIZE(pins));
	for (i = 0; i < ARRAY_SIZE(pins); i++)
		KUNIT_EXPECT_TRUE(test, words[pins[i] / 64] >> pins[i] % 64 & 1);
}

/* Add half of some hashes, then ask for all. Returns the bits that were set. */
static u32 add_and_ask(struct test_batch *b, u64 *words, struct bloom_shape shape)
{
	struct bloom_span span = { &b->batch, 3, 300 };
	struct bloom_array array;
	struct rnd_state random;
	u32 i, bits;

	prandom_seed_state(&random, shape.k);
	prandom_bytes_state(&random, b->hash, sizeof(b->hash));
	for (i = 0; i < span.count; i++)
		b->ops[i] = i % 2 ? BLOOM_CLAIM : BLOOM_ASK;
	memset(words, 0, shape.blocks * BLOOM_BLOCK_BYTES);
	bloom_array_init(&array, words, shape, shape.k % BLOOM_MAX_LAYERS);
	bits = bloom_array_add(&array, &span, b->ops, b->answer);
	memset(b->age, 0, sizeof(b->age));
	bloom_array_mark(&array, &span, b->age, 1);
	return bits;
}

static void paths_set_the_same_bits(struct kunit *test)
{
	struct test_batch *vector = test_batch(test, true), *portable = test_batch(test, false);
	const u32 most = 5000, bytes = most * BLOOM_BLOCK_BYTES;
	u64 *ours = kunit_kzalloc(test, bytes, GFP_KERNEL);
	u64 *theirs = kunit_kzalloc(test, bytes, GFP_KERNEL);
	u32 k, i;

	KUNIT_ASSERT_TRUE(test, ours && theirs);
	for (k = 1; k <= BLOOM_MAX_K; k++) {
		struct bloom_shape shape = { k % 5 ? k / 2 + 1 : most, k };
		u32 bits = add_and_ask(vector, ours, shape);

		KUNIT_ASSERT_EQ(test, bits, add_and_ask(portable, theirs, shape));
		KUNIT_ASSERT_EQ(test, bits, memweight(ours, shape.blocks * BLOOM_BLOCK_BYTES));
		KUNIT_ASSERT_EQ(test, memcmp(ours, theirs, shape.blocks * BLOOM_BLOCK_BYTES), 0);
		KUNIT_ASSERT_EQ(test, memcmp(vector->answer, portable->answer, 300), 0);
		KUNIT_ASSERT_EQ(test, memcmp(vector->age, portable->age, TEST_SLOTS), 0);
		for (i = 1; i < 300; i += 2)
			KUNIT_ASSERT_EQ(test, vector->age[i], 1);
	}
}

static void lines_are_split_at_their_ends(struct kunit *test)
{
	const struct bloom_format format = { .op = BLOOM_ADD, .separator = '\n' };
	struct test_batch *b = test_batch(test, true);
	struct rnd_state random;
	u32 round, i, at;

	prandom_seed_state(&random, 1);
	for (round = 0; round < 100; round++) {
		struct bloom_cursor cursor = { .end = TEST_TEXT - round };

		b->batch.vector = bloom_avx2_on && round % 3;
		for (i = 0; i < TEST_TEXT; i++)
			b->text[i] = prandom_u32_state(&random) % (round * round / 16 +
								   1) ? i | 1 : '\n';
		if (round % 7) {
			u8 *text = b->text;
			struct bloom_piece all = { text, text, text, b->marks, cursor.end };

			memset(b->marks, 0xff, sizeof(b->marks));
			bloom_run_stage(&b->batch, scan, &all, '\n');
			cursor.marks = b->marks;
		}
		/* Any expectation of the lines' length is only that. */
		b->batch.line_bytes = round % 4 * 20;
		for (at = 0; cursor.scanned < cursor.end;) {
			bloom_batch_split(&b->batch, &format, &cursor);
			for (i = 0; i < b->batch.count; at += b->length[i++] + 1) {
				KUNIT_ASSERT_EQ(test, b->start[i], at);
				KUNIT_ASSERT_PTR_EQ(test,
						    memchr(b->text + at, '\n', cursor.end - at),
						    (void *)b->text + at + b->length[i]);
			}
		}
		KUNIT_ASSERT_EQ(test, cursor.line, at);
		KUNIT_ASSERT_NULL(test, memchr(b->text + at, '\n', cursor.end - at));
	}
}

static void adds_leave_no_answer(struct kunit *test)
{
	struct test_batch *b = test_batch(test, true);
	u32 round, i, adds, answers, counted;
	struct rnd_state random;

	prandom_seed_state(&random, 1);
	for (round = 0; round < 100; round++) {
		b->batch.vector = bloom_avx2_on && round % 3;
		b->batch.count = round * 10;
		adds = 0;
		answers = 0;
		for (i = 0; i < TEST_SLOTS; i++) {
			b->ops[i] = "+?@"[prandom_u32_state(&random) % 3];
			b->answer[i] = prandom_u32_state(&random) % 2;
		}
		for (i = 0; i < b->batch.count; i++) {
			adds += b->ops[i] == BLOOM_ADD;
			adds += b->ops[i] == BLOOM_CLAIM && !b->answer[i];
			if (b->ops[i] != BLOOM_ADD)
				b->in[answers++] = b->answer[i];
		}
		KUNIT_ASSERT_EQ(test, bloom_run_stage(&b->batch, drop_adds, &b->batch, &counted),
				answers);
		KUNIT_ASSERT_EQ(test, counted, adds);
		KUNIT_ASSERT_EQ(test, memcmp(b->answer, b->in, answers), 0);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(hash_is_jhash_in_its_high_half),
	KUNIT_CASE(hash_is_pinned),
	KUNIT_CASE(length_does_not_cancel_content),
	KUNIT_CASE(batches_hash_as_single_items_do),
	KUNIT_CASE(lanes_leave_long_items_alone),
	KUNIT_CASE(bits_are_pinned),
	KUNIT_CASE(paths_set_the_same_bits),
	KUNIT_CASE(lines_are_split_at_their_ends),
	KUNIT_CASE(adds_leave_no_answer),
	{ }
};

static struct kunit_suite stages_suite = { .name = "bloom_stages", .test_cases = cases };
kunit_test_suite(stages_suite);
