// SPDX-License-Identifier: GPL-2.0
/* A filter's turn, during which other writers wait. */
#include <poll.h>
#include <pthread.h>
#include <sys/uio.h>

#include "harness.h"

#define LAPSE	2.0
/* Long enough for a writer that does not wait to have finished. */
#define A_WHILE	200000

static double began;
static int fd;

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
	END_TURN(fd);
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
	END_TURN(fd);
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
	END_TURN(fd);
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
	END_TURN(fd);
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
	END_TURN(fd);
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
		END_TURN(fd);
		taken += room;
	}
	AT_MOST(1000, taken);
	EQUAL(fill(fd, '@', taken), 0);
}

/* The holder finds that x is new, and adds it. Whoever waits to claim x then has to lose. */
static void win_x(void)
{
	PUT(fd, "?x\n");
	GOT(fd, "0\n");
	PUT(fd, "+x\n");
	END_TURN(fd);
}

static void lose_x(void)
{
	FAILS(put(fd, "!x\n"), EEXIST);
}

TEST(goes_on_while_a_process_waits_on_its_file)
{
	begin();
	wait_until_blocked(IN_CHILD(lose_x()));
	win_x();
}

static void *lose_x_in_thread(void *thread_id)
{
	*(_Atomic pid_t *)thread_id = gettid();
	lose_x();
	return NULL;
}

TEST(goes_on_while_a_thread_waits_on_its_file)
{
	_Atomic pid_t thread_id = 0;
	pthread_t thread;

	begin();
	EQUAL(pthread_create(&thread, NULL, lose_x_in_thread, &thread_id), 0);
	while (!thread_id)
		usleep(1000);
	wait_until_blocked(thread_id);
	win_x();
	pthread_join(thread, NULL);
}

TEST(goes_on_while_a_writev_waits_on_its_file)
{
	struct iovec parts[] = { { "!", 1 }, { "x\n", 2 } };

	begin();
	wait_until_blocked(IN_CHILD(FAILS(writev(fd, parts, 2), EEXIST)));
	win_x();
}

TEST(goes_on_while_the_end_of_a_line_waits_on_its_file)
{
	begin();
	wait_until_blocked(IN_CHILD(PUT(fd, "@x"); PUT(fd, "\n"); GOT(fd, "1\n")));
	win_x();
}

static void lose_x_often(size_t times)
{
	char *answers = calloc(times + 1, 2);

	PUT(fd, repeat("@x\n", times));
	EQUAL(read(fd, answers, 2 * times + 1), 2 * times);
	CHECK(!strcmp(answers, repeat("1\n", times)));
}

TEST(goes_on_while_a_long_write_waits_on_its_file)
{
	begin();
	wait_until_blocked(IN_CHILD(lose_x_often(100000)));
	win_x();
}

static void lose_x_in_a_batch(void)
{
	uint8_t answer = 0;
	struct bloom_batch_args args = {
		.op = BLOOM_CLAIM, .items = (uintptr_t)"x", .items_size = 1,
		.answers = (uintptr_t)&answer, .answers_size = 1,
	};

	EQUAL(ioctl(fd, BLOOM_IOC_BATCH, &args), 0);
	CHECK(args.done == 1 && args.done_size == 1 && answer == 1);
}

TEST(goes_on_while_a_batch_waits_on_its_file)
{
	begin();
	wait_until_blocked(IN_CHILD(lose_x_in_a_batch()));
	win_x();
}

static void lose_x_in_a_column(void)
{
	uint8_t answer = 0;
	uint32_t offsets[] = { 0, 1 };
	struct bloom_column_args args = {
		.op = BLOOM_CLAIM, .data = (uintptr_t)"x", .data_size = 1,
		.offsets = (uintptr_t)offsets, .count = 1,
		.answers = (uintptr_t)&answer, .answers_size = 1,
	};

	EQUAL(ioctl(fd, BLOOM_IOC_COLUMN, &args), 0);
	CHECK(args.done == 1 && answer == 1);
}

TEST(goes_on_while_a_column_waits_on_its_file)
{
	begin();
	wait_until_blocked(IN_CHILD(lose_x_in_a_column()));
	win_x();
}

static void give_up_at_once(int file)
{
	struct iovec text = { "=old\n+x\n", 8 }, rest = { "+x\n", 3 };

	EQUAL(pwritev2(file, &text, 1, -1, RWF_NOWAIT), 5);
	FAILS(pwritev2(file, &rest, 1, -1, RWF_NOWAIT), EAGAIN);
	close(file);
}

TEST(refuses_a_write_that_must_not_wait)
{
	char answer[2];

	begin();
	BY_CHILD(give_up_at_once(fd));
	BY_CHILD(give_up_at_once(device(O_WRONLY)));
	win_x();
	FAILS(read(device(O_RDONLY), answer, 2), ECANCELED);
}

TEST(cannot_be_passed_by_splice)
{
	int ends[2];

	begin();
	EQUAL(pipe(ends), 0);
	PUT(ends[1], "+x\n");
	BY_CHILD(FAILS(splice(ends[0], NULL, fd, NULL, 3, 0), EINVAL));
	win_x();
}

static int ready_for(void)
{
	struct pollfd poller = { fd, POLLIN | POLLOUT };

	AT_MOST(0, poll(&poller, 1, 0));
	return poller.revents;
}

TEST(keeps_no_poll_waiting_behind_a_writer)
{
	begin();
	wait_until_blocked(IN_CHILD(lose_x()));
	BY_CHILD(EQUAL(ready_for(), POLLOUT));
	win_x();
}

TEST(keeps_no_read_waiting_behind_a_writer)
{
	begin();
	PUT(fd, "?old\n");
	wait_until_blocked(IN_CHILD(lose_x()));
	BY_CHILD(GOT(fd, "1\n"));
	win_x();
}

TEST(keeps_no_question_waiting_behind_a_writer)
{
	begin();
	wait_until_blocked(IN_CHILD(lose_x()));
	BY_CHILD(PUT(fd, "=old\n?old\n"); GOT(fd, "1\n"));
	win_x();
}

TEST(keeps_no_read_waiting_for_a_claim_that_was_left)
{
	char answer[2];

	begin();
	BY_CHILD(PUT(fd, "@x"));
	BY_CHILD(FAILS(read(fd, answer, 2), EAGAIN); EQUAL(ready_for(), POLLOUT));
	items(fd, '+', "x", 0, 1);
	END_TURN(fd);
	EQUAL(ready_for(), POLLIN | POLLOUT);
	GOT(fd, "1\n");
}

TEST(lets_a_reader_have_other_answers_before_a_claim_that_was_left)
{
	pid_t reader;

	begin();
	/* The holder's unfinished line keeps it from continuing the one that is left. */
	PUT(fd, "+a");
	BY_CHILD(PUT(fd, "@x"));
	fcntl(fd, F_SETFL, 0);
	reader = IN_CHILD(GOT(fd, "1\n"));
	wait_until_asleep(reader);
	PUT(fd, "\n?a\n");
	EQUAL(status_of(reader), 0);

	wait_until_asleep(IN_CHILD(GOT(fd, "0\n")));
	END_TURN(fd);
	begin_turn(fd);
	ASK("?x\n", "1\n");
	END_TURN(fd);
}

/* The other thread cannot read its answer before the turn ends, so waiting for that is no use. */
static void ask_behind_a_waiter(void)
{
	EQUAL(ready_for(), POLLIN | POLLOUT);
	FAILS(put(fd, "?x\n"), EBUSY);
	fcntl(fd, F_SETFL, 0);
	FAILS(put(fd, "?x\n"), EBUSY);
	FAILS(put(fd, "=x\n"), ENOENT);
	PUT(fd, "+x\n");
	END_TURN(fd);
}

TEST(is_not_spent_waiting_for_a_writer_to_read)
{
	begin();
	wait_until_blocked(IN_CHILD(PUT(fd, "?old\n@x\n"); GOT(fd, "1\n1\n")));
	ask_behind_a_waiter();
}

TEST(is_not_spent_waiting_for_the_next_holder_to_read)
{
	begin();
	wait_until_blocked(IN_CHILD(PUT(fd, "?old\n"); begin_turn(fd); GOT(fd, "1\n")));
	ask_behind_a_waiter();
}

TEST(includes_its_holders_last_line_and_no_other)
{
	insmod("");
	fd = device(O_WRONLY);
	PUT(fd, "+");
	BY_CHILD(PUT(fd, "@x"));
	begin_turn(fd);
	/* This makes the holder's line the newer one, and lines otherwise end oldest first. */
	PUT(fd, "x");
	close(fd);
	GOT(device(O_RDONLY), "1\n");
}

TEST(keeps_a_last_line_waiting_even_if_the_closer_is_killed)
{
	int other, ends[2];
	pid_t closer;

	begin();
	other = device(O_WRONLY);
	BY_CHILD(PUT(other, "+last"));
	EQUAL(pipe(ends), 0);
	closer = IN_CHILD(GOT(ends[0], "close"); close(other));
	close(other);
	wait_until_asleep(closer);
	PUT(ends[1], "close");
	kill(wait_until_blocked(closer), SIGKILL);
	usleep(A_WHILE);
	ASK("?last\n", "0\n");
	END_TURN(fd);
	EQUAL(status_of(closer), SIGKILL);
	ASK("?last\n", "1\n");
}

TEST(goes_on_when_its_holder_takes_it_again)
{
	begin();
	wait_until_blocked(IN_CHILD(FAILS(put(device(O_WRONLY), "!x\n"), EEXIST)));
	begin_turn(fd);
	win_x();
}

TEST(lapses_however_often_its_holder_takes_it_again)
{
	pid_t taker;

	begin();
	taker = wait_until_blocked(IN_CHILD(fd = device(O_RDWR); begin_turn(fd); win_x()));
	while (waitpid(taker, NULL, WNOHANG) != taker) {
		begin_turn(fd);
		usleep(10000);
	}
	ASK("?x\n", "1\n");
}

static void take_a_turn_as(int place, int *turns)
{
	begin_turn(fd);
	EQUAL(++*turns, place);
	END_TURN(fd);
}

TEST(goes_to_those_who_wait_in_order)
{
	int place, *turns = shared(sizeof(*turns));

	begin();
	for (place = 1; place <= 3; place++)
		wait_until_blocked(IN_CHILD(take_a_turn_as(place, turns)));
	END_TURN(fd);
	take_a_turn_as(place, turns);
}
