// SPDX-License-Identifier: GPL-2.0
/* The stages that are no part of the snapshot format, on each back end. */
#include "../filter/lines.h"
#include "kunit.h"

static void check_long_items(struct kunit *test, struct test_batch *b)
{
	u32 length;

	b->span->count = 2;
	for (length = BLOOM_LANE_BYTES - 1; length < TEST_TEXT; length++) {
		b->batch->length[1] = length;
		KUNIT_ASSERT_EQ(test, bloom_run_stage(b->span->backend, jhash, b->batch, 1),
				length > BLOOM_LANE_BYTES);
	}
}

static void check_split(struct kunit *test, struct test_batch *b)
{
	const struct bloom_format format = { .op = BLOOM_OP_ADD, .separator = '\n' };
	struct bloom_batch *batch = b->batch;
	struct rnd_state random;
	u32 round, i, at;

	prandom_seed_state(&random, 1);
	for (round = 0; round < 100; round++) {
		struct bloom_cursor cursor = { .end = TEST_TEXT - round };
		u32 mean = round * round / 16 + 1;

		for (i = 0; i < TEST_TEXT; i++)
			b->text[i] = prandom_u32_state(&random) % mean ? i | 1 : '\n';
		memset(batch->bitmap, 0xff, TEST_TEXT / 8 + b->span->backend->stages->slack);
		bloom_batch_find_separators(batch, '\n', 0,
					    (struct bloom_slice){ b->text, cursor.end });
		/* line_bytes is only a hint, so a wrong one must give the same lines. */
		batch->line_bytes = round % 4 * 20;
		for (at = 0; cursor.scanned < cursor.end;) {
			KUNIT_ASSERT_EQ(test, bloom_batch_split(batch, &format, &cursor), 0);
			for (i = 0; i < b->span->count; at += batch->length[i++] + 1) {
				KUNIT_ASSERT_EQ(test, batch->start[i], at);
				KUNIT_ASSERT_PTR_EQ(test,
						    memchr(b->text + at, '\n', cursor.end - at),
						    (void *)b->text + at + batch->length[i]);
			}
		}
		KUNIT_ASSERT_EQ(test, cursor.line, at);
		KUNIT_ASSERT_NULL(test, memchr(b->text + at, '\n', cursor.end - at));
	}
}

static void check_tally(struct kunit *test, struct test_batch *b)
{
	static const char *const mixes[] = { "+?@-", "+", "?", "@", "-" };
	u8 *kept = b->text, *answers = b->span->answers;
	struct rnd_state random;
	u32 round, i;

	prandom_seed_state(&random, 1);
	for (round = 0; round < 100; round++) {
		struct bloom_traffic got = { }, wanted = { };

		b->span->count = min(round * 10 + round % 3, b->batch->capacity);
		test_mix(b, mixes[round % ARRAY_SIZE(mixes)], &random);
		for (i = 0; i < b->batch->capacity + b->span->backend->stages->slack; i++)
			answers[i] = prandom_u32_state(&random) % 2;
		for (i = 0; i < b->span->count; i++) {
			u8 op = b->span->ops[i];

			wanted.adds += op == BLOOM_OP_ADD || (op == BLOOM_OP_CLAIM && !answers[i]);
			wanted.deletes += op == BLOOM_OP_DELETE;
			if (op == BLOOM_OP_ASK || op == BLOOM_OP_CLAIM) {
				kept[wanted.queries++] = answers[i];
				wanted.hits += answers[i];
			}
		}
		if (round % ARRAY_SIZE(mixes))
			b->span->ops = NULL;
		KUNIT_ASSERT_EQ(test, bloom_run_stage(b->span->backend, tally, b->span, &got),
				wanted.queries);
		KUNIT_ASSERT_EQ(test, memcmp(&got, &wanted, sizeof(got)), 0);
		KUNIT_ASSERT_EQ(test, memcmp(answers, kept, wanted.queries), 0);
	}
}

static void check_stages(struct kunit *test, const char *backend)
{
	struct test_batch *b = test_batch(test, backend);

	check_long_items(test, b);
	check_split(test, b);
	check_tally(test, b);
}

static void portable_splits_and_tallies(struct kunit *test)
{
	check_stages(test, "portable");
}

static void vector_splits_and_tallies(struct kunit *test)
{
	on_vector_backends(test, check_stages);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(portable_splits_and_tallies),
	KUNIT_CASE(vector_splits_and_tallies),
	{ }
};

static struct kunit_suite stages_suite = { .name = "bloom_stages", .test_cases = cases };
kunit_test_suite(stages_suite);
