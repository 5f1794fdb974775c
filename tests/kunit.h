/* SPDX-License-Identifier: GPL-2.0 */
/* What the KUnit suites share. */
#ifndef BLOOM_TESTS_KUNIT_H
#define BLOOM_TESTS_KUNIT_H

#include <kunit/test.h>
#include <linux/prandom.h>

#include "../filter/batch.h"
#include "../filter/stats.h"
#include "../filter/update.h"
#include "../filter/view.h"
#include "../kernel/memory.h"

#define TEST_TEXT	(BLOOM_LANE_BYTES + 1024)
#define SECONDS(count)	((u64)(count) * NSEC_PER_SEC)

/* A batch with a text of its own. */
struct test_batch {
	struct bloom_batch *batch;
	struct bloom_span *span;
	u8 *text;
};

static inline void test_free_batch(void *batch)
{
	bloom_batch_destroy(batch);
}

/* On the back end of that name, or with NULL on the fastest. */
static inline struct test_batch *test_batch(struct kunit *test, const char *backend)
{
	struct test_batch *b = kunit_kzalloc(test, sizeof(*b), GFP_KERNEL);
	u8 *text = kunit_kzalloc(test, 1 + TEST_TEXT + BLOOM_TEXT_SLACK(TEST_TEXT), GFP_KERNEL);

	KUNIT_ASSERT_TRUE(test, b && text);
	b->batch = bloom_batch_create(bloom_backend_find(backend), TEST_TEXT);
	KUNIT_ASSERT_NOT_NULL(test, b->batch);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, test_free_batch, b->batch), 0);
	b->span = &b->batch->span;
	b->text = text + 1;
	b->batch->text = b->text;
	return b;
}

static inline void on_vector_backends(struct kunit *test,
				      void (*check)(struct kunit *test, const char *backend))
{
	static const char *const names[] = { "avx2", "avx512", "neon" };
	u32 i;

	if (bloom_backend_find(NULL) == &bloom_portable)
		kunit_skip(test, "this CPU has no vector back end");
	for (i = 0; i < ARRAY_SIZE(names); i++) {
		if (bloom_backend_find(names[i])) {
			kunit_info(test, "on %s\n", names[i]);
			check(test, names[i]);
		}
	}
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
	table = bloom_table_create(&bloom_kernel_allocator, &sizing, now, &why);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, table);
	return table;
}

static inline struct bloom_stats test_stats(const struct bloom_table *table, u64 now)
{
	struct bloom_stats stats;

	bloom_table_stats(table, now, &stats);
	return stats;
}

static inline bool test_full(const struct bloom_table *table, u64 now)
{
	return test_stats(table, now).flags & BLOOM_STATS_FULL;
}

/* Item i is the four bytes of i. */
static inline u64 test_hash(const struct bloom_table *table, u32 item)
{
	return bloom_hash(&table->sizing.key, &(__le32){ cpu_to_le32(item) }, 4);
}

static inline bool test_has(const struct bloom_table *table, u64 hash, u64 now)
{
	struct bloom_view view = bloom_table_view(table, now);

	return bloom_view_find(&view, BLOOM_NO_LAYER, hash);
}

/* Fill the batch with @op for @count items from @first on, and hash them. */
static inline void test_prepare(struct test_batch *b, const struct bloom_table *table, u8 op,
				u32 first, u32 count)
{
	u32 i;

	b->span->op = op;
	b->span->ops = NULL;
	b->span->count = count;
	for (i = 0; i < count; i++) {
		put_unaligned_le32(first + i, b->text + 4 * i);
		b->batch->start[i] = 4 * i;
		b->batch->length[i] = 4;
	}
	bloom_batch_hash(b->batch, &table->sizing.key);
}

/* Give each item one of the operations in @codes, at random. */
static inline void test_mix(struct test_batch *b, const char *codes, struct rnd_state *random)
{
	u32 i;

	b->span->op = 0;
	b->span->ops = b->batch->ops;
	for (i = 0; i < b->span->count; i++) {
		b->span->ops[i] = bloom_op(codes[prandom_u32_state(random) % strlen(codes)]);
		b->span->op |= b->span->ops[i];
	}
}

/* What became of a run of items. */
struct test_result {
	int err;
	u32 done;
	u32 hits;
};

/* With the batch in test->priv. */
static inline struct test_result test_try(struct kunit *test, struct bloom_table *table, u8 op,
					  u32 first, u32 count, u64 now)
{
	struct test_batch *b = test->priv;
	struct test_result result = { };

	while (result.done < count && !result.err) {
		struct bloom_view view = bloom_table_view(table, now);

		test_prepare(b, table, op, first + result.done,
			     min_t(u32, count - result.done, b->batch->capacity));
		if (op == BLOOM_OP_ASK)
			bloom_view_ask(&view, b->span);
		else
			result.err = bloom_table_update(table, b->span, now);
		result.done += b->span->count;
		if (op & BLOOM_ANSWERS)
			result.hits += memweight(b->span->answers, b->span->count);
		cond_resched();
	}
	return result;
}

/* Returns the answers that were 1, or an error. */
static inline int test_run(struct kunit *test, struct bloom_table *table, u8 op, u32 first,
			   u32 count, u64 now)
{
	struct test_result result = test_try(test, table, op, first, count, now);

	return result.err ?: result.hits;
}

static inline int test_merge(struct bloom_table **table, const struct bloom_table *other,
			     bool force)
{
	struct bloom_why why;
	struct bloom_table *merged = bloom_table_merge(*table, other, force, &why);

	if (!IS_ERR(merged) && merged != *table) {
		bloom_table_put(*table);
		*table = merged;
	}
	return PTR_ERR_OR_ZERO(merged);
}

static inline int test_begin(struct kunit *test)
{
	test->priv = test_batch(test, NULL);
	return 0;
}

#endif /* BLOOM_TESTS_KUNIT_H */
