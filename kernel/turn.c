// SPDX-License-Identifier: GPL-2.0
/*
 * A filter's turn, during which one thread alone writes items to it. That thread can
 * ask, act on the answers, and only then add. Questions never wait for a turn.
 *
 * The filter makes nobody wait, since a writer may have a lock that the turn's holder needs.
 * It refuses the items with BLOOM_OUT_OF_TURN. The writer then drops its locks, and calls:
 *
 *	bloom_turn_await()	which gives it a place in the queue, and sleeps
 *	the filter		with the same items
 *	bloom_turn_dequeue()	which lets the next turn begin
 *
 * Writers join the queue at its front, and threads that want the turn join at its back, so
 * nobody starves. A place holds up the next turn, so whoever has one must wait for nothing
 * else that a user controls. Even a copy from a user's memory can take for ever.
 */
#include <linux/sched/task.h>
#include <linux/uaccess.h>

#include "turn.h"

/* A turn lapses after this long, so that a process that is stopped cannot stall a machine. */
#define TURN_TIME	(2 * HZ)

/* In jiffies; 0 if nobody has the turn, or it has lapsed. */
static long time_left(struct bloom_device *device)
{
	unsigned long age = jiffies - device->turn.start;

	lockdep_assert_held(&device->filter.lock);
	return device->turn.holder && age < TURN_TIME ? TURN_TIME - age : 0;
}

static bool is_mine(struct bloom_device *device)
{
	return time_left(device) && device->turn.holder == current;
}

static bool is_anothers(struct bloom_device *device)
{
	return time_left(device) && device->turn.holder != current;
}

static int refuse_others(struct bloom_filter *filter)
{
	if (!is_anothers(bloom_device_of(filter)))
		return 0;
	mutex_unlock(&filter->lock);
	return BLOOM_OUT_OF_TURN;
}

/* Give the turn to the current thread through @file, or to nobody if @file is NULL. */
static void set_holder(struct bloom_device *device, const struct file *file)
{
	struct bloom_turn *turn = &device->turn;

	lockdep_assert_held(&device->filter.lock);
	if (turn->holder)
		put_task_struct(turn->holder);
	WRITE_ONCE(turn->holder, file ? get_task_struct(current) : NULL);
	WRITE_ONCE(turn->file, file);
	device->filter.await = file ? refuse_others : NULL;
}

/* Unlock, and sleep until the turn or its queue may have changed. Then lock again. */
static int sleep_unlocked(struct bloom_device *device, int state, long timeout)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);

	add_wait_queue(&device->turn.wait, &wait);
	mutex_unlock(&device->filter.lock);
	wait_woken(&wait, state, timeout);
	remove_wait_queue(&device->turn.wait, &wait);
	mutex_lock(&device->filter.lock);
	return signal_pending_state(state, current) ? -EINTR : 0;
}

static void enqueue_writer(struct bloom_device *device, struct bloom_waiter *writer)
{
	lockdep_assert_held(&device->filter.lock);
	if (writer->task)
		return;
	writer->task = current;
	list_add(&writer->link, &device->turn.queue);
}

static void dequeue(struct bloom_device *device, struct bloom_waiter *waiter)
{
	lockdep_assert_held(&device->filter.lock);
	list_del(&waiter->link);
	waiter->task = NULL;
	wake_up_all(&device->turn.wait);
}

/* Give @writer a place before the next turn, if it has none. It must soon try its items again. */
void bloom_turn_enqueue(struct bloom_device *device, struct bloom_waiter *writer)
{
	mutex_lock(&device->filter.lock);
	enqueue_writer(device, writer);
	mutex_unlock(&device->filter.lock);
}

/* Enqueue @writer, and sleep in @state until it may write. It keeps its place also after -EINTR. */
int bloom_turn_await(struct bloom_device *device, struct bloom_waiter *writer, int state)
{
	int err = 0;

	mutex_lock(&device->filter.lock);
	enqueue_writer(device, writer);
	while (!err && is_anothers(device))
		err = sleep_unlocked(device, state, time_left(device));
	mutex_unlock(&device->filter.lock);
	return err;
}

void __bloom_turn_dequeue(struct bloom_device *device, struct bloom_waiter *waiter)
{
	mutex_lock(&device->filter.lock);
	dequeue(device, waiter);
	mutex_unlock(&device->filter.lock);
}

bool bloom_turn_is_anothers(struct bloom_device *device)
{
	bool anothers;

	mutex_lock(&device->filter.lock);
	anothers = is_anothers(device);
	mutex_unlock(&device->filter.lock);
	return anothers;
}

/* Whether the current thread has the turn, and @task is waiting for that to end. */
bool bloom_turn_waits_for_me(struct bloom_device *device, const struct task_struct *task)
{
	struct bloom_waiter *waiter;
	bool waits = false;

	if (READ_ONCE(device->turn.holder) != current)
		return false;
	mutex_lock(&device->filter.lock);
	if (is_mine(device))
		list_for_each_entry(waiter, &device->turn.queue, link)
			if (waiter->task == task)
				waits = true;
	mutex_unlock(&device->filter.lock);
	return waits;
}

/* Sleep until all who are in the queue have gone, and the turn is free. Returns 0 or -EINTR. */
static int wait_to_begin(struct bloom_device *device)
{
	struct bloom_waiter waiter = { .task = current };
	struct list_head *queue = &device->turn.queue;
	int err = 0;

	list_add_tail(&waiter.link, queue);
	while (!err && (is_anothers(device) || !list_is_first(&waiter.link, queue))) {
		if (list_is_first(&waiter.link, queue))
			err = sleep_unlocked(device, TASK_KILLABLE, time_left(device));
		else
			err = sleep_unlocked(device, TASK_KILLABLE, MAX_SCHEDULE_TIMEOUT);
	}
	dequeue(device, &waiter);
	return err;
}

/* A thread that has the turn already keeps it, but gets no more time. */
int bloom_turn_begin(struct bloom_device *device, const struct file *file, u64 __user *room)
{
	int err = 0;
	u64 items;

	if (!(file->f_mode & FMODE_WRITE))
		return -EBADF;
	if (mutex_lock_killable(&device->filter.lock))
		return -EINTR;
	if (!is_mine(device)) {
		err = wait_to_begin(device);
		if (!err) {
			device->turn.start = jiffies;
			device->turn.atomic_writes = READ_ONCE(device->atomic.writes);
		}
	}
	if (!err)
		set_holder(device, file);
	mutex_unlock(&device->filter.lock);
	if (err)
		return err;
	items = bloom_filter_room(&device->filter).claims;
	err = put_user(items, room);
	if (err)
		bloom_turn_end(device, file);
	return err;
}

/*
 * At @file's last close: pass a turn that was taken through it to the current thread.
 * Returns the thread that had it, which the caller must put; or NULL if there is no such turn.
 */
struct task_struct *bloom_turn_inherit(struct bloom_device *device, const struct file *file)
{
	struct task_struct *holder = NULL;

	if (READ_ONCE(device->turn.file) != file)
		return NULL;
	mutex_lock(&device->filter.lock);
	if (device->turn.file == file) {
		holder = get_task_struct(device->turn.holder);
		set_holder(device, file);
	}
	mutex_unlock(&device->filter.lock);
	return holder;
}

int bloom_turn_end(struct bloom_device *device, const struct file *file)
{
	struct bloom_turn *turn = &device->turn;
	int err = -ETIMEDOUT;

	mutex_lock(&device->filter.lock);
	if (turn->file == file && turn->holder == current) {
		/* Atomic writers heed no turn, so it has as good as lapsed if one came. */
		if (time_left(device) && turn->atomic_writes == READ_ONCE(device->atomic.writes))
			err = 0;
		set_holder(device, NULL);
		wake_up_all(&turn->wait);
	}
	mutex_unlock(&device->filter.lock);
	return err;
}
