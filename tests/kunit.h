/* SPDX-License-Identifier: GPL-2.0 */
/* What the KUnit suites share. */
#ifndef BLOOM_TESTS_KUNIT_H
#define BLOOM_TESTS_KUNIT_H

#include <kunit/test.h>
#include <linux/prandom.h>

#include "../bloom.h"
#include "../bloom_path.h"

#define TEST_SLOTS	(BLOOM_BATCH_ITEMS + BLOOM_BATCH_SLACK)
#define TEST_TEXT	(BLOOM_LANE_BYTES + 1024)

/* A batch with all its memory. */
struct test_batch {
	struct bloom_batch batch;
	u32 start[TEST_SLOTS], length[TEST_SLOTS], hash[2][TEST_SLOTS];
	u32 spare[BLOOM_BATCH_SPARE * TEST_SLOTS];
	__le64 marks[TEST_TEXT / 64 + BLOOM_MARKS_SLACK];
	u16 list[TEST_SLOTS];
	u8 ops[TEST_SLOTS], answer[TEST_SLOTS], age[TEST_SLOTS], in[TEST_SLOTS];
	u8 lead[8], text[TEST_TEXT + BLOOM_LANE_BYTES + 64];
};

static inline struct test_batch *test_batch(struct kunit *test, bool vector)
{
	struct test_batch *b = kunit_kzalloc(test, sizeof(*b), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, b);
	b->batch = (struct bloom_batch){
		.text = b->text, .capacity = BLOOM_BATCH_ITEMS, .padded = true,
		.vector = vector && bloom_avx2_on, .start = b->start, .length = b->length,
		.hash = { b->hash[0], b->hash[1] }, .ops = b->ops, .answer = b->answer,
		.spare = b->spare, .list = b->list, .age = b->age, .in = b->in,
	};
	return b;
}

static inline int test_parse(struct bloom_sizing *sizing, const char *words, struct bloom_why *why)
{
	char copy[100];

	*sizing = (struct bloom_sizing){ };
	strscpy(copy, words, sizeof(copy));
	return bloom_sizing_parse(sizing, copy, why);
}

static inline struct bloom_table *test_table(struct kunit *test, const char *words, u64 now)
{
	struct bloom_sizing sizing;
	struct bloom_table *table;
	struct bloom_why why;

	KUNIT_ASSERT_EQ(test, test_parse(&sizing, words, &why), 0);
	table = bloom_table_create(&sizing, now, &why);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, table);
	return table;
}

#endif /* BLOOM_TESTS_KUNIT_H */
