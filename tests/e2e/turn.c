// SPDX-License-Identifier: GPL-2.0
/* A filter's turn, during which other writers wait. */
#include <pthread.h>

#include "harness.h"

#define LAPSE	2.0
/* Long enough for a writer that does not wait to have finished. */
#define A_WHILE	200000

static double began;
static int fd;

static uint64_t begin_turn(int file)
{
	uint64_t room;

	EQUAL(ioctl(file, BLOOM_IOC_BEGIN_TURN, &room), 0);
	return room;
}

static void begin(void)
{
	fd = duplex("n=1000 kind=fingerprint seed=1");
	PUT(fd, "+old\n");
	began = seconds();
	begin_turn(fd);
}

static void is_waiting(pid_t child)
{
	usleep(A_WHILE);
	EQUAL(waitpid(child, NULL, WNOHANG), 0);
}

static void nobody_waited_for_a_lapse(void)
{
	reap_all();
	AT_MOST(seconds() - began, LAPSE - 0.1);
}

TEST(makes_other_writers_wait)
{
	pid_t last;

	begin();
	IN_CHILD(PUT(device(O_WRONLY), "+added\n"));
	IN_CHILD(PUT(device(O_WRONLY), "-old\n"));
	IN_CHILD(EQUAL(items(device(O_RDWR), '@', NULL, 0, 100), 100));
	last = IN_CHILD(fd = device(O_RDWR); PUT(fd, "@ours\n"); GOT(fd, "1\n"));
	is_waiting(last);
	EQUAL(waitpid(-1, NULL, WNOHANG), 0);
	ASK("?added\n?old\n@ours\n", "0\n1\n0\n");
	EQUAL(items(fd, '@', NULL, 0, 100), 0);
	EQUAL(ioctl(fd, BLOOM_IOC_END_TURN), 0);
	nobody_waited_for_a_lapse();
	ASK("?added\n?old\n", "1\n0\n");
}

TEST(keeps_no_question_waiting)
{
	begin();
	is_waiting(IN_CHILD(PUT(device(O_WRONLY), "+new\n")));
	BY_CHILD(ASK("?old\n?new\n", "1\n0\n"));
	BY_CHILD(EQUAL(items(device(O_RDONLY), '?', NULL, 0, 100), 0));
	BY_CHILD(EQUAL(statistic("items"), 1); save(device(O_RDONLY)));
	EQUAL(ioctl(fd, BLOOM_IOC_END_TURN), 0);
	nobody_waited_for_a_lapse();
}

static void *claim_one(void *unused)
{
	FAILS(ioctl(fd, BLOOM_IOC_END_TURN), ETIMEDOUT);
	EQUAL(items(fd, '@', NULL, 0, 1), 1);
	return NULL;
}

TEST(is_one_threads)
{
	pthread_t thread;

	begin();
	IN_CHILD(claim_one(NULL));
	EQUAL(pthread_create(&thread, NULL, claim_one, NULL), 0);
	usleep(A_WHILE);
	EQUAL(items(fd, '@', NULL, 0, 1), 0);
	EQUAL(ioctl(fd, BLOOM_IOC_END_TURN), 0);
	pthread_join(thread, NULL);
	nobody_waited_for_a_lapse();
}

TEST(lapses_after_two_seconds)
{
	begin();
	BY_CHILD(PUT(device(O_WRONLY), "+new\n"));
	AT_MOST(LAPSE - 0.1, seconds() - began);
	AT_MOST(seconds() - began, LAPSE + 1);
	FAILS(ioctl(fd, BLOOM_IOC_END_TURN), ETIMEDOUT);
}

TEST(that_has_lapsed_cannot_end_the_next)
{
	int other;

	begin();
	other = device(O_RDWR);
	BY_CHILD(begin_turn(other));
	AT_MOST(LAPSE - 0.1, seconds() - began);
	began = seconds();
	FAILS(ioctl(fd, BLOOM_IOC_END_TURN), ETIMEDOUT);
	close(fd);
	is_waiting(IN_CHILD(close(other); PUT(device(O_WRONLY), "+new\n")));
	close(other);
	nobody_waited_for_a_lapse();
}

TEST(ends_when_its_file_is_closed)
{
	pid_t child;

	begin();
	child = IN_CHILD(close(fd); PUT(device(O_WRONLY), "+new\n"));
	close(device(O_RDWR));
	is_waiting(child);
	close(fd);
	nobody_waited_for_a_lapse();

	began = seconds();
	EQUAL(status_of(IN_CHILD(begin_turn(device(O_RDWR)); raise(SIGKILL))), SIGKILL);
	ASK("@new\n@newer\n", "1\n0\n");
	nobody_waited_for_a_lapse();
}

TEST(lets_waiting_writers_in_before_the_next)
{
	begin();
	is_waiting(IN_CHILD(PUT(device(O_WRONLY), "+new\n")));
	EQUAL(ioctl(fd, BLOOM_IOC_END_TURN), 0);
	begin_turn(fd);
	ASK("?new\n", "1\n");
	nobody_waited_for_a_lapse();
}

TEST(lets_those_who_wait_be_killed)
{
	pid_t writer, taker;

	begin();
	writer = IN_CHILD(PUT(device(O_WRONLY), "+new\n"));
	taker = IN_CHILD(begin_turn(device(O_RDWR)));
	is_waiting(taker);
	CHECK(!kill(writer, SIGKILL) && !kill(taker, SIGKILL));
	CHECK(status_of(writer) == SIGKILL && status_of(taker) == SIGKILL);
	EQUAL(ioctl(fd, BLOOM_IOC_END_TURN), 0);
	begin_turn(fd);
	ASK("?new\n", "0\n");
	nobody_waited_for_a_lapse();
}

TEST(that_is_refused_holds_nobody_up)
{
	uint64_t room;

	fd = duplex("");
	began = seconds();
	FAILS(ioctl(device(O_RDONLY), BLOOM_IOC_BEGIN_TURN, &room), EBADF);
	FAILS(ioctl(fd, BLOOM_IOC_BEGIN_TURN, NULL), EFAULT);
	IN_CHILD(PUT(device(O_WRONLY), "+new\n"));
	nobody_waited_for_a_lapse();
}

TEST(tells_the_room_that_claims_have)
{
	uint64_t room, taken = 0;

	fd = duplex("n=1000 p=1e-9 grow=0 seed=1");
	while ((room = begin_turn(fd))) {
		EQUAL(items(fd, '@', NULL, taken, room), 0);
		EQUAL(ioctl(fd, BLOOM_IOC_END_TURN), 0);
		taken += room;
	}
	AT_MOST(1000, taken);
	EQUAL(fill(fd, '@', taken), 0);
}
