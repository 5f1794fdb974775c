// SPDX-License-Identifier: GPL-2.0
/* Processes that share one open file: each gets the right result, or an error. */
#include <poll.h>
#include <sched.h>

#include "harness.h"

#define WORKERS	4

static void dismiss(pid_t child)
{
	kill(child, SIGKILL);
	EQUAL(status_of(child), SIGKILL);
}

TEST(living_writers_keep_their_own_lines)
{
	int fd = duplex("");

	PUT(fd, "+al");
	BY_CHILD(PUT(fd, "+bob\n"); FAILS(put(fd, "ex\n"), EINVAL));
	PUT(fd, "ice\n");
	ASK("?alice\n?bob\n?al+bob\n?alex\n", "1\n1\n0\n0\n");
	EQUAL(statistic("adds"), 2);
}

/* As stdio does it: whatever fills the buffer is written, wherever the line has got to. */
static void write_through_a_buffer(int fd, int worker)
{
	FILE *file = fdopen(fd, "w");
	int i;

	for (i = 0; i < 20000; i++) {
		fprintf(file, "+%d\n", worker * 20000 + i);
		if (i % 500 == 0)
			sched_yield();
	}
	EQUAL(fclose(file), 0);
}

TEST(buffered_writers_lose_nothing)
{
	int fd, i;

	insmod("n=100k p=1e-9");
	fd = device(O_WRONLY);
	for (i = 0; i < WORKERS; i++)
		IN_CHILD(write_through_a_buffer(fd, i));
	reap_all();
	EQUAL(items(fd, '?', "%lu", 0, WORKERS * 20000), WORKERS * 20000);
	EQUAL(statistic("adds"), WORKERS * 20000);
}

TEST(the_next_writer_continues_an_exited_ones_line)
{
	int fd = duplex("");

	BY_CHILD(PUT(fd, "+bob\n+car"));
	BY_CHILD(PUT(fd, "ol\n?bob\n?carol\n?car"));
	BY_CHILD(GOT(fd, "1\n1\n"); GOT(fd, "0\n"));
}

TEST(a_write_that_might_start_a_line_fails_and_the_left_one_is_dropped)
{
	static const char *const starts[] = { "+5\n", "-5\n", "?5\n", "@5\n", "!5\n", "=5\n",
					      "\xef\xbb\xbf+5\n" };
	int fd = duplex("kind=fingerprint");
	size_t i;

	PUT(fd, "+5\n");
	for (i = 0; i < ARRAY_SIZE(starts); i++) {
		CONTEXT("%s", starts[i]);
		BY_CHILD(PUT(fd, "+"));
		FAILS(put(fd, starts[i]), ENOTUNIQ);
		PUT(fd, "?5\n");
		GOT(fd, "1\n");
	}
	close(fd);
	EQUAL(statistic("adds") + statistic("deletes"), 1);
}

TEST(a_writer_that_is_stopped_in_mid_line_goes_on)
{
	int status, fd = duplex("");
	pid_t writer = IN_CHILD(PUT(fd, "+al"); raise(SIGSTOP); PUT(fd, "ice\n+bob"));

	EQUAL(waitpid(writer, &status, WUNTRACED), writer);
	PUT(fd, "+carol\n");
	FAILS(read(fd, &status, 2), EAGAIN);
	kill(writer, SIGCONT);
	EQUAL(status_of(writer), 0);
	close(fd);
	ASK("?alice\n?bob\n?carol\n?al\n", "1\n1\n1\n0\n");
}

TEST(the_last_line_of_a_stopped_writer_counts_at_the_last_close)
{
	int status, fd = duplex("");
	pid_t writer = IN_CHILD(PUT(fd, "+alice"); close(fd); raise(SIGSTOP));

	EQUAL(waitpid(writer, &status, WUNTRACED), writer);
	close(fd);
	ASK("?alice\n", "1\n");
	dismiss(writer);
}

TEST(a_last_line_that_is_refused_late_is_an_error)
{
	int fd = duplex("");

	BY_CHILD(PUT(fd, "@a"));
	EQUAL(control(fd, BLOOM_IOC_SEAL, "", ""), 0);
	FAILS(read(fd, &fd, 2), EROFS);
	PUT(fd, "?a\n");
	GOT(fd, "0\n");
}

TEST(a_refused_line_stops_only_its_writer)
{
	int fd = duplex("");

	PUT(fd, repeat("+", MIB));
	FAILS(put(fd, "+rest\n"), EMSGSIZE);
	BY_CHILD(PUT(fd, "@a\n"); GOT(fd, "0\n"));
	FAILS(put(fd, "+next\n"), EMSGSIZE);
}

static void claim_all(int fd, _Atomic int *wins)
{
	char line[16];
	int i;

	for (i = 0; i < 2000; i++) {
		sprintf(line, "@%d\n", i);
		PUT(fd, line);
		if (i % 50 == 0)
			sched_yield();
		EQUAL(read(fd, line, sizeof(line)), 2);
		wins[i] += *line == '0';
	}
}

TEST(forked_workers_win_each_item_once)
{
	_Atomic int *wins = shared(2000 * sizeof(*wins));
	int fd, i;

	insmod("n=10k p=1e-9");
	fd = device(O_RDWR);
	for (i = 0; i < WORKERS; i++)
		IN_CHILD(claim_all(fd, wins));
	reap_all();
	for (i = 0; i < 2000; i++)
		EQUAL(wins[i], 1);
}

static void ask_in_pieces(int fd, bool present, _Atomic int *rounds)
{
	char text[16];

	for (;; ++*rounds) {
		PUT(fd, "+whole");
		PUT(fd, present ? " line\n?y" : " line\n?n");
		PUT(fd, present ? "es\n" : "o\n");
		/* It is told of what a killed worker has left. */
		if (read(fd, text, sizeof(text)) < 0) {
			EQUAL(errno, ENOTUNIQ);
			EQUAL(read(fd, text, sizeof(text)), 2);
		}
		EQUAL(*text, '0' + present);
	}
}

TEST(workers_are_not_misled_when_others_are_killed)
{
	_Atomic int *rounds = shared(sizeof(*rounds));
	pid_t workers[WORKERS];
	int fd, i;

	insmod("");
	fd = device(O_RDWR);
	PUT(fd, "+yes\n+whole line\n");
	for (i = 0; i < 60 + WORKERS; i++) {
		if (i >= WORKERS) {
			usleep(random() % 5000);
			dismiss(workers[i % WORKERS]);
		}
		if (i < 60)
			workers[i % WORKERS] = IN_CHILD(ask_in_pieces(fd, i % 2, rounds));
	}
	close(fd);
	AT_MOST(1, *rounds);
	EQUAL(statistic("items"), 2);
}

static void ask_in_vain(int fd)
{
	struct pollfd poller = { fd, POLLOUT };
	double start;

	EQUAL(poll(&poller, 1, 0), 0);
	FAILS(put(fd, "?b\n"), EAGAIN);
	EQUAL(put(fd, "+c\n!d\n@b\n"), 6);
	fcntl(fd, F_SETFL, 0);
	start = seconds();
	FAILS(put(fd, "@b\n"), EBUSY);
	AT_MOST(1.9, seconds() - start);
}

TEST(questions_wait_while_the_queue_is_a_living_askers)
{
	struct pollfd poller = { duplex(""), POLLOUT };
	int fd = poller.fd;

	PUT(fd, "+a\n?a\n");
	BY_CHILD(ask_in_vain(fd));
	EQUAL(poll(&poller, 1, 0), 1);
	GOT(fd, "1\n");
	ASK("?b\n?c\n?d\n", "0\n1\n1\n");
}

TEST(a_wait_goes_on_while_the_other_makes_progress)
{
	int i, fd = duplex("");
	char answer[2];
	pid_t waiter;

	fcntl(fd, F_SETFL, 0);
	PUT(fd, "+a\n?a\n?a\n?a\n?a\n");
	waiter = IN_CHILD(PUT(fd, "?b\n"); GOT(fd, "0\n"));
	for (i = 0; i < 4; i++) {
		usleep(800000);
		CHECK(read(fd, answer, 2) == 2 && *answer == '1');
	}
	EQUAL(status_of(waiter), 0);
}

TEST(a_waiting_writer_wakes_when_the_asker_exits)
{
	struct pollfd poller = { duplex(""), POLLOUT };
	int fd = poller.fd;

	IN_CHILD(PUT(fd, "?a\n"); close(fd); usleep(300000));
	while (!statistic("queries"))
		usleep(1000);
	EQUAL(poll(&poller, 1, 20000), 1);
	PUT(fd, "?b\n");
}

TEST(a_dead_askers_answers_are_not_taken_for_ones_own)
{
	int fd = duplex("");

	PUT(fd, "+a\n");
	BY_CHILD(PUT(fd, "?a\n"));
	BY_CHILD(PUT(fd, "?a\n"));
	PUT(fd, "?b\n");
	FAILS(read(fd, &fd, 2), ENOTUNIQ);
	GOT(fd, "0\n");
	/* With no question of its own left, it reads for its child. */
	BY_CHILD(PUT(fd, "?a\n"));
	GOT(fd, "1\n");
}

TEST(a_process_that_only_reads_gets_all_in_order)
{
	int fd = duplex("");

	BY_CHILD(PUT(fd, "+a\n?a\n"));
	BY_CHILD(PUT(fd, "?b\n"));
	PUT(fd, "?a\n");
	BY_CHILD(GOT(fd, "1\n0\n1\n"));
	PUT(fd, "?b\n");
	GOT(fd, "0\n");
}

static void leave_a_question_soon(int fd)
{
	IN_CHILD(wait_until_asleep(getppid()); PUT(fd, "?a"); close(fd); usleep(300000));
}

TEST(a_reader_wakes_when_an_unfinished_question_is_left)
{
	struct pollfd poller = { duplex(""), POLLIN };
	double start = seconds();
	int fd = poller.fd;

	leave_a_question_soon(fd);
	EQUAL(poll(&poller, 1, 20000), 1);
	/* poll() looks once more when its time is up. */
	AT_MOST(seconds() - start, 19);
	GOT(fd, "0\n");
	fcntl(fd, F_SETFL, 0);
	leave_a_question_soon(fd);
	GOT(fd, "0\n");
}

static void read_no_answers(void)
{
	char text[2];

	FAILS(read(device(O_RDONLY), text, 2), ENODATA);
}

static void ask_once_orphaned(pid_t parent)
{
	while (getppid() == parent)
		usleep(1000);
	try_write_file("/dev/bloom", "?a\n");
}

static void leave_answers_to_init(void)
{
	pid_t parent = getpid();

	IN_CHILD(ask_once_orphaned(parent));
}

TEST(answers_stay_in_their_pid_namespace)
{
	insmod("");
	BY_CHILD(leave_answers_to_init());
	while (!statistic("queries"))
		usleep(1000);
	usleep(200000);
	BY_CHILD(EQUAL(unshare(CLONE_NEWPID), 0); BY_CHILD(read_no_answers()));
	GOT(device(O_RDONLY), "0\n");
}
