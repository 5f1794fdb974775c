// SPDX-License-Identifier: GPL-2.0
/*
 * An open device, which is one conversation: it has one queue of answers.
 * How it was opened decides who reads them:
 *
 *	read-write	anybody, in order, as from a socket
 *	write-only	nobody; they are left behind in a parcel when it is closed
 *	read-only	anybody, once the first read has collected such a parcel
 *
 * Tasks that share a read-write file take turns at its queue.
 */
#include <linux/module.h>
#include <linux/poll.h>

#include "file.h"
#include "ioctl.h"
#include "items.h"
#include "parcel.h"
#include "registry.h"
#include "turn.h"
#include "writers.h"

/* How long a question waits for another thread that makes no progress. */
#define PATIENCE	(2 * HZ)
/* A task's exit wakes nobody, so those who wait for one look again this often. */
#define EXIT_CHECK_TIME	(HZ / 10)

/**
 * struct bloom_file - an open device
 * @device: the device
 * @mapped: its node, once it has been mapped
 * @opener: the process that opened it, if it is write-only
 * @user: as whom
 * @exit_check: wakes @wait
 * @lock: for all the rest. It is held for one chunk at most, which may wait for the filter's turn.
 * @wait: for any change. Sleepers join it before they unlock, so waking needs no barrier.
 * @writers: their unfinished lines
 * @sink: takes their answers to @answers
 * @answers: the queue
 * @asker: the thread that put the newest there, if it is read-write
 * @pauses: of that thread, between two chunks of a write
 * @other_threads: the bytes of answers that come before that thread's
 * @other_processes: those of them that come before its process's
 * @parcel: where the answers will go, if it is write-only and has asked
 * @collected: it is read-only, and has its answers
 * @err: follows those
 */
struct bloom_file {
	struct bloom_device *device;
	struct mapped_node *mapped;
	struct pid *opener;
	kuid_t user;
	struct delayed_work exit_check;

	struct mutex lock;	/* see above */
	wait_queue_head_t wait;
	struct bloom_writers writers;
	struct bloom_sink sink;
	struct bloom_answers answers;
	struct task_struct *asker;
	u32 pauses;
	u32 other_threads;
	u32 other_processes;
	struct bloom_parcel *parcel;
	bool collected;
	int err;
};

static bool may_wait(const struct kiocb *iocb)
{
	return !(iocb->ki_filp->f_flags & O_NONBLOCK) && !(iocb->ki_flags & IOCB_NOWAIT);
}

static void wake(struct bloom_file *bf)
{
	/* Under the lock; see struct bloom_file. */
	if (unlikely(waitqueue_active(&bf->wait)))
		wake_up_interruptible(&bf->wait);
}

static void bloom_file_check_exits(struct work_struct *work)
{
	wake_up_interruptible(&container_of(work, struct bloom_file, exit_check.work)->wait);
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
	/* Those that matter here are never cleared, so a stale read only makes the answer late. */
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

/* Whether the queue is a living other's, so that the current thread's questions must wait. */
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

	if (unlikely(bf->opener && !bf->parcel))
		bf->parcel = bloom_parcel_create(&bf->device->filter, bf->opener, bf->user);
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
	INIT_DELAYED_WORK(&bf->exit_check, bloom_file_check_exits);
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

/* Whether a question could be written now. */
static bool is_writable(struct bloom_file *bf)
{
	if (!is_taken(bf))
		return bloom_answers_unread(&bf->answers) < BLOOM_MAX_UNREAD;
	schedule_delayed_work(&bf->exit_check, EXIT_CHECK_TIME);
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
		err = is_taken(bf) && time_after_eq(jiffies, end) ? -EBUSY : sleep_unlocked(bf);
	}
	return err;
}

/* Between two chunks of a write: let others in, and if it is @blocked, wait for them. */
static int pause_write(struct bloom_file *bf, bool blocked)
{
	bool asks = bf->asker == current && bloom_answers_unread(&bf->answers);
	int err = 0;

	bf->pauses += asks;
	wake(bf);
	if (blocked) {
		err = await_writable(bf);
	} else {
		mutex_unlock(&bf->lock);
		cond_resched();
		mutex_lock(&bf->lock);
	}
	bf->pauses -= asks;
	return err;
}

/* Returns why not all of @from was done. */
static int feed(struct bloom_file *bf, struct bloom_stream *stream, struct kiocb *iocb,
		struct iov_iter *from)
{
	size_t size = iov_iter_count(from);
	int err;

	do {
		err = bloom_feed(stream, from);
		if (likely(!iov_iter_count(from)))
			break;
		if (err == -EAGAIN && bf->opener)
			return -ENOBUFS;
		if (!err || (err == -EAGAIN && may_wait(iocb)))
			err = pause_write(bf, err);
		/* Only after a whole line, or frequent signals could keep a long one out. */
		if (!err && signal_pending(current) && size - iov_iter_count(from) > stream->held)
			err = -ERESTARTSYS;
	} while (!err);
	/* This write could not answer a line that it does not finish. */
	if (!err && stream->held && (max(bloom_stream_held_op(stream), 0) & BLOOM_DIRECT))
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

static ssize_t read_parcel(struct bloom_file *bf, struct iov_iter *to)
{
	int err = bf->collected ? 0 : bloom_parcel_collect(&bf->device->filter, &bf->answers,
							   &bf->err);

	bf->collected = !err;
	return err ?: bloom_answers_get_text(&bf->answers, to) ?: bf->err;
}

/* The writer that has exited in the middle of a question, which a reader may so end; or NULL. */
static struct bloom_writer *left_question(struct bloom_file *bf)
{
	struct bloom_writer *writer = bloom_writers_open_question(&bf->writers);

	if (!writer || bloom_process_exited(writer->task))
		return writer;
	schedule_delayed_work(&bf->exit_check, EXIT_CHECK_TIME);
	return NULL;
}

static ssize_t read_answers(struct bloom_file *bf, struct kiocb *iocb, struct iov_iter *to)
{
	struct bloom_writer *writer;
	ssize_t done = 0;
	u32 gone;

	while (unlikely(!bloom_answers_unread(&bf->answers))) {
		writer = is_taken(bf) ? NULL : left_question(bf);
		done = writer ? bloom_writer_finish(&bf->writers, writer) :
		       may_wait(iocb) ? sleep_unlocked(bf) : -EAGAIN;
		if (done)
			return done;
	}
	/* One who has asked would take what exited askers have left for its own. */
	gone = is_me(bf->asker) ? bf->other_threads :
	       same_thread_group(bf->asker, current) ? bf->other_processes : 0;
	if (unlikely(gone)) {
		bf->answers.read += gone;
		done = -ENOTUNIQ;
	} else {
		done = bloom_answers_get_text(&bf->answers, to);
		gone = max_t(ssize_t, done, 0);
	}
	bf->other_threads -= min(bf->other_threads, gone);
	bf->other_processes -= min(bf->other_processes, gone);
	wake(bf);
	return done;
}

static ssize_t bloom_file_read(struct kiocb *iocb, struct iov_iter *to)
{
	struct bloom_file *bf = iocb->ki_filp->private_data;
	ssize_t done;

	if (!iov_iter_count(to))
		return 0;
	if (mutex_lock_killable(&bf->lock))
		return -EINTR;
	done = iocb->ki_filp->f_mode & FMODE_WRITE ? read_answers(bf, iocb, to) :
						     read_parcel(bf, to);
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
	if (bloom_answers_unread(&bf->answers) || (!is_taken(bf) && left_question(bf)))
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
		return bloom_turn_end(bf->device, file, false);
	return bloom_ioctl(bf->device, file->f_mode, command, (void __user *)argument);
}

static int bloom_file_mmap(struct file *file, struct vm_area_struct *area)
{
	struct bloom_file *bf = file->private_data;

	return bloom_map_area(bf->device->map, file, &bf->mapped, area);
}

static int bloom_file_release(struct inode *inode, struct file *file)
{
	struct bloom_file *bf = file->private_data;
	struct bloom_writer *writer, *next;

	bloom_turn_end(bf->device, file, true);
	cancel_delayed_work_sync(&bf->exit_check);
	bloom_keep_task(&bf->asker, NULL);
	list_for_each_entry_safe_reverse(writer, next, &bf->writers.list, link)
		bloom_writer_finish(&bf->writers, writer);
	if (bf->opener && bf->writers.err && !bf->parcel)
		bf->parcel = bloom_parcel_create(&bf->device->filter, bf->opener, bf->user);
	if (bf->parcel)
		bloom_parcel_leave(bf->parcel, &bf->answers, bf->writers.err);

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
