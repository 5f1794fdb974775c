// SPDX-License-Identifier: GPL-2.0
/*
 * Writers that cannot sleep: BPF programs, and other modules in atomic context.
 *
 * A filter has one writer at a time, since writers store whole words, and a claim has one
 * winner. So a filter that allows these has a raw spinlock beside its mutex:
 *
 *	a program		takes the spinlock for one item, unless that has been seen
 *	the mutex's holder	takes it too, for a few microseconds' worth of items at a time
 *
 * Nothing under the spinlock takes long. The next layer is prepared beforehand, under the
 * mutex alone, by its holder or by a worker that a program has woken. A program that cannot
 * go on gets -EBUSY or -EAGAIN, having changed nothing.
 */
#include <linux/ktime.h>
#include <linux/percpu.h>

#include "../filter/update.h"
#include "atomic.h"

/* The holder of the mutex makes about this many visits to a block for each time that it locks. */
#define VISITS_A_LOCK	256
#define LEAST_ITEMS	16
/* The lock's holder may be stuck behind an NMI that waits for us. It is never this slow. */
#define DEADLOCK_NS	(NSEC_PER_SEC / 4)
/* Waking the worker takes an interrupt, so a spare that cannot be had is seldom asked for. */
#define WAKE_INTERVAL	DIV_ROUND_UP(HZ, 100)

static struct workqueue_struct *workqueue;

/* Above 0 while this CPU has the spinlock of any filter. An NMI or a tracer may come then. */
static DEFINE_PER_CPU(int, depth);

/* ---- The spinlock ---- */

/* Returns 0 with interrupts off, -EAGAIN if another CPU has the lock, or -EBUSY if this one has. */
static __always_inline int try_lock(struct bloom_atomic *atomic)
{
	unsigned long flags;
	int err = -EBUSY;

	preempt_disable();
	local_irq_save(flags);
	if (this_cpu_inc_return(depth) == 1) {
		if (raw_spin_trylock(&atomic->lock)) {
			atomic->irq_flags = flags;
			/* sparse cannot follow the lock through our results and callbacks. */
			__release(&atomic->lock);
			return 0;
		}
		err = -EAGAIN;
	}
	this_cpu_dec(depth);
	local_irq_restore(flags);
	preempt_enable();
	return err;
}

static __always_inline void unlock(struct bloom_atomic *atomic)
{
	unsigned long flags = atomic->irq_flags;

	__acquire(&atomic->lock);
	raw_spin_unlock(&atomic->lock);
	this_cpu_dec(depth);
	local_irq_restore(flags);
	preempt_enable();
}

/* Interrupts stay as the caller had them while it waits, however many CPUs are before it. */
static noinline int wait_for_lock(struct bloom_atomic *atomic)
{
	u64 deadline = bloom_now() + DEADLOCK_NS;
	int err;

	do {
		cpu_relax();
		err = raw_spin_is_locked(&atomic->lock) ? -EAGAIN : try_lock(atomic);
	} while (err == -EAGAIN && bloom_now() < deadline);
	return err ? -EBUSY : 0;
}

/* Returns 0 or -EBUSY. */
static __always_inline int lock(struct bloom_atomic *atomic)
{
	int err = try_lock(atomic);

	return unlikely(err == -EAGAIN) ? wait_for_lock(atomic) : err;
}

/* ---- Under the spinlock ---- */

/* The CPUs' clocks differ a little, and an epoch that has begun must not seem to lie ahead. */
static u64 read_clock(struct bloom_atomic *atomic, const struct bloom_table *table)
{
	if (table->sizing.window)
		atomic->now = max(atomic->now, bloom_now());
	return atomic->now;
}

/* Mapped readers hear of a new layer before it has an item, which another CPU could find there. */
static int make_room(struct bloom_device *device, struct bloom_table *table, u64 now, u8 op,
		     struct bloom_room *room)
{
	u32 generation = table->state->generation, open = table->state->open;
	int err = bloom_table_make_room(table, now, op, room);

	if (unlikely(table->state->generation != generation))
		bloom_map_outdate(device->map);
	if (unlikely(table->state->generation != generation || table->state->open != open))
		device->atomic.upsets++;
	return err;
}

/* ---- Programs ---- */

static void work_for_programs(struct work_struct *work)
{
	struct bloom_device *device = container_of(work, struct bloom_device, atomic.work);
	struct bloom_filter *filter = &device->filter;

	mutex_lock(&filter->lock);
	if (filter->atomic)
		bloom_table_prepare_spare(bloom_locked_table(filter));
	if (atomic_xchg(&device->atomic.has_filled, false))
		bloom_filter_log_if_full(filter);
	mutex_unlock(&filter->lock);
}

/* A program may run with the scheduler's locks held, and so cannot queue work itself. */
static void wake_worker(struct irq_work *wake)
{
	queue_work(workqueue, &container_of(wake, struct bloom_atomic, wake)->work);
}

/* Under the spinlock. A new layer may want the next one at once. */
static bool should_wake(struct bloom_atomic *atomic, const struct bloom_table *table, bool was_full)
{
	if (unlikely(table->state->why_full) && !was_full) {
		atomic_set(&atomic->has_filled, true);
		return true;
	}
	if (likely(!bloom_table_wants_spare(table)))
		return false;
	if (jiffies - atomic->woken_at < WAKE_INTERVAL &&
	    atomic->woken_for == table->state->generation)
		return false;
	atomic->woken_at = jiffies;
	atomic->woken_for = table->state->generation;
	return true;
}

/* Where there is more to do than a store. */
static noinline int decide_and_write(struct bloom_device *device, struct bloom_table *table, u8 op,
				     u64 hash)
{
	struct bloom_atomic *atomic = &device->atomic;
	u64 now = read_clock(atomic, table);
	struct bloom_room room;

	if (op & BLOOM_DELETES)
		atomic->upsets++;
	/* Room is made only once: a second try might find the spare, and hide it from mappings. */
	return make_room(device, table, now, op, &room) ?:
	       bloom_table_apply_within(table, &room, op, hash, now);
}

static __always_inline int write_locked(struct bloom_device *device, struct bloom_table *table,
					u8 op, u64 hash)
{
	u64 changes = atomic64_read(&table->state->changes);
	int result = bloom_state_refusal(table->state, table->kind, op);

	if (unlikely(result))
		return result;
	if (likely(bloom_table_is_ready(table, op)))
		result = bloom_table_store(table, hash);
	else
		result = decide_and_write(device, table, op, hash);
	if (atomic64_read(&table->state->changes) != changes)
		WRITE_ONCE(device->atomic.writes, device->atomic.writes + 1);
	return result;
}

/* Under RCU. Returns whether the item was there, an error, or -ESTALE if the key is another now. */
static int write_hash(struct bloom_device *device, u8 op, const struct bloom_hashed *hashed)
{
	struct bloom_filter *filter = &device->filter;
	struct bloom_atomic *atomic = &device->atomic;
	struct bloom_table *table;
	bool wakes = false;
	int result = lock(atomic);

	if (result)
		return result;
	table = rcu_dereference(filter->table);
	if (!filter->atomic) {
		result = -EPERM;
	} else if (filter->is_paused) {
		result = -EBUSY;
	} else if (!bloom_key_equal(&hashed->key, &table->sizing.key)) {
		result = -ESTALE;
	} else {
		bool was_full = table->state->why_full;

		result = write_locked(device, table, op, hashed->hash);
		wakes = should_wake(atomic, table, was_full);
	}
	unlock(atomic);
	if (unlikely(wakes))
		irq_work_queue(&atomic->wake);
	return result;
}

static __always_inline int write_item(struct bloom_device *device, u8 op, const void *item,
				      u32 size)
{
	struct bloom_hashed hashed;

	if (bloom_filter_has_seen(&device->filter, op, item, size, &hashed))
		return 1;
	return write_hash(device, op, &hashed);
}

/* A load has come between the hash and the lock. A second one would be bad luck indeed. */
static noinline int write_again(struct bloom_device *device, u8 op, const void *item, u32 size)
{
	int result = write_item(device, op, item, size);

	return result == -ESTALE ? -EAGAIN : result;
}

/* Add, claim or delete one item, in any context. bloom.h has the results. */
int bloom_atomic_write(struct bloom_device *device, u8 op, const void *item, size_t size)
{
	int result;

	if (!READ_ONCE(device->filter.atomic))
		return -EPERM;
	if (size > BLOOM_MAX_ITEM)
		return -EMSGSIZE;
	rcu_read_lock();
	result = write_item(device, op, item, size);
	if (unlikely(result == -ESTALE))
		result = write_again(device, op, item, size);
	rcu_read_unlock();
	result = bloom_answer(op, result);
	if (likely(result >= 0))
		bloom_device_count_one(device, op, result);
	else if (result == -EBUSY || result == -EAGAIN)
		this_cpu_inc(device->shares->refused);
	return result;
}

/* ---- The holder of the mutex ---- */

static void lock_for_task(struct bloom_filter *filter)
{
	lockdep_assert_held(&filter->lock);
	while (lock(&bloom_device_of(filter)->atomic))
		cond_resched();
}

static void unlock_for_task(struct bloom_filter *filter)
{
	unlock(&bloom_device_of(filter)->atomic);
}

/* A task prepares the spare as soon as that is wanted, and so leaves its margin to programs. */
static int make_room_for_task(struct bloom_filter *filter, u8 op, struct bloom_room *room)
{
	struct bloom_device *device = bloom_device_of(filter);
	struct bloom_table *table = bloom_locked_table(filter);
	int err;

	do {
		err = bloom_table_prepare_spare(table);
		if (err)
			break;
		lock_for_task(filter);
		err = make_room(device, table, read_clock(&device->atomic, table), op, room);
		unlock_for_task(filter);
	} while (err == -EAGAIN);
	return err;
}

/**
 * struct pass - a task's way through one span
 * @device: whose filter it is
 * @table: that filter's
 * @rest: the items that are left
 * @upsets: the device's count when the depths of @rest were sought
 */
struct pass {
	struct bloom_device *device;
	struct bloom_table *table;
	struct bloom_span rest;
	unsigned long upsets;
};

/*
 * Only an upset changes what the layers other than the open one hold. So they are searched
 * without the spinlock and for all items at once, which is over twice as fast on a grown filter.
 */
static void seek_depths(struct pass *pass)
{
	struct bloom_device *device = pass->device;
	struct bloom_span *span = &pass->rest;
	struct bloom_view view;
	u32 open;

	if (span->count <= LEAST_ITEMS || (span->op & BLOOM_DELETES) ||
	    READ_ONCE(pass->table->count) == 1)
		return;
	lock_for_task(&device->filter);
	view = bloom_table_view(pass->table, read_clock(&device->atomic, pass->table));
	open = pass->table->state->open;
	pass->upsets = device->atomic.upsets;
	unlock_for_task(&device->filter);
	bloom_view_find_all(&view, open, span, span->scratch->depths);
	span->depths = span->scratch->depths;
}

static u32 items_a_lock(const struct pass *pass)
{
	const struct bloom_table *table = pass->table;
	u32 i, visits = 0;

	for (i = 0; i < table->count; i++)
		if (!pass->rest.depths || i == table->state->open)
			visits += bloom_shape_probes(table->layers[i].shape);
	return max_t(u32, VISITS_A_LOCK / visits, LEAST_ITEMS);
}

/* Do the next few items, as far as the open layer has room for them. */
static int update_locked(struct pass *pass)
{
	struct bloom_atomic *atomic = &pass->device->atomic;
	u64 now = read_clock(atomic, pass->table);
	struct bloom_span group;
	struct bloom_room room;
	int err = make_room(pass->device, pass->table, now, pass->rest.op, &room);

	if (err)
		return err;
	if (pass->upsets != atomic->upsets)
		pass->rest.depths = NULL;
	group = pass->rest;
	group.count = min(group.count, items_a_lock(pass));
	bloom_span_fit(&group, &room);
	err = group.count ? bloom_table_update(pass->table, &group, now) : -ENOSPC;
	pass->rest = bloom_span_from(pass->rest, group.count);
	return err;
}

/* arm64 lends its vector registers only while interrupts are on, so they are taken first. */
static int update_group(struct pass *pass)
{
	const struct bloom_backend *backend = pass->rest.backend ?: &bloom_portable;
	/* A back end that has no test for its registers does not ask for them. */
	struct bloom_backend inside = { backend->name, backend->stages };
	int err;

	pass->rest.backend = &inside;
	bloom_backend_begin(backend);
	err = lock(&pass->device->atomic);
	if (!err) {
		err = update_locked(pass);
		unlock(&pass->device->atomic);
	}
	bloom_backend_end(backend, 0);
	pass->rest.backend = backend;
	return err;
}

static int update_for_task(struct bloom_filter *filter, struct bloom_span *span)
{
	struct pass pass = { bloom_device_of(filter), bloom_locked_table(filter), *span };
	int err = bloom_table_prepare_spare(pass.table);

	seek_depths(&pass);
	while (!err && pass.rest.count) {
		err = update_group(&pass);
		if (unlikely(err == -EBUSY || err == -EAGAIN)) {
			cond_resched();
			err = bloom_table_prepare_spare(pass.table);
		}
	}
	span->count -= pass.rest.count;
	/* Its items are done, so a caller that is killed here has nothing more to hear. */
	bloom_table_prepare_spare(pass.table);
	return err;
}

static const struct bloom_atomic_ops ops = {
	.lock = lock_for_task,
	.unlock = unlock_for_task,
	.make_room = make_room_for_task,
	.update = update_for_task,
};

/* ---- Setting up ---- */

/* Returns 0, or the allocator's error if a window's spare layer cannot be had. */
int bloom_atomic_allow(struct bloom_device *device, bool allowed)
{
	return bloom_filter_set_atomic(&device->filter, allowed ? &ops : NULL);
}

void bloom_atomic_prepare(struct bloom_device *device)
{
	struct bloom_atomic *atomic = &device->atomic;

	raw_spin_lock_init(&atomic->lock);
	init_irq_work(&atomic->wake, wake_worker);
	INIT_WORK(&atomic->work, work_for_programs);
}

/* No writer can reach @device any more. */
void bloom_atomic_stop(struct bloom_device *device)
{
	irq_work_sync(&device->atomic.wake);
	cancel_work_sync(&device->atomic.work);
}

/* The worker may run on any CPU, as the program's own may be busy with packets. */
int bloom_atomic_init(void)
{
	workqueue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND | WQ_HIGHPRI, 0);
	return workqueue ? 0 : -ENOMEM;
}

void bloom_atomic_exit(void)
{
	destroy_workqueue(workqueue);
}
