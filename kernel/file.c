// SPDX-License-Identifier: GPL-2.0
/*
 * An open device. How it was opened decides where its answers go:
 *
 *	read-write	to their askers, as with a socket
 *	write-only	into a parcel, which it leaves behind when it is closed
 *	read-only	it has none, and reads the parcel that it collects
 *
 * Many tasks may share it. writers.c and askers.c keep them apart, and all the
 * locking and waiting is here.
 */
#include <linux/module.h>
#include <linux/poll.h>

#include "feed.h"
#include "file.h"
#include "ioctl.h"
#include "parcel.h"
#include "registry.h"
#include "writers.h"

/* How long a thread waits for a sign of how its process works. */
#define DOUBT_TIME	(2 * HZ)
/* A process can close the file and exit later, which wakes nobody. */
#define EXIT_CHECK_TIME	(HZ / 10)

/**
 * struct bloom_file - an open device
 * @device: the device
 * @mapped: its node, once it has been mapped
 * @lock: for all the rest. It is held for one chunk at most, and never to wait.
 * @wait: for any change. Sleepers join it before they unlock, so waking needs no barrier.
 * @writing: a write has unlocked in its middle, and others must wait for its end
 * @threads: how they work
 * @doubts: of the threads that are waiting to find that out
 * @writers: their unfinished lines
 * @askers: their answers, if it is read-write
 * @parcel: the answers, if it is not
 * @err: follows the answers of a collected parcel
 */
struct bloom_file {
	struct bloom_device *device;
	struct mapped_node *mapped;
	struct mutex lock;	/* see above */
	wait_queue_head_t wait;
	bool writing;
	enum bloom_threads threads;
	struct list_head doubts;
	struct bloom_writers writers;
	struct bloom_askers askers;
	struct bloom_parcel *parcel;
	int err;
};

struct doubt {
	struct list_head link;
	struct pid *process;
	int direction;		/* READ or WRITE */
};

static bool is_duplex(const struct file *file)
{
	return (file->f_mode & FMODE_READ) && (file->f_mode & FMODE_WRITE);
}

static bool may_wait(const struct kiocb *iocb)
{
	return !(iocb->ki_filp->f_flags & O_NONBLOCK) && !(iocb->ki_flags & IOCB_NOWAIT);
}

static void wake(struct bloom_file *bf, __poll_t events)
{
	/* Under the lock; see struct bloom_file. */
	if (unlikely(waitqueue_active(&bf->wait)))
		wake_up_interruptible_poll(&bf->wait, events);
}

/* Unlock, sleep until something changes or @timeout, and lock again. */
static int sleep_unlocked(struct bloom_file *bf, long timeout)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);

	add_wait_queue(&bf->wait, &wait);
	mutex_unlock(&bf->lock);
	wait_woken(&wait, TASK_INTERRUPTIBLE, timeout);
	remove_wait_queue(&bf->wait, &wait);
	mutex_lock(&bf->lock);
	return signal_pending(current) ? -ERESTARTSYS : 0;
}

/*
 * What this call means depends on whether the threads work apart or together.
 * Threads that take turns cannot call again before it has returned, so wait for
 * another to do so. Returns 0 once it is known, or else -EBUSY or -ERESTARTSYS.
 */
static int doubt_threads(struct bloom_file *bf, int direction)
{
	struct doubt doubt = { .process = bloom_caller().process, .direction = direction };
	unsigned long end = jiffies + DOUBT_TIME;
	int err = 0;

	list_add(&doubt.link, &bf->doubts);
	while (!err && bf->threads == BLOOM_THREADS_UNKNOWN) {
		long left = end - jiffies;

		err = left > 0 ? sleep_unlocked(bf, left) : -EBUSY;
	}
	list_del(&doubt.link);
	return err;
}

/* A call begins. If another thread's is waiting in doubt, they work apart. */
static void end_doubts(struct bloom_file *bf, int direction)
{
	struct doubt *doubt;

	list_for_each_entry(doubt, &bf->doubts, link) {
		if (doubt->process == bloom_caller().process && doubt->direction == direction &&
		    bf->threads == BLOOM_THREADS_UNKNOWN) {
			bf->threads = BLOOM_THREADS_APART;
			wake_up_interruptible(&bf->wait);
		}
	}
}

static int bloom_file_open(struct inode *inode, struct file *file)
{
	struct bloom_device *device = bloom_registry_open(inode, file);
	struct bloom_file *bf;

	if (IS_ERR(device))
		return PTR_ERR(device);
	bf = kzalloc(sizeof(*bf), GFP_KERNEL_ACCOUNT);
	if (!bf)
		goto no_memory;
	if ((file->f_mode & FMODE_WRITE) && !is_duplex(file)) {
		bf->parcel = bloom_parcel_create(&device->filter);
		if (!bf->parcel)
			goto no_memory;
	}
	bf->device = device;
	mutex_init(&bf->lock);
	init_waitqueue_head(&bf->wait);
	INIT_LIST_HEAD(&bf->doubts);
	bloom_askers_init(&bf->askers);
	bloom_writers_init(&bf->writers, &device->filter, &bf->askers,
			   bf->parcel ? &bloom_parcel_answers(bf->parcel)->sink : NULL);
	file->private_data = bf;
	file->f_mode |= FMODE_NOWAIT;
	return stream_open(inode, file);

no_memory:
	kfree(bf);
	bloom_device_release(device);
	return -ENOMEM;
}

/* Called by each process that closes the file, so also by one that dies. */
static int bloom_file_flush(struct file *file, fl_owner_t id)
{
	struct bloom_file *bf = file->private_data;

	if (!(current->flags & PF_EXITING))
		return 0;
	if (bloom_process_killed(bloom_caller().process))
		bloom_writers_note_killed(&bf->writers);
	/* What it leaves may be another's to read. */
	wake_up_interruptible_poll(&bf->wait, EPOLLIN | EPOLLRDNORM);
	return 0;
}

/* Wait for this write's turn. Fails with ERR_PTR(). */
static struct bloom_writer *begin_write(struct bloom_file *bf, struct kiocb *iocb,
					struct iov_iter *from)
{
	struct bloom_writer *writer;
	int err = 0;

	end_doubts(bf, WRITE);
	while (!err) {
		if (unlikely(bf->writing)) {
			err = may_wait(iocb) || bloom_askers_have_room(&bf->askers) ?
			      sleep_unlocked(bf, MAX_SCHEDULE_TIMEOUT) : -EAGAIN;
			continue;
		}
		writer = bloom_writers_find(&bf->writers, &bf->threads, from);
		err = PTR_ERR_OR_ZERO(writer);
		if (likely(!err))
			return writer;
		if (err == -EBUSY)
			err = doubt_threads(bf, WRITE);
		if (err == -EBUSY && bloom_writers_share_buffer(&bf->writers, from)) {
			bf->threads = BLOOM_THREADS_TOGETHER;
			err = 0;
		}
	}
	bloom_writers_turn_away(&bf->writers, bf->threads, err);
	return ERR_PTR(err);
}

/* Between two chunks of a write: let readers in, and if it is @full, wait for them. */
static int pause_write(struct bloom_file *bf, bool full)
{
	int err = 0;

	bf->writing = true;
	wake(bf, EPOLLIN | EPOLLRDNORM);
	if (!full) {
		mutex_unlock(&bf->lock);
		cond_resched();
		mutex_lock(&bf->lock);
	}
	while (full && !err && !bloom_askers_have_room(&bf->askers))
		err = sleep_unlocked(bf, MAX_SCHEDULE_TIMEOUT);
	bf->writing = false;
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
		if (err == -EAGAIN && bf->parcel)
			return -ENOBUFS;
		if (!err || (err == -EAGAIN && may_wait(iocb)))
			err = pause_write(bf, err);
		/* Only after a whole line, or frequent signals could keep a long one out. */
		if (!err && signal_pending(current) && size - iov_iter_count(from) > stream->held)
			err = -ERESTARTSYS;
	} while (!err);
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
	writer = begin_write(bf, iocb, from);
	if (IS_ERR(writer)) {
		done = PTR_ERR(writer);
	} else {
		err = writer->broken ?: feed(bf, &writer->stream, iocb, from);
		if (unlikely(err))
			done = bloom_writers_stop(&bf->writers, writer, done - iov_iter_count(from),
						  err);
		wake(bf, EPOLLIN | EPOLLRDNORM);
	}
	mutex_unlock(&bf->lock);
	return done;
}

static ssize_t read_parcel(struct bloom_file *bf, struct iov_iter *to)
{
	if (!bf->parcel) {
		struct bloom_parcel *parcel = bloom_parcel_collect(&bf->device->filter, &bf->err);

		if (IS_ERR(parcel))
			return PTR_ERR(parcel);
		bf->parcel = parcel;
	}
	return bloom_answers_get_text(bloom_parcel_answers(bf->parcel), to) ?: bf->err;
}

/* With nothing to read: returns 0 once that may have changed, or an error. */
static int await_answers(struct bloom_file *bf, struct kiocb *iocb)
{
	if (bloom_writers_settle(&bf->writers, bf->threads)) {
		wake(bf, EPOLLIN | EPOLLRDNORM);
		return 0;
	}
	if (!may_wait(iocb))
		return -EAGAIN;
	return sleep_unlocked(bf, bf->askers.unread || bloom_writers_unfinished(&bf->writers) ?
				  EXIT_CHECK_TIME : MAX_SCHEDULE_TIMEOUT);
}

static ssize_t read_answers(struct bloom_file *bf, struct kiocb *iocb, struct iov_iter *to)
{
	ssize_t done;

	end_doubts(bf, READ);
	do {
		done = bloom_askers_read(&bf->askers, &bf->threads, to);
		if (unlikely(done == -EBUSY))
			done = doubt_threads(bf, READ);
		else if (unlikely(!done))
			done = await_answers(bf, iocb);
		else
			wake(bf, EPOLLOUT | EPOLLWRNORM);
	} while (!done);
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
	done = is_duplex(iocb->ki_filp) ? read_answers(bf, iocb, to) : read_parcel(bf, to);
	mutex_unlock(&bf->lock);
	return done;
}

static __poll_t bloom_file_poll(struct file *file, poll_table *table)
{
	struct bloom_file *bf = file->private_data;
	__poll_t events = 0;

	if (!is_duplex(file))
		return DEFAULT_POLLMASK;
	poll_wait(file, &bf->wait, table);
	mutex_lock(&bf->lock);
	if (bloom_askers_readable(&bf->askers, bf->threads) ||
	    (bloom_writers_settle(&bf->writers, bf->threads) &&
	     bloom_askers_readable(&bf->askers, bf->threads)))
		events |= EPOLLIN | EPOLLRDNORM;
	if (bloom_askers_have_room(&bf->askers))
		events |= EPOLLOUT | EPOLLWRNORM;
	mutex_unlock(&bf->lock);
	return events;
}

static long bloom_file_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct bloom_file *bf = file->private_data;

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
	int err = bloom_writers_destroy(&bf->writers);

	if (bf->parcel && (file->f_mode & FMODE_WRITE) &&
	    (err || bloom_answers_unread(bloom_parcel_answers(bf->parcel))))
		bloom_parcel_leave(bf->parcel, err);
	else if (bf->parcel)
		bloom_parcel_destroy(bf->parcel);

	bloom_askers_destroy(&bf->askers);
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
	.flush = bloom_file_flush,
	.release = bloom_file_release,
};
