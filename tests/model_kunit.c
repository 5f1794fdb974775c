// SPDX-License-Identifier: GPL-2.0
/* Several writers and readers on one table, against an exact set, with seeded random operations. */
#include <linux/kthread.h>

#include "kunit.h"

#define WINDOW		SECONDS(60)
#define MODEL_ITEMS	30000
#define WRITERS		3

/* A table, and the exact set that it must agree with. */
struct model {
	struct bloom_table *table;
	const char *codes;
	struct mutex lock;	/* for writers; as in a filter, questions take none */
	atomic64_t now, wrong, checked;
	atomic64_t added[MODEL_ITEMS];	/* the time of each item's last add, or 0 */
};

struct writer {
	struct model *model;
	struct test_batch *batch;
	struct rnd_state random;
	struct completion done;
};

/*
 * Check an @answer that was given at some time from @from to @to, for an item last added at
 * @added. Absence can be checked only if the set is @settled: no writer ran meanwhile.
 */
static void check_answer(struct model *model, bool answer, u64 added, u64 from, u64 to,
			 bool settled)
{
	bool window = model->table->sizing.window, expected;

	if (added && (!window || to - added <= WINDOW))
		expected = true;
	else if (settled && (!added || from - added >= WINDOW / 2 * 3))
		expected = false;
	else
		return;
	if (answer != expected)
		atomic64_inc(&model->wrong);
	atomic64_inc(&model->checked);
}

/* Only the odd items are ever deleted, so that readers can rely on the even ones. */
static void write_some(struct writer *writer, u32 first, u32 count)
{
	struct model *model = writer->model;
	struct bloom_span *span = writer->batch->span;
	u64 now;
	u32 i;

	test_prepare(writer->batch, model->table, 0, first, count);
	test_mix(writer->batch, count % 3 ? model->codes : "+?@", &writer->random);
	for (i = first % 2; i < count; i += 2)
		if (span->ops[i] == BLOOM_OP_DELETE)
			span->ops[i] = BLOOM_OP_ASK;
	mutex_lock(&model->lock);
	now = atomic64_add_return(first % 97 ? WINDOW / 100 : 2 * WINDOW, &model->now);
	if (bloom_table_update(model->table, span, now))
		atomic64_inc(&model->wrong);
	for (i = 0; i < count; i++) {
		atomic64_t *added = &model->added[first + i];
		u8 op = span->ops[i];

		if (op & BLOOM_ANSWERS)
			check_answer(model, span->answers[i], atomic64_read(added), now, now, true);
		if (op == BLOOM_OP_ADD || (op == BLOOM_OP_CLAIM && !span->answers[i]))
			atomic64_set_release(added, now);
		if (op == BLOOM_OP_DELETE)
			atomic64_set(added, 0);
	}
	mutex_unlock(&model->lock);
}

static void ask_one(struct model *model, u32 item)
{
	u64 added = atomic64_read_acquire(&model->added[item]), now = atomic64_read(&model->now);
	bool answer = test_has(model->table, test_hash(model->table, item), now);

	check_answer(model, answer, added, now, atomic64_read(&model->now), false);
}

static int write_and_ask(void *opaque)
{
	struct writer *writer = opaque;
	u32 round, i;

	for (round = 0; round < 300; round++) {
		write_some(writer, prandom_u32_state(&writer->random) % (MODEL_ITEMS - 200),
			   1 + round % 200);
		for (i = 0; i < 20; i++)
			ask_one(writer->model,
				prandom_u32_state(&writer->random) % (MODEL_ITEMS / 2) * 2);
	}
	kthread_complete_and_exit(&writer->done, 0);
}

static void check_against_a_set(struct kunit *test, const char *words, const char *codes,
				u32 layers)
{
	struct model *model = kunit_kzalloc(test, sizeof(*model), GFP_KERNEL);
	struct writer writers[WRITERS];
	int i;

	KUNIT_ASSERT_NOT_NULL(test, model);
	model->table = test_table(test, words, 0);
	model->codes = codes;
	mutex_init(&model->lock);
	for (i = 0; i < WRITERS; i++) {
		writers[i] = (struct writer){ model, test_batch(test, i ? NULL : "portable") };
		prandom_seed_state(&writers[i].random, i);
		init_completion(&writers[i].done);
		KUNIT_ASSERT_NOT_ERR_OR_NULL(test,
					     kthread_run(write_and_ask, &writers[i], "bloom"));
	}
	for (i = 0; i < WRITERS; i++)
		wait_for_completion(&writers[i].done);
	KUNIT_EXPECT_EQ(test, atomic64_read(&model->wrong), 0);
	KUNIT_EXPECT_GT(test, atomic64_read(&model->checked), 40000);
	KUNIT_EXPECT_GE(test, model->table->count, layers);
	bloom_table_put(model->table);
}

static void bits_agree_as_they_grow(struct kunit *test)
{
	check_against_a_set(test, "n=10 p=1e-9 seed=1", "+?@", 3);
}

static void bits_agree_in_a_window(struct kunit *test)
{
	check_against_a_set(test, "n=30000 p=1e-9 window=60s seed=1", "+?@", 3);
}

static void fingerprints_agree(struct kunit *test)
{
	check_against_a_set(test, "kind=fingerprint n=25000 grow=0 seed=1", "+?@-", 1);
}

static void fingerprints_agree_as_they_grow(struct kunit *test)
{
	check_against_a_set(test, "kind=fingerprint n=10 seed=1", "+?@-", 3);
}

static void fingerprints_agree_in_a_window(struct kunit *test)
{
	check_against_a_set(test, "kind=fingerprint n=8000 window=60s seed=1", "+?@-", 3);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(bits_agree_as_they_grow),
	KUNIT_CASE(bits_agree_in_a_window),
	KUNIT_CASE(fingerprints_agree),
	KUNIT_CASE(fingerprints_agree_as_they_grow),
	KUNIT_CASE(fingerprints_agree_in_a_window),
	{ }
};

static struct kunit_suite model_suite = { .name = "bloom_model", .test_cases = cases };
kunit_test_suite(model_suite);
