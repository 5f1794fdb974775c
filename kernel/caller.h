/* SPDX-License-Identifier: GPL-2.0 */
/* Who is using a file, who their ancestors are, and whether they still live. */
#ifndef BLOOM_KERNEL_CALLER_H
#define BLOOM_KERNEL_CALLER_H

#include <linux/pid.h>
#include <linux/sched/signal.h>

#define BLOOM_GENERATIONS	32
#define BLOOM_UNRELATED		UINT_MAX

struct bloom_caller {
	struct pid *process;
	struct pid *thread;	/* NULL for a worker of io_uring, which may be acting for any */
};

/*
 * Threads may each have lines and answers of their own. Or they may take turns
 * at one text, as a pool does, or one goroutine. A file goes by the first proof
 * that it sees of either.
 */
enum bloom_threads {
	BLOOM_THREADS_UNKNOWN,
	BLOOM_THREADS_APART,
	BLOOM_THREADS_TOGETHER,
};

/* A process and its ancestors, noted early, since an orphan gets another parent. */
struct bloom_lineage {
	struct pid *processes[BLOOM_GENERATIONS];
};

/* The current task. This takes no references. */
static inline struct bloom_caller bloom_caller(void)
{
	return (struct bloom_caller){
		.process = task_tgid(current),
		.thread = current->flags & PF_IO_WORKER ? NULL : task_pid(current),
	};
}

static inline bool bloom_caller_is(struct bloom_caller a, struct bloom_caller b)
{
	return a.thread == b.thread && a.process == b.process;
}

/* Whether the two count as one writer, and as one asker. */
static inline bool bloom_caller_acts_for(struct bloom_caller a, struct bloom_caller b,
					 enum bloom_threads threads)
{
	return a.process == b.process && (a.thread == b.thread || !a.thread || !b.thread ||
					  threads == BLOOM_THREADS_TOGETHER);
}

/* Make *@kept, which holds references, into @caller. */
static inline void bloom_caller_keep(struct bloom_caller *kept, struct bloom_caller caller)
{
	struct bloom_caller old = *kept;

	*kept = (struct bloom_caller){ get_pid(caller.process), get_pid(caller.thread) };
	put_pid(old.process);
	put_pid(old.thread);
}

bool bloom_process_exited(struct pid *process);
bool bloom_process_killed(struct pid *process);
bool bloom_thread_exited(struct pid *thread);

void bloom_lineage_init(struct bloom_lineage *lineage);
void bloom_lineage_destroy(struct bloom_lineage *lineage);
bool bloom_lineage_has(const struct bloom_lineage *lineage, const struct pid *process);
struct pid *bloom_lineage_heir(const struct bloom_lineage *lineage);
unsigned int bloom_lineage_distance(const struct bloom_lineage *lineage);
unsigned int bloom_ancestor_distance(struct pid *process);

#endif /* BLOOM_KERNEL_CALLER_H */
