// SPDX-License-Identifier: GPL-2.0
/* Loading: the words that are refused, and the statistics of what is made. */
#include <sys/sysinfo.h>

#include "harness.h"

static void refused(const char *parameters, int error, const char *sentence)
{
	CONTEXT("%s", parameters);
	FAILS(try_insmod(parameters), error);
	EQUAL(log_count(sentence), 1);
	FAILS(access("/dev/bloom", F_OK), ENOENT);
	FAILS(access("/sys/module/bloom", F_OK), ENOENT);
}

TEST(refuses_junk_by_name)
{
	refused("m=0", EINVAL, "m=0 is out of range");
	refused("k=0", EINVAL, "k=0 is out of range");
	refused("k=-1", EINVAL, "k=-1 is not a whole number");
	refused("p=100", EINVAL, "p=100 is out of range");
	refused("p=abc", EINVAL, "p=abc is not a rate");
	refused("n", EINVAL, "n needs a value");
	refused("fpr=1", EINVAL, "fpr is a statistic");
	refused("path=neon", EINVAL, "path=neon is not");
	refused("max_bytes=-1", EINVAL, "max_bytes=-1 is not");
	refused("m=1M grow=1", EINVAL, "grow=1 contradicts m");
	refused("m=1M n=1M p=1%", EINVAL, "above p=0.01");
}

TEST(refuses_what_memory_cannot_hold)
{
	struct sysinfo info;
	char words[80];

	refused("m=18446744073709551615", ENOMEM, "m=18446744073709551615 needs more");
	refused("m=18446744073709551616", EINVAL, "is out of range");
	refused("m=9M max_bytes=1M", ENOMEM, "but max_bytes=1000000");
	sysinfo(&info);
	sprintf(words, "m=%lu max_bytes=1T", info.totalram * info.mem_unit * 16);
	refused(words, ENOMEM, "are available");
}

TEST(logs_one_line_and_reads_decimal)
{
	insmod("m=01000 k=010 seed=1e3");
	EQUAL(log_count("/dev/bloom: m=1024 k=10 "), 1);
	EQUAL(statistic("seed"), 1000);
	EQUAL(statistic("grow"), 0);
	FAILS(try_write_file(PARAMETERS "m", "5"), EACCES);
}

TEST(counts_distinct_items)
{
	int fd;

	insmod("m=1Mi k=7");
	fd = device(O_RDWR);
	EQUAL(statistic("items") + statistic("fpr") + statistic("fill"), 0);
	PUT(fd, repeat("+again\n", 1000));
	EQUAL(statistic("adds"), 1000);
	EQUAL(statistic("items"), 1);
	EQUAL(statistic("bits_set"), 7);
	items(fd, '+', NULL, 0, 50000);
	AS_EXPECTED(statistic("items"), 50001, 0);
	AT_MOST(fabs(statistic("fill") - statistic("bits_set") / MIB), 1e-6);
	EQUAL(statistic("bytes"), MIB / 8);
	EQUAL(read_number("/sys/class/misc/bloom/items"), statistic("items"));
}

TEST(stays_finite_with_every_bit_set)
{
	insmod("m=512 k=3");
	items(device(O_RDWR), '+', NULL, 0, 10000);
	EQUAL(statistic("fill") + statistic("fpr") + statistic("full"), 3);
	AT_MOST(512 / 3, statistic("items"));
	AT_MOST(statistic("items"), 10000);
}

TEST(grows_again_when_max_bytes_is_raised)
{
	uint8_t bits[1 << 13];
	long done;
	int fd;

	insmod("n=1000 p=1e-6 max_bytes=32Ki");
	fd = device(O_RDWR);
	done = try_items(fd, '@', NULL, 0, 50000, bits);
	AT_MOST(1000, done);
	FAILS(try_items(fd, '@', NULL, done, 1, bits), ENOSPC);
	EQUAL(statistic("full"), 1);
	AT_MOST(statistic("bytes"), 32768);
	EQUAL(log_count("max_bytes keeps it from growing"), 1);

	EQUAL(try_write_file(PARAMETERS "max_bytes", "1Mi\n"), 0);
	EQUAL(statistic("full"), 0);
	AT_MOST(items(fd, '@', NULL, done, 50000 - done), 2);
	EQUAL(items(fd, '?', NULL, 0, 50000), 50000);
	AT_MOST(statistic("fpr"), 1e-6);
}

/* Each look is timed, so a slow guest makes fewer checks and no false ones. */
TEST(forgets_by_the_real_clock)
{
	double before, after, now;
	int fd, kept = 0;

	insmod("n=1000 window=2s");
	fd = device(O_RDWR);
	before = seconds();
	PUT(fd, "+a\n");
	after = seconds();
	do {
		struct timespec wall = { 1800000000 + (kept % 2 ? 86400 : -86400) };
		bool present;

		EQUAL(clock_settime(CLOCK_REALTIME, &wall), 0);
		usleep(100000);
		now = seconds();
		PUT(fd, "?a\n");
		present = *get(fd) == '1';
		CHECK(present || seconds() > before + 2);
		CHECK(!present || now < after + 3);
		kept += present;
	} while (now < after + 3);
	AT_MOST(2, kept);
	EQUAL(statistic("items") + statistic("bits_set"), 0);
}
