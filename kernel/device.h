/* SPDX-License-Identifier: GPL-2.0 */
/* A device: a filter that lives in the kernel, with a name, a node and counts of its traffic. */
#ifndef BLOOM_KERNEL_DEVICE_H
#define BLOOM_KERNEL_DEVICE_H

#include <linux/fs.h>
#include <linux/irq_work.h>
#include <linux/miscdevice.h>
#include <linux/percpu.h>
#include <linux/spinlock.h>
#include <linux/uidgid.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "../filter/item.h"
#include "map.h"

/* One CPU's share of a device's counts. */
struct bloom_share {
	u64 adds;
	u64 answers[2];		/* questions and claims, by their answer */
	u64 deletes;
	u64 refused;
};

/* Under the filter's lock; see turn.c. */
struct bloom_turn {
	struct task_struct *holder;	/* with a reference; or NULL if nobody has the turn */
	const struct file *file;	/* through which it took the turn; only ever compared */
	unsigned long start;		/* in jiffies */
	unsigned long atomic_writes;	/* the device's, at the start */
	struct list_head queue;		/* of struct bloom_waiter */
	wait_queue_head_t wait;
};

/**
 * struct bloom_atomic - what writers that cannot sleep need; see atomic.c
 * @lock: held with interrupts off by whoever writes to the table, and for the next six
 * @irq_flags: its holder's
 * @now: the latest time that a holder has read
 * @writes: counts the changes that such writers have made
 * @upsets: counts the deletes, and the changes of layers or of the open one
 * @woken_at: when one last raised @wake, in jiffies
 * @woken_for: the table's generation then
 * @has_filled: one has found the filter full, which the log has yet to say
 * @wake: queues @work
 * @work: prepares the table's spare layer, and writes to the log
 */
struct bloom_atomic {
	raw_spinlock_t lock;	/* only ever taken by a trylock */
	unsigned long irq_flags;
	u64 now;
	unsigned long writes;
	unsigned long upsets;
	unsigned long woken_at;
	u32 woken_for;
	atomic_t has_filled;
	struct irq_work wake;
	struct work_struct work;
};

/**
 * struct bloom_device - a filter as a file
 * @filter: the filter
 * @turn: who alone may write to it
 * @atomic: for writers that cannot sleep. They write to it, so it has cache lines of its own.
 * @shares: of its traffic, by CPU
 * @map: what readers that map it see
 * @misc: its node
 * @link: in the registry
 * @holds: open files and other users, or -1 once it is being removed
 * @saves_ended: counts the saves that have ended, for a clear that waits for them
 * @saved: woken when a save ends
 * @id: as in &struct bloom_stats
 * @checkpoint: likewise
 * @owner: may manage it; or INVALID_UID
 * @name: empty for the default filter. Zeros follow it, so that it can be compared by words.
 * @path: of its node
 */
struct bloom_device {
	struct bloom_filter filter;
	struct bloom_turn turn;
	struct bloom_share __percpu *shares;
	struct bloom_map *map;
	struct miscdevice misc;
	struct hlist_node link;
	atomic_t holds;
	atomic_t saves_ended;
	wait_queue_head_t saved;
	u64 id;
	atomic64_t checkpoint;
	kuid_t owner;
	char name[BLOOM_MAX_NAME + 1];
	char path[sizeof("/dev/bloom-") + BLOOM_MAX_NAME];
	struct bloom_atomic atomic ____cacheline_aligned;
};

static inline struct bloom_device *bloom_device_of(struct bloom_filter *filter)
{
	return container_of(filter, struct bloom_device, filter);
}

struct bloom_device *bloom_device_create(const char *name, struct bloom_table *table);
void bloom_device_destroy(struct bloom_device *device);
bool bloom_device_hold(struct bloom_device *device);
void bloom_device_release(struct bloom_device *device);
void bloom_device_count(struct bloom_device *device, struct bloom_traffic *traffic);
void bloom_device_stats(struct bloom_device *device, struct bloom_stats *stats);

/* bloom_traffic_count() for one item that has been done, in any context. */
static __always_inline void bloom_device_count_one(struct bloom_device *device, u8 op, int answer)
{
	if (op & BLOOM_ANSWERS)
		this_cpu_inc(device->shares->answers[answer]);
	if ((op & BLOOM_ADDS) && !answer)
		this_cpu_inc(device->shares->adds);
	if (op & BLOOM_DELETES)
		this_cpu_inc(device->shares->deletes);
}

/* bloom_filter_one(), counted. */
static __always_inline int bloom_device_one(struct bloom_device *device, u8 op, const void *item,
					    size_t size)
{
	int result = bloom_filter_one(&device->filter, op, item, size);

	if (likely(result >= 0))
		bloom_device_count_one(device, op, result);
	return result;
}

#endif /* BLOOM_KERNEL_DEVICE_H */
