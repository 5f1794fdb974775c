// SPDX-License-Identifier: GPL-2.0
/*
 * The processes that write to one open file, each with its own unfinished line.
 *
 * Nobody can continue the line of a process that lives. The line of one that has
 * exited goes to the next writer, as in "{ printf +; cat name; } >/dev/bloom".
 * If its writer was killed or gave up, it is half of something, and is dropped.
 */
#include "items.h"
#include "turn.h"
#include "writers.h"

static struct bloom_writer *create(struct bloom_writers *writers)
{
	const struct bloom_format lines = { .separator = '\n', .lines = true };
	struct bloom_writer *writer = kzalloc(sizeof(*writer), GFP_KERNEL_ACCOUNT);

	if (!writer)
		return ERR_PTR(-ENOMEM);
	list_add(&writer->link, &writers->list);
	bloom_stream_init(&writer->stream, writers->filter, writers->sink, lines);
	return writer;
}

static void note_error(struct bloom_writers *writers, int err)
{
	if (!writers->err)
		writers->err = err;
}

/* Free @writer. @err is why its line was not done, or 0, and is passed on. */
static int destroy(struct bloom_writers *writers, struct bloom_writer *writer, int err)
{
	note_error(writers, err);
	list_del(&writer->link);
	bloom_keep_task(&writer->task, NULL);
	bloom_stream_destroy(&writer->stream);
	kfree(writer);
	return err;
}

static bool was_killed(const struct task_struct *task)
{
	const struct signal_struct *signal = task->signal;

	/*
	 * Neither field changes once the process is exiting. The code's low bits are the fatal
	 * signal, but a stop sets them too, so the flag is needed as well.
	 */
	return data_race((signal->flags & SIGNAL_GROUP_EXIT) && (signal->group_exit_code & 0x7f));
}

/* Why the text of a writer that will write no more is incomplete, or 0. */
static int cut_off(const struct bloom_writer *writer)
{
	if (writer->stopped == -ERESTARTSYS || writer->stopped == -EAGAIN)
		return -ECANCELED;
	if (writer->stopped)
		return writer->stopped;
	return writer->stream.held && was_killed(writer->task) ? -ECANCELED : 0;
}

/*
 * Do @writer's last line, and free it. Returns why that line was not done, or 0.
 * After BLOOM_OUT_OF_TURN alone, the writer and its line are still there.
 */
int bloom_writer_finish(struct bloom_writers *writers, struct bloom_writer *writer)
{
	int err = cut_off(writer);

	if (err || !writer->stream.held)
		return destroy(writers, writer, err);
	err = bloom_chunk_finish(&writer->stream);
	if (err == BLOOM_OUT_OF_TURN)
		return err;
	if (err == -EAGAIN)
		err = -ENOBUFS;
	if (err)
		pr_warn_ratelimited("%s: a last line with no end was refused, with error %d\n",
				    writers->filter->name, -err);
	return destroy(writers, writer, err);
}

/*
 * Of the writers whose unfinished line is a question: the oldest that has exited and was not
 * cut off, or else one that lives, or else NULL.
 */
struct bloom_writer *bloom_writers_open_question(struct bloom_writers *writers)
{
	struct bloom_writer *writer, *living = NULL;

	list_for_each_entry_reverse(writer, &writers->list, link) {
		if (writer->busy || !bloom_holds_line_of(&writer->stream, BLOOM_ANSWERS))
			continue;
		if (!bloom_process_exited(writer->task))
			living = writer;
		else if (!cut_off(writer))
			return writer;
	}
	return living;
}

static bool may_start_line(struct iov_iter *from)
{
	u8 byte;

	if (!copy_from_iter(&byte, 1, from))
		return false;
	iov_iter_revert(from, 1);
	return bloom_line_op(byte) || byte == (u8)BLOOM_BOM[0];
}

/*
 * The writer for the current process: its own, one that an exited process has left in the middle
 * of a line, a spare one, or a new one. Other spare writers and cut-off ones are freed on the way.
 */
static noinline struct bloom_writer *find(struct bloom_writers *writers, struct iov_iter *from)
{
	struct bloom_writer *writer, *next, *left = NULL, *spare = NULL;

	list_for_each_entry_safe(writer, next, &writers->list, link) {
		bool mine = same_thread_group(writer->task, current);

		if (writer->busy)
			continue;
		if (!writer->stream.held && !writer->broken && (mine || !writer->stopped)) {
			if (spare)
				destroy(writers, writer, 0);
			else
				spare = writer;
		} else if (mine) {
			return writer;
		} else if (bloom_process_exited(writer->task)) {
			if (cut_off(writer))
				destroy(writers, writer, cut_off(writer));
			else if (!left)
				left = writer;
		}
	}
	if (left && may_start_line(from))
		return ERR_PTR(destroy(writers, left, -ENOTUNIQ));
	if (left)
		return left;
	return spare ? spare : create(writers);
}

/* The writer that @from continues, which is the caller's alone until bloom_writer_end(). */
struct bloom_writer *bloom_writer_begin(struct bloom_writers *writers, struct iov_iter *from)
{
	struct bloom_writer *writer = list_first_entry(&writers->list, struct bloom_writer, link);

	if (unlikely(!list_is_singular(&writers->list) || writer->busy ||
		     !same_thread_group(writer->task, current))) {
		writer = find(writers, from);
		if (IS_ERR(writer))
			return writer;
		list_move(&writer->link, &writers->list);
		bloom_keep_task(&writer->task, current);
	}
	writer->busy = true;
	writer->stopped = 0;
	return writer;
}

/* A write has taken @done bytes, and @err is why no more. Returns what it is to return. */
ssize_t bloom_writer_end(struct bloom_writers *writers, struct bloom_writer *writer, size_t done,
			 int err)
{
	/* These two are the answers to lines of ! and =. */
	bool answered = err == -EEXIST || err == -ENOENT;
	bool refused = !answered && err != -EAGAIN && err != -EBUSY && err != -ERESTARTSYS;
	u32 *held = &writer->stream.held;

	writer->busy = false;
	if (likely(!err))
		return done;
	writer->stopped = answered ? 0 : err;
	/*
	 * Leave the unfinished line out of the count, so that the caller writes it again whole.
	 * If an earlier write has counted its start, a refusal breaks the writer instead.
	 */
	if (*held <= done) {
		done -= *held;
		*held = 0;
	} else if (refused || answered) {
		writer->broken = writer->stopped;
		done = 0;
		*held = 0;
	}
	if (refused && !done)
		note_error(writers, err);
	return done ? (ssize_t)done : err;
}
