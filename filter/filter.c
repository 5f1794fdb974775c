// SPDX-License-Identifier: GPL-2.0
/*
 * A table shared between tasks. All items come in here, and so does all that is
 * done to a filter as a whole.
 *
 * Questions take no lock. Writes take the filter's mutex, but do all that they
 * can before. Batches are hashed first, and again in the rare case that the
 * table has been replaced by one with another key in the meantime.
 *
 * A filter in the kernel may also take writers that cannot sleep. Those have
 * a spinlock in place of the mutex, which the mutex's holder then takes too.
 */
#include "filter.h"
#include "update.h"

/* Batches for which a writer expects others, once it has met one at the lock. */
#define CROWDED_BATCHES	16

/* Takes over @table. */
void bloom_filter_init(struct bloom_filter *filter, const char *name, struct bloom_table *table)
{
	*filter = (struct bloom_filter){ .name = name };
	mutex_init(&filter->lock);
	RCU_INIT_POINTER(filter->table, table);
}

void bloom_filter_destroy(struct bloom_filter *filter)
{
	bloom_table_put(rcu_dereference_protected(filter->table, true));
	mutex_destroy(&filter->lock);
}

/* A table as a reader with no lock found it. */
struct read {
	struct bloom_seq seq;
	const struct bloom_table *table;
	const struct bloom_state *state;
	const struct bloom_kind *kind;
	struct bloom_key key;
};

static __always_inline struct read begin_read(const struct bloom_filter *filter)
{
	struct read read;

	rcu_read_lock();
	do {
		read.seq = bloom_filter_seq(filter);
		read.table = rcu_dereference(filter->table);
		read.state = read.table->state;
		read.kind = read.table->kind;
		read.key = read.table->sizing.key;
	} while (bloom_is_stale(read.seq));
	return read;
}

/* Returns the read's @result, or -ESTALE if it has to be done again. */
static __always_inline int end_read(const struct read *read, int result)
{
	rcu_read_unlock();
	return bloom_is_stale(read->seq) ? -ESTALE : result;
}

static void layers_changed(struct bloom_filter *filter)
{
	lockdep_assert_held(&filter->lock);
	if (filter->layers_changed)
		filter->layers_changed(filter);
}

/* A table as its writer found it. */
struct write {
	struct bloom_table *table;
	u32 generation;
	int why_full;
};

static struct write begin_write(struct bloom_filter *filter)
{
	struct bloom_table *table = bloom_locked_table(filter);

	return (struct write){
		table, READ_ONCE(table->state->generation), READ_ONCE(table->state->why_full)
	};
}

static const char *explain_full(const struct bloom_table *table, int why_full)
{
	if (why_full == -EDQUOT)
		return "max_bytes keeps it from growing";
	if (why_full == -ENOMEM)
		return "there is no memory to grow into";
	if (table->sizing.grow)
		return "no further layer could keep its rate within p";
	return "another item would take its false-positive rate past p";
}

/* Under the mutex. */
void bloom_filter_log_if_full(struct bloom_filter *filter)
{
	const struct bloom_table *table = bloom_locked_table(filter);
	int why_full = READ_ONCE(table->state->why_full);

	if (why_full)
		pr_warn_ratelimited("%s is full: %s\n", filter->name,
				    explain_full(table, why_full));
}

/* Tell mappings and the log what the write has changed, and unlock. Returns its @result. */
static __always_inline int end_write(struct bloom_filter *filter, const struct write *write,
				     int result)
{
	const struct bloom_table *table = write->table;

	if (unlikely(READ_ONCE(table->state->generation) != write->generation))
		layers_changed(filter);
	if (unlikely(READ_ONCE(table->state->why_full) && !write->why_full))
		bloom_filter_log_if_full(filter);
	if (unlikely(result == -ENOSPC && !table->sizing.p_stated))
		pr_warn_ratelimited("%s refuses claims, as its rate is above 1e-6: state a p to allow more\n",
				    filter->name);
	mutex_unlock(&filter->lock);
	return result;
}

static int make_room(struct bloom_filter *filter, u8 op, struct bloom_room *room)
{
	struct bloom_table *table = bloom_locked_table(filter);

	if (filter->atomic)
		return filter->atomic->make_room(filter, op, room);
	return bloom_table_make_room(table, bloom_table_now(table), op, room);
}

/* Whether the filter would take an item for @op now: 0, or an error of bloom_filter_one(). */
int bloom_filter_admit(struct bloom_filter *filter, u8 op)
{
	struct bloom_room room;
	struct write write;
	int err;

	do {
		struct read read = begin_read(filter);

		err = end_read(&read, bloom_state_refusal(read.state, read.kind, op));
	} while (err == -ESTALE);
	if (err || !(op & BLOOM_ADDS))
		return err;
	if (mutex_lock_killable(&filter->lock))
		return -EINTR;
	write = begin_write(filter);
	err = make_room(filter, op, &room);
	if (!err && (op & bloom_room_refuses(&room)))
		err = -ENOSPC;
	return end_write(filter, &write, err);
}

/* The new items that are sure to be taken, once the filter has grown if it must. */
struct bloom_room bloom_filter_room(struct bloom_filter *filter)
{
	struct bloom_room room = { };
	struct write write;

	if (mutex_lock_killable(&filter->lock))
		return room;
	write = begin_write(filter);
	if (!bloom_state_refusal(write.table->state, write.table->kind, BLOOM_OP_CLAIM))
		make_room(filter, BLOOM_OP_CLAIM, &room);
	end_write(filter, &write, 0);
	return room;
}

static __always_inline int await(struct bloom_filter *filter)
{
	return unlikely(filter->await) ? filter->await(filter) : 0;
}

static noinline int apply_beside_atomic(struct bloom_filter *filter, u8 op, u64 hash)
{
	u32 high = upper_32_bits(hash), low = lower_32_bits(hash);
	u8 answer;
	struct bloom_span span = {
		.high = &high, .low = &low, .answers = &answer, .count = 1, .op = op,
	};
	int err = filter->atomic->update(filter, &span);

	return err ? err : answer;
}

static __always_inline int apply(struct bloom_filter *filter, u8 op, u64 hash)
{
	struct bloom_table *table = bloom_locked_table(filter);

	if (unlikely(filter->atomic))
		return apply_beside_atomic(filter, op, hash);
	if (likely(bloom_table_is_ready(table, op)))
		return bloom_table_store(table, hash);
	return bloom_table_apply(table, op, hash, bloom_table_now(table));
}

/* The second half of bloom_filter_one(). Returns as that does. */
int bloom_filter_write(struct bloom_filter *filter, u8 op, const void *item, size_t size,
		       struct bloom_hashed *hashed)
{
	struct write write;
	int result;

	if (mutex_lock_killable(&filter->lock))
		return -EINTR;
	result = await(filter);
	if (result)
		return result;
	write = begin_write(filter);
	if (unlikely(!bloom_key_equal(&hashed->key, &write.table->sizing.key)))
		hashed->hash = bloom_hash(&write.table->sizing.key, item, size);
	result = bloom_filter_fetch(filter, hashed->hash) ?:
		 bloom_state_refusal(write.table->state, write.table->kind, op) ?:
		 apply(filter, op, hashed->hash);
	return end_write(filter, &write, bloom_answer(op, result));
}

/* After an error, @span is cut to the items that can be answered. */
static int fetch_all(struct bloom_filter *filter, struct bloom_span *span)
{
	u32 i;

	/* Pairs as in bloom_filter_fetch(). */
	for (i = 0; i < span->count && smp_load_acquire(&filter->fetch); i++) {
		int err = bloom_filter_fetch(filter, bloom_span_hash(span, i));

		if (err) {
			span->count = i;
			return err;
		}
	}
	return 0;
}

/* Cut @span before the first item that bloom_state_refusal() has an error for, and return that. */
static int cut_at_refusal(const struct bloom_state *state, const struct bloom_kind *kind,
			  struct bloom_span *span)
{
	u32 i;

	if (!bloom_state_refusal(state, kind, span->op))
		return 0;
	for (i = 0; i < span->count; i++) {
		int err = bloom_state_refusal(state, kind, bloom_span_op(span, i));

		if (err) {
			span->count = i;
			return err;
		}
	}
	return 0;
}

static bool all_present(const struct bloom_span *span)
{
	return !memchr_inv(span->answers, 1, span->count);
}

/* Do what needs no lock. Returns 0 if that was all, an error, or -EINPROGRESS. */
static int read_batch(const struct read *read, struct bloom_batch *batch)
{
	struct bloom_view view = bloom_lockless_view(read->table, read->seq);
	struct bloom_span *span = &batch->span;

	if (!(span->op & BLOOM_WRITES)) {
		int err = cut_at_refusal(read->state, read->kind, span);

		if (!err)
			bloom_view_ask(&view, span);
		return err;
	}
	if (batch->repeats && !span->ops && bloom_state_spares_seen(read->state, span->op)) {
		bloom_view_ask(&view, span);
		if (all_present(span))
			return 0;
	}
	/* Cache misses that are taken here do not keep the other writers waiting. */
	if (batch->crowded)
		bloom_view_prefetch(&view, span);
	return -EINPROGRESS;
}

static int lock_for_batch(struct bloom_filter *filter, struct bloom_batch *batch)
{
	if (batch->crowded)
		batch->crowded--;
	if (mutex_trylock(&filter->lock))
		return 0;
	batch->crowded = CROWDED_BATCHES;
	return mutex_lock_killable(&filter->lock) ? -EINTR : 0;
}

/* Do @batch by its hashes. It fails with -ESTALE if @key, which made them, is not the filter's. */
int bloom_filter_write_batch(struct bloom_filter *filter, struct bloom_batch *batch,
			     const struct bloom_key *key)
{
	struct bloom_span *span = &batch->span;
	struct write write;
	int err, refused;

	err = lock_for_batch(filter, batch) ?: await(filter);
	if (err) {
		span->count = 0;
		return err;
	}
	write = begin_write(filter);
	if (!bloom_key_equal(key, &write.table->sizing.key))
		return end_write(filter, &write, -ESTALE);
	refused = cut_at_refusal(write.table->state, write.table->kind, span);
	if (filter->atomic)
		err = filter->atomic->update(filter, span);
	else
		err = bloom_table_update(write.table, span, bloom_table_now(write.table));
	batch->repeats = span->op == BLOOM_OP_CLAIM && all_present(span);
	return end_write(filter, &write, err ?: refused);
}

/*
 * Do @batch, and leave an answer for each item in its span. After an error of
 * bloom_filter_one(), the span is cut to the items that were done.
 */
int bloom_filter_run(struct bloom_filter *filter, struct bloom_batch *batch)
{
	struct bloom_span *span = &batch->span;
	u32 count = span->count;
	int err, unfetched;

	do {
		struct read read = begin_read(filter);
		struct bloom_view view = bloom_lockless_view(read.table, read.seq);
		struct bloom_key key = read.key;

		batch->aim = bloom_view_aim(&view);
		/* A long item takes too long to hash under RCU. */
		rcu_read_unlock();
		span->count = count;
		bloom_batch_hash(batch, &key);
		unfetched = fetch_all(filter, span);
		read = begin_read(filter);
		err = bloom_key_equal(&key, &read.key) ? read_batch(&read, batch) : -ESTALE;
		err = end_read(&read, err);
		if (err == -EINPROGRESS)
			err = bloom_filter_write_batch(filter, batch, &key);
	} while (err == -ESTALE);
	return err ?: unfetched;
}

/* ---- The filter as a whole ---- */

static void lock_atomic(struct bloom_filter *filter)
{
	lockdep_assert_held(&filter->lock);
	if (filter->atomic)
		filter->atomic->lock(filter);
}

static void unlock_atomic(struct bloom_filter *filter)
{
	if (filter->atomic)
		filter->atomic->unlock(filter);
}

/* The holder of the mutex becomes the only writer. The others are refused, and do not wait. */
static void pause_atomic(struct bloom_filter *filter)
{
	lock_atomic(filter);
	filter->is_paused = true;
	unlock_atomic(filter);
}

static void resume_atomic(struct bloom_filter *filter)
{
	struct bloom_table *table = bloom_locked_table(filter);

	if (filter->atomic) {
		/* This cannot fail, as a window still has its spare. */
		bloom_table_begin_atomic(table, bloom_table_now(table));
		layers_changed(filter);
	}
	lock_atomic(filter);
	filter->is_paused = false;
	unlock_atomic(filter);
}

/* Take writers that cannot sleep, or with NULL no longer. Returns 0, or the allocator's error. */
int bloom_filter_set_atomic(struct bloom_filter *filter, const struct bloom_atomic_ops *ops)
{
	const struct bloom_atomic_ops *old;
	struct bloom_table *table;
	int err = 0;

	mutex_lock(&filter->lock);
	table = bloom_locked_table(filter);
	old = filter->atomic;
	if (ops && !old) {
		err = bloom_table_begin_atomic(table, bloom_table_now(table));
		layers_changed(filter);
		ops->lock(filter);
		WRITE_ONCE(filter->atomic, err ? NULL : ops);
		ops->unlock(filter);
	} else if (old && !ops) {
		old->lock(filter);
		WRITE_ONCE(filter->atomic, NULL);
		old->unlock(filter);
		bloom_table_end_atomic(table);
	}
	mutex_unlock(&filter->lock);
	return err;
}

void bloom_filter_seal(struct bloom_filter *filter, bool sealed)
{
	mutex_lock(&filter->lock);
	lock_atomic(filter);
	WRITE_ONCE(bloom_locked_table(filter)->state->sealed, sealed);
	unlock_atomic(filter);
	mutex_unlock(&filter->lock);
}

/* A suspended filter refuses every item with -ENOMEDIUM. A replacement ends that too. */
void bloom_filter_suspend(struct bloom_filter *filter, bool suspended)
{
	mutex_lock(&filter->lock);
	lock_atomic(filter);
	WRITE_ONCE(bloom_locked_table(filter)->state->suspended, suspended);
	unlock_atomic(filter);
	layers_changed(filter);
	mutex_unlock(&filter->lock);
}

/* Some memory is no longer reachable. It may be given back after a grace period. */
static void retire(struct bloom_filter *filter)
{
	/* Pairs with bloom_filter_seq(). */
	smp_store_release(&filter->retired, filter->retired + 1);
	/* Pairs with bloom_is_stale(): whoever sees that memory change sees the count too. */
	smp_mb();
	layers_changed(filter);
}

/* Each batch meets either the old table or the new one. A seal stays. Returns the old table. */
static struct bloom_table *exchange_table(struct bloom_filter *filter, struct bloom_table *table)
{
	struct bloom_table *old = bloom_locked_table(filter);

	if (old->state->sealed)
		table->state->sealed = true;
	lock_atomic(filter);
	atomic64_set(&table->state->changes, atomic64_read(&old->state->changes) + 1);
	rcu_assign_pointer(filter->table, table);
	unlock_atomic(filter);
	retire(filter);
	return old;
}

static void put_after_readers(struct bloom_table *table)
{
	synchronize_rcu();
	bloom_table_put(table);
}

/* Takes over @table. This fails only for an atomic filter, if a window's spare cannot be had. */
int bloom_filter_replace(struct bloom_filter *filter, struct bloom_table *table)
{
	int err = 0;

	mutex_lock(&filter->lock);
	if (filter->atomic)
		err = bloom_table_begin_atomic(table, bloom_table_now(table));
	if (!err)
		table = exchange_table(filter, table);
	mutex_unlock(&filter->lock);
	put_after_readers(table);
	return err;
}

static int check_changeable(struct bloom_filter *filter, struct bloom_why *why)
{
	const struct bloom_table *table = bloom_locked_table(filter);

	if (bloom_kind_is_static(table->kind))
		return bloom_refuse(why, -EROFS, BLOOM_IS_STATIC, filter->name);
	if (!table->state->sealed)
		return 0;
	return bloom_refuse(why, -EROFS, "%s is sealed", filter->name);
}

/* The blocks are wiped in place, so this gives -EBUSY while the table is pinned. */
int bloom_filter_clear(struct bloom_filter *filter, struct bloom_why *why)
{
	struct bloom_table *table;
	u32 count;
	int err;

	mutex_lock(&filter->lock);
	table = bloom_locked_table(filter);
	err = check_changeable(filter, why);
	if (!err && refcount_read(&table->users) > 1)
		err = bloom_refuse(why, -EBUSY, "%s is being saved", filter->name);
	if (!err) {
		/* Pairs with the last reader's bloom_table_put(). */
		smp_mb();
		pause_atomic(filter);
		count = bloom_table_shrink(table);
		if (count != table->count) {
			retire(filter);
			synchronize_rcu();
		}
		bloom_table_wipe(table, count);
		resume_atomic(filter);
	}
	mutex_unlock(&filter->lock);
	return err;
}

/* Keep the filter's table from being wiped or freed, until bloom_table_put(). */
struct bloom_table *bloom_filter_pin(struct bloom_filter *filter)
{
	struct bloom_table *table;

	mutex_lock(&filter->lock);
	table = bloom_locked_table(filter);
	refcount_inc(&table->users);
	mutex_unlock(&filter->lock);
	return table;
}

int bloom_filter_merge(struct bloom_filter *filter, const struct bloom_table *other, bool force,
		       struct bloom_why *why)
{
	struct bloom_table *table, *merged;
	bool is_replaced;
	int err;

	mutex_lock(&filter->lock);
	table = bloom_locked_table(filter);
	err = check_changeable(filter, why);
	if (err) {
		mutex_unlock(&filter->lock);
		return err;
	}
	pause_atomic(filter);
	merged = bloom_table_merge(table, other, force, why);
	is_replaced = !IS_ERR(merged) && merged != table;
	if (is_replaced)
		exchange_table(filter, merged);
	resume_atomic(filter);
	mutex_unlock(&filter->lock);
	if (is_replaced)
		put_after_readers(table);
	return PTR_ERR_OR_ZERO(merged);
}

/* Begin a snapshot, which pins the table. Returns NULL for want of memory. */
struct bloom_saver *bloom_filter_save(struct bloom_filter *filter)
{
	struct bloom_saver *saver;

	mutex_lock(&filter->lock);
	saver = bloom_saver_create(bloom_locked_table(filter));
	mutex_unlock(&filter->lock);
	return saver;
}
