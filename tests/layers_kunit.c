// SPDX-License-Identifier: GPL-2.0
/* Growth, windows and fullness, on a clock that the tests set. */
#include "../kernel/memory.h"
#include "kunit.h"

#define WINDOW		SECONDS(60)

static void expect_items(struct kunit *test, const struct bloom_table *table, u64 now, u64 items)
{
	KUNIT_EXPECT_LE(test, test_stats(table, now).items, items + items / 30);
	KUNIT_EXPECT_GE(test, test_stats(table, now).items, items - items / 30);
}

static void growth_keeps_the_rate_and_the_items(struct kunit *test)
{
	struct bloom_table *table = test_table(test, "n=2000 p=1% seed=1", 0);
	struct bloom_stats first = test_stats(table, 0), grown;

	test_run(test, table, BLOOM_OP_ADD, 0, 2000, 0);
	KUNIT_EXPECT_EQ(test, table->count, 1);
	test_run(test, table, BLOOM_OP_ADD, 0, 100000, 0);
	grown = test_stats(table, 0);
	KUNIT_EXPECT_TRUE(test, grown.fpr <= grown.p && !test_full(table, 0));
	KUNIT_EXPECT_TRUE(test, grown.n >= 100000 && grown.k > first.k);
	KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_CLAIM, 0, 100000, 0), 100000);
	KUNIT_EXPECT_LE(test, test_run(test, table, BLOOM_OP_ASK, 100000, 100000, 0), 1100);
	test_run(test, table, BLOOM_OP_ADD, 0, 100000, 0);
	KUNIT_EXPECT_EQ(test, test_stats(table, 0).bits_set, grown.bits_set);
	expect_items(test, table, 0, 100000);

	bloom_table_wipe(table, bloom_table_shrink(table));
	KUNIT_EXPECT_EQ(test, test_stats(table, 0).bytes, first.bytes);
	KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_ASK, 0, 10000, 0), 0);
	bloom_table_put(table);
}

static void window_lasts_from_1_to_1_5_times(struct kunit *test)
{
	u64 created = SECONDS(5), phase;

	/* In steps of a quarter window, 1 ns less and 1 ns more by turns, to meet epochs' edges. */
	for (phase = 0; phase < 2 * WINDOW; phase += WINDOW / 4 - (phase % 2 ? -1 : 1)) {
		struct bloom_table *table = test_table(test, "n=100 p=1e-9 window=60s", created);
		u64 added = created + phase, kept = added + WINDOW;
		u64 gone = added + WINDOW / 2 * 3, late = added + 999 * WINDOW;

		test_run(test, table, BLOOM_OP_ADD, 0, 100, added);
		/* Other adds move the ring on in some runs, and in others it stands idle. */
		if (phase % 2)
			test_run(test, table, BLOOM_OP_ADD, 100, 100, kept);
		KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_ASK, 0, 100, kept), 100);
		KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_ASK, 0, 100, gone), 0);
		KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_CLAIM, 0, 100, late), 0);
		expect_items(test, table, late, 100);
		bloom_table_put(table);
	}
}

static void adds_renew_and_claims_do_not(struct kunit *test)
{
	struct bloom_table *table = test_table(test, "n=2000 p=1e-9 window=60s", 0);

	test_run(test, table, BLOOM_OP_CLAIM, 0, 2000, 0);
	test_run(test, table, BLOOM_OP_ADD, 0, 1000, SECONDS(59));
	KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_CLAIM, 1000, 1000, SECONDS(59)), 1000);
	expect_items(test, table, SECONDS(59), 2000);
	KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_ASK, 0, 1000, SECONDS(119)), 1000);
	KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_ASK, 1000, 1000, SECONDS(90)), 0);
	expect_items(test, table, SECONDS(90), 1000);
	bloom_table_put(table);
}

static void window_meets_p_for_even_arrivals_and_bursts(struct kunit *test)
{
	struct bloom_table *table = test_table(test, "n=6000 p=1% window=60s seed=1", 0);
	u64 bytes = test_stats(table, 0).bytes;
	u32 second;

	for (second = 0; second < 500; second++) {
		u32 count = 0;

		/* An even flow, a pause, and then all n at once, a little over a window apart. */
		if (second < 200)
			count = 100;
		else if (second > 260 && second % 61 == 20)
			count = 6000;
		test_run(test, table, BLOOM_OP_ADD, second * 10000, count, SECONDS(second));
		if (second % 30 == 29) {
			KUNIT_EXPECT_FALSE(test, test_full(table, SECONDS(second)));
			KUNIT_EXPECT_LE(test, test_run(test, table, BLOOM_OP_ASK, 1 << 30, 10000,
						  SECONDS(second)), 100);
		}
	}
	KUNIT_EXPECT_EQ(test, test_stats(table, SECONDS(second)).bytes, bytes);
	bloom_table_put(table);
}

static void overloaded_window_takes_n_in_every_epoch(struct kunit *test)
{
	struct bloom_table *table = test_table(test, "n=2000 p=1e-6 window=60s", 0);
	u32 epoch;

	for (epoch = 0; epoch < 8; epoch++) {
		u64 now = epoch * WINDOW / 2;
		struct test_result result;

		KUNIT_EXPECT_FALSE(test, test_full(table, now));
		result = test_try(test, table, epoch % 2 ? BLOOM_OP_ADD : BLOOM_OP_CLAIM,
				  epoch * 10000, 10000, now);
		KUNIT_EXPECT_EQ(test, result.err, -ENOSPC);
		KUNIT_EXPECT_GE(test, result.done, 2000);
		KUNIT_EXPECT_TRUE(test, test_full(table, now));
		KUNIT_EXPECT_LE(test, test_stats(table, now).fpr, table->sizing.p);
	}
	bloom_table_put(table);
}

static void stated_p_is_never_passed_and_n_always_fits(struct kunit *test)
{
	static const char *const sizings[] = {
		"n=3000 p=1e-6 grow=0", "m=100k p=1%", "m=2048 k=3 p=0.25", "m=90k p=1e-4 window=1h",
		"kind=fingerprint n=4 grow=0", "kind=fingerprint n=5000 window=1h",
	};
	u32 i;

	for (i = 0; i < 10 * ARRAY_SIZE(sizings); i++) {
		const char *words = sizings[i % ARRAY_SIZE(sizings)];
		struct bloom_table *table = test_table(test, words, 0);
		struct test_result result;
		u64 room;

		table->sizing.key.seed = i;
		room = test_stats(table, 0).room;
		result = test_try(test, table, BLOOM_OP_ADD, 0, 100000, 0);
		KUNIT_EXPECT_EQ_MSG(test, result.err, -ENOSPC, "%s", words);
		KUNIT_EXPECT_GE_MSG(test, result.done, table->sizing.n, "%s", words);
		KUNIT_EXPECT_TRUE(test, room && room <= result.done && !test_stats(table, 0).room);
		KUNIT_EXPECT_TRUE(test, test_full(table, 0));
		KUNIT_EXPECT_LE(test, test_stats(table, 0).fpr, table->sizing.p);
		KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_ASK, 0, result.done, 0),
				result.done);
		KUNIT_EXPECT_EQ(test, bloom_table_apply(table, BLOOM_OP_CLAIM, 1, 0), -ENOSPC);
		bloom_table_put(table);
	}
}

static void claims_stop_at_1e_6_unless_p_is_stated(struct kunit *test)
{
	struct bloom_table *table = test_table(test, "m=1Mi k=7", 0);

	KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_CLAIM, 0, 100000, 0), -ENOSPC);
	KUNIT_EXPECT_EQ(test, bloom_table_apply(table, BLOOM_OP_CLAIM, 1, 0), -ENOSPC);
	KUNIT_EXPECT_GT(test, test_stats(table, 0).fpr, BLOOM_SAFE_P);
	KUNIT_EXPECT_LT(test, test_stats(table, 0).fpr, BLOOM_SAFE_P + BLOOM_SAFE_P / 100);
	KUNIT_EXPECT_FALSE(test, test_full(table, 0));
	KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_ADD, 0, 200000, 0), 0);
	KUNIT_EXPECT_TRUE(test, test_full(table, 0));
	bloom_table_put(table);
}

/* Returns the old limit. */
static s64 forbid_growth(void)
{
	return atomic64_xchg(&bloom_max_bytes, bloom_memory_used());
}

static void starved_filter_waits_within_p(struct kunit *test)
{
	struct bloom_table *table = test_table(test, "n=2000 p=1e-6 seed=1", 0);
	s64 max_bytes = forbid_growth();

	KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_ADD, 0, 50000, 0), -ENOSPC);
	KUNIT_EXPECT_TRUE(test, test_full(table, 0));
	atomic64_set(&bloom_max_bytes, max_bytes);
	KUNIT_EXPECT_FALSE(test, test_full(table, 0));
	KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_CLAIM, 50000, 50000, 0), 0);
	KUNIT_EXPECT_LE(test, test_stats(table, 0).fpr, table->sizing.p);
	bloom_table_put(table);
}

static void expect_spent(struct kunit *test, struct bloom_table *table)
{
	KUNIT_EXPECT_TRUE(test, test_full(table, 0));
	KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_CLAIM, 1 << 30, 1, 0), -ENOSPC);
	KUNIT_EXPECT_TRUE(test, test_full(table, 0));
	KUNIT_EXPECT_EQ(test, table->count, 1);
	bloom_table_put(table);
}

static void growth_never_resumes_once_p_is_spent(struct kunit *test)
{
	struct bloom_table *table = test_table(test, "n=2000", 0), *other;
	s64 max_bytes = forbid_growth();

	KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_ADD, 0, 50000, 0), 0);
	atomic64_set(&bloom_max_bytes, max_bytes);
	expect_spent(test, table);

	table = test_table(test, "n=2000 p=1e-6 seed=1", 0);
	other = test_table(test, "n=2000 p=1e-6 seed=1", 0);
	test_run(test, table, BLOOM_OP_ADD, 0, 2000, 0);
	test_run(test, other, BLOOM_OP_ADD, 2000, 2000, 0);
	KUNIT_EXPECT_EQ(test, test_merge(&table, other, false), -ERANGE);
	KUNIT_EXPECT_EQ(test, test_merge(&table, other, true), 0);
	bloom_table_put(other);
	expect_spent(test, table);
}

static void overfilled_window_recovers(struct kunit *test)
{
	struct bloom_table *table = test_table(test, "n=1000 window=60s", 0);

	KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_ADD, 0, 20000, 0), 0);
	KUNIT_EXPECT_TRUE(test, test_full(table, SECONDS(89)));
	KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_CLAIM, 0, 1, SECONDS(89)), -ENOSPC);
	KUNIT_EXPECT_FALSE(test, test_full(table, SECONDS(90)));
	KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_CLAIM, 0, 100, SECONDS(90)), 0);
	bloom_table_put(table);
}

static struct bloom_table *atomic_table(struct kunit *test, const char *words)
{
	struct bloom_table *table = test_table(test, words, 0);

	KUNIT_ASSERT_EQ(test, bloom_table_begin_atomic(table, 0), 0);
	return table;
}

static void grow_by_spares(struct kunit *test, const char *words)
{
	struct bloom_table *table = atomic_table(test, words);
	/* The first spare is there from the start, and nobody prepares a second. */
	struct test_result result = test_try(test, table, BLOOM_OP_ADD, 0, SZ_1M, 0);
	u32 done = result.done;

	KUNIT_EXPECT_EQ(test, result.err, -EAGAIN);
	KUNIT_EXPECT_TRUE(test, table->count == 2 && done > SZ_128K && !test_full(table, 0));
	KUNIT_EXPECT_FALSE(test, test_has(table, test_hash(table, done), 0));

	/* A worker that is always 60,000 items late is still in time. */
	for (; table->count < 4; done += 60000) {
		KUNIT_EXPECT_EQ(test, bloom_table_prepare_spare(table), 0);
		KUNIT_ASSERT_EQ(test, test_run(test, table, BLOOM_OP_ADD, done, 60000, 0), 0);
		KUNIT_EXPECT_LE(test, test_stats(table, 0).fpr, table->sizing.p);
	}
	KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_ASK, 0, done, 0), done);
	bloom_table_put(table);
}

static void atomic_growth_takes_only_spares(struct kunit *test)
{
	grow_by_spares(test, "n=1000 p=1e-5 seed=1");
	grow_by_spares(test, "n=1000 kind=fingerprint seed=1");
}

static void atomic_window_moves_on_only_with_its_spare(struct kunit *test)
{
	struct bloom_table *table = atomic_table(test, "n=2000 p=1e-9 window=60s");
	u32 epoch;

	for (epoch = 0; epoch < 9; epoch++) {
		u64 now = epoch * WINDOW / 2;
		u32 first = epoch * 2000;

		/* The first three epochs find their layers empty, and the fourth has its spare. */
		if (epoch > 3) {
			KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_ADD, first, 1, now),
					-EAGAIN);
			KUNIT_EXPECT_EQ(test, bloom_table_prepare_spare(table), 0);
		}
		KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_CLAIM, first, 2000, now), 0);
		KUNIT_EXPECT_EQ(test, test_run(test, table, BLOOM_OP_ASK, 0, first + 2000, now),
				min(first + 2000, 6000U));
		KUNIT_EXPECT_LE(test, test_stats(table, now).fpr, table->sizing.p);
	}
	bloom_table_put(table);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(growth_keeps_the_rate_and_the_items),
	KUNIT_CASE(window_lasts_from_1_to_1_5_times),
	KUNIT_CASE(adds_renew_and_claims_do_not),
	KUNIT_CASE(window_meets_p_for_even_arrivals_and_bursts),
	KUNIT_CASE(overloaded_window_takes_n_in_every_epoch),
	KUNIT_CASE(stated_p_is_never_passed_and_n_always_fits),
	KUNIT_CASE(claims_stop_at_1e_6_unless_p_is_stated),
	KUNIT_CASE(starved_filter_waits_within_p),
	KUNIT_CASE(growth_never_resumes_once_p_is_spent),
	KUNIT_CASE(overfilled_window_recovers),
	KUNIT_CASE(atomic_growth_takes_only_spares),
	KUNIT_CASE(atomic_window_moves_on_only_with_its_spare),
	{ }
};

static struct kunit_suite layers_suite = {
	.name = "bloom_layers", .init = test_begin, .test_cases = cases,
};

kunit_test_suite(layers_suite);
