// SPDX-License-Identifier: GPL-2.0
/* The batch ioctl. */
#include "harness.h"

static uint8_t bits[64];

#define BATCH(text, ...)							\
	((struct bloom_batch_args){ .items = (uintptr_t)(text), .items_size = sizeof(text) - 1,	\
				    .answers = (uintptr_t)bits, .answers_size = sizeof(bits),	\
				    __VA_ARGS__ })

static long run(int fd, struct bloom_batch_args args)
{
	return ioctl(fd, BLOOM_IOC_BATCH, &args) ?: (long)args.done;
}

TEST(shares_items_with_lines)
{
	insmod("");
	EQUAL(run(device(O_WRONLY), BATCH("a,,new\nline,b\r", .op = '+', .separator = ',')), 4);
	ASK("?a\n?\n?b\n?b\r\r\n+cd\n", "1\n1\n0\n1\n");
	EQUAL(run(device(O_RDONLY), BATCH("new\0new\nline\0", .op = '?')), 2);
	EQUAL(bits[0], 2);
	EQUAL(run(device(O_RDWR), BATCH("\n\0cd\n\0", .op = '@', .width = 2)), 3);
	EQUAL(bits[0], 6);
	EQUAL(run(device(O_RDONLY), BATCH("\r\na\r\n\nx\ncd", .op = '?', .separator = '\n',
					  .flags = BLOOM_BATCH_LINES)), 3);
	EQUAL(bits[0], 5);
}

TEST(stops_where_the_answers_end)
{
	struct bloom_batch_args args = BATCH("0123456789ab", .op = '@', .width = 1);

	insmod("");
	args.answers_size = 1;
	EQUAL(ioctl(device(O_RDWR), BLOOM_IOC_BATCH, &args), 0);
	EQUAL(args.done, 8);
	EQUAL(args.done_size, 8);
	args.answers_size = 0;
	FAILS(run(device(O_RDWR), args), ENOBUFS);
	ASK("?7\n?8\n", "1\n0\n");
}

TEST(a_lone_item_is_done_only_if_its_answer_has_room)
{
	struct bloom_batch_args args = BATCH("lone", .op = '@', .width = 4), lacking = args;
	int fd = duplex("n=100 p=1e-9");

	lacking.answers_size = 0;
	FAILS(run(fd, lacking), ENOBUFS);
	lacking = args;
	lacking.answers = 1;
	FAILS(run(fd, lacking), EFAULT);
	lacking = args;
	lacking.items = 1;
	FAILS(run(fd, lacking), EFAULT);
	for (int seen = 0; seen < 2; seen++) {
		bits[0] = 0xff;
		EQUAL(ioctl(fd, BLOOM_IOC_BATCH, &args), 0);
		CHECK(args.done == 1 && args.done_size == 4 && bits[0] == seen);
	}
	CHECK(statistic("adds") == 1 && statistic("queries") == 2 && statistic("hits") == 1);
	FAILS(run(fd, BATCH("lone", .op = '-', .width = 4)), EOPNOTSUPP);
}

/* Where BPF is allowed, the older layers are searched once for a whole batch. */
TEST(sees_its_own_claims_in_a_layer_that_it_has_filled)
{
	enum { PAIRS = 150000, LAG = 100 };
	static uint32_t numbers[PAIRS][2];
	static uint8_t answers[2 * PAIRS / 8];
	int i, seen = 0, fd = duplex("n=100 p=1e-9 seed=1 bpf=1");
	struct bloom_batch_args args = {
		.op = '@', .width = sizeof(**numbers),
		.items = (uintptr_t)numbers, .items_size = sizeof(numbers),
		.answers = (uintptr_t)answers, .answers_size = sizeof(answers),
	};

	for (i = 0; i < PAIRS; i++) {
		numbers[i][0] = i + LAG;
		numbers[i][1] = i;
	}
	EQUAL(run(fd, args), 2 * PAIRS);
	EQUAL(statistic("layers"), 3);
	for (i = 0; i < sizeof(answers); i++)
		seen += __builtin_popcount(answers[i]);
	EQUAL(seen, PAIRS - LAG);
}

TEST(refuses_bad_arguments)
{
	int fd;

	insmod("");
	fd = device(O_RDWR);
	FAILS(run(fd, BATCH("a", .op = 'x')), EINVAL);
	FAILS(run(fd, BATCH("a", .op = '-')), EOPNOTSUPP);
	FAILS(run(fd, BATCH("a", .op = '+', .flags = 2)), EINVAL);
	FAILS(run(fd, BATCH("a", .op = '+', .separator = 256)), EINVAL);
	FAILS(run(fd, BATCH("abc", .op = '+', .width = 2)), EINVAL);
	FAILS(run(fd, BATCH("a", .op = '+', .width = MIB + 1)), EMSGSIZE);
	FAILS(run(device(O_RDONLY), BATCH("a", .op = '+')), EBADF);
	FAILS(run(device(O_RDONLY), BATCH("a", .op = '@')), EBADF);
	FAILS(ioctl(fd, _IO(BLOOM_IOC_TYPE, 99), NULL), ENOTTY);
	FAILS(control(fd, BLOOM_IOC_COMMIT, "", ""), ENOTTY);
	EQUAL(statistic("adds"), 0);
}

TEST(claims_nothing_that_it_cannot_report)
{
	char *edge = (char *)shared(2 * 4096) + 4096;
	struct bloom_batch_args args = BATCH("a,b", .op = '@', .separator = ',');
	int fd;

	insmod("");
	fd = device(O_RDWR);
	munmap(edge, 4096);
	FAILS(ioctl(fd, BLOOM_IOC_BATCH, edge - 8), EFAULT);
	FAILS(ioctl(fd, BLOOM_IOC_SAVE, edge - 8), EFAULT);
	args.answers = (uintptr_t)edge;
	FAILS(run(fd, args), EFAULT);
	args.answers = -4096;
	FAILS(run(fd, args), EFAULT);
	EQUAL(statistic("adds"), 0);

	args.answers = (uintptr_t)bits;
	args.items = (uintptr_t)memcpy(edge - 3, "a,b", 3);
	args.items_size = 100;
	EQUAL(run(fd, args), 1);
	ASK("?a\n?b\n", "1\n0\n");
}
