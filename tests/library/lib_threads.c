// SPDX-License-Identifier: GPL-2.0
/* One handle in several threads. */
#include <stdatomic.h>

#include "common.h"

#define THREADS	4
#define ITEMS	10000

static atomic_long won;
static atomic_int started;
static atomic_bool stop;

static void in_threads(void *(*run)(void *), struct kbloom *filter)
{
	pthread_t threads[THREADS];
	int i;

	for (i = 0; i < THREADS; i++)
		threads[i] = start(run, filter);
	for (i = 0; i < THREADS; i++)
		finish(threads[i]);
}

static void *claim_all(void *filter)
{
	bool batches = started++ % 2;
	uint64_t i;

	for (i = 0; i < ITEMS; i += 500) {
		if (batches)
			won += 500 - together(filter, KBLOOM_CLAIM, i, 500);
		else
			won += 500 - singly(filter, KBLOOM_CLAIM, i, 500);
		if (i % 2500 == 2000)
			EQUAL(kbloom_commit(filter), 0);
	}
	return NULL;
}

TEST(each_item_has_one_winner_and_is_committed)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(sizings); i++) {
		struct kbloom *file;

		CONTEXT("%s", sizings[i]);
		make_file("f", sizings[i], 0);
		file = opened(kbloom_open_file("f", KBLOOM_WRITE));
		won = 0;
		in_threads(claim_all, file);
		EQUAL(won, ITEMS);
		kbloom_abandon(file);
		file = opened(kbloom_open_file("f", 0));
		EQUAL(together(file, KBLOOM_ASK, 0, ITEMS), ITEMS);
		kbloom_close(file);
	}
}

/* Every other thread claims plainly, and must not get in between a question and its add. */
static void *claim_in_turns(void *filter)
{
	bool plainly = started++ % 2;
	uint64_t i;

	for (i = 0; i < 200; i++) {
		if (plainly) {
			won += !singly(filter, KBLOOM_CLAIM, i, 1);
		} else {
			EQUAL(kbloom_begin_turn(filter, 0, NULL), 0);
			won += !singly(filter, KBLOOM_ASK, i, 1);
			usleep(100);
			singly(filter, KBLOOM_ADD, i, 1);
			EQUAL(kbloom_end_turn(filter), 0);
		}
		usleep(100);
	}
	return NULL;
}

TEST(a_turn_keeps_other_threads_waiting)
{
	static const unsigned int flags[] = { KBLOOM_WRITE, KBLOOM_SHARED };
	size_t i;

	for (i = 0; i < ARRAY_SIZE(flags); i++) {
		struct kbloom *file;

		make_file("f", sizings[0], 0);
		file = opened(kbloom_open_file("f", flags[i]));
		won = 0;
		in_threads(claim_in_turns, file);
		EQUAL(won, 200);
		kbloom_close(file);
	}
}

static void *ask_all(void *filter)
{
	EQUAL(singly(filter, KBLOOM_ASK, started++ * 7, 100), 100);
	if (started++ % 2)
		EQUAL(together(filter, KBLOOM_ASK, 0, 2 * ITEMS), ITEMS);
	else
		EQUAL(singly(filter, KBLOOM_ASK, 0, 2 * ITEMS), ITEMS);
	return NULL;
}

TEST(readers_share_a_files_parts)
{
	int round;

	make_file("f", "m=32M k=16 seed=1", ITEMS);
	for (round = 0; round < 10; round++) {
		struct kbloom *file = opened(kbloom_open_file("f", 0));

		in_threads(ask_all, file);
		kbloom_close(file);
	}
}

static void *save_for_ever(void *filter)
{
	while (!stop) {
		struct blob blob = bytes_of(filter);

		kbloom_close(opened(kbloom_from_bytes(blob.data, blob.size)));
		free(blob.data);
	}
	return NULL;
}

static void *ask_for_ever(void *filter)
{
	while (!stop)
		CHECK(together(filter, KBLOOM_ASK, 0, 100) >= 0 &&
		      singly(filter, KBLOOM_ASK, 0, 100) >= 0);
	return NULL;
}

static void *change_for_ever(void *filter)
{
	int fd = open("f", O_RDONLY);

	while (!stop) {
		EQUAL(together(filter, KBLOOM_ADD, 0, 3000), 0);
		EQUAL(kbloom_clear(filter), 0);
		EQUAL(singly(filter, KBLOOM_ADD, 0, 1000), 0);
		CHECK(!lseek(fd, 0, SEEK_SET) && !kbloom_load(filter, fd));
		started++;
	}
	return NULL;
}

/* A lock, a pin or a reader that the child had inherited would make one of these hang. */
static void use_in_child(struct kbloom *filter)
{
	alarm(60);
	EQUAL(together(filter, KBLOOM_ADD, 0, 3000), 0);
	EQUAL(kbloom_clear(filter), 0);
	EQUAL(singly(filter, KBLOOM_CLAIM, 0, 10), 0);
	kbloom_close(filter);
}

static void use_while_busy(int forks)
{
	void *(*const jobs[])(void *) = { save_for_ever, ask_for_ever, change_for_ever };
	struct kbloom *filter = opened(kbloom_new(sizings[1]));
	pthread_t threads[ARRAY_SIZE(jobs)];
	size_t i;

	make_file("f", sizings[5], 1000);
	for (i = 0; i < ARRAY_SIZE(jobs); i++)
		threads[i] = start(jobs[i], filter);
	while (started < 10 || forks > 0) {
		if (forks-- > 0)
			IN_CHILD(use_in_child(filter));
		reap_all();
		usleep(1000);
	}
	stop = true;
	for (i = 0; i < ARRAY_SIZE(jobs); i++)
		finish(threads[i]);
	kbloom_close(filter);
}

TEST(clear_and_load_meet_saves_and_questions)
{
	use_while_busy(0);
}

TEST(a_child_inherits_nothing_that_another_thread_holds)
{
	use_while_busy(40);
}

static void *fail_otherwise(void *unused)
{
	NO_HANDLE(kbloom_new("k=0"), EINVAL, "k=0");
	return NULL;
}

TEST(each_thread_has_its_own_sentence)
{
	CHECK(!kbloom_new("n=0"));
	finish(start(fail_otherwise, NULL));
	check_said("n=0", __LINE__);
}

TEST(a_child_leaves_the_file_and_its_lock_to_the_parent)
{
	struct kbloom *file, *reader;
	int gate[2];

	make_file("f", sizings[0], 0);
	file = opened(kbloom_open_file("f", KBLOOM_WRITE));
	EQUAL(singly(file, KBLOOM_ADD, 0, 10), 0);
	IN_CHILD(EQUAL(singly(file, KBLOOM_ASK, 0, 20), 10);
		 REFUSED(kbloom_add(file, "a", 1), EBADF, "parent process");
		 REFUSED(kbloom_save(file, "f", KBLOOM_NOWAIT), EWOULDBLOCK, "locked");
		 kbloom_close(file));
	reap_all();
	NO_HANDLE(kbloom_open_file("f", KBLOOM_WRITE | KBLOOM_NOWAIT), EWOULDBLOCK, "locked");
	reader = opened(kbloom_open_file("f", 0));
	EQUAL(singly(reader, KBLOOM_ASK, 0, 10), 0);
	kbloom_close(reader);
	kbloom_close(file);

	/* Nor does a child keep the lock of a parent that dies with it. */
	EQUAL(pipe(gate), 0);
	IN_CHILD(opened(kbloom_open_file("f", KBLOOM_WRITE));
		 close(gate[1]);
		 IN_CHILD(EQUAL(read(gate[0], gate, 1), 0)));
	reap_all();
	alarm(60);
	kbloom_close(opened(kbloom_open_file("f", KBLOOM_WRITE)));
}

static void *miss_nothing(void *filter)
{
	while (!stop) {
		EQUAL(together(filter, KBLOOM_ASK, 0, 2000), 1000);
		EQUAL(singly(filter, KBLOOM_ASK, 900, 200), 100);
	}
	return NULL;
}

/* Each load empties the memory that readers may be at, and a later one fills it anew. */
TEST(readers_are_right_through_loads_which_take_no_more_memory)
{
	struct kbloom *filter;
	pthread_t threads[2];
	long mapped = 0;
	char name[2] = "";
	size_t i;

	for (i = 0; i < ARRAY_SIZE(sizings); i++) {
		*name = '0' + i;
		make_file(name, sizings[i], 1000);
	}
	filter = opened(kbloom_read(open(name, O_RDONLY)));
	for (i = 0; i < ARRAY_SIZE(threads); i++)
		threads[i] = start(miss_nothing, filter);
	for (i = 0; i < 3000; i++) {
		int fd;

		*name = '0' + i % ARRAY_SIZE(sizings);
		fd = open(name, O_RDONLY);
		EQUAL(kbloom_load(filter, fd), 0);
		close(fd);
		if (i == 1000)
			mapped = process_figure("status", "VmSize:");
	}
#ifndef __SANITIZE_ADDRESS__
	AT_MOST(process_figure("status", "VmSize:"), mapped + 140000);
#endif
	stop = true;
	for (i = 0; i < ARRAY_SIZE(threads); i++)
		finish(threads[i]);
	kbloom_close(filter);
}
