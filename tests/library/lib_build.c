// SPDX-License-Identifier: GPL-2.0
/* Static filters: building them, and what they refuse. LIST_ITEMS makes the long list longer. */
#include <sys/param.h>

#include "../reference.h"
#include "common.h"

/* More than wait in memory. */
#define LONG_LIST	4500000

/* How many of these items @filter has, asked in batches. */
static uint64_t found(struct kbloom *filter, uint64_t first, uint64_t count)
{
	uint64_t done, ones = 0;

	for (done = 0; done < count; done += MIB)
		ones += together(filter, KBLOOM_ASK, first + done, MIN(count - done, MIB));
	return ones;
}

/* It has the first so many @items, and errs on as many of the @others as its k says. */
static void check_answers(struct kbloom *filter, uint64_t items, uint64_t others)
{
	struct kbloom_stats stats = stats_of(filter);
	double expected = ldexp(others, -stats.k);
	uint64_t wrong = found(filter, items, others);

	EQUAL(stats.items, items);
	EQUAL(found(filter, 0, items), items);
	AT_MOST(stats.fpr, stats.p);
	/* A short list leaves bands empty, and those err on nothing. */
	if (items < 10000)
		AT_MOST(wrong, expected + 5 * sqrt(expected) + 1);
	else
		AS_EXPECTED(wrong, expected, 0.01);
}

/* Building @list gives the bytes that @other has. */
static void check_builds(struct kbloom *list, struct kbloom *other)
{
	struct blob built = bytes_of(opened(kbloom_build(list))), wanted = bytes_of(other);

	CHECK(same(built, wanted));
	free(built.data);
	free(wanted.data);
}

TEST(every_width_has_its_items_and_its_rate)
{
	for (unsigned int k = LEAST_WIDTH; k <= MOST_WIDTH; k++) {
		struct kbloom *filter;

		CONTEXT("%s seed=%u hash=%s", rate_for(k), k, k % 4 ? "jhash" : "siphash");
		filter = built_from(context, 30000);
		EQUAL(stats_of(filter).k, k);
		check_answers(filter, 30000, 200000);
		EQUAL(singly(filter, KBLOOM_ASK, 0, 30000), 30000);
		kbloom_close(filter);
	}
}

TEST(a_rate_that_is_a_power_of_two_costs_no_further_bit)
{
	EQUAL(stats_of(built_from("p=0.125", 1)).k, 3);
	EQUAL(stats_of(built_from("p=0.124", 1)).k, 4);
	EQUAL(stats_of(built_from("p=0.00390625", 1)).k, 8);
}

TEST(every_size_has_its_items)
{
	for (uint64_t items = 0; items < 200000; items += 1 + items / 5) {
		struct kbloom *filter;

		CONTEXT("%s seed=%lu", rate_for(LEAST_WIDTH + items % 13), items);
		filter = built_from(context, items);
		check_answers(filter, items, 20000);
		kbloom_close(filter);
	}
	EQUAL(found(built_from("p=0.25", 0), 0, 1000), 0);
}

TEST(a_long_list_takes_within_a_hundredth_of_the_least)
{
	uint64_t items = getenv("LIST_ITEMS") ? atoll(getenv("LIST_ITEMS")) : LONG_LIST;
	struct kbloom *filter = built_from("p=0.001 seed=1", items);

	check_answers(filter, items, 4000000);
	EQUAL(kbloom_save(filter, "f", 0), 0);
	AT_MOST(inode_of("f").st_size, 1.01 * items * 10 / 8);
}

/* Luck is hardly ever bad enough, so these are chosen to start in one sixteenth of level 0. */
static bool is_crowded(uint64_t item)
{
	return !(reference_jhash((u8 *)&item, sizeof(item), 1).high >> 28);
}

TEST(a_list_that_does_not_fit_gets_more_room)
{
	struct kbloom *list = opened(kbloom_gather("p=1e-9 seed=1", NULL)), *filter;
	uint64_t item, end = 200000;

	for (item = 0; item < end; item++)
		if (is_crowded(item))
			EQUAL(singly(list, KBLOOM_ADD, item, 1), 0);
	filter = opened(kbloom_build(list));
	AT_MOST(2 * 30 * stats_of(list).adds, stats_of(filter).m);
	for (item = 0; item < end; item++)
		EQUAL(singly(filter, KBLOOM_ASK, item, 1), is_crowded(item));
}

TEST(order_and_repeats_change_no_byte)
{
	struct kbloom *list = opened(kbloom_gather("p=0.001 seed=1", NULL));
	uint64_t items = 1200000;

	for (uint64_t end = items; end; end -= 1000) {
		EQUAL(together(list, KBLOOM_ADD, end - 1000, 1000), 0);
		EQUAL(singly(list, KBLOOM_ADD, end / 2, 100), 0);
	}
	check_builds(list, built_from("p=0.001 seed=1", items));
}

TEST(a_list_of_repeats_has_one_item)
{
	struct kbloom *list = opened(kbloom_gather("p=1e-9 seed=1", "."));
	static uint64_t zeros[LONG_LIST];
	struct kbloom_batch batch = {
		.op = KBLOOM_ADD, .width = sizeof(*zeros), .text = zeros, .size = sizeof(zeros),
	};

	EQUAL(kbloom_run(list, &batch), 0);
	EQUAL(stats_of(list).adds, LONG_LIST);
	check_builds(list, built_from("p=1e-9 seed=1", 1));
	EQUAL(entries_in("."), 0);
}

/* Zeros, but for one byte, which takes every second value from @first on. */
static long run_near_twins(struct kbloom *filter, int op, int first)
{
	uint8_t key[200] = { };
	long ones = 0;

	for (size_t at = 0; at < sizeof(key); key[at++] = 0) {
		for (int value = first; value < 256; value += 2) {
			key[at] = value;
			if (op == KBLOOM_ADD)
				EQUAL(kbloom_add(filter, key, sizeof(key)), 0);
			else
				ones += kbloom_ask(filter, key, sizeof(key));
		}
	}
	return ones;
}

TEST(keys_may_differ_in_one_byte)
{
	struct kbloom *list = opened(kbloom_gather("p=0.04 seed=1", NULL)), *filter;
	long wrong;

	run_near_twins(list, KBLOOM_ADD, 1);
	filter = opened(kbloom_build(list));
	EQUAL(run_near_twins(filter, KBLOOM_ASK, 1), 200 * 128);
	wrong = run_near_twins(filter, KBLOOM_ASK, 2);
	AS_EXPECTED(wrong, 200 * 127 / 32.0, 0.01);
}

static void *add_a_quarter(void *list)
{
	static _Atomic int quarters;
	uint64_t first = 50000 * quarters++;

	EQUAL(together(list, KBLOOM_ADD, first, 25000), 0);
	EQUAL(singly(list, KBLOOM_ADD, first + 25000, 25000), 0);
	return NULL;
}

TEST(threads_gather_one_list_which_can_be_built_again)
{
	struct kbloom *list = opened(kbloom_gather("p=1e-9 seed=1", NULL));
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		threads[i] = start(add_a_quarter, list);
	kbloom_close(opened(kbloom_build(list)));
	for (int i = 0; i < 4; i++)
		finish(threads[i]);
	check_answers(opened(kbloom_build(list)), 200000, 10000);
}

TEST(a_list_folds_and_takes_long_items)
{
	struct kbloom *list = opened(kbloom_gather("p=1e-9 fold=lower", NULL)), *filter;
	static char item[2 * MIB];

	EQUAL(kbloom_add(list, "Pear", 4), 0);
	EQUAL(kbloom_add(list, memset(item, 'X', sizeof(item)), sizeof(item)), 0);
	filter = opened(kbloom_build(list));
	EQUAL(kbloom_ask(filter, "pEAR", 4), 1);
	EQUAL(kbloom_ask(filter, memset(item, 'x', sizeof(item)), sizeof(item)), 1);
	EQUAL(kbloom_ask(filter, memset(item, 'y', sizeof(item)), sizeof(item)), 0);
}

TEST(mistakes_are_named)
{
	struct kbloom *list = opened(kbloom_gather("p=1%", NULL));

	NO_HANDLE(kbloom_gather("", NULL), EINVAL, "needs p");
	NO_HANDLE(kbloom_gather("p=1% n=5", NULL), EINVAL, "takes no n");
	NO_HANDLE(kbloom_gather("p=1% window=1h", NULL), EINVAL, "do not go with kind=static");
	NO_HANDLE(kbloom_gather("p=1% kind=bloom", NULL), EINVAL, "only a filter of kind=static");
	NO_HANDLE(kbloom_gather("p=1%", "missing"), ENOENT, "hashes in missing");
	NO_HANDLE(kbloom_new("p=1% kind=static"), EINVAL, "build");
	NO_HANDLE(kbloom_build(opened(kbloom_new("n=1"))), EINVAL, "not from kbloom_gather");
	REFUSED(kbloom_ask(list, "a", 1), EINVAL, "build it first");
	REFUSED(together(list, KBLOOM_CLAIM, 0, 100), EINVAL, "build it first");
	REFUSED(kbloom_save(list, "f", 0), EINVAL, "build it first");
	BY_CHILD(REFUSED(kbloom_add(list, "a", 1), EBADF, "parent process"));
	EQUAL(entries_in("."), 0);
}

/* Whatever has failed, no filter is built that lacks items. */
TEST(a_list_that_has_lost_items_is_not_built)
{
	struct kbloom *list;

	need_tmpfs("small", "size=1M");
	list = opened(kbloom_gather("p=1%", "small"));
	REFUSED(together(list, KBLOOM_ADD, 0, LONG_LIST), ENOSPC, "hashes in small");
	REFUSED(kbloom_add(list, "a", 1), ENOSPC, "hashes in small");
	NO_HANDLE(kbloom_build(list), ENOSPC, "hashes in small");
	EQUAL(entries_in("small"), 0);
}

/* @filter has the item 0, and lacks 5000. */
void check_takes_no_change(struct kbloom *filter)
{
	static const int ops[] = { KBLOOM_ADD, KBLOOM_CLAIM, KBLOOM_DELETE };

	for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
		CONTEXT("%c", ops[i]);
		REFUSED(singly(filter, ops[i], 0, 1), EROFS, "build it again");
		REFUSED(singly(filter, ops[i], 5000, 1), EROFS, "build it again");
		REFUSED(together(filter, ops[i], 4950, 100), EROFS, "build it again");
	}
	REFUSED(kbloom_clear(filter), EROFS, "build it again");
	REFUSED(kbloom_merge(filter, built_from("p=1e-9 seed=1", 5000), KBLOOM_FORCE), EROFS,
		"build it again");
	CHECK(stats_of(filter).is_static && !stats_of(filter).room);
}

TEST(no_handle_takes_a_change)
{
	static const unsigned int ways[] = { KBLOOM_SHARED, KBLOOM_WRITE };
	struct kbloom *filter = built_from("p=1e-9 seed=1", 5000);
	struct blob built = bytes_of(filter);

	check_takes_no_change(filter);
	EQUAL(kbloom_save(filter, "f", 0), 0);
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		struct kbloom *file = opened(kbloom_open_file("f", ways[i]));

		check_takes_no_change(file);
		EQUAL(kbloom_commit(file), 0);
		kbloom_close(file);
		CHECK(same(file_bytes("f"), built));
	}
	free(built.data);
}

/* A question reads a threshold and two groups, which may lie in three parts. */
TEST(damage_gives_an_error_and_never_a_no)
{
	uint64_t items = 10000;
	struct kbloom *filter = built_from("p=1e-9 seed=1", items);
	off_t end = FIRST_PART + stats_of(filter).m / 8;

	EQUAL(kbloom_save(filter, "f", 0), 0);
	for (off_t at = FIRST_PART; at < end; at += PART) {
		uint64_t errors = 0;

		CONTEXT("offset %ld", at);
		for (off_t byte = at; byte < MIN(at + PART, end); byte++)
			flip("f", byte);
		EQUAL(version_of("f"), -EBADMSG);
		EQUAL(found_in("f", 0, items), -EBADMSG);
		for (uint64_t first = 0; first < items; first += 10) {
			struct kbloom *file = opened(kbloom_open_file("f", 0));
			long answer = singly(file, KBLOOM_ASK, first, 1);

			CHECK(answer == 1 || answer == -EBADMSG);
			errors += answer < 0;
			kbloom_close(file);
		}
		CHECK(errors);
		EQUAL(kbloom_save(filter, "f", 0), 0);
	}
}
