// SPDX-License-Identifier: GPL-2.0
/* A filter that runs out of room says so, however it got there. */
#include "harness.h"

#define FRESH	(1ULL << 40)

static void set_max_bytes(const char *bytes)
{
	EQUAL(try_write_file(PARAMETERS "max_bytes", bytes), 0);
}

static void refuses(int fd, const char *line)
{
	EQUAL(statistic("full"), 1);
	FAILS(put(fd, line), ENOSPC);
}

/* New items are all taken, and none is mistaken for an old one. */
static void has_recovered(int fd)
{
	EQUAL(statistic("full"), 0);
	EQUAL(items(fd, '@', NULL, FRESH, 10000), 0);
	AT_MOST(statistic("fpr"), statistic("p"));
}

TEST(starved_filter_stops_within_p_and_goes_on_later)
{
	int fd = duplex("n=1000 p=1e-6 max_bytes=64Ki seed=1");
	uint64_t taken = fill(fd, '+', 0);
	struct blob spent = save(fd);

	refuses(fd, "+a\n");
	refuses(fd, "@a\n");
	AT_MOST(statistic("fpr"), 1e-6);
	set_max_bytes("1Mi");
	EQUAL(send_blob(fd, BLOOM_IOC_LOAD, "", spent), 0);
	set_max_bytes("64Ki");
	refuses(fd, "+a\n");
	set_max_bytes("1Mi");
	has_recovered(fd);
	EQUAL(items(fd, '?', NULL, 0, taken), taken);
}

TEST(starved_filter_goes_on_when_a_neighbour_is_removed)
{
	int fd = duplex("n=1000 p=1e-6 max_bytes=1100Ki seed=1");

	EQUAL(control(fd, BLOOM_IOC_CREATE, "neighbour", "m=8Mi"), 0);
	fill(fd, '+', 0);
	EQUAL(control(fd, BLOOM_IOC_REMOVE, "neighbour", ""), 0);
	has_recovered(fd);
}

/* With no stated p, adds go on. More memory cannot undo that, for it or for a copy. */
TEST(overfilled_filter_stays_full)
{
	int fd = duplex("n=1000 max_bytes=16Ki");

	items(fd, '+', NULL, 0, 100000);
	set_max_bytes("1Gi");
	PUT(fd, "+a\n");
	refuses(fd, "@b\n");
	EQUAL(send_blob(fd, BLOOM_IOC_CREATE_FROM, "copy", save(fd)), 0);
	EQUAL(read_number("/sys/class/misc/bloom-copy/full"), 1);
	FAILS(put(open("/dev/bloom-copy", O_RDWR), "@b\n"), ENOSPC);
}

TEST(forced_merge_leaves_it_full)
{
	struct bloom_control_args args = { .flags = BLOOM_MERGE_FORCE };
	int to, fd = duplex("n=1000 p=1e-6");
	struct blob part;

	items(fd, '+', NULL, 0, 1000);
	part = save(fd);
	EQUAL(control(fd, BLOOM_IOC_CLEAR, "", ""), 0);
	items(fd, '+', NULL, 1000, 1000);
	FAILS(send_blob(fd, BLOOM_IOC_MERGE, "", part), ERANGE);
	to = ioctl(fd, BLOOM_IOC_MERGE, &args);
	EQUAL(write(to, part.data, part.size), part.size);
	EQUAL(control(to, BLOOM_IOC_COMMIT, "", ""), 0);
	refuses(fd, "@a\n");
	refuses(fd, "+a\n");
}

TEST(plainly_loaded_filter_claims_at_one_in_a_million)
{
	int fd = duplex("seed=1");

	EQUAL(statistic("p"), 1e-6);
	EQUAL(statistic("p_stated") + statistic("strict"), 2);
	AT_MOST(items(fd, '@', NULL, 0, 200000), 1);
}

TEST(claims_stop_at_a_rate_that_nobody_chose)
{
	int fd = duplex("m=1048576 k=7");

	AT_MOST(1000, fill(fd, '@', 0));
	AT_MOST(statistic("fpr"), 1.01e-6);
	EQUAL(statistic("full"), 0);
	AT_MOST(1, log_count("state a p"));
	PUT(fd, "+a\n");
}

/* A longer sleep only makes more room, so a slow guest cannot fail this. */
TEST(overloaded_window_takes_n_in_every_window)
{
	int epoch, fd = duplex("n=2000 p=1e-6 window=1s");
	uint64_t taken, before = 2000;

	for (epoch = 0; epoch < 5; epoch++, before = taken) {
		taken = fill(fd, epoch % 2 ? '@' : '+', epoch * FRESH);
		AT_MOST(2000, before + taken);
		AT_MOST(statistic("fpr"), 1e-6);
		usleep(510000);
	}
}

/* A layer's memory counts as used from the moment that its allocation begins. */
TEST(writer_killed_in_growth_does_not_leave_it_full)
{
	int fd = duplex("n=500k p=1e-9 seed=1");
	double bytes = statistic("used_bytes");
	pid_t writer = IN_CHILD(fill(fd, '+', 0));

	while (statistic("used_bytes") == bytes)
		;
	kill(writer, SIGKILL);
	EQUAL(status_of(writer), SIGKILL);
	has_recovered(fd);
	EQUAL(statistic("used_bytes"), statistic("bytes"));
}
