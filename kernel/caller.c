// SPDX-License-Identifier: GPL-2.0
/* Who is using a file, who their ancestors are, and whether they still live. */
#include "caller.h"

/* Under RCU. The line ends at the idle task, which is its own parent. */
#define for_each_ancestor(task) \
	for (task = current; task->pid; task = rcu_dereference(task->real_parent))

bool bloom_process_exited(struct pid *process)
{
	struct task_struct *task;
	bool exited;

	rcu_read_lock();
	task = pid_task(process, PIDTYPE_TGID);
	exited = !task || !atomic_read_acquire(&task->signal->live);
	rcu_read_unlock();
	return exited;
}

/* Whether a signal has ended it, or is ending it. That is forgotten once it has been reaped. */
bool bloom_process_killed(struct pid *process)
{
	struct task_struct *task;
	bool killed;

	rcu_read_lock();
	task = pid_task(process, PIDTYPE_TGID);
	/* Its low seven bits are the signal, and are set before the process closes its files. */
	killed = task && (data_race(task->signal->group_exit_code) & 0x7f);
	rcu_read_unlock();
	return killed;
}

bool bloom_thread_exited(struct pid *thread)
{
	struct task_struct *task;
	bool exited;

	rcu_read_lock();
	task = pid_task(thread, PIDTYPE_PID);
	/* PF_EXITING is never cleared, so a stale read only makes the answer late. */
	exited = !task || (data_race(task->flags) & PF_EXITING);
	rcu_read_unlock();
	return exited;
}

/* That of the current process. */
void bloom_lineage_init(struct bloom_lineage *lineage)
{
	struct task_struct *task;
	int i = 0;

	*lineage = (struct bloom_lineage){ };
	rcu_read_lock();
	for_each_ancestor(task) {
		lineage->processes[i] = get_task_pid(task, PIDTYPE_TGID);
		if (lineage->processes[i] && ++i == BLOOM_GENERATIONS)
			break;
	}
	rcu_read_unlock();
}

void bloom_lineage_destroy(struct bloom_lineage *lineage)
{
	int i;

	for (i = 0; i < BLOOM_GENERATIONS; i++)
		put_pid(lineage->processes[i]);
}

bool bloom_lineage_has(const struct bloom_lineage *lineage, const struct pid *process)
{
	int i;

	for (i = 0; i < BLOOM_GENERATIONS && lineage->processes[i]; i++)
		if (lineage->processes[i] == process)
			return true;
	return false;
}

/* The first of @lineage that still lives, or NULL. */
struct pid *bloom_lineage_heir(const struct bloom_lineage *lineage)
{
	int i;

	for (i = 0; i < BLOOM_GENERATIONS; i++)
		if (!bloom_process_exited(lineage->processes[i]))
			return lineage->processes[i];
	return NULL;
}

static unsigned int distance(struct pid *const *processes, int count)
{
	unsigned int generations = 0, found = BLOOM_UNRELATED;
	struct task_struct *task;
	int i;

	rcu_read_lock();
	for_each_ancestor(task) {
		for (i = 0; i < count && processes[i]; i++)
			/* Only compared: an ancestor that is being reaped matches nothing. */
			if (processes[i] == data_race(task_tgid(task)))
				found = generations;
		if (found == generations++)
			break;
	}
	rcu_read_unlock();
	return found;
}

/* How many generations above the current process the nearest of @lineage is, or BLOOM_UNRELATED. */
unsigned int bloom_lineage_distance(const struct bloom_lineage *lineage)
{
	return distance(lineage->processes, BLOOM_GENERATIONS);
}

/* The same for one @process. */
unsigned int bloom_ancestor_distance(struct pid *process)
{
	return distance(&process, 1);
}
