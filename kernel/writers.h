/* SPDX-License-Identifier: GPL-2.0 */
/* The processes that write to one open file, each with its own unfinished line. */
#ifndef BLOOM_KERNEL_WRITERS_H
#define BLOOM_KERNEL_WRITERS_H

#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/uio.h>

#include "../filter/stream.h"

/**
 * struct bloom_writer - one process's place in its text
 * @link: among the file's writers, of which the latest comes first
 * @task: any thread of the process
 * @stream: holds its unfinished line
 * @busy: a write is using it
 * @stopped: why its last write was short
 * @broken: the error of a line that was refused after part of it had been taken, or 0
 */
struct bloom_writer {
	struct list_head link;
	struct task_struct *task;
	struct bloom_stream stream;
	bool busy;
	int stopped;
	int broken;
};

/* All writers of one file, under that file's lock. */
struct bloom_writers {
	struct list_head list;
	struct bloom_filter *filter;
	struct bloom_sink *sink;
	int err;		/* the first reason why a line was not done */
};

static inline bool bloom_process_exited(const struct task_struct *task)
{
	return !atomic_read_acquire(&task->signal->live);
}

/* Make *@kept, which holds a reference, into @task. Either may be NULL. */
static inline void bloom_keep_task(struct task_struct **kept, struct task_struct *task)
{
	if (*kept)
		put_task_struct(*kept);
	*kept = task ? get_task_struct(task) : NULL;
}

/* Whether @stream holds an unfinished line whose operation has one of these @flags. */
static inline bool bloom_holds_line_of(const struct bloom_stream *stream, u8 flags)
{
	int op = stream->held ? bloom_stream_held_op(stream) : 0;

	return op > 0 && (op & flags);
}

struct bloom_writer *bloom_writer_begin(struct bloom_writers *writers, struct iov_iter *from);
ssize_t bloom_writer_end(struct bloom_writers *writers, struct bloom_writer *writer, size_t done,
			 int err);
int bloom_writer_finish(struct bloom_writers *writers, struct bloom_writer *writer);
struct bloom_writer *bloom_writers_open_question(struct bloom_writers *writers);

#endif /* BLOOM_KERNEL_WRITERS_H */
