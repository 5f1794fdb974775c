// SPDX-License-Identifier: GPL-2.0
/* The column ioctl. */
#include "harness.h"

#define PAGE	((size_t)getpagesize())
/* More items than the module copies at a time. */
#define MANY	20000

static uint8_t bits[MANY / 8];
static uint32_t offsets[MANY + 1], lengths[MANY];

#define NUMBERS(...)	((uintptr_t)(uint32_t[]){ __VA_ARGS__ })
#define COLUMN(text, size, ...)								\
	((struct bloom_column_args){ .data = (uintptr_t)(text), .data_size = (size),	\
				     .answers = (uintptr_t)bits, .answers_size = sizeof(bits),	\
				     __VA_ARGS__ })

static long run(int fd, struct bloom_column_args args)
{
	return ioctl(fd, BLOOM_IOC_COLUMN, &args) ?: (long)args.done;
}

/* What is left of @args after @done items. */
static struct bloom_column_args after(struct bloom_column_args args, uint64_t done)
{
	args.offsets += done * sizeof(uint32_t);
	if (args.lengths)
		args.lengths += done * sizeof(uint32_t);
	args.count -= done;
	return args;
}

/* Item i is the 8 bytes of i, as for items(), and starts @stride bytes after the one before. */
static struct bloom_column_args numbers(char op, uint32_t count, uint32_t stride)
{
	char *data = shared((size_t)count * stride);
	uint64_t i;

	for (i = 0; i < count; i++) {
		offsets[i] = i * stride;
		lengths[i] = sizeof(i);
		memcpy(data + offsets[i], &i, sizeof(i));
	}
	return COLUMN(data, (size_t)count * stride, .op = op, .offsets = (uintptr_t)offsets,
		      .lengths = (uintptr_t)lengths, .count = count);
}

/* The end of a page, after which nothing can be read or written. */
static char *edge(void)
{
	char *pages = shared(2 * PAGE);

	EQUAL(mprotect(pages + PAGE, PAGE, PROT_NONE), 0);
	return pages + PAGE;
}

TEST(shares_items_with_lines)
{
	insmod("kind=fingerprint");
	EQUAL(run(device(O_WRONLY), COLUMN("abcdef", 6, .op = '+', .count = 3,
					   .offsets = NUMBERS(1, 3, 3, 6))), 3);
	ASK("?bc\n?\n?def\n?a\n", "1\n1\n1\n0\n");
	/* These go backwards, overlap and repeat. */
	EQUAL(run(device(O_RDWR), COLUMN("abcdef", 6, .op = '@', .count = 5,
					 .offsets = NUMBERS(3, 0, 1, 0, 6),
					 .lengths = NUMBERS(3, 6, 2, 6, 0))), 5);
	EQUAL(bits[0], 0x1d);
	EQUAL(run(device(O_WRONLY), COLUMN("bc", 2, .op = '-', .count = 1,
					   .offsets = NUMBERS(0, 2))), 1);
	ASK("?bc\n?abcdef\n", "0\n1\n");
	CHECK(statistic("adds") == 4 && statistic("queries") == 11 && statistic("deletes") == 1);
}

TEST(answers_many_items_however_they_are_spaced)
{
	static const uint32_t strides[] = { 8, 61, 136, 137, 1000 };
	int fd = duplex("n=100k p=1e-9");
	size_t i, item;

	items(fd, '+', NULL, 4001, 9000);
	for (i = 0; i < ARRAY_SIZE(strides); i++) {
		CONTEXT("stride %u", strides[i]);
		memset(bits, 0xaa, sizeof(bits));
		EQUAL(run(fd, numbers('?', MANY, strides[i])), MANY);
		for (item = 0; item < MANY; item++)
			EQUAL(bits[item / 8] >> item % 8 & 1, (item >= 4001 && item < 13001));
	}
}

/* A page of shared memory comes into being when it is first read. */
TEST(does_not_read_between_items_that_lie_far_apart)
{
	struct bloom_column_args args = numbers('+', 100, 2 * PAGE);
	unsigned char present[200];
	int i, fd = duplex("");

	EQUAL(run(fd, args), 100);
	EQUAL(items(fd, '?', NULL, 0, 200), 100);
	EQUAL(mincore((void *)(uintptr_t)args.data, args.data_size, present), 0);
	for (i = 0; i < 200; i++)
		EQUAL(present[i] & 1, !(i % 2));
}

TEST(refuses_bad_arguments)
{
	struct bloom_column_args good = numbers('+', 1, 8), args;
	int fd = duplex("");

	args = good;
	args.op = '!';
	FAILS(run(fd, args), EINVAL);
	args.op = '-';
	FAILS(run(fd, args), EOPNOTSUPP);
	args.op = '@';
	FAILS(run(device(O_RDONLY), args), EBADF);
	FAILS(run(device(O_RDONLY), good), EBADF);
	args.flags = 1;
	FAILS(run(fd, args), EINVAL);
	args = good;
	args.count = 1ULL << 62;
	FAILS(run(fd, args), EFAULT);
	args.count = 0;
	EQUAL(run(fd, args), 0);
	EQUAL(statistic("adds"), 0);
}

TEST(stops_at_an_item_outside_the_data)
{
	static const uint32_t bad[][2] = { { 2, 2 }, { 4, 0 }, { -1, 2 }, { 2, -1 } };
	struct bloom_column_args args;
	int fd = duplex("");
	size_t i;

	for (i = 0; i < ARRAY_SIZE(bad); i++) {
		CONTEXT("case %zu", i);
		args = COLUMN("abcdef", 3, .op = '+', .count = 3,
			      .offsets = NUMBERS(0, bad[i][0], 1),
			      .lengths = NUMBERS(1, bad[i][1], 1));
		EQUAL(run(fd, args), 1);
		FAILS(run(fd, after(args, 1)), EINVAL);
	}
	FAILS(run(fd, COLUMN("abc", 3, .op = '+', .count = 1, .offsets = NUMBERS(2, 1))), EINVAL);
	ASK("?a\n?b\n?cd\n", "1\n0\n0\n");
}

TEST(stops_at_an_item_that_is_too_long)
{
	struct bloom_column_args args = COLUMN(repeat("x", MIB + 1), MIB + 1, .op = '@', .count = 5,
					       .offsets = NUMBERS(0, 0, 1, 0, 0),
					       .lengths = NUMBERS(1, MIB, MIB, MIB + 1, 2));
	int fd = duplex("");

	EQUAL(run(fd, args), 3);
	EQUAL(bits[0], 4);
	FAILS(run(fd, after(args, 3)), EMSGSIZE);
	PUT(fd, "?");
	PUT(fd, repeat("x", MIB));
	PUT(fd, "\n?xx\n");
	GOT(fd, "1\n0\n");
}

TEST(stops_at_the_item_that_a_full_filter_refuses)
{
	struct bloom_column_args args = numbers('@', MANY, 8);
	int fd = duplex("n=5000 p=1e-9 grow=0");
	long done = run(fd, args);

	CHECK(done > 4096 && done < MANY);
	EQUAL(statistic("adds"), done);
	EQUAL(items(fd, '?', NULL, 0, done), done);
	EQUAL(items(fd, '?', NULL, done, MANY), 0);
	FAILS(run(fd, after(args, done)), ENOSPC);
}

TEST(stops_where_the_answers_end)
{
	struct bloom_column_args args = numbers('@', MANY, 8);
	int fd = duplex("n=100k p=1e-9");

	args.answers_size = 700;
	bits[700] = 0xaa;
	EQUAL(run(fd, args), 8 * 700);
	EQUAL(bits[700], 0xaa);
	args.answers_size = 0;
	FAILS(run(fd, after(args, 8 * 700)), ENOBUFS);
	EQUAL(items(fd, '?', NULL, 0, MANY), 8 * 700);
}

TEST(stops_at_a_signal_with_an_exact_count)
{
	struct bloom_column_args args = numbers('?', MANY, 8);
	int i, fd = duplex("");
	long done;

	/* This is 20 GiB to hash. */
	args.data = (uintptr_t)repeat("x", MIB);
	args.data_size = MIB;
	for (i = 0; i < MANY; i++) {
		offsets[i] = 0;
		lengths[i] = MIB;
	}
	interrupt_in(20000);
	done = run(fd, args);
	interrupt_in(0);
	CHECK(done > 0 && done < 4096);
	EQUAL(statistic("queries"), done);
}

TEST(stops_where_its_memory_ends)
{
	struct bloom_column_args good = numbers('+', 5, 8), args;
	int fd = duplex("");
	char *end = edge();

	FAILS(ioctl(fd, BLOOM_IOC_COLUMN, end - 8), EFAULT);
	args = good;
	args.data = (uintptr_t)memcpy(end - 12, (void *)(uintptr_t)good.data, 12);
	EQUAL(run(fd, args), 1);
	FAILS(run(fd, after(args, 1)), EFAULT);
	args.data = -PAGE;
	FAILS(run(fd, args), EFAULT);

	args = good;
	args.lengths = (uintptr_t)memcpy(end - 8, lengths, 8);
	EQUAL(run(fd, args), 2);
	FAILS(run(fd, after(args, 2)), EFAULT);
	args = good;
	args.offsets = (uintptr_t)memcpy(end - 12, offsets, 12);
	EQUAL(run(fd, args), 3);
	FAILS(run(fd, after(args, 3)), EFAULT);
	/* With no lengths, the third item lacks its end. */
	args.lengths = 0;
	EQUAL(run(fd, args), 2);
	FAILS(run(fd, after(args, 2)), EFAULT);
	EQUAL(items(fd, '?', NULL, 0, 5), 3);
}

TEST(claims_nothing_that_it_cannot_report)
{
	struct bloom_column_args args = numbers('@', 5, 8);
	int fd = duplex("");

	args.answers = (uintptr_t)edge();
	FAILS(run(fd, args), EFAULT);
	args.answers = -PAGE;
	FAILS(run(fd, args), EFAULT);
	EQUAL(statistic("adds"), 0);
}
