// SPDX-License-Identifier: GPL-2.0
/* The API, as another module would use it. */
#include <linux/interrupt.h>
#include <linux/timer.h>

#include "../bloom.h"
#include "../filter/item.h"
#include "../kernel/registry.h"
#include "kunit.h"

static struct bloom_filter *create(struct kunit *test, const char *words)
{
	struct bloom_why why;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, bloom_registry_add("kunit", test_table(test, words, 0),
							      &why));
	return bloom_get("kunit");
}

static void remove(struct kunit *test, struct bloom_filter *filter)
{
	struct bloom_why why;

	KUNIT_EXPECT_EQ(test, bloom_registry_remove("kunit", &why), -EBUSY);
	bloom_put(filter);
	KUNIT_EXPECT_EQ(test, bloom_registry_remove("kunit", &why), 0);
	KUNIT_EXPECT_NULL(test, bloom_get("kunit"));
}

static void adds_asks_and_claims(struct kunit *test)
{
	struct bloom_filter *filter = create(test, "n=10 p=1e-9");
	/* Of its exact size, so that KASAN sees a read past it. */
	u8 *item = kunit_kzalloc(test, 13, GFP_KERNEL);
	u32 i;

	KUNIT_EXPECT_FALSE(test, bloom_ask(filter, item, 13));
	KUNIT_EXPECT_EQ(test, bloom_add(filter, item, 13), 0);
	KUNIT_EXPECT_EQ(test, bloom_add(filter, item, 13), 0);
	KUNIT_EXPECT_TRUE(test, bloom_ask(filter, item, 13));
	for (i = 0; i < 4000; i++)
		KUNIT_ASSERT_EQ(test, bloom_claim(filter, &(u32){ i % 2000 }, 4), i / 2000);
	remove(test, filter);
}

static void refuses_as_the_device_does(struct kunit *test)
{
	struct bloom_filter *filter = create(test, "m=512");
	u32 i;

	KUNIT_EXPECT_EQ(test, bloom_add(filter, "", BLOOM_MAX_ITEM + 1), -EMSGSIZE);
	KUNIT_EXPECT_FALSE(test, bloom_ask(filter, "", BLOOM_MAX_ITEM + 1));
	for (i = 0; i < 200; i++)
		KUNIT_ASSERT_EQ(test, bloom_add(filter, &i, sizeof(i)), 0);
	KUNIT_EXPECT_EQ(test, bloom_claim(filter, "a", 1), -ENOSPC);
	KUNIT_EXPECT_EQ(test, bloom_delete(filter, "a", 1), -EOPNOTSUPP);
	bloom_filter_seal(filter, true);
	KUNIT_EXPECT_EQ(test, bloom_add(filter, "a", 1), -EROFS);
	remove(test, filter);
}

static void deletes(struct kunit *test)
{
	struct bloom_filter *filter = create(test, "kind=fingerprint n=10");

	KUNIT_EXPECT_EQ(test, bloom_claim(filter, "a", 1), 0);
	KUNIT_EXPECT_EQ(test, bloom_claim(filter, "a", 1), 1);
	KUNIT_EXPECT_EQ(test, bloom_delete(filter, "a", 1), 0);
	KUNIT_EXPECT_EQ(test, bloom_delete(filter, "a", 1), 0);
	KUNIT_EXPECT_FALSE(test, bloom_ask(filter, "a", 1));
	remove(test, filter);
}

static void denies_nothing_while_suspended(struct kunit *test)
{
	struct bloom_filter *filter = create(test, "n=10 p=1e-9");

	bloom_filter_suspend(filter, true);
	KUNIT_EXPECT_TRUE(test, bloom_ask(filter, "a", 1));
	KUNIT_EXPECT_EQ(test, bloom_claim(filter, "a", 1), -ENOMEDIUM);
	bloom_filter_suspend(filter, false);
	KUNIT_EXPECT_FALSE(test, bloom_ask(filter, "a", 1));
	remove(test, filter);
}

/* The answer for "a", from a name of exactly @size bytes, so that KASAN sees a read past it. */
static int ask_by_name(struct kunit *test, const char *name, u32 size)
{
	char *copy = kunit_kmalloc(test, size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, copy);
	memcpy(copy, name, size);
	return bpf_bloom_ask(copy, size, "a", 1);
}

/* Each name is the start of the next, and every other length has a filter. */
static void programs_find_a_name_however_it_ends(struct kunit *test)
{
	static const char longest[] = "abcdefghijklmnopqrstuvwxyz0123456";
	struct bloom_why why;
	char name[48];
	u32 length;

	for (length = 2; length <= BLOOM_MAX_NAME; length += 2) {
		struct bloom_device *device;

		strscpy(name, longest, length + 1);
		device = bloom_registry_add(name, test_table(test, "n=10 p=1e-9", 0), &why);
		KUNIT_ASSERT_NOT_ERR_OR_NULL(test, device);
		if (length % 4)
			KUNIT_EXPECT_EQ(test, bloom_add(&device->filter, "a", 1), 0);
	}
	for (length = 1; length <= BLOOM_MAX_NAME + 1; length++) {
		int wanted = length % 2 ? -ENOENT : length % 4 != 0;

		memset(name, 0, sizeof(name));
		memcpy(name, longest, length);
		KUNIT_EXPECT_EQ(test, ask_by_name(test, name, length), wanted);
		KUNIT_EXPECT_EQ(test, ask_by_name(test, name, length + 1), wanted);
		KUNIT_EXPECT_EQ(test, ask_by_name(test, name, sizeof(name)), wanted);
		name[length + 1] = 'x';
		KUNIT_EXPECT_EQ(test, ask_by_name(test, name, sizeof(name)), wanted);
		name[length + 1] = 0;
		bloom_registry_remove(name, &why);
	}
}

static void a_seen_item_takes_no_lock(struct kunit *test)
{
	struct bloom_filter *filter = create(test, "n=10 p=1e-9");
	struct bloom_hashed hashed;

	KUNIT_EXPECT_EQ(test, bloom_add(filter, "a", 1), 0);
	KUNIT_EXPECT_TRUE(test, bloom_filter_has_seen(filter, BLOOM_OP_ADD, "a", 1, &hashed));
	KUNIT_EXPECT_TRUE(test, bloom_filter_has_seen(filter, BLOOM_OP_CLAIM, "a", 1, &hashed));
	KUNIT_EXPECT_FALSE(test, bloom_filter_has_seen(filter, BLOOM_OP_CLAIM, "b", 1, &hashed));
	KUNIT_EXPECT_FALSE(test, bloom_filter_has_seen(filter, BLOOM_OP_DELETE, "a", 1, &hashed));
	bloom_filter_seal(filter, true);
	KUNIT_EXPECT_EQ(test, bloom_add(filter, "a", 1), -EROFS);
	remove(test, filter);

	/* Here an add has to renew the item. */
	filter = create(test, "n=10 p=1e-9 window=1h");
	KUNIT_EXPECT_EQ(test, bloom_add(filter, "a", 1), 0);
	KUNIT_EXPECT_FALSE(test, bloom_filter_has_seen(filter, BLOOM_OP_ADD, "a", 1, &hashed));
	remove(test, filter);
}

struct question {
	struct timer_list timer;
	struct completion done;
	bool softirq, present, absent;
};

static void ask_from_timer(struct timer_list *timer)
{
	struct question *question = container_of(timer, struct question, timer);
	struct bloom_filter *filter = bloom_get("");

	question->softirq = in_serving_softirq();
	question->present = bloom_ask(filter, "present", 7);
	question->absent = bloom_ask(filter, "absent", 6);
	bloom_put(filter);
	complete(&question->done);
}

static void asks_from_a_softirq(struct kunit *test)
{
	struct bloom_filter *filter = bloom_get("");
	static struct question question;

	KUNIT_ASSERT_EQ(test, bloom_add(filter, "present", 7), 0);
	init_completion(&question.done);
	timer_setup(&question.timer, ask_from_timer, 0);
	/* A question must not wait for the writer that it interrupted. */
	mutex_lock(&filter->lock);
	mod_timer(&question.timer, jiffies);
	wait_for_completion(&question.done);
	mutex_unlock(&filter->lock);
	synchronize_rcu();
	bloom_put(filter);
	KUNIT_EXPECT_TRUE(test, question.softirq && question.present && !question.absent);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(adds_asks_and_claims),
	KUNIT_CASE(refuses_as_the_device_does),
	KUNIT_CASE(deletes),
	KUNIT_CASE(denies_nothing_while_suspended),
	KUNIT_CASE(programs_find_a_name_however_it_ends),
	KUNIT_CASE(a_seen_item_takes_no_lock),
	KUNIT_CASE(asks_from_a_softirq),
	{ }
};

static struct kunit_suite api_suite = { .name = "bloom_api", .test_cases = cases };
kunit_test_suite(api_suite);
