/* SPDX-License-Identifier: GPL-2.0 */
/* A filter's turn, during which one thread alone writes items to it. */
#ifndef BLOOM_KERNEL_TURN_H
#define BLOOM_KERNEL_TURN_H

#include "device.h"

/* What a filter refuses items with while another thread has the turn. No user ever sees it. */
#define BLOOM_OUT_OF_TURN	(-ENOLCK)

/* A place in a turn's queue. It starts as zeros, and has a @task while it is there. */
struct bloom_waiter {
	struct list_head link;
	struct task_struct *task;
};

void bloom_turn_enqueue(struct bloom_device *device, struct bloom_waiter *writer);
int bloom_turn_await(struct bloom_device *device, struct bloom_waiter *writer, int state);
void __bloom_turn_dequeue(struct bloom_device *device, struct bloom_waiter *waiter);

/* Give up @waiter's place, if it has one. */
static inline void bloom_turn_dequeue(struct bloom_device *device, struct bloom_waiter *waiter)
{
	if (unlikely(waiter->task))
		__bloom_turn_dequeue(device, waiter);
}

/* bloom_device_one(), which waits while another thread has the turn. */
static inline int bloom_turn_do_one(struct bloom_device *device, u8 op, const void *item,
				    size_t size)
{
	struct bloom_waiter waiter = { };
	int result;

	do {
		result = bloom_device_one(device, op, item, size);
		if (likely(result != BLOOM_OUT_OF_TURN))
			break;
		result = bloom_turn_await(device, &waiter, TASK_KILLABLE);
	} while (!result);
	bloom_turn_dequeue(device, &waiter);
	return result;
}

bool bloom_turn_is_anothers(struct bloom_device *device);
bool bloom_turn_waits_for_me(struct bloom_device *device, const struct task_struct *task);

int bloom_turn_begin(struct bloom_device *device, const struct file *file, u64 __user *room);
struct task_struct *bloom_turn_inherit(struct bloom_device *device, const struct file *file);
int bloom_turn_end(struct bloom_device *device, const struct file *file);

#endif /* BLOOM_KERNEL_TURN_H */
