// SPDX-License-Identifier: GPL-2.0
/*
 * Each system call of a writer fails in turn.
 *
 * The writer, or victim, is a traced child that goes through a list of steps and stops after
 * each. It is run once for each of its system calls, with that call failing; and once more,
 * with all later calls of that number failing too.
 */
#include "common.h"

/* The sanitizer makes system calls of its own, and cannot do without them. */
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__)

#include <linux/futex.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#define SIZING		"kind=fingerprint n=500 seed=1"
#define PATIENCE	10	/* seconds */
#define MOST_STEPS	10

/* The file begins with the items below EARLIER. */
#define EARLIER		50
/* The items that a merge or a save brings. */
#define BROUGHT		100
#define BROUGHT_COUNT	50
/* The other writer's first item, and the first of those that it adds while the victim is there. */
#define OTHERS_EARLY	0x10000
#define OTHERS_LATE	0x20000

enum action { END, OPEN, ADD_SINGLY, ADD_TOGETHER, SEAL, CLEAR, MERGE, SAVE, COMMIT, CLOSE };

struct step {
	enum action action;
	uint64_t first, count;	/* the items that it brings */
};

struct scenario {
	unsigned int flags;
	struct step steps[MOST_STEPS];
};

struct trial {
	const struct scenario *scenario;
	bool has_company;	/* the other writer is in the file before the victim */
	bool keeps_failing;
	long call;		/* which one fails, from 0 */

	pid_t victim;
	long calls;		/* that the victim has made */
	long failed_number;	/* or -1 */
	long *results;		/* of the steps, in shared memory */
	struct kbloom *other;
	uint64_t others_late;	/* how many it has added */
};

/* ---- The victim ---- */

/* In memory: all that the file has before the victim comes, and the items that are brought. */
static struct kbloom *fuller;

static long take_step(const struct step *step, struct kbloom **file, unsigned int flags)
{
	if (step->action == OPEN) {
		*file = kbloom_open_file("f", flags);
		return *file ? 0 : -errno;
	}
	if (!*file)
		return -EBADF;
	switch (step->action) {
	case ADD_SINGLY:
		return singly(*file, KBLOOM_ADD, step->first, step->count);
	case ADD_TOGETHER:
		return together(*file, KBLOOM_ADD, step->first, step->count);
	case SEAL:
		return kbloom_seal(*file, true);
	case CLEAR:
		return kbloom_clear(*file);
	case MERGE:
		return kbloom_merge(*file, fuller, 0);
	case SAVE:
		return kbloom_save(fuller, "f", 0);
	case COMMIT:
		return kbloom_commit(*file);
	default:
		kbloom_close(*file);
		return 0;
	}
}

static void be_victim(const struct trial *trial)
{
	const struct scenario *scenario = trial->scenario;
	struct kbloom *file = NULL;
	pid_t self = getpid();

	if (ptrace(PTRACE_TRACEME, 0, NULL, NULL))
		return;
	kill(self, SIGSTOP);
	for (int i = 0; scenario->steps[i].action != END; i++) {
		trial->results[i] = take_step(&scenario->steps[i], &file, scenario->flags);
		kill(self, SIGSTOP);
	}
}

/* ---- Failing its calls ---- */

static bool gives_up_a_lock(pid_t victim, const struct user_regs_struct *call)
{
	switch (call->orig_rax) {
	case SYS_flock:
		return call->rsi & LOCK_UN;
	case SYS_futex:
		return (call->rsi & FUTEX_CMD_MASK) == FUTEX_WAKE;
	case SYS_fcntl:
		/* A struct flock begins with its type. */
		return (call->rsi == F_OFD_SETLK || call->rsi == F_OFD_SETLKW) &&
		       (short)ptrace(PTRACE_PEEKDATA, victim, call->rdx, NULL) == F_UNLCK;
	default:
		return false;
	}
}

static bool may_fail(pid_t victim, const struct user_regs_struct *call)
{
	switch (call->orig_rax) {
	case SYS_close:
	case SYS_munmap:
	case SYS_exit_group:
	/* The victim's own stops. */
	case SYS_kill:
	/* These have no way to report an error. */
	case SYS_brk:
	case SYS_getpid:
	case SYS_gettid:
	case SYS_rt_sigreturn:
	/* This cannot fail once the system has booted. */
	case SYS_getrandom:
	/* This is a system call only with some clock sources. */
	case SYS_clock_gettime:
		return false;
	default:
		return !gives_up_a_lock(victim, call);
	}
}

static void name_trial(const struct trial *trial)
{
	CONTEXT("call %ld (number %ld) fails %s, %s another writer", trial->call,
		trial->failed_number, trial->keeps_failing ? "from then on" : "once",
		trial->has_company ? "with" : "without");
}

static bool is_to_fail(struct trial *trial, const struct user_regs_struct *call)
{
	if (!may_fail(trial->victim, call))
		return false;
	if (trial->calls++ != trial->call)
		return trial->keeps_failing && call->orig_rax == trial->failed_number;
	trial->failed_number = call->orig_rax;
	name_trial(trial);
	return true;
}

/* At the start of a system call. One whose number is -1 is left out, and returns what is in rax. */
static void consider_call(struct trial *trial)
{
	struct user_regs_struct call;

	EQUAL(ptrace(PTRACE_GETREGS, trial->victim, NULL, &call), 0);
	if (!is_to_fail(trial, &call))
		return;
	call.rax = call.orig_rax == SYS_mmap ? -ENOMEM : -EIO;
	call.orig_rax = -1;
	EQUAL(ptrace(PTRACE_SETREGS, trial->victim, NULL, &call), 0);
}

static bool has_failed(const struct trial *trial)
{
	return trial->failed_number >= 0;
}

static void check_lives(int status)
{
	int fatal_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	bool has_exited = WIFEXITED(status);

	EQUAL(fatal_signal, 0);
	CHECK(!has_exited);
}

static void run_to_end_of_step(struct trial *trial)
{
	bool is_in_call = false;
	long pending_signal = 0;

	for (;;) {
		bool traces = trial->keeps_failing || !has_failed(trial);
		int status;

		EQUAL(ptrace(traces ? PTRACE_SYSCALL : PTRACE_CONT, trial->victim, NULL,
			     pending_signal), 0);
		status = status_of(trial->victim);
		check_lives(status);
		pending_signal = WSTOPSIG(status);
		if (pending_signal == SIGSTOP)
			return;
		if (pending_signal != (SIGTRAP | 0x80))
			continue;
		pending_signal = 0;
		is_in_call = !is_in_call;
		if (is_in_call)
			consider_call(trial);
	}
}

static void start_victim(struct trial *trial)
{
	trial->victim = IN_CHILD(be_victim(trial));
	if (!WIFSTOPPED(status_of(trial->victim)))
		skip("this needs ptrace");
	EQUAL(ptrace(PTRACE_SETOPTIONS, trial->victim, NULL,
		     PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL), 0);
}

/* ---- What must hold ---- */

/* The index of the first step that does this, or else of END. */
static int step_with(const struct trial *trial, enum action action)
{
	const struct step *steps = trial->scenario->steps;
	int i = 0;

	while (steps[i].action != action && steps[i].action != END)
		i++;
	return i;
}

static bool has_step(const struct trial *trial, enum action action)
{
	return trial->scenario->steps[step_with(trial, action)].action == action;
}

/* Whether the victim was told that this step had succeeded, and then that a commit had. */
static bool is_promised(const struct trial *trial, int index)
{
	const struct step *steps = trial->scenario->steps;

	if (steps[index].action == END || trial->results[index])
		return false;
	for (int i = index + 1; steps[i].action != END; i++)
		if (steps[i].action == COMMIT && !trial->results[i])
			return true;
	return false;
}

static void let_other_writer_add(struct trial *trial)
{
	uint64_t item = OTHERS_LATE + trial->others_late++;
	long err;

	if (!trial->other)
		trial->other = share("f");
	err = singly(trial->other, KBLOOM_ADD, item, 1);
	if (err == -EROFS && has_step(trial, SEAL)) {
		EQUAL(kbloom_seal(trial->other, false), 0);
		err = singly(trial->other, KBLOOM_ADD, item, 1);
		EQUAL(kbloom_seal(trial->other, true), 0);
	}
	EQUAL(err, 0);
}

/* A clear that has failed may have come too far to be undone. */
static void check_earlier_items(const struct trial *trial, struct kbloom *file)
{
	long all = EARLIER + trial->has_company;
	long found = together(file, KBLOOM_ASK, 0, EARLIER) +
		     together(file, KBLOOM_ASK, OTHERS_EARLY, trial->has_company);

	if (is_promised(trial, step_with(trial, CLEAR)))
		EQUAL(found, 0);
	else if (found || !has_step(trial, CLEAR))
		EQUAL(found, all);
}

static void check_file(const struct trial *trial)
{
	const struct step *steps = trial->scenario->steps;
	struct kbloom *file = opened(kbloom_open_file("f", 0));

	check_earlier_items(trial, file);
	EQUAL(together(file, KBLOOM_ASK, OTHERS_LATE, trial->others_late), trial->others_late);
	for (int i = 0; steps[i].action != END; i++) {
		const struct step *step = &steps[i];

		if (!has_failed(trial))
			EQUAL(trial->results[i], 0);
		if (is_promised(trial, i))
			EQUAL(together(file, KBLOOM_ASK, step->first, step->count), step->count);
	}
	if (is_promised(trial, step_with(trial, SEAL)))
		CHECK(stats_of(file).sealed);
	if (!has_failed(trial) && has_step(trial, ADD_TOGETHER))
		COMPARE(stats_of(file).layers, >, 1);
	kbloom_close(file);
	EQUAL(version_of("f"), FORMAT_VERSION);
}

/* They wait while the victim has the file alone, and a clear or a save would drop their items. */
static bool others_may_write_after(const struct trial *trial, int index)
{
	if (trial->scenario->flags & KBLOOM_WRITE)
		return trial->scenario->steps[index].action == CLOSE;
	if (has_step(trial, CLEAR))
		return index >= step_with(trial, CLEAR);
	if (has_step(trial, SAVE))
		return index >= step_with(trial, SAVE);
	return true;
}

static void run_trial(struct trial *trial)
{
	const struct step *steps = trial->scenario->steps;

	name_trial(trial);
	fail_after(PATIENCE);
	start_victim(trial);
	if (trial->has_company) {
		trial->other = share("f");
		EQUAL(singly(trial->other, KBLOOM_ADD, OTHERS_EARLY, 1), 0);
	}
	for (int i = 0; steps[i].action != END; i++) {
		run_to_end_of_step(trial);
		if (has_failed(trial) && others_may_write_after(trial, i))
			let_other_writer_add(trial);
	}
	check_file(trial);
	if (trial->other)
		EQUAL(kbloom_commit(trial->other), 0);
	kbloom_close(trial->other);
	check_file(trial);
	EQUAL(unchecked_in("f"), 0);
	kill(trial->victim, SIGKILL);
	EQUAL(status_of(trial->victim), SIGKILL);
}

static void sweep_calls(const struct scenario *scenario, bool has_company, bool keeps_failing)
{
	long *results = shared(MOST_STEPS * sizeof(*results));
	struct kbloom *first = opened(kbloom_new(SIZING));
	struct trial trial;
	struct blob bytes;
	long call = 0;

	EQUAL(together(first, KBLOOM_ADD, 0, EARLIER), 0);
	bytes = bytes_of(first);
	kbloom_close(first);
	do {
		trial = (struct trial){
			.scenario = scenario,
			.has_company = has_company,
			.keeps_failing = keeps_failing,
			.call = call++,
			.failed_number = -1,
			.results = results,
		};
		unlink("f");
		put_bytes("f", bytes);
		run_trial(&trial);
	} while (has_failed(&trial));
	COMPARE(call, >, 10);
	free(bytes.data);
}

/* Thousands of trials are quick only with no disk, and with the victim on its tracer's CPU. */
static void make_trials_quick(void)
{
	cpu_set_t one;

	avoid_the_disk();
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
}

static void sweep(const struct scenario *scenario)
{
	make_trials_quick();
	fuller = opened(kbloom_new(SIZING));
	EQUAL(together(fuller, KBLOOM_ADD, 0, EARLIER), 0);
	EQUAL(together(fuller, KBLOOM_ADD, OTHERS_EARLY, 1), 0);
	EQUAL(together(fuller, KBLOOM_ADD, BROUGHT, BROUGHT_COUNT), 0);
	for (int has_company = 0; has_company <= 1; has_company++) {
		sweep_calls(scenario, has_company, false);
		sweep_calls(scenario, has_company, true);
	}
	kbloom_close(fuller);
}

static void sweep_changes(unsigned int flags)
{
	const struct scenario scenario = { flags, {
		{ OPEN },
		{ ADD_SINGLY, 200, 2 },
		{ ADD_TOGETHER, 300, 20 },
		{ COMMIT },
		/* This one makes it grow. */
		{ ADD_TOGETHER, 1000, 800 },
		{ SEAL },
		{ COMMIT },
		{ CLOSE },
	} };

	sweep(&scenario);
}

TEST(a_shared_writer_survives_each_failure)
{
	sweep_changes(KBLOOM_SHARED);
}

TEST(an_exclusive_writer_survives_each_failure)
{
	sweep_changes(KBLOOM_WRITE);
}

static void sweep_replacement(struct step step)
{
	const struct scenario scenario = {
		KBLOOM_SHARED, { { OPEN }, step, { COMMIT }, { CLOSE } }
	};

	sweep(&scenario);
}

TEST(a_clear_survives_each_failure)
{
	sweep_replacement((struct step){ CLEAR });
}

TEST(a_merge_survives_each_failure)
{
	sweep_replacement((struct step){ MERGE, BROUGHT, BROUGHT_COUNT });
}

TEST(a_save_survives_each_failure)
{
	sweep_replacement((struct step){ SAVE, BROUGHT, BROUGHT_COUNT });
}

#endif
