// SPDX-License-Identifier: GPL-2.0
/*
 * An open device. How it was opened decides where its answers go:
 *
 *	read-write	into its own queue, as with a socket
 *	write-only	into a parcel, which it leaves behind when it is closed
 *	read-only	it has none, and reads the parcel that it collects
 */
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "feed.h"
#include "file.h"
#include "ioctl.h"
#include "parcel.h"

struct bloom_file {
	struct bloom_device *device;
	struct bloom_answers own;
	struct bloom_parcel *parcel;
	wait_queue_head_t wait;		/* for answers, and for room for them */

	struct mutex lock;		/* for the rest; a write holds it throughout */
	struct bloom_stream stream;
	int err;			/* follows the parcel's answers */
	int stopped;			/* why the last write was short */
	int broken;			/* the stream is in the middle of a refused line */
	struct pid *writer;		/* of the unfinished line */
	bool writer_killed;		/* set without the lock */
};

static bool is_duplex(const struct file *file)
{
	return (file->f_mode & FMODE_READ) && (file->f_mode & FMODE_WRITE);
}

static struct bloom_answers *answers_of(struct bloom_file *bf)
{
	return bf->parcel ? bloom_parcel_answers(bf->parcel) : &bf->own;
}

static bool may_wait(const struct kiocb *iocb)
{
	return !(iocb->ki_filp->f_flags & O_NONBLOCK);
}

static bool has_room(const struct bloom_file *bf)
{
	return bloom_answers_unread(&bf->own) < bf->own.limit;
}

static void wake(struct bloom_file *bf, __poll_t events)
{
	if (wq_has_sleeper(&bf->wait))
		wake_up_interruptible_poll(&bf->wait, events);
}

static int bloom_file_open(struct inode *inode, struct file *file)
{
	const struct bloom_format lines = { .separator = '\n', .lines = true };
	struct bloom_device *device = container_of(file->private_data, struct bloom_device, misc);
	struct bloom_file *bf;

	if (!bloom_device_hold(device))
		return -ENODEV;
	bf = kzalloc(sizeof(*bf), GFP_KERNEL_ACCOUNT);
	if (!bf)
		goto no_memory;
	if ((file->f_mode & FMODE_WRITE) && !is_duplex(file)) {
		bf->parcel = bloom_parcel_create(&device->filter);
		if (!bf->parcel)
			goto no_memory;
	}
	bf->device = device;
	bloom_answers_init(&bf->own, BLOOM_MAX_UNREAD);
	init_waitqueue_head(&bf->wait);
	mutex_init(&bf->lock);
	bloom_stream_init(&bf->stream, &device->filter, &answers_of(bf)->sink, lines);
	file->private_data = bf;
	return stream_open(inode, file);

no_memory:
	kfree(bf);
	bloom_device_release(device);
	return -ENOMEM;
}

/* A killed writer's unfinished line is half of something: neither do it nor continue it. */
static void drop_if_killed(struct bloom_file *bf)
{
	if (!READ_ONCE(bf->writer_killed))
		return;
	WRITE_ONCE(bf->writer_killed, false);
	if (bf->stream.held)
		bf->err = bf->err ?: -ECANCELED;
	bf->stream.held = 0;
}

static void note_writer(struct bloom_file *bf)
{
	struct pid *old = bf->writer, *writer = bf->stream.held ? task_tgid(current) : NULL;

	if (writer != old) {
		WRITE_ONCE(bf->writer, get_pid(writer));
		put_pid(old);
	}
}

/* Called by each process that closes the file, so also by a writer that dies. */
static int bloom_file_flush(struct file *file, fl_owner_t id)
{
	struct bloom_file *bf = file->private_data;
	bool killed = (current->flags & PF_EXITING) && (current->exit_code & 0x7f);

	if (killed && READ_ONCE(bf->writer) == task_tgid(current))
		WRITE_ONCE(bf->writer_killed, true);
	return 0;
}

static int feed(struct bloom_file *bf, struct kiocb *iocb, struct iov_iter *from)
{
	for (;;) {
		int err = bloom_feed(&bf->stream, from);

		if (bloom_answers_unread(&bf->own))
			wake(bf, EPOLLIN | EPOLLRDNORM);
		if (err == -EAGAIN && bf->parcel)
			err = -ENOBUFS;
		else if (err == -EAGAIN && may_wait(iocb))
			err = wait_event_interruptible(bf->wait, has_room(bf));
		if (err || !iov_iter_count(from))
			return err;
		if (signal_pending(current))
			return -ERESTARTSYS;
	}
}

static ssize_t write_lines(struct bloom_file *bf, struct kiocb *iocb, struct iov_iter *from)
{
	size_t done = iov_iter_count(from);
	int err = bf->broken ?: feed(bf, iocb, from);

	done -= iov_iter_count(from);
	bf->stopped = err;
	if (!err || err == -EAGAIN || err == -ERESTARTSYS)
		return done ?: err;

	/* Give the refused line back whole. If it began in an earlier write, it is too late. */
	if (bf->stream.held > done)
		bf->broken = err;
	done -= min_t(size_t, done, bf->stream.held);
	bf->stream.held = 0;
	if (!done)
		bf->err = bf->err ?: err;
	return done ?: err;
}

static ssize_t bloom_file_write(struct kiocb *iocb, struct iov_iter *from)
{
	struct bloom_file *bf = iocb->ki_filp->private_data;
	ssize_t done;

	if (!iov_iter_count(from))
		return 0;
	/* The holder may be waiting for room. */
	if (!may_wait(iocb) && !has_room(bf) && mutex_is_locked(&bf->lock))
		return -EAGAIN;
	if (mutex_lock_interruptible(&bf->lock))
		return -ERESTARTSYS;
	drop_if_killed(bf);
	done = write_lines(bf, iocb, from);
	note_writer(bf);
	mutex_unlock(&bf->lock);
	return done;
}

static ssize_t read_parcel(struct bloom_file *bf, struct iov_iter *to)
{
	ssize_t done = 0;

	if (mutex_lock_interruptible(&bf->lock))
		return -ERESTARTSYS;
	if (!bf->parcel) {
		struct bloom_parcel *parcel = bloom_parcel_collect(&bf->device->filter, &bf->err);

		done = PTR_ERR_OR_ZERO(parcel);
		if (!done)
			bf->parcel = parcel;
	}
	done = done ?: bloom_answers_get_text(bloom_parcel_answers(bf->parcel), to) ?: bf->err;
	mutex_unlock(&bf->lock);
	return done;
}

static ssize_t bloom_file_read(struct kiocb *iocb, struct iov_iter *to)
{
	struct bloom_file *bf = iocb->ki_filp->private_data;
	ssize_t done;

	if (!iov_iter_count(to))
		return 0;
	if (!is_duplex(iocb->ki_filp))
		return read_parcel(bf, to);
	while (!(done = bloom_answers_get_text(&bf->own, to))) {
		if (!may_wait(iocb))
			return -EAGAIN;
		if (wait_event_interruptible(bf->wait, bloom_answers_unread(&bf->own)))
			return -ERESTARTSYS;
	}
	wake(bf, EPOLLOUT | EPOLLWRNORM);
	return done;
}

static __poll_t bloom_file_poll(struct file *file, poll_table *table)
{
	struct bloom_file *bf = file->private_data;
	__poll_t events = 0;

	if (!is_duplex(file))
		return DEFAULT_POLLMASK;
	poll_wait(file, &bf->wait, table);
	/* Pairs with wq_has_sleeper() in wake(). */
	smp_mb();
	if (bloom_answers_unread(&bf->own))
		events |= EPOLLIN | EPOLLRDNORM;
	if (has_room(bf))
		events |= EPOLLOUT | EPOLLWRNORM;
	return events;
}

static long bloom_file_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct bloom_file *bf = file->private_data;

	return bloom_ioctl(bf->device, file->f_mode, command, (void __user *)argument);
}

static int bloom_file_release(struct inode *inode, struct file *file)
{
	struct bloom_file *bf = file->private_data;
	int err;

	drop_if_killed(bf);
	err = bloom_feed_finish(&bf->stream);
	/* A write that was cut short and never taken up again has lost its other lines. */
	err = bf->err ?: err ?: bf->stopped == -ERESTARTSYS ? -ECANCELED : bf->stopped;
	if (bf->parcel && (file->f_mode & FMODE_WRITE) &&
	    (err || bloom_answers_unread(answers_of(bf))))
		bloom_parcel_leave(bf->parcel, err);
	else if (bf->parcel)
		bloom_parcel_destroy(bf->parcel);

	put_pid(bf->writer);
	bloom_stream_destroy(&bf->stream);
	mutex_destroy(&bf->lock);
	bloom_answers_destroy(&bf->own);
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
	.flush = bloom_file_flush,
	.release = bloom_file_release,
};
