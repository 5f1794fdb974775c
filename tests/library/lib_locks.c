// SPDX-License-Identifier: GPL-2.0
/* No writer waits for ever: not for itself, not for a forked child, and not for want of means. */
#include <stdatomic.h>

#include "common.h"

#define SIZING		"kind=fingerprint n=5000 seed=1"
#define PATIENCE	10	/* seconds */

/* What a writer may do to "f". @file is a shared handle of it. Each returns 0 or an error. */

static int add(struct kbloom *file)
{
	return singly(file, KBLOOM_ADD, 1000, 1);
}

static int take_turn(struct kbloom *file)
{
	return kbloom_begin_turn(file, 0, NULL) ?: kbloom_end_turn(file);
}

static int clear(struct kbloom *file)
{
	return kbloom_clear(file);
}

static int save_over(struct kbloom *file)
{
	struct kbloom *other = opened(kbloom_new(SIZING));
	int err = kbloom_save(other, "f", 0);

	kbloom_close(other);
	return err;
}

static int open_alone(struct kbloom *file)
{
	struct kbloom *alone = kbloom_open_file("f", KBLOOM_WRITE);

	if (!alone)
		return -errno;
	kbloom_close(alone);
	return 0;
}

static const struct action {
	const char *name;
	int (*run)(struct kbloom *file);
} actions[] = {
	{ "an add", add },
	{ "a turn", take_turn },
	{ "a clear", clear },
	{ "a save", save_over },
	{ "an exclusive open", open_alone },
};

/* ---- A thread's own lock ---- */

static struct kbloom *hold_turn(void)
{
	struct kbloom *holder = share("f");

	EQUAL(kbloom_begin_turn(holder, 0, NULL), 0);
	return holder;
}

static struct kbloom *hold_alone(void)
{
	return opened(kbloom_open_file("f", KBLOOM_WRITE));
}

static void check_deadlock(struct kbloom *(*hold)(void), const struct action *action,
			   bool has_written)
{
	struct kbloom *second, *holder;

	CONTEXT("%s, beside a %s handle", action->name, has_written ? "used" : "new");
	fail_after(PATIENCE);
	make_file("f", SIZING, 0);
	second = share("f");
	if (has_written)
		EQUAL(singly(second, KBLOOM_ADD, 100, 1), 0);
	holder = hold();
	EQUAL(action->run(second), -EDEADLK);
	EQUAL(singly(holder, KBLOOM_ADD, 0, 10), 0);
	kbloom_close(holder);
	EQUAL(singly(second, KBLOOM_ASK, 0, 10), 10);
	EQUAL(action->run(second), 0);
	kbloom_close(second);
}

TEST(a_thread_does_not_wait_for_its_own_turn)
{
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		check_deadlock(hold_turn, &actions[i], false);
		check_deadlock(hold_turn, &actions[i], true);
	}
}

TEST(a_thread_does_not_wait_for_its_own_exclusive_handle)
{
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		check_deadlock(hold_alone, &actions[i], false);
		check_deadlock(hold_alone, &actions[i], true);
	}
}

TEST(a_handle_is_not_saved_over_its_file_during_its_turn)
{
	struct kbloom *holder;

	CONTEXT("the save");
	fail_after(PATIENCE);
	make_file("f", SIZING, 0);
	holder = hold_turn();
	EQUAL(kbloom_save(holder, "f", 0), -EDEADLK);
	EQUAL(kbloom_end_turn(holder), 0);
	EQUAL(kbloom_save(holder, "f", 0), 0);
	kbloom_close(holder);
}

TEST(a_declined_wait_for_an_own_exclusive_handle_would_block)
{
	struct kbloom *holder, *hasty;

	fail_after(PATIENCE);
	make_file("f", SIZING, 0);
	hasty = opened(kbloom_open_file("f", KBLOOM_SHARED | KBLOOM_NOWAIT));
	holder = hold_alone();
	EQUAL(add(hasty), -EWOULDBLOCK);
	EQUAL(kbloom_save(hasty, "f", KBLOOM_NOWAIT), -EWOULDBLOCK);
	NO_HANDLE(kbloom_open_file("f", KBLOOM_WRITE | KBLOOM_NOWAIT), EWOULDBLOCK, "writer");
	kbloom_close(holder);
	kbloom_close(hasty);
}

/* An action in a thread of its own. */
struct task {
	const struct action *action;
	struct kbloom *file;
	atomic_bool is_done;
};

static void *run_task(void *argument)
{
	struct task *task = argument;

	EQUAL(task->action->run(task->file), 0);
	task->is_done = true;
	return NULL;
}

static void check_thread_waits(struct kbloom *(*hold)(void), const struct action *action)
{
	struct task task = { action };
	struct kbloom *holder;
	pthread_t thread;

	CONTEXT("%s", action->name);
	fail_after(PATIENCE);
	make_file("f", SIZING, 0);
	task.file = share("f");
	holder = hold();
	thread = start(run_task, &task);
	usleep(50000);
	CHECK(!task.is_done);
	kbloom_close(holder);
	finish(thread);
	kbloom_close(task.file);
}

TEST(other_threads_wait)
{
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		check_thread_waits(hold_turn, &actions[i]);
		check_thread_waits(hold_alone, &actions[i]);
	}
}

/* ---- Forks ---- */

/* These read or write a whole snapshot, and so report progress while they have the lock. */
static const struct action long_actions[] = {
	{ "an exclusive open", open_alone },
	{ "a save", save_over },
	{ "a clear", clear },
};

static atomic_bool is_under_way, may_go_on;

/* Not for ever, as a fork may wait for this thread. */
static void pause_once(uint64_t done, uint64_t total)
{
	if (atomic_exchange(&is_under_way, true))
		return;
	for (int i = 0; i < 300 && !may_go_on; i++)
		usleep(1000);
}

static void *run_task_with_a_pause(void *task)
{
	kbloom_watch(pause_once);
	return run_task(task);
}

/* The child that this leaves does nothing, and lives until the pipe @lifeline is closed. */
static void fork_during(const struct action *action, int lifeline, bool is_killed)
{
	struct task task = { action, share("f") };
	pthread_t thread = start(run_task_with_a_pause, &task);
	char byte;

	fail_after(PATIENCE);
	while (!is_under_way)
		usleep(1000);
	IN_CHILD(EQUAL(read(lifeline, &byte, 1), 0));
	if (is_killed)
		raise(SIGKILL);
	may_go_on = true;
	finish(thread);
	kbloom_close(task.file);
}

static void check_fork(const struct action *action, bool has_written, bool is_killed)
{
	struct kbloom *writer;
	int lifeline[2];
	pid_t parent;

	CONTEXT("%s, beside a %s handle", action->name, has_written ? "used" : "new");
	fail_after(PATIENCE);
	make_file("f", SIZING, 0);
	writer = share("f");
	if (has_written)
		EQUAL(singly(writer, KBLOOM_ADD, 100, 1), 0);
	EQUAL(pipe(lifeline), 0);
	parent = IN_CHILD(close(lifeline[1]); fork_during(action, lifeline[0], is_killed));
	EQUAL(status_of(parent), is_killed ? SIGKILL : 0);
	EQUAL(singly(writer, KBLOOM_ADD, 0, 10), 0);
	kbloom_close(writer);
	EQUAL(open_alone(NULL), 0);
	EQUAL(found_in("f", 0, 10), 10);
	EQUAL(unchecked_in("f"), 0);
	close(lifeline[0]);
	close(lifeline[1]);
}

TEST(a_child_keeps_no_lock_of_another_thread)
{
	for (size_t i = 0; i < ARRAY_SIZE(long_actions); i++) {
		check_fork(&long_actions[i], false, false);
		check_fork(&long_actions[i], true, false);
	}
}

TEST(a_child_keeps_no_lock_of_a_parent_that_is_killed)
{
	for (size_t i = 0; i < ARRAY_SIZE(long_actions); i++) {
		check_fork(&long_actions[i], false, true);
		check_fork(&long_actions[i], true, true);
	}
}

/* ---- Limits ---- */

#define DESCRIPTORS	64
#define ENOUGH_FREE	10

static int with_free_descriptors(int count, const struct action *action, struct kbloom *file)
{
	int taken[DESCRIPTORS], held = 0, result;

	while ((taken[held] = dup(STDOUT_FILENO)) >= 0)
		held++;
	while (count--)
		close(taken[--held]);
	result = action->run(file);
	while (held)
		close(taken[--held]);
	return result;
}

static void check_descriptors(int count, const struct action *action)
{
	struct kbloom *file;
	int err;

	CONTEXT("%s with %d free", action->name, count);
	fail_after(PATIENCE);
	make_file("f", SIZING, 0);
	file = share("f");
	err = with_free_descriptors(count, action, file);
	if (err)
		EQUAL(err, -EMFILE);
	if (count == ENOUGH_FREE)
		EQUAL(err, 0);
	add_and_close("f", 0, 10);
	EQUAL(singly(file, KBLOOM_CLAIM, 0, 20), 10);
	kbloom_close(file);
	EQUAL(unchecked_in("f"), 0);
}

TEST(too_few_descriptors_are_an_error)
{
	EQUAL(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ DESCRIPTORS, DESCRIPTORS }), 0);
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		for (int count = 0; count <= ENOUGH_FREE; count++)
			check_descriptors(count, &actions[i]);
}

/* The sanitizer needs address space of its own. */
#ifndef __SANITIZE_ADDRESS__

/* Try to add @item with so much @room for mappings. A handle that has failed is left open. */
static int add_within(size_t room, uint64_t item)
{
	rlim_t limit = process_figure("status", "VmSize:") * 1024 + room;
	struct kbloom *file;
	int err;

	fail_after(PATIENCE);
	EQUAL(setrlimit(RLIMIT_AS, &(struct rlimit){ limit, limit }), 0);
	file = kbloom_open_file("f", KBLOOM_SHARED);
	if (!file)
		return -errno;
	err = singly(file, KBLOOM_ADD, item, 1) ?: kbloom_commit(file);
	if (!err)
		kbloom_close(file);
	return err;
}

TEST(too_little_address_space_is_an_error)
{
	int *err = shared(sizeof(*err)), status;
	size_t size;

	make_file("f", "kind=fingerprint n=3M seed=1", 0);
	size = inode_of("f").st_size;
	for (int halves = 1; halves <= 9; halves++) {
		pid_t child;

		CONTEXT("room for %d halves of the file", halves);
		fail_after(2 * PATIENCE);
		child = IN_CHILD(*err = add_within(size / 2 * halves, halves); raise(SIGSTOP));
		CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
		add_and_close("f", 100 + halves, 1);
		kill(child, SIGCONT);
		EQUAL(status_of(child), 0);
		if (*err)
			EQUAL(*err, -ENOMEM);
		else
			EQUAL(found_in("f", halves, 1), 1);
	}
	EQUAL(*err, 0);
}

#endif
