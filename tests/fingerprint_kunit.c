// SPDX-License-Identifier: GPL-2.0
/* The fingerprint kind: deletes, merges, its rate, and items that are chosen to collide. */
#include "../filter/kinds/fingerprint.h"
#include "../kernel/memory.h"
#include "kunit.h"

static u32 overflow_bits_set(const struct bloom_table *table)
{
	u32 i, number, bits = 0;

	for (i = 0; i < table->count; i++) {
		for (number = 0; number < table->layers[i].shape.blocks; number++) {
			struct bloom_bucket *bucket = bloom_layer_block(&table->layers[i], number);

			bits += hweight32(le32_to_cpu(bucket->overflow));
		}
	}
	return bits;
}

/* Delete the first @count items, which must be all, and free the table. */
static void expect_to_drain(struct kunit *test, struct bloom_table *table, u32 count)
{
	KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_DELETE, 0, count, 0), 0);
	KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_ASK, 0, count, 0), 0);
	KUNIT_EXPECT_EQ(test, test_stats(table, 0).items, 0);
	KUNIT_EXPECT_EQ(test, overflow_bits_set(table), 0);
	bloom_table_put(table);
}

static void endless_churn_neither_grows_nor_fills(struct kunit *test)
{
	struct bloom_table *table = test_table(test, "kind=fingerprint n=5000 seed=1", 0);
	u32 first, blocks = table->layers[0].shape.blocks;

	test_run(test, table, BLOOM_OP_ADD, 0, 5000, 0);
	for (first = 0; first < 200000; first += 50) {
		KUNIT_ASSERT_EQ(test, test_run(test, table, BLOOM_OP_DELETE, first, 50, 0), 0);
		KUNIT_ASSERT_EQ(test, test_run(test, table, BLOOM_OP_CLAIM, first + 5000, 50, 0),
				0);
	}
	KUNIT_EXPECT_EQ(test, table->count, 1);
	KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_ASK, first, 5000, 0), 5000);
	KUNIT_EXPECT_EQ(test, test_stats(table, 0).items, 5000);
	/* Searches must stay short too. */
	KUNIT_EXPECT_LT(test, overflow_bits_set(table), blocks * BLOOM_STRIDES / 6);
	expect_to_drain(test, table, first + 5000);
}

static void grows_1000_times_within_its_rate(struct kunit *test)
{
	struct bloom_table *table = test_table(test, "kind=fingerprint n=600 seed=1", 0);

	KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_CLAIM, 0, 600000, 0), 0);
	KUNIT_EXPECT_LE(test, test_stats(table, 0).fpr, BLOOM_MIN_P);
	KUNIT_EXPECT_FALSE(test, test_full(table, 0));
	KUNIT_EXPECT_EQ(test, test_stats(table, 0).items, 600000);
	bloom_table_put(table);
}

static void deletes_make_room_in_any_layer(struct kunit *test)
{
	struct bloom_table *table = test_table(test, "kind=fingerprint n=100 seed=1", 0);
	struct test_result filled;
	s64 max_bytes;

	test_run(test, table, BLOOM_OP_ADD, 0, 3000, 0);
	max_bytes = atomic64_xchg(&bloom_max_bytes, bloom_memory_used());
	filled = test_try(test, table, BLOOM_OP_ADD, 0, 100000, 0);
	KUNIT_EXPECT_EQ(test, filled.err, -ENOSPC);
	KUNIT_EXPECT_TRUE(test, test_full(table, 0));
	/* These are in the oldest layer. */
	KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_DELETE, 0, 300, 0), 0);
	KUNIT_EXPECT_FALSE(test, test_full(table, 0));
	KUNIT_EXPECT_EQ(test, test_try(test, table, BLOOM_OP_CLAIM, filled.done, 999, 0).done, 300);
	KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_ASK, 0, 100000, 0), filled.done);
	atomic64_set(&bloom_max_bytes, max_bytes);
	expect_to_drain(test, table, 100000);
}

static void a_delete_reaches_all_of_a_window(struct kunit *test)
{
	struct bloom_table *table = test_table(test, "kind=fingerprint n=1000 window=60s", 0);
	u32 epoch;

	for (epoch = 0; epoch < 3; epoch++)
		test_run(test, table, BLOOM_OP_ADD, 0, 1000, SECONDS(30 * epoch));
	KUNIT_EXPECT_EQ(test, test_stats(table, SECONDS(60)).items, 1000);
	test_run(test, table, BLOOM_OP_DELETE, 0, 400, SECONDS(60));
	KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_ASK, 0, 400, SECONDS(60)), 0);
	KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_ASK, 0, 1000, SECONDS(60)), 600);
	KUNIT_EXPECT_EQ(test, test_stats(table, SECONDS(60)).items, 600);
	bloom_table_put(table);
}

static struct bloom_table *part(struct kunit *test, u32 seed, u32 first, u32 count)
{
	struct bloom_table *table = test_table(test, "kind=fingerprint n=5000", 0);

	table->sizing.key.seed = seed;
	table->state->sizing = table->sizing;
	/* Backwards, so that the two parts differ in which items overflow. */
	while (first && count)
		bloom_table_apply(table, BLOOM_OP_ADD, test_hash(table, first + --count), 0);
	test_run(test, table, BLOOM_OP_ADD, first, count, 0);
	return table;
}

static void merges_to_the_union(struct kunit *test)
{
	u32 seed, again;

	for (seed = 0; seed < 10; seed++) {
		u32 shared = seed % 2 ? 4000 : 0, each = (4800 + shared) / 2;
		struct bloom_table *table = part(test, seed, 0, each);
		struct bloom_table *other = part(test, seed, 4800 - each, each);
		struct bloom_table *many = part(test, seed, 10000, 1000);

		for (again = 0; again < 2; again++) {
			KUNIT_EXPECT_EQ(test, test_merge(&table, other, false), 0);
			KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_ASK, 0, 9000, 0),
					4800);
			KUNIT_EXPECT_EQ(test, test_stats(table, 0).items, 4800);
		}
		KUNIT_EXPECT_EQ(test, test_merge(&table, many, true), -ENOSPC);
		KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_ASK, 10000, 1000, 0), 0);
		KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_DELETE, 0, 2000, 0), 0);
		KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_ASK, 2000, 2800, 0), 2800);
		expect_to_drain(test, table, 4800);
		bloom_table_put(other);
		bloom_table_put(many);
	}
}

static void merges_back_and_forth_never_fill_it(struct kunit *test)
{
	struct bloom_table *all = part(test, 1, 0, 0);
	u32 round, i;

	for (round = 1; round <= 300; round++) {
		struct bloom_table *one = part(test, 1, 0, 0);

		/* As 4999 is a prime, each round has the same items in another order. */
		for (i = 0; i < 4999; i++)
			bloom_table_apply(one, BLOOM_OP_ADD,
					  test_hash(one, (i + round * round) * round % 4999), 0);
		KUNIT_ASSERT_EQ(test, test_merge(&one, all, false), 0);
		KUNIT_ASSERT_EQ(test, test_merge(&all, one, false), 0);
		bloom_table_put(one);
	}
	KUNIT_EXPECT_EQ(test, test_stats(all, 0).items, 4999);
	KUNIT_EXPECT_EQ(test, test_run(test, all, BLOOM_OP_ASK, 0, 9000, 0), 4999);
	KUNIT_EXPECT_LT(test, overflow_bits_set(all),
			all->layers[0].shape.blocks * BLOOM_STRIDES / 10);
	bloom_table_put(all);
}

/* Hashes that differ only in their homes, which lie on one probe sequence. */
static void merges_lose_no_look_alike(struct kunit *test)
{
	struct rnd_state random;
	u32 round, i;

	prandom_seed_state(&random, 1);
	for (round = 0; round < 200; round++) {
		struct bloom_table *parts[2] = { part(test, 1, 0, 0), part(test, 1, 0, 0) };
		u32 width = U32_MAX / parts[0]->layers[0].shape.blocks;
		u64 hashes[100];

		for (i = 0; i < ARRAY_SIZE(hashes); i++) {
			u32 bits = prandom_u32_state(&random);

			hashes[i] = (u64)((bits % 4 * width + 0x1000) | 0xff) << 32 |
				    bits / 4 % 60 * 2;
			bloom_table_apply(parts[i % 2], BLOOM_OP_ADD, hashes[i], 0);
		}
		KUNIT_ASSERT_EQ(test, test_merge(&parts[0], parts[1], false), 0);
		for (i = 0; i < ARRAY_SIZE(hashes); i++)
			KUNIT_ASSERT_TRUE(test, test_has(parts[0], hashes[i], 0));
		bloom_table_put(parts[0]);
		bloom_table_put(parts[1]);
	}
}

/* Each part fits, and so does their count, but one probe sequence cannot hold both. */
static void a_failed_merge_changes_nothing(struct kunit *test)
{
	struct bloom_table *table = part(test, 1, 0, 0), *other = part(test, 1, 0, 0);
	u32 i;

	for (i = 0; i < 800; i++)
		KUNIT_ASSERT_EQ(test, bloom_table_apply(i % 2 ? other : table, BLOOM_OP_ADD,
							7ULL << 32 | 2 * i, 0), 0);
	KUNIT_EXPECT_EQ(test, test_merge(&table, other, true), -ENOSPC);
	for (i = 0; i < 800; i++)
		KUNIT_ASSERT_EQ(test, test_has(table, 7ULL << 32 | 2 * i, 0), i % 2 == 0);
	bloom_table_put(table);
	bloom_table_put(other);
}

/* With 24 of a fingerprint's bits held at 0, the rate is 2^24 times as high, and can be counted. */
static void predicted_rate_is_the_measured_one(struct kunit *test)
{
	struct bloom_table *table = test_table(test, "kind=fingerprint n=20000 seed=1", 0);
	const u64 narrow = ~(u64)GENMASK(24, 1);
	const u32 questions = 2000000;
	u64 expected, hits = 0;
	u32 i;

	for (i = 0; i < 20000; i++)
		bloom_table_apply(table, BLOOM_OP_ADD, test_hash(table, i) & narrow, 0);
	for (i = 0; i < questions; i++) {
		hits += test_has(table, test_hash(table, 20000 + i) & narrow, 0);
		cond_resched();
	}
	expected = bloom_chance_of((u64)questions << 24, test_stats(table, 0).fpr);
	kunit_info(test, "%llu hits, %llu predicted\n", hits, expected);
	KUNIT_EXPECT_LE(test, hits, expected + 4 * int_sqrt(expected));
	KUNIT_EXPECT_GE(test, hits, expected - 4 * int_sqrt(expected));
	bloom_table_put(table);
}

static void chosen_collisions_are_refused_unharmed(struct kunit *test)
{
	struct bloom_table *table = test_table(test, "kind=fingerprint n=100k", 0);
	struct bloom_span *span = ((struct test_batch *)test->priv)->span;
	u32 i, taken;

	/* One home, and one stride. */
	test_prepare(test->priv, table, BLOOM_OP_ADD, 0, 900);
	for (i = 0; i < 900; i++) {
		span->high[i] = 7;
		span->low[i] = 2 * i;
	}
	KUNIT_EXPECT_EQ(test, bloom_table_update(table, span, 0), -ENOSPC);
	taken = span->count;
	KUNIT_EXPECT_EQ(test, taken, 56 * BLOOM_SLOTS);
	KUNIT_EXPECT_EQ(test, overflow_bits_set(table), 55);
	for (i = 0; i < 900; i++)
		KUNIT_EXPECT_EQ(test, test_has(table, 7ULL << 32 | 2 * i, 0), i < taken);
	bloom_table_put(table);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(endless_churn_neither_grows_nor_fills),
	KUNIT_CASE(grows_1000_times_within_its_rate),
	KUNIT_CASE(deletes_make_room_in_any_layer),
	KUNIT_CASE(a_delete_reaches_all_of_a_window),
	KUNIT_CASE(merges_to_the_union),
	KUNIT_CASE(merges_back_and_forth_never_fill_it),
	KUNIT_CASE(merges_lose_no_look_alike),
	KUNIT_CASE(a_failed_merge_changes_nothing),
	KUNIT_CASE(predicted_rate_is_the_measured_one),
	KUNIT_CASE(chosen_collisions_are_refused_unharmed),
	{ }
};

static struct kunit_suite fingerprint_suite = {
	.name = "bloom_fingerprint", .init = test_begin, .test_cases = cases,
};

kunit_test_suite(fingerprint_suite);
