// SPDX-License-Identifier: GPL-2.0
/* Many processes on one filter. */
#include <sched.h>

#include "harness.h"

#define WORKERS	8
#define ITEMS	10000
#define STEP	100

static void start_together(_Atomic int *ready)
{
	for (++*ready; *ready < WORKERS;)
		sched_yield();
}

static void claim_all(_Atomic int *wins, _Atomic int *ready)
{
	int fd = device(O_RDWR), i, j;
	char text[STEP * 16], *end;

	start_together(ready);
	for (i = 0; i < ITEMS; i += STEP) {
		for (j = 0, end = text; j < STEP; j++)
			end += sprintf(end, "@item%d\n", i + j);
		PUT(fd, text);
		for (j = 0, end = get(fd); j < STEP; j++)
			wins[i + j] += end[2 * j] == '0';
	}
}

static void one_winner_each(const char *parameters)
{
	_Atomic int *wins = shared((ITEMS + 1) * sizeof(*wins));
	int i;

	insmod(parameters);
	for (i = 0; i < WORKERS; i++)
		IN_CHILD(claim_all(wins, wins + ITEMS));
	reap_all();
	for (i = 0; i < ITEMS; i++)
		EQUAL(wins[i], 1);
	EQUAL(statistic("adds"), ITEMS);
	EQUAL(statistic("queries"), WORKERS * ITEMS);
}

TEST(claims_have_one_winner)
{
	one_winner_each("n=10000 p=1e-9 seed=1");
}

TEST(claims_have_one_winner_during_growth)
{
	one_winner_each("n=10 p=1e-9 seed=1");
	AT_MOST(ITEMS, statistic("n"));
}

static void add_share(int worker, _Atomic int *ready)
{
	int fd = device(O_RDWR), i;

	start_together(ready);
	for (i = worker * STEP; i < 4 * ITEMS; i += WORKERS * STEP)
		items(fd, '+', NULL, i, STEP);
}

TEST(adds_set_the_bits_of_a_serial_run)
{
	_Atomic int *ready = shared(sizeof(*ready));
	struct blob serial;
	double bits_set;
	int fd, i;

	insmod("m=400k k=7 seed=1");
	fd = device(O_RDWR);
	items(fd, '+', NULL, 0, 4 * ITEMS);
	serial = save(fd);
	bits_set = statistic("bits_set");
	EQUAL(control(fd, BLOOM_IOC_CLEAR, "", ""), 0);
	EQUAL(statistic("bits_set"), 0);
	for (i = 0; i < WORKERS; i++)
		IN_CHILD(add_share(i, ready));
	reap_all();
	CHECK(same(save(fd), serial));
	EQUAL(statistic("bits_set"), bits_set);
}

static void keep_finding(char op, _Atomic int *rounds)
{
	int fd = device(O_RDWR);

	while (++*rounds > 0)
		EQUAL(items(fd, op, NULL, 0, 2000), 2000);
}

TEST(readers_see_no_wrong_0_during_loads)
{
	static const char *const words[] = { "n=100 p=0.01 seed=1", "n=50k p=1e-5 hash=siphash" };
	_Atomic int *rounds = shared(sizeof(*rounds));
	struct blob blobs[2];
	int fd, i;

	for (i = 0; i < 2; i++) {
		insmod(words[i]);
		fd = device(O_RDWR);
		items(fd, '+', NULL, 0, 2000);
		blobs[i] = save(fd);
		close(fd);
		if (!i)
			EQUAL(rmmod(), 0);
	}
	for (i = 0; i < 2; i++)
		IN_CHILD(keep_finding(i ? '?' : '@', rounds));
	fd = device(O_RDWR);
	for (i = 0; i < 20 || (*rounds < 20 && i < 1000); i++)
		EQUAL(send_blob(fd, BLOOM_IOC_LOAD, "", blobs[i % 2]), 0);
	*rounds = -1000;
}

static void keep_adding(int fd, _Atomic long *added, _Atomic long *stop)
{
	for (; !*stop && *added < 200000; *added += STEP)
		items(fd, '+', NULL, *added, STEP);
}

TEST(a_save_has_all_that_came_before)
{
	_Atomic long *added = shared(2 * sizeof(*added));
	int fd, copy, i;

	insmod("n=100 p=1e-6");
	fd = device(O_RDWR);
	IN_CHILD(keep_adding(fd, added, added + 1));
	for (i = 0; i < 5; i++) {
		long before;

		while (!(before = *added))
			sched_yield();
		EQUAL(send_blob(fd, BLOOM_IOC_CREATE_FROM, "copy", save(fd)), 0);
		copy = open("/dev/bloom-copy", O_RDONLY);
		EQUAL(items(copy, '?', NULL, 0, before), before);
		FAILS(control(fd, BLOOM_IOC_REMOVE, "copy", ""), EBUSY);
		close(copy);
		EQUAL(control(fd, BLOOM_IOC_REMOVE, "copy", ""), 0);
	}
	added[1] = 1;
	CHECK(rmmod() < 0);
}
