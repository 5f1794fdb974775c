// SPDX-License-Identifier: GPL-2.0
/* Threads that share one open file. */
#include <pthread.h>
#include <sched.h>

#include "harness.h"

#define THREADS	4
#define ROUNDS	1000

static int fd;

static void begin(void)
{
	insmod("n=100k p=1e-9");
	fd = device(O_RDWR);
	PUT(fd, "+yes\n");
}

static void run_threads(void *(*work)(void *), long count)
{
	pthread_t threads[THREADS];
	long i;

	for (i = 0; i < count; i++)
		EQUAL(pthread_create(&threads[i], NULL, work, (void *)i), 0);
	while (i--)
		pthread_join(threads[i], NULL);
}

static void *ask_and_read(void *number)
{
	bool present = (long)number % 2;
	char text[16];
	int i;

	for (i = 0; i < ROUNDS; i++) {
		PUT(fd, present ? "?yes\n" : "?no\n");
		if (i % 16 == (long)number)
			sched_yield();
		EQUAL(read(fd, text, sizeof(text)), 2);
		EQUAL(*text, '0' + present);
	}
	return NULL;
}

TEST(that_each_write_then_read_get_their_own)
{
	begin();
	run_threads(ask_and_read, THREADS);
}

static _Atomic int wins[ROUNDS];

static void *claim_by_writing(void *unused)
{
	char text[16];
	int i;

	for (i = 0; i < ROUNDS; i++) {
		sprintf(text, "!%d\n", i);
		if (put(fd, text) < 0)
			EQUAL(errno, EEXIST);
		else
			wins[i]++;
		*text = '=';
		PUT(fd, text);
	}
	return NULL;
}

TEST(that_claim_by_writing_win_each_item_once)
{
	int i;

	begin();
	/* Such lines do not wait for this answer to be read. */
	PUT(fd, "?yes\n");
	run_threads(claim_by_writing, THREADS);
	for (i = 0; i < ROUNDS; i++)
		EQUAL(wins[i], 1);
	GOT(fd, "1\n");
}

/* Each write takes several chunks, between which the others get in. */
static void *write_long_texts(void *number)
{
	char *text = malloc(MIB), *at = text;
	long i;

	for (i = 0; i < 20000; i++)
		at += sprintf(at, "+%040ld\n", (long)number * 20000 + i);
	PUT(fd, text);
	return NULL;
}

TEST(that_write_whole_lines_never_mix_them)
{
	begin();
	run_threads(write_long_texts, THREADS);
	EQUAL(items(fd, '?', "%040lu", 0, THREADS * 20000), THREADS * 20000);
	EQUAL(statistic("adds"), THREADS * 20000 + 1);
}

static void *write_or_read(void *reading)
{
	char text[7];
	int i;

	for (i = 0; i < ROUNDS && !reading; i++)
		PUT(fd, "?yes\n?no\n?no\n");
	for (i = 0; i < ROUNDS && reading; i++)
		CHECK(read(fd, text, 6) == 6 && !memcmp(text, "1\n0\n0\n", 6));
	return NULL;
}

TEST(one_may_write_and_another_read)
{
	begin();
	run_threads(write_or_read, 2);
}

/* A pool of one thread, which lives on and does nothing else. A job is a text, or NULL to read. */
static int jobs[2], results[2];

struct result {
	ssize_t size;
	int error;
	char text[16];
};

static void *serve(void *unused)
{
	const char *text;

	while (read(jobs[0], &text, sizeof(text)) > 0) {
		struct result result = { };

		result.size = text ? put(fd, text) : read(fd, result.text, sizeof(result.text) - 1);
		result.error = errno;
		EQUAL(write(results[1], &result, sizeof(result)), sizeof(result));
	}
	return NULL;
}

static struct result pool(const char *text)
{
	struct result result;
	pthread_t thread;

	if (!jobs[0])
		CHECK(!pipe(jobs) && !pipe(results) && !pthread_create(&thread, NULL, serve, NULL));
	EQUAL(write(jobs[1], &text, sizeof(text)), sizeof(text));
	EQUAL(read(results[0], &result, sizeof(result)), sizeof(result));
	errno = result.error;
	return result;
}

TEST(share_their_unfinished_line)
{
	begin();
	PUT(fd, "+al");
	EQUAL(pool("ice\n+a").size, 6);
	PUT(fd, "-b\n?alice\n?a-b\n?no\n");
	CHECK(!strcmp(pool(NULL).text, "1\n1\n0\n"));
}

TEST(get_an_error_while_another_leaves_its_answers_unread)
{
	begin();
	PUT(fd, "?yes\n");
	FAILS(pool("@no\n").size, EBUSY);
	GOT(fd, "1\n");
	EQUAL(pool("@no\n").size, 4);
	CHECK(!strcmp(pool(NULL).text, "0\n"));
}

static void *ask_and_leave(void *unused)
{
	PUT(fd, "?yes\n");
	return NULL;
}

TEST(do_not_take_a_dead_ones_answer_for_their_own)
{
	begin();
	run_threads(ask_and_leave, 1);
	GOT(fd, "1\n");
	run_threads(ask_and_leave, 1);
	PUT(fd, "?no\n");
	FAILS(read(fd, &fd, 2), ENOTUNIQ);
	GOT(fd, "0\n");
}
