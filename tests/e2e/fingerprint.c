// SPDX-License-Identifier: GPL-2.0
/* The kind that deletes. */
#include "harness.h"

static int begin(const char *words)
{
	char parameters[128];

	snprintf(parameters, sizeof(parameters), "kind=fingerprint seed=1 %s", words);
	return duplex(parameters);
}

TEST(is_a_set)
{
	int fd = begin("n=1000");

	ASK("+a\n+a\n?a\n-a\n?a\n-a\n-never\n@a\n@a\n-a\r\n@a\n", "1\n0\n0\n1\n0\n");
	EQUAL(statistic("deletes"), 4);
	EQUAL(statistic("items"), 1);
	PUT(fd, repeat("@b\n-b\n?b\n+b\n?b\n-b\n", 100));
	GOT(fd, repeat("0\n0\n1\n", 100));
	PUT(fd, "-a");
	close(fd);
	EQUAL(statistic("items"), 0);
	GOT(open(PARAMETERS "kind", O_RDONLY), "fingerprint\n");
}

TEST(deletes_need_write_permission_and_no_seal)
{
	int fd = begin("n=1000");

	items(fd, '+', NULL, 0, 10);
	FAILS(try_items(device(O_RDONLY), '-', NULL, 0, 10, NULL), EBADF);
	EQUAL(try_items(device(O_WRONLY), '-', NULL, 0, 4, NULL), 4);
	EQUAL(control(fd, BLOOM_IOC_SEAL, "", ""), 0);
	FAILS(try_items(fd, '-', NULL, 0, 10, NULL), EROFS);
	FAILS(put(fd, "-a\n"), EROFS);
	EQUAL(items(fd, '?', NULL, 0, 10), 6);
}

TEST(is_sized_by_n_alone)
{
	FAILS(try_insmod("kind=fingerprint m=1M"), EINVAL);
	FAILS(try_insmod("kind=fingerprint k=3"), EINVAL);
	FAILS(try_insmod("kind=fingerprint p=1e-6"), EINVAL);
	EQUAL(log_count("does not go with kind=fingerprint"), 3);
	begin("n=100k");
	EQUAL(statistic("p"), 1e-9);
	AT_MOST(statistic("bytes"), 7.5 * 100000);
}

TEST(when_full_keeps_all_that_it_took)
{
	int i, fd = begin("n=4 grow=0");
	uint64_t taken = fill(fd, '+', 0);
	struct blob before = save(fd);

	AT_MOST(4, taken);
	EQUAL(statistic("full"), 1);
	for (i = 0; i < 100; i++)
		FAILS(try_items(fd, '+', NULL, taken + 1000 * i, 1000, NULL), ENOSPC);
	CHECK(same(save(fd), before));
	EQUAL(items(fd, '?', NULL, 0, 100000), taken);
	items(fd, '-', NULL, 0, 4);
	EQUAL(statistic("full"), 0);
	EQUAL(items(fd, '@', NULL, taken, 4), 0);
	EQUAL(items(fd, '?', NULL, 4, taken), taken);
}

TEST(after_growth_deletes_lose_no_others)
{
	int fd = begin("n=100");

	items(fd, '+', "%lu", 0, 30000);
	items(fd, '-', "%lu", 0, 15000);
	EQUAL(items(fd, '?', "%lu", 0, 15000), 0);
	EQUAL(items(fd, '?', "%lu", 15000, 15000), 15000);
	EQUAL(items(fd, '@', "%lu", 0, 15000), 0);
	EQUAL(send_blob(fd, BLOOM_IOC_LOAD, "", save(fd)), 0);
	EQUAL(items(fd, '?', "%lu", 0, 60000), 30000);
	EQUAL(statistic("items"), 30000);
	items(fd, '-', "%lu", 0, 30000);
	EQUAL(statistic("items"), 0);
	EQUAL(items(fd, '?', "%lu", 0, 30000), 0);
}

TEST(repeats_take_no_room)
{
	char *again = repeat("+again\n", 100000);
	int grown, fd = begin("n=100");

	for (grown = 0; grown < 2; grown++) {
		double bytes;

		PUT(fd, "+again\n");
		items(fd, '+', NULL, 0, grown * 5000);
		bytes = statistic("bytes");
		PUT(fd, again);
		EQUAL(statistic("bytes"), bytes);
		ASK("?again\n-again\n?again\n", "1\n0\n");
	}
}

TEST(a_delete_reaches_older_epochs_of_a_window)
{
	begin("n=100 window=2s");
	ASK("+a\n", "");
	usleep(1050000);
	ASK("+a\n-a\n?a\n", "0\n");
	EQUAL(statistic("items"), 0);
}

TEST(merges_to_the_union)
{
	int fd = begin("n=2000");
	struct blob part;

	items(fd, '+', NULL, 0, 1200);
	part = save(fd);
	items(fd, '-', NULL, 0, 800);
	items(fd, '+', NULL, 1200, 800);
	EQUAL(send_blob(fd, BLOOM_IOC_MERGE, "", part), 0);
	EQUAL(items(fd, '?', NULL, 0, 4000), 2000);
	items(fd, '-', NULL, 0, 2000);
	EQUAL(statistic("items"), 0);
}

static void churn(int worker)
{
	int fd = device(O_RDWR), round;

	for (round = 0; round < 100; round++) {
		uint64_t first = 1000000 * worker + 200 * round;

		EQUAL(items(fd, '@', NULL, first, 200), 0);
		EQUAL(items(fd, '?', NULL, 0, 1000), 1000);
		items(fd, '-', NULL, first, 200);
		EQUAL(items(fd, '?', NULL, first, 200), 0);
	}
}

TEST(under_parallel_churn_neither_grows_nor_loses)
{
	int worker, fd = begin("n=1600");

	items(fd, '+', NULL, 0, 1000);
	for (worker = 1; worker <= 3; worker++)
		IN_CHILD(churn(worker));
	reap_all();
	EQUAL(statistic("layers"), 1);
	EQUAL(statistic("items"), 1000);
}
