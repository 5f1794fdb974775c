// SPDX-License-Identifier: GPL-2.0
/* Large writes, which the module reads straight from the writer's pages. */
#include <sys/sysinfo.h>
#include <sys/uio.h>

#include "harness.h"

#define PAGE	4096
#define LINES	9000
#define SIZE	(LINES * 9)
#define ROOM	(32 * PAGE)

static int fd;

/* Memory that is all line ends, so that a byte too many would show. */
static char *begin(void)
{
	insmod("n=1M p=1e-9");
	fd = device(O_RDWR | O_NONBLOCK);
	items(fd, BLOOM_ADD, "%07lu", 0, LINES);
	return memset(shared(ROOM), '\n', ROOM);
}

/* SIZE bytes of questions, in which every third item is absent. */
static void make_lines(char *to)
{
	int i;

	for (i = 0; i < LINES; i++, to += 9)
		to[sprintf(to, "?%07d", i % 3 ? i : i + LINES)] = '\n';
}

static void expect_answers(int count)
{
	static char answers[2 * LINES + 2];
	int i;

	EQUAL(read(fd, answers, sizeof(answers)), 2 * count);
	for (i = 0; i < count; i++)
		EQUAL(answers[2 * i], i % 3 ? '1' : '0');
}

TEST(may_start_anywhere_and_continue_a_line)
{
	char *memory = begin();
	int offset, held;

	for (offset = PAGE - 130; offset < PAGE + 2; offset++) {
		char *text = memory + offset;

		CONTEXT("offset %d", offset);
		held = 9 + offset % 9;
		make_lines(text - held);
		EQUAL(write(fd, text - held, held), held);
		memset(text - held, '\n', held);
		EQUAL(write(fd, text, SIZE - held), SIZE - held);
		expect_answers(LINES);
	}
}

TEST(may_be_in_segments_of_any_size)
{
	char *text = begin();
	struct iovec parts[] = {
		{ text, 5 }, { text + 5, 70001 }, { text + 70006, 200 },
		{ text + 70206, SIZE - 70206 },
	};

	make_lines(text);
	EQUAL(writev(fd, parts, ARRAY_SIZE(parts)), SIZE);
	expect_answers(LINES);
	EQUAL(write(fd, text, 3), 3);
	parts[0] = (struct iovec){ text + 3, 20001 };
	parts[1] = (struct iovec){ text + 20004, 50002 };
	EQUAL(writev(fd, parts, ARRAY_SIZE(parts)), SIZE - 3);
	expect_answers(LINES);
}

TEST(stop_at_a_hole)
{
	char *text = begin();

	make_lines(text + 1);
	EQUAL(munmap(text + 9 * PAGE, PAGE), 0);
	EQUAL(write(fd, text + 1, SIZE), 9 * PAGE - 9);
	expect_answers(PAGE - 1);
	FAILS(write(fd, text + 9 * PAGE, 5 * PAGE), EFAULT);
}

TEST(stop_short_before_a_bad_line)
{
	char *text = begin() + 37;

	make_lines(text);
	text[8000 * 9] = '-';
	EQUAL(write(fd, text, SIZE), 8000 * 9);
	expect_answers(8000);
}

/* The CPU can read write-only memory, but the kernel does not hand its pages out. */
TEST(that_cannot_be_looked_up_are_copied)
{
	char *text = begin();

	make_lines(text);
	EQUAL(mprotect(text + 5 * PAGE, ROOM - 5 * PAGE, PROT_WRITE), 0);
	EQUAL(write(fd, text, SIZE), SIZE);
	expect_answers(LINES);
}

static long free_bytes(void)
{
	struct sysinfo info;

	sysinfo(&info);
	return info.freeram * info.mem_unit;
}

TEST(are_let_go_again)
{
	long i, before = (begin(), free_bytes());

	for (i = 0; i < 16; i++) {
		char *text = shared(4 * MIB);

		memset(text, 'x', 4 * MIB);
		for (char *line = text; line < text + 4 * MIB; line += PAGE) {
			line[0] = '+';
			line[PAGE - 1] = '\n';
		}
		EQUAL(write(fd, text, 4 * MIB), 4 * MIB);
		munmap(text, 4 * MIB);
	}
	AT_MOST(before - free_bytes(), 32 * MIB);
}

/* The end in the middle of each line comes and goes. */
static void keep_changing(char *text)
{
	long i;

	for (i = 0;; i++)
		__sync_fetch_and_xor(&text[i % LINES * 9 + 4], 1);
}

/* However the writer changes its bytes meanwhile, it gets an answer for each line that it wrote. */
TEST(may_change_during_the_write)
{
	char *text = begin();
	static char answers[2 * SIZE];
	pid_t changer;
	long i;

	for (i = 0; i < SIZE; i += 9)
		memcpy(text + i, "?000\n?00", 8);
	changer = IN_CHILD(keep_changing(text));
	for (i = 0; i < 50; i++) {
		ssize_t got;

		EQUAL(write(fd, text, SIZE), SIZE);
		got = read(fd, answers, sizeof(answers));
		CHECK(got >= 2 * LINES && got <= 4 * LINES && !memchr(answers, '1', got));
	}
	kill(changer, SIGKILL);
	waitpid(changer, NULL, 0);
}
