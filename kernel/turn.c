// SPDX-License-Identifier: GPL-2.0
/*
 * A filter's turn, during which one thread alone writes items to it. That thread can
 * ask, act on the answers, and only then add. Questions never wait for a turn.
 */
#include <linux/uaccess.h>

#include "turn.h"

/* So that a process that is stopped cannot stall a machine. */
#define TURN_TIME	(2 * HZ)

static bool is_anothers(const struct bloom_turn *turn)
{
	return turn->file && turn->thread != current && time_before(jiffies, turn->end);
}

/* Unlock, and sleep until the turn may have changed. Then lock again. */
static int sleep_unlocked(struct bloom_device *device, long timeout)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);

	add_wait_queue(&device->turn.wait, &wait);
	mutex_unlock(&device->filter.lock);
	wait_woken(&wait, TASK_KILLABLE, timeout);
	remove_wait_queue(&device->turn.wait, &wait);
	mutex_lock(&device->filter.lock);
	return fatal_signal_pending(current) ? -EINTR : 0;
}

static long time_left(const struct bloom_turn *turn)
{
	return max_t(long, turn->end - jiffies, 1);
}

static int await_turn(struct bloom_filter *filter)
{
	struct bloom_device *device = bloom_device_of(filter);
	struct bloom_turn *turn = &device->turn;
	int err = 0;

	if (!is_anothers(turn))
		return 0;
	turn->writers++;
	while (!err && is_anothers(turn))
		err = sleep_unlocked(device, time_left(turn));
	if (!--turn->writers)
		wake_up_all(&turn->wait);
	if (err)
		mutex_unlock(&filter->lock);
	return err;
}

/* Writers that have waited for the last turn go before the next. */
int bloom_turn_begin(struct bloom_device *device, const struct file *file, u64 __user *room)
{
	struct bloom_turn *turn = &device->turn;
	int err = 0;
	u64 items;

	if (!(file->f_mode & FMODE_WRITE))
		return -EBADF;
	if (mutex_lock_killable(&device->filter.lock))
		return -EINTR;
	while (!err && (is_anothers(turn) || turn->writers))
		err = sleep_unlocked(device, time_left(turn));
	if (!err) {
		WRITE_ONCE(turn->file, file);
		turn->thread = current;
		turn->end = jiffies + TURN_TIME;
		device->filter.await = await_turn;
	}
	mutex_unlock(&device->filter.lock);
	if (err)
		return err;
	items = bloom_filter_room(&device->filter);
	err = put_user(items, room);
	if (err)
		bloom_turn_end(device, file, false);
	return err;
}

/* A file that is @closing ends the turn of whichever thread took one through it. */
int bloom_turn_end(struct bloom_device *device, const struct file *file, bool closing)
{
	struct bloom_turn *turn = &device->turn;
	int err = -ETIMEDOUT;

	if (READ_ONCE(turn->file) != file)
		return err;
	mutex_lock(&device->filter.lock);
	if (turn->file == file && (closing || turn->thread == current)) {
		err = time_before(jiffies, turn->end) ? 0 : err;
		WRITE_ONCE(turn->file, NULL);
		device->filter.await = NULL;
		wake_up_all(&turn->wait);
	}
	mutex_unlock(&device->filter.lock);
	return err;
}
