// SPDX-License-Identifier: GPL-2.0
/*
 * An open device, which is one conversation: it has one queue of answers.
 * How it was opened decides who reads them:
 *
 *	read-write	anybody, in order, as from a socket
 *	write-only	nobody; they are left behind in a mailbox when it is closed
 *	read-only	anybody, once the first read has collected such a mailbox
 *
 * Tasks that share a read-write file use its queue one at a time.
 */
#include <linux/module.h>
#include <linux/poll.h>

#include "file.h"
#include "ioctl.h"
#include "items.h"
#include "mailbox.h"
#include "registry.h"
#include "turn.h"
#include "writers.h"

/* How long a question waits for another thread that makes no progress. */
#define PATIENCE	(2 * HZ)
/* A task's exit and a turn's end wake no file, so its sleepers look for those this often. */
#define RECHECK_TIME	(HZ / 10)

/**
 * struct bloom_file - an open device
 * @device: the device
 * @mapped: its node, once it has been mapped
 * @opener: the process that opened it, if it is write-only
 * @user: the user that opened it
 * @recheck: wakes @wait after RECHECK_TIME
 * @lock: for all the rest. It is held for one chunk at most, and never while waiting for what a
 *	user controls: the filter's turn, a reader, or a page of the caller's memory.
 * @wait: for any change. Sleepers join it before they unlock.
 * @writers: their unfinished lines
 * @sink: takes their answers to @answers
 * @answers: the queue
 * @asker: the thread that put the newest there, if it is read-write
 * @pauses: how many writes of that thread are between two chunks, and so keep the queue
 * @other_threads: the bytes of text in the queue that come before that thread's answers
 * @other_processes: those of them that come before its process's answers
 * @mailbox: where the answers will go, if it is write-only and has asked
 * @collected: it is read-only, and has its answers
 * @err: what a read gives after the collected answers
 */
struct bloom_file {
	struct bloom_device *device;
	struct mapped_node *mapped;
	struct pid *opener;
	kuid_t user;
	struct delayed_work recheck;

	struct mutex lock;	/* never held across a page fault */
	wait_queue_head_t wait;
	struct bloom_writers writers;
	struct bloom_sink sink;
	struct bloom_answers answers;
	struct task_struct *asker;
	u32 pauses;
	u32 other_threads;
	u32 other_processes;
	struct bloom_mailbox *mailbox;
	bool collected;
	int err;
};

static bool may_wait(const struct kiocb *iocb)
{
	return !(iocb->ki_filp->f_flags & O_NONBLOCK) && !(iocb->ki_flags & IOCB_NOWAIT);
}

static void wake(struct bloom_file *bf)
{
	lockdep_assert_held(&bf->lock);
	/* Sleepers join the queue under the lock, so this needs no barrier. */
	if (unlikely(waitqueue_active(&bf->wait)))
		wake_up_interruptible(&bf->wait);
}

static void bloom_file_recheck(struct work_struct *work)
{
	struct bloom_file *bf = container_of(work, struct bloom_file, recheck.work);

	/* Without the lock, this could miss a task that counts on it but is not yet asleep. */
	mutex_lock(&bf->lock);
	wake(bf);
	mutex_unlock(&bf->lock);
}

/* Unlock, sleep until something changes, and lock again. */
static int sleep_unlocked(struct bloom_file *bf)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);

	add_wait_queue(&bf->wait, &wait);
	mutex_unlock(&bf->lock);
	wait_woken(&wait, TASK_INTERRUPTIBLE, MAX_SCHEDULE_TIMEOUT);
	remove_wait_queue(&bf->wait, &wait);
	mutex_lock(&bf->lock);
	return signal_pending(current) ? -ERESTARTSYS : 0;
}

static bool has_flag(const struct task_struct *task, unsigned int flag)
{
	/* The flags that matter here are never cleared, so a stale read only delays things. */
	return data_race(task->flags) & flag;
}

/* A worker of io_uring may be acting for any thread of its process. */
static bool is_me(struct task_struct *task)
{
	if (likely(task == current))
		return true;
	return same_thread_group(task, current) &&
	       (has_flag(task, PF_IO_WORKER) || has_flag(current, PF_IO_WORKER));
}

/* Whether another living thread has answers in the queue, so that this one's questions wait. */
static bool is_taken(const struct bloom_file *bf)
{
	if (!bf->asker || is_me(bf->asker) || !(bloom_answers_unread(&bf->answers) || bf->pauses))
		return false;
	if (same_thread_group(bf->asker, current))
		return !has_flag(bf->asker, PF_EXITING);
	return !bloom_process_exited(bf->asker);
}

static int reserve_answers(struct bloom_sink *sink, u32 count)
{
	struct bloom_file *bf = container_of(sink, struct bloom_file, sink);

	if (unlikely(bf->opener && !bf->mailbox))
		bf->mailbox = bloom_mailbox_create(&bf->device->filter, bf->opener, bf->user);
	return is_taken(bf) ? 0 : bloom_answers_reserve(&bf->answers, count);
}

static void put_answers(struct bloom_sink *sink, const u8 *each, u32 count)
{
	struct bloom_file *bf = container_of(sink, struct bloom_file, sink);

	if (unlikely(bf->asker != current) && !bf->opener) {
		if (bf->asker && !is_me(bf->asker))
			bf->other_threads = bloom_answers_unread_halves(&bf->answers);
		if (bf->asker && !same_thread_group(bf->asker, current))
			bf->other_processes = bf->other_threads;
		bloom_keep_task(&bf->asker, current);
	}
	bloom_answers_put(&bf->answers, each, count);
}

static int bloom_file_open(struct inode *inode, struct file *file)
{
	struct bloom_device *device = bloom_registry_open(inode, file);
	struct bloom_file *bf;

	if (IS_ERR(device))
		return PTR_ERR(device);
	bf = kzalloc(sizeof(*bf), GFP_KERNEL_ACCOUNT);
	if (!bf) {
		bloom_device_release(device);
		return -ENOMEM;
	}
	bf->device = device;
	bf->opener = file->f_mode & FMODE_READ ? NULL : get_pid(task_tgid(current));
	bf->user = current_euid();
	INIT_DELAYED_WORK(&bf->recheck, bloom_file_recheck);
	mutex_init(&bf->lock);
	init_waitqueue_head(&bf->wait);
	bf->writers = (struct bloom_writers){
		LIST_HEAD_INIT(bf->writers.list), &device->filter, &bf->sink
	};
	bf->sink = (struct bloom_sink){ reserve_answers, put_answers };
	bloom_answers_init(&bf->answers, BLOOM_MAX_UNREAD);
	file->private_data = bf;
	file->f_mode |= FMODE_NOWAIT;
	return stream_open(inode, file);
}

/* Whether the queue's owner cannot read its answers before the current thread's turn ends. */
static bool would_deadlock(struct bloom_file *bf)
{
	return is_taken(bf) && bloom_turn_waits_for_me(bf->device, bf->asker);
}

/* Whether a question would be taken or refused now, with no wait. */
static bool is_writable(struct bloom_file *bf)
{
	lockdep_assert_held(&bf->lock);
	if (!is_taken(bf))
		return bloom_answers_unread(&bf->answers) < BLOOM_MAX_UNREAD;
	if (would_deadlock(bf))
		return true;
	schedule_delayed_work(&bf->recheck, RECHECK_TIME);
	return false;
}

static int await_writable(struct bloom_file *bf)
{
	u32 progress = bf->answers.written + bf->answers.read;
	unsigned long end = jiffies + PATIENCE;
	int err = 0;

	while (!err && !is_writable(bf)) {
		if (progress != bf->answers.written + bf->answers.read) {
			progress = bf->answers.written + bf->answers.read;
			end = jiffies + PATIENCE;
		}
		if (is_taken(bf) && time_after_eq(jiffies, end))
			return -EBUSY;
		err = sleep_unlocked(bf);
	}
	return err;
}

/*
 * Unlock, copy the next chunk, and wait until the reason that @stopped the last one has gone.
 * The copy comes first, as it may be slow and @waiter's place holds others up.
 * Returns the chunk's size with the lock held again, or an error.
 */
static noinline int pause_for_chunk(struct bloom_file *bf, struct bloom_stream *stream,
				    struct iov_iter *from, int stopped, struct bloom_waiter *waiter)
{
	bool keeps_queue = bf->asker == current && bloom_answers_unread(&bf->answers);
	int size, err = 0;

	if (keeps_queue)
		bf->pauses++;
	wake(bf);
	mutex_unlock(&bf->lock);
	cond_resched();
	size = bloom_chunk_copy(stream, from);
	if (size > 0 && stopped == BLOOM_OUT_OF_TURN)
		err = bloom_turn_await(bf->device, waiter, TASK_KILLABLE);
	mutex_lock(&bf->lock);
	if (size > 0 && stopped == -EAGAIN)
		err = await_writable(bf);
	if (keeps_queue)
		bf->pauses--;
	if (!err)
		return size;
	bloom_chunk_drop(stream, from, size);
	return err;
}

/* Do one chunk. @stopped is what the last one returned, if that is to be waited out; or 0. */
static int feed_chunk(struct bloom_file *bf, struct bloom_stream *stream, struct iov_iter *from,
		      int stopped)
{
	int err, size = stopped ? 0 : bloom_chunk_try_copy(stream, from);
	struct bloom_waiter waiter = { };

	if (unlikely(!size))
		size = pause_for_chunk(bf, stream, from, stopped, &waiter);
	err = size < 0 ? size : bloom_chunk_take(stream, from, size);
	bloom_turn_dequeue(bf->device, &waiter);
	return err;
}

/* The error that ends a write whose chunk has @stopped so, or 0 if the write is to wait. */
static int refusal(struct bloom_file *bf, const struct kiocb *iocb, int stopped)
{
	/* poll() knows nothing of turns, so O_NONBLOCK waits too. io_uring retries in a worker. */
	if (stopped == BLOOM_OUT_OF_TURN)
		return iocb->ki_flags & IOCB_NOWAIT ? -EAGAIN : 0;
	if (stopped != -EAGAIN)
		return stopped;
	if (bf->opener)
		return -ENOBUFS;
	if (would_deadlock(bf))
		return -EBUSY;
	return may_wait(iocb) ? 0 : -EAGAIN;
}

/* Returns why not all of @from was done. */
static int feed(struct bloom_file *bf, struct bloom_stream *stream, struct kiocb *iocb,
		struct iov_iter *from)
{
	size_t size = iov_iter_count(from);
	int stopped = 0, err = 0;

	do {
		stopped = feed_chunk(bf, stream, from, stopped);
		if (unlikely(stopped))
			err = refusal(bf, iocb, stopped);
		else if (likely(!iov_iter_count(from)))
			break;
		/* Heed a signal only after a whole line, or a long line might never get in. */
		else if (signal_pending(current) && size - iov_iter_count(from) > stream->held)
			err = -ERESTARTSYS;
	} while (!err);
	/* A line of ! or = is answered by its write, and so must end within that write. */
	if (!err && bloom_holds_line_of(stream, BLOOM_DIRECT))
		return -EINVAL;
	return err;
}

static ssize_t bloom_file_write(struct kiocb *iocb, struct iov_iter *from)
{
	struct bloom_file *bf = iocb->ki_filp->private_data;
	ssize_t done = iov_iter_count(from);
	struct bloom_writer *writer;
	int err;

	if (!done)
		return 0;
	if (mutex_lock_killable(&bf->lock))
		return -EINTR;
	writer = bloom_writer_begin(&bf->writers, from);
	if (IS_ERR(writer)) {
		done = PTR_ERR(writer);
	} else {
		err = writer->broken ?: feed(bf, &writer->stream, iocb, from);
		done = bloom_writer_end(&bf->writers, writer, done - iov_iter_count(from), err);
		wake(bf);
	}
	mutex_unlock(&bf->lock);
	return done;
}

static ssize_t read_mailbox(struct bloom_file *bf, struct iov_iter *to, bool partly)
{
	ssize_t done;

	if (!bf->collected) {
		int err = bloom_mailbox_collect(&bf->device->filter, &bf->answers, &bf->err);

		if (err)
			return err;
		bf->collected = true;
	}
	done = bloom_answers_get_text(&bf->answers, to, partly);
	return done ? done : bf->err;
}

/* A writer that has exited and left a question with no end, for a reader to finish; or NULL. */
static struct bloom_writer *left_question(struct bloom_file *bf)
{
	struct bloom_writer *writer;

	if (is_taken(bf))
		return NULL;
	writer = bloom_writers_open_question(&bf->writers);
	if (!writer || bloom_process_exited(writer->task))
		return writer;
	schedule_delayed_work(&bf->recheck, RECHECK_TIME);
	return NULL;
}

/* Whether a read would get an answer or an error now, with no wait. */
static bool is_readable(struct bloom_file *bf)
{
	struct bloom_writer *writer;

	lockdep_assert_held(&bf->lock);
	if (bloom_answers_unread(&bf->answers))
		return true;
	writer = left_question(bf);
	if (!writer)
		return false;
	if (!(bloom_stream_held_op(&writer->stream) & BLOOM_WRITES) ||
	    !bloom_turn_is_anothers(bf->device))
		return true;
	schedule_delayed_work(&bf->recheck, RECHECK_TIME);
	return false;
}

/*
 * Wait for the first answer. If a claim that was left has to wait for a turn, the reader keeps
 * a place for it, but sleeps on the file: the turn's holder may be the next to ask.
 */
static noinline int await_answer(struct bloom_file *bf, const struct kiocb *iocb)
{
	struct bloom_waiter waiter = { };
	int err = 0;

	while (!err && !bloom_answers_unread(&bf->answers)) {
		struct bloom_writer *writer = left_question(bf);

		err = writer ? bloom_writer_finish(&bf->writers, writer) : -EAGAIN;
		if (err == BLOOM_OUT_OF_TURN) {
			bloom_turn_enqueue(bf->device, &waiter);
			schedule_delayed_work(&bf->recheck, RECHECK_TIME);
			err = -EAGAIN;
		} else {
			bloom_turn_dequeue(bf->device, &waiter);
		}
		if (err == -EAGAIN && may_wait(iocb))
			err = sleep_unlocked(bf);
	}
	bloom_turn_dequeue(bf->device, &waiter);
	return err;
}

/*
 * The bytes at the front of the queue that exited askers have left, if the current thread has
 * asked after them. It would take those for its own answers, so they are dropped.
 */
static u32 left_by_others(const struct bloom_file *bf)
{
	if (is_me(bf->asker))
		return bf->other_threads;
	return same_thread_group(bf->asker, current) ? bf->other_processes : 0;
}

static ssize_t read_answers(struct bloom_file *bf, struct kiocb *iocb, struct iov_iter *to,
			    bool partly)
{
	ssize_t done = bloom_answers_unread(&bf->answers) ? 0 : await_answer(bf, iocb);
	u32 gone;

	if (done)
		return done;
	gone = left_by_others(bf);
	if (unlikely(gone)) {
		bf->answers.read += gone;
		done = -ENOTUNIQ;
	} else {
		done = bloom_answers_get_text(&bf->answers, to, partly);
		gone = max_t(ssize_t, done, 0);
	}
	bf->other_threads -= min(bf->other_threads, gone);
	bf->other_processes -= min(bf->other_processes, gone);
	wake(bf);
	return done;
}

/* Unlock, and bring in the pages of @to that the answers need. Returns false if none came. */
static bool fault_in_unlocked(struct bloom_file *bf, struct iov_iter *to)
{
	size_t size = bloom_answers_unread_halves(&bf->answers);

	mutex_unlock(&bf->lock);
	size = iov_iter_zero(size, to);
	iov_iter_revert(to, size);
	cond_resched();
	mutex_lock(&bf->lock);
	return size && !fatal_signal_pending(current);
}

static ssize_t bloom_file_read(struct kiocb *iocb, struct iov_iter *to)
{
	struct bloom_file *bf = iocb->ki_filp->private_data;
	bool partly = false;
	ssize_t done;

	if (!iov_iter_count(to))
		return 0;
	if (mutex_lock_killable(&bf->lock))
		return -EINTR;
	do {
		if (iocb->ki_filp->f_mode & FMODE_WRITE)
			done = read_answers(bf, iocb, to, partly);
		else
			done = read_mailbox(bf, to, partly);
		/* A page that is still missing at the next try makes the read short. */
		partly = true;
	} while (unlikely(done == -EFAULT) && fault_in_unlocked(bf, to));
	mutex_unlock(&bf->lock);
	return done;
}

static __poll_t bloom_file_poll(struct file *file, poll_table *table)
{
	struct bloom_file *bf = file->private_data;
	__poll_t events = 0;

	if (bf->opener || !(file->f_mode & FMODE_WRITE))
		return DEFAULT_POLLMASK;
	poll_wait(file, &bf->wait, table);
	mutex_lock(&bf->lock);
	if (is_readable(bf))
		events |= EPOLLIN | EPOLLRDNORM;
	if (is_writable(bf))
		events |= EPOLLOUT | EPOLLWRNORM;
	mutex_unlock(&bf->lock);
	return events;
}

static long bloom_file_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct bloom_file *bf = file->private_data;

	if (command == BLOOM_IOC_BEGIN_TURN)
		return bloom_turn_begin(bf->device, file, (u64 __user *)argument);
	if (command == BLOOM_IOC_END_TURN)
		return bloom_turn_end(bf->device, file);
	return bloom_ioctl(bf->device, file->f_mode, command, (void __user *)argument);
}

static int bloom_file_mmap(struct file *file, struct vm_area_struct *area)
{
	struct bloom_file *bf = file->private_data;

	return bloom_map_area(bf->device->map, file, &bf->mapped, area);
}

/* The line may be another process's, so not even a fatal signal ends its wait for a turn. */
static void finish_line(struct bloom_file *bf, struct bloom_writer *writer)
{
	struct bloom_waiter waiter = { };

	while (bloom_writer_finish(&bf->writers, writer) == BLOOM_OUT_OF_TURN)
		bloom_turn_await(bf->device, &waiter, TASK_UNINTERRUPTIBLE);
	bloom_turn_dequeue(bf->device, &waiter);
}

/* End a turn that was taken through @file. Its holder's last line still belongs to it. */
static void finish_turn(struct bloom_file *bf, const struct file *file)
{
	struct task_struct *holder = bloom_turn_inherit(bf->device, file);
	struct bloom_writer *writer, *next;

	if (!holder)
		return;
	list_for_each_entry_safe_reverse(writer, next, &bf->writers.list, link)
		if (same_thread_group(writer->task, holder))
			finish_line(bf, writer);
	put_task_struct(holder);
	bloom_turn_end(bf->device, file);
}

static int bloom_file_release(struct inode *inode, struct file *file)
{
	struct bloom_file *bf = file->private_data;
	struct bloom_writer *writer, *next;

	cancel_delayed_work_sync(&bf->recheck);
	bloom_keep_task(&bf->asker, NULL);
	finish_turn(bf, file);
	list_for_each_entry_safe_reverse(writer, next, &bf->writers.list, link)
		finish_line(bf, writer);
	if (bf->opener && bf->writers.err && !bf->mailbox)
		bf->mailbox = bloom_mailbox_create(&bf->device->filter, bf->opener, bf->user);
	if (bf->mailbox)
		bloom_mailbox_leave(bf->mailbox, &bf->answers, bf->writers.err);

	bloom_answers_destroy(&bf->answers);
	bloom_keep_task(&bf->asker, NULL);
	put_pid(bf->opener);
	mutex_destroy(&bf->lock);
	bloom_map_release(bf->device->map, bf->mapped);
	bloom_device_release(bf->device);
	kfree(bf);
	return 0;
}

const struct file_operations bloom_file_operations = {
	.owner = THIS_MODULE,
	.open = bloom_file_open,
	.write_iter = bloom_file_write,
	.read_iter = bloom_file_read,
	.poll = bloom_file_poll,
	.unlocked_ioctl = bloom_file_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = bloom_file_mmap,
	.release = bloom_file_release,
};
