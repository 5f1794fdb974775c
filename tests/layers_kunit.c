// SPDX-License-Identifier: GPL-2.0
/* Growth and windows, on a clock that the tests set. */
#include <linux/kthread.h>

#include "kunit.h"

#define SECONDS(count)	((u64)(count) * NSEC_PER_SEC)
#define WINDOW		SECONDS(60)

static void prepare(struct test_batch *b, struct bloom_key key, u8 op, u32 first, u32 count)
{
	u32 i;

	b->batch.op = op;
	b->batch.count = count;
	for (i = 0; i < count; i++) {
		put_unaligned_le32(first + i, b->text + 4 * i);
		b->start[i] = 4 * i;
		b->length[i] = 4;
	}
	bloom_batch_hash(&b->batch, key);
}

/* Returns the answers that were 1, or an error. */
static int run(struct kunit *test, struct bloom_table *table, u8 op, u32 first, u32 count, u64 now)
{
	struct test_batch *b = test->priv;
	int hits = 0, err = 0;
	u32 some;

	for (; count && !err; first += some, count -= some) {
		some = min_t(u32, count, BLOOM_BATCH_ITEMS);
		prepare(b, table->sizing.key, op, first, some);
		if (op == BLOOM_ASK)
			bloom_table_ask(table, &b->batch, now);
		else
			err = bloom_table_update(table, &b->batch, now);
		hits += memweight(b->answer, b->batch.count);
	}
	return err ?: hits;
}

static struct bloom_stats stats_of(const struct bloom_table *table, u64 now)
{
	struct bloom_stats stats;

	bloom_table_stats(table, now, &stats);
	return stats;
}

static void expect_items(struct kunit *test, const struct bloom_table *table, u64 now, u64 items)
{
	KUNIT_EXPECT_LE(test, stats_of(table, now).items, items + items / 30);
	KUNIT_EXPECT_GE(test, stats_of(table, now).items, items - items / 30);
}

static void growth_keeps_the_rate_and_the_items(struct kunit *test)
{
	struct bloom_table *table = test_table(test, "n=2000 p=1% seed=1", 0);
	struct bloom_stats first = stats_of(table, 0), grown;

	run(test, table, BLOOM_ADD, 0, 2000, 0);
	KUNIT_EXPECT_EQ(test, table->count, 1);
	run(test, table, BLOOM_ADD, 0, 100000, 0);
	grown = stats_of(table, 0);
	KUNIT_EXPECT_TRUE(test, grown.fpr <= grown.sizing.p && !grown.full);
	KUNIT_EXPECT_TRUE(test, grown.sizing.n >= 100000 && grown.sizing.k > first.sizing.k);
	KUNIT_EXPECT_EQ(test, run(test, table, BLOOM_CLAIM, 0, 100000, 0), 100000);
	KUNIT_EXPECT_LE(test, run(test, table, BLOOM_ASK, 100000, 100000, 0), 1100);
	run(test, table, BLOOM_ADD, 0, 100000, 0);
	KUNIT_EXPECT_EQ(test, stats_of(table, 0).bits_set, grown.bits_set);
	expect_items(test, table, 0, 100000);

	bloom_table_clear(table);
	KUNIT_EXPECT_EQ(test, stats_of(table, 0).bytes, first.bytes);
	KUNIT_EXPECT_EQ(test, run(test, table, BLOOM_ASK, 0, 10000, 0), 0);
	bloom_table_put(table);
}

static void window_lasts_from_1_to_1_5_times(struct kunit *test)
{
	u64 created = SECONDS(5), phase;

	for (phase = 0; phase < 2 * WINDOW; phase += WINDOW / 4 - (phase % 2 ? -1 : 1)) {
		struct bloom_table *table = test_table(test, "n=100 p=1e-9 window=60s", created);
		u64 added = created + phase;

		run(test, table, BLOOM_ADD, 0, 100, added);
		/* Other adds turn the ring in some runs, and in others it stands idle. */
		if (phase % 2)
			run(test, table, BLOOM_ADD, 100, 100, added + WINDOW);
		KUNIT_EXPECT_EQ(test, run(test, table, BLOOM_ASK, 0, 100, added + WINDOW), 100);
		KUNIT_EXPECT_EQ(test, run(test, table, BLOOM_ASK, 0, 100, added + WINDOW / 2 * 3),
				0);
		KUNIT_EXPECT_EQ(test, run(test, table, BLOOM_CLAIM, 0, 100, added + 999 * WINDOW),
				0);
		expect_items(test, table, added + 999 * WINDOW, 100);
		bloom_table_put(table);
	}
}

static void adds_renew_and_claims_do_not(struct kunit *test)
{
	struct bloom_table *table = test_table(test, "n=2000 p=1e-9 window=60s", 0);

	run(test, table, BLOOM_CLAIM, 0, 2000, 0);
	run(test, table, BLOOM_ADD, 0, 1000, SECONDS(59));
	KUNIT_EXPECT_EQ(test, run(test, table, BLOOM_CLAIM, 1000, 1000, SECONDS(59)), 1000);
	expect_items(test, table, SECONDS(59), 2000);
	KUNIT_EXPECT_EQ(test, run(test, table, BLOOM_ASK, 0, 1000, SECONDS(119)), 1000);
	KUNIT_EXPECT_EQ(test, run(test, table, BLOOM_ASK, 1000, 1000, SECONDS(90)), 0);
	expect_items(test, table, SECONDS(90), 1000);
	bloom_table_put(table);
}

static void window_meets_p_for_even_arrivals_and_bursts(struct kunit *test)
{
	struct bloom_table *table = test_table(test, "n=6000 p=1% window=60s seed=1", 0);
	u64 bytes = stats_of(table, 0).bytes;
	u32 second;

	for (second = 0; second < 500; second++) {
		u32 count = second < 200 ? 100 : second > 260 && second % 61 == 20 ? 6000 : 0;

		run(test, table, BLOOM_ADD, second * 10000, count, SECONDS(second));
		if (second % 30 == 29) {
			KUNIT_EXPECT_FALSE(test, stats_of(table, SECONDS(second)).full);
			KUNIT_EXPECT_LE(test, run(test, table, BLOOM_ASK, 1 << 30, 10000,
						  SECONDS(second)), 100);
		}
	}
	KUNIT_EXPECT_EQ(test, stats_of(table, SECONDS(second)).bytes, bytes);
	bloom_table_put(table);
}

static void full_window_recovers(struct kunit *test)
{
	struct bloom_table *table = test_table(test, "n=1000 p=1e-6 window=60s", 0);

	KUNIT_EXPECT_EQ(test, run(test, table, BLOOM_CLAIM, 0, 10000, 0), -ENOSPC);
	run(test, table, BLOOM_ADD, 0, 10000, 0);
	KUNIT_EXPECT_TRUE(test, stats_of(table, SECONDS(89)).full);
	KUNIT_EXPECT_EQ(test, run(test, table, BLOOM_CLAIM, 0, 1, SECONDS(89)), -ENOSPC);
	KUNIT_EXPECT_FALSE(test, stats_of(table, SECONDS(90)).full);
	KUNIT_EXPECT_EQ(test, run(test, table, BLOOM_CLAIM, 0, 1000, SECONDS(90)), 0);
	bloom_table_put(table);
}

#define MODEL_ITEMS	30000
#define WRITERS		3

/* An exact set beside a table. As in a filter, only questions go without the lock. */
struct model {
	struct bloom_table *table;
	struct mutex lock;	/* see above */
	atomic64_t now, wrong, checked;
	atomic64_t added[MODEL_ITEMS];	/* when last, or 0 */
};

struct writer {
	struct model *model;
	struct test_batch *batch;
	struct rnd_state random;
	struct completion done;
};

/* An answer was given at some time from @from to @to, for an item last added at @added. */
static void judge(struct model *model, bool answer, u64 added, u64 from, u64 to, bool settled)
{
	bool window = model->table->sizing.window;

	if (added && (!window || to - added <= WINDOW))
		atomic64_add(!answer, &model->wrong);
	else if (settled && (!added || from - added >= WINDOW / 2 * 3))
		atomic64_add(answer, &model->wrong);
	else
		return;
	atomic64_inc(&model->checked);
}

static void write_some(struct writer *writer, u32 first, u32 count)
{
	struct model *model = writer->model;
	struct test_batch *b = writer->batch;
	u64 now;
	u32 i;

	prepare(b, model->table->sizing.key, BLOOM_MIXED, first, count);
	for (i = 0; i < count; i++)
		b->ops[i] = "+?@"[prandom_u32_state(&writer->random) % 3];
	mutex_lock(&model->lock);
	now = atomic64_add_return(first % 97 ? WINDOW / 100 : 2 * WINDOW, &model->now);
	atomic64_add(!!bloom_table_update(model->table, &b->batch, now), &model->wrong);
	for (i = 0; i < count; i++) {
		if (b->ops[i] != BLOOM_ADD)
			judge(model, b->answer[i], atomic64_read(&model->added[first + i]), now,
			      now,
			      true);
		if (b->ops[i] == BLOOM_ADD || (b->ops[i] == BLOOM_CLAIM && !b->answer[i]))
			atomic64_set_release(&model->added[first + i], now);
	}
	mutex_unlock(&model->lock);
}

static void ask_one(struct writer *writer, u32 item)
{
	struct model *model = writer->model;
	u64 added = atomic64_read_acquire(&model->added[item]), now = atomic64_read(&model->now);

	prepare(writer->batch, model->table->sizing.key, BLOOM_ASK, item, 1);
	bloom_table_ask(model->table, &writer->batch->batch, now);
	judge(model, writer->batch->answer[0], added, now, atomic64_read(&model->now), false);
}

static int write_and_ask(void *opaque)
{
	struct writer *writer = opaque;
	u32 round, i;

	for (round = 0; round < 300; round++) {
		write_some(writer, prandom_u32_state(&writer->random) % (MODEL_ITEMS - 200),
			   1 + round % 200);
		for (i = 0; i < 20; i++)
			ask_one(writer, prandom_u32_state(&writer->random) % MODEL_ITEMS);
	}
	kthread_complete_and_exit(&writer->done, 0);
}

static void check_against_a_set(struct kunit *test, const char *words)
{
	struct model *model = kunit_kzalloc(test, sizeof(*model), GFP_KERNEL);
	struct writer writers[WRITERS];
	int i;

	KUNIT_ASSERT_NOT_NULL(test, model);
	model->table = test_table(test, words, 0);
	mutex_init(&model->lock);
	for (i = 0; i < WRITERS; i++) {
		writers[i] = (struct writer){ model, test_batch(test, i) };
		prandom_seed_state(&writers[i].random, i);
		init_completion(&writers[i].done);
		KUNIT_ASSERT_NOT_ERR_OR_NULL(test,
					     kthread_run(write_and_ask, &writers[i], "bloom"));
	}
	for (i = 0; i < WRITERS; i++)
		wait_for_completion(&writers[i].done);
	KUNIT_EXPECT_EQ(test, atomic64_read(&model->wrong), 0);
	KUNIT_EXPECT_GT(test, atomic64_read(&model->checked), 40000);
	KUNIT_EXPECT_GE(test, model->table->count, 3);
	bloom_table_put(model->table);
}

static void growth_agrees_with_an_exact_set(struct kunit *test)
{
	check_against_a_set(test, "n=10 p=1e-9 seed=1");
}

static void window_agrees_with_an_exact_set(struct kunit *test)
{
	check_against_a_set(test, "n=30000 p=1e-9 window=60s seed=1");
}

static int begin(struct kunit *test)
{
	test->priv = test_batch(test, true);
	return 0;
}

static struct kunit_case cases[] = {
	KUNIT_CASE(growth_keeps_the_rate_and_the_items),
	KUNIT_CASE(window_lasts_from_1_to_1_5_times),
	KUNIT_CASE(adds_renew_and_claims_do_not),
	KUNIT_CASE(window_meets_p_for_even_arrivals_and_bursts),
	KUNIT_CASE(full_window_recovers),
	KUNIT_CASE(growth_agrees_with_an_exact_set),
	KUNIT_CASE(window_agrees_with_an_exact_set),
	{ }
};

static struct kunit_suite layers_suite = {
	.name = "bloom_layers", .init = begin, .test_cases = cases,
};

kunit_test_suite(layers_suite);
