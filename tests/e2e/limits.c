// SPDX-License-Identifier: GPL-2.0
/* Calls that are huge or interrupted, and answers that are never read. */
#include <poll.h>

#include "harness.h"

#define OVER	(BLOOM_MAX_UNREAD + 1000)

TEST(unread_answers_make_a_write_wait)
{
	char *questions = repeat("?\n", OVER), some[2000];
	struct pollfd poller = { .events = POLLOUT };

	insmod("");
	poller.fd = device(O_RDWR | O_NONBLOCK);
	EQUAL(put(poller.fd, questions), 2 * BLOOM_MAX_UNREAD);
	FAILS(put(poller.fd, "@a\n"), EAGAIN);
	EQUAL(poll(&poller, 1, 0), 0);
	fcntl(poller.fd, F_SETFL, 0);
	IN_CHILD(wait_until_asleep(getppid());
		 EQUAL(read(poller.fd, some, sizeof(some)), sizeof(some)));
	EQUAL(write(poller.fd, questions, 2000), 2000);
	reap_all();
	EQUAL(statistic("queries"), OVER);
	EQUAL(statistic("adds"), 0);
}

TEST(unread_answers_fail_a_write_only_file)
{
	char *text = repeat("?\n", OVER);
	int fd;

	insmod("");
	fd = device(O_WRONLY);
	EQUAL(put(fd, text), 2 * BLOOM_MAX_UNREAD);
	FAILS(put(fd, "?\n"), ENOBUFS);
	close(fd);
	fd = device(O_RDONLY);
	EQUAL(read(fd, text, 2 * OVER), 2 * BLOOM_MAX_UNREAD);
	FAILS(read(fd, text, 2), ENOBUFS);
}

static void leave_answers(const char *questions)
{
	int fd = device(O_WRONLY);

	PUT(fd, questions);
	close(fd);
}

/* Each child's answers fall to this process when it exits. */
static void abandon_answers(void)
{
	int i;

	become(1001);
	leave_answers("?oldest\n");
	for (i = 0; i < 1024; i++)
		waitpid(IN_CHILD(leave_answers("?a\n")), NULL, 0);
	FAILS(read(device(O_RDONLY), &i, 1), ENOTUNIQ);
	FAILS(read(device(O_RDONLY), &i, 1), ENODATA);
}

TEST(abandoned_answers_evict_only_their_users_own)
{
	insmod("");
	chmod("/dev/bloom", 0666);
	leave_answers("@a\n?a\n");
	IN_CHILD(abandon_answers());
	reap_all();
	GOT(device(O_RDONLY), "0\n1\n");
}

TEST(abandoned_answers_are_limited_in_bytes)
{
	char *questions = repeat("?\n", 9000000);
	int i;

	insmod("");
	leave_answers(questions);
	for (i = 0; i < 16; i++)
		wait_until_asleep(IN_CHILD(leave_answers(questions); pause()));
	FAILS(read(device(O_RDONLY), questions, 2), ENOBUFS);
	signal(SIGTERM, SIG_IGN);
	kill(0, SIGTERM);
	while (wait(NULL) > 0)
		;
}

static void hold_answers(const char *questions, _Atomic int *held)
{
	for (join_cgroup("16M"); *held < 40 && put(device(O_RDWR), questions) > 0;)
		++*held;
}

TEST(answers_are_charged_to_their_asker)
{
	_Atomic int *held = shared(sizeof(*held));
	char *questions = repeat("?\n", 5000000);
	int i;

	begin_hogging();
	leave_answers("@a\n");
	for (i = 0; i < 4; i++)
		waitpid(IN_CHILD(join_cgroup("16M"); leave_answers(questions)), NULL, 0);
	AT_MOST(4 * MIB, read_number(CGROUP "hog/memory.current"));
	waitpid(IN_CHILD(hold_answers(questions, held)), NULL, 0);
	AT_MOST(2, *held);
	AT_MOST(*held, 12);
	GOT(device(O_RDONLY), "0\n");
}

TEST(signals_make_no_claim_twice)
{
	const size_t count = 10000000;
	char *text = malloc(count * 10 + 1);
	size_t i, done, calls = 0;
	int fd;

	insmod("n=10M p=1e-9 seed=1");
	fd = device(O_RDWR);
	for (i = 0; i < count; i++)
		sprintf(text + 10 * i, "@%08zu\n", i);
	interrupt_in(2000);
	for (done = 0; done < count * 10; calls++) {
		ssize_t some = write(fd, text + done, count * 10 - done);

		CHECK(some > 0 || errno == EINTR);
		done += some > 0 ? some : 0;
	}
	interrupt_in(0);
	AT_MOST(3, calls);
	EQUAL(statistic("queries"), count);
	EQUAL(read(fd, text, count * 10), count * 2);
	CHECK(!memchr(text, '1', count * 2));
}

TEST(a_signal_leaves_no_half_line_to_be_done)
{
	char *text = repeat("+a line of 21 bytes..\n", 5000000);
	ssize_t done;
	int fd;

	insmod("");
	fd = device(O_WRONLY);
	interrupt_in(2000);
	do
		done = put(fd, text);
	while (done < 0 || !text[done]);
	interrupt_in(0);
	close(fd);
	EQUAL(statistic("items"), 1);
	EQUAL(text[done - 1], '\n');
	fd = device(O_RDONLY);
	FAILS(read(fd, text, 2), ECANCELED);
}

/* The write that would have finished it is interrupted while it waits for room. */
TEST(a_line_is_dropped_if_its_writer_gives_up)
{
	int fd = duplex("");

	PUT(fd, "@half");
	BY_CHILD(put(fd, repeat("?\n", OVER)));
	fcntl(fd, F_SETFL, 0);
	interrupt_in(20000);
	FAILS(put(fd, " and the rest\n"), EINTR);
	interrupt_in(0);
	BY_CHILD(get(fd));
	close(fd);
	ASK("?half\n", "0\n");
}

TEST(a_write_of_1_gib_can_be_killed)
{
	const size_t lines = 1 << 29;
	char *text = mmap(NULL, 2 * lines, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int i, piece = memfd_create("lines", 0);
	pid_t writer;

	PUT(piece, repeat("+\n", MIB / 2));
	for (i = 0; i < 1024; i++)
		CHECK(mmap(text + i * MIB, MIB, PROT_READ, MAP_SHARED | MAP_FIXED, piece, 0) ==
		      text + i * MIB);
	insmod("m=1Mi k=64");
	writer = IN_CHILD(EQUAL(write(device(O_WRONLY), text, 2 * lines), 0));
	while (!statistic("adds"))
		usleep(1000);
	kill(writer, SIGKILL);
	waitpid(writer, NULL, 0);
	AT_MOST(statistic("adds"), lines / 20);
}
