// SPDX-License-Identifier: GPL-2.0
/*
 * A table shared between tasks: every door hands its items in here.
 *
 * Questions take no lock. Writes take the filter's mutex, but do all that they
 * can before. Batches are hashed first, and again in the rare case that the
 * table has been replaced by one with another key in the meantime.
 */
#include "filter.h"
#include "update.h"
#include "view.h"

/* Batches for which a writer expects others, once it has met one at the lock. */
#define CROWDED_BATCHES	16

/* Takes over @table. */
void bloom_filter_init(struct bloom_filter *filter, const char *name, struct bloom_table *table,
		       bool sealed)
{
	*filter = (struct bloom_filter){ .name = name, .sealed = sealed };
	atomic64_set(&filter->changes, 1);
	mutex_init(&filter->lock);
	RCU_INIT_POINTER(filter->table, table);
}

void bloom_filter_destroy(struct bloom_filter *filter)
{
	bloom_table_put(rcu_dereference_protected(filter->table, true));
	mutex_destroy(&filter->lock);
}

/* Why the filter, however much room it has, refuses one of the operations in @op; or 0. */
static __always_inline int refusal(const struct bloom_filter *filter,
				   const struct bloom_table *table, u8 op)
{
	if (READ_ONCE(table->suspended))
		return -ENOMEDIUM;
	if ((op & BLOOM_DELETES) && !table->kind->remove)
		return -EOPNOTSUPP;
	return (op & BLOOM_WRITES) && READ_ONCE(filter->sealed) ? -EROFS : 0;
}

/* A claim of an item that is there changes nothing, and so needs no lock. */
static bool may_just_ask(const struct bloom_filter *filter, const struct bloom_table *table, u8 op)
{
	return op == BLOOM_OP_CLAIM && READ_ONCE(table->takes_claims) &&
	       !refusal(filter, table, op);
}

/* A table as its writer found it. */
struct write {
	struct bloom_table *table;
	u32 changes;
	int starved;
};

static struct write begin_write(struct bloom_filter *filter)
{
	struct bloom_table *table = bloom_locked_table(filter);

	return (struct write){ table, table->changes, table->starved };
}

static const char *why_full(const struct bloom_table *table)
{
	if (table->starved == -EDQUOT)
		return "max_bytes keeps it from growing";
	if (table->starved == -ENOMEM)
		return "there is no memory to grow into";
	if (table->sizing.grow)
		return "no further layer could keep its rate within p";
	return "another item would take its false-positive rate past p";
}

/* Tell of what the write has changed, and unlock. Returns its @result. */
static int end_write(struct bloom_filter *filter, const struct write *write, int result)
{
	const struct bloom_table *table = write->table;

	if (unlikely(table->changes != write->changes))
		bloom_filter_relaid(filter);
	if (unlikely(table->starved && !write->starved))
		pr_warn_ratelimited("%s is full: %s\n", filter->name, why_full(table));
	if (unlikely(result == -ENOSPC && !table->sizing.p_stated))
		pr_warn_ratelimited("%s refuses claims, as its rate is above 1e-6: state a p to allow more\n",
				    filter->name);
	mutex_unlock(&filter->lock);
	return result;
}

/* Whether the filter would take an item for @op now: 0, or an error of bloom_filter_one(). */
int bloom_filter_admit(struct bloom_filter *filter, u8 op)
{
	struct write write;
	int err;

	rcu_read_lock();
	err = refusal(filter, rcu_dereference(filter->table), op);
	rcu_read_unlock();
	if (err || !(op & BLOOM_ADDS))
		return err;
	if (mutex_lock_killable(&filter->lock))
		return -EINTR;
	write = begin_write(filter);
	err = bloom_table_admit(write.table, op, bloom_table_now(write.table));
	return end_write(filter, &write, err);
}

static noinline int write_one(struct bloom_filter *filter, u8 op, struct bloom_item item,
			      const struct bloom_key *key, u64 hash)
{
	struct write write;
	int result;

	if (mutex_lock_killable(&filter->lock))
		return -EINTR;
	write = begin_write(filter);
	if (!bloom_key_equal(key, &write.table->sizing.key))
		hash = bloom_hash(&write.table->sizing.key, item.data, item.size);
	result = refusal(filter, write.table, op) ?:
		 bloom_table_apply(write.table, op, hash, bloom_table_now(write.table));
	if (!result || (result > 0 && op != BLOOM_OP_CLAIM))
		bloom_filter_changed(filter);
	return end_write(filter, &write, result > 0 && !(op & BLOOM_ANSWERS) ? 0 : result);
}

/*
 * Do one item. Returns its answer, which is 0 if it has none, or else -EMSGSIZE,
 * -ENOSPC, an error of refusal(), or -EINTR if the caller is killed.
 * A question can be asked in any context.
 */
int bloom_filter_one(struct bloom_filter *filter, u8 op, const void *item, size_t size)
{
	const struct bloom_table *table;
	struct bloom_key key;
	int result = 0;
	u64 hash;

	if (size > BLOOM_MAX_ITEM)
		return -EMSGSIZE;
	rcu_read_lock();
	table = rcu_dereference(filter->table);
	key = table->sizing.key;
	hash = bloom_hash(&key, item, size);
	if (op == BLOOM_OP_ASK || may_just_ask(filter, table, op))
		result = refusal(filter, table, op) ?:
			 bloom_table_has(table, hash, bloom_table_now(table));
	rcu_read_unlock();
	if (result || op == BLOOM_OP_ASK)
		return result;
	return write_one(filter, op, (struct bloom_item){ item, size }, &key, hash);
}

/* Cut @span before the first item that refusal() has an error for, and return that. */
static int cut_at_refusal(const struct bloom_filter *filter, const struct bloom_table *table,
			  struct bloom_span *span)
{
	u32 i;

	if (!refusal(filter, table, span->op))
		return 0;
	for (i = 0; i < span->count; i++) {
		int err = refusal(filter, table, bloom_span_op(span, i));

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
static int read_batch(const struct bloom_filter *filter, const struct bloom_table *table,
		      struct bloom_batch *batch)
{
	struct bloom_view view = bloom_table_view(table, bloom_table_now(table));
	struct bloom_span *span = &batch->span;

	if (!(span->op & BLOOM_WRITES)) {
		int err = cut_at_refusal(filter, table, span);

		if (!err)
			bloom_view_ask(&view, span);
		return err;
	}
	if (batch->repeats && !span->ops && may_just_ask(filter, table, span->op)) {
		bloom_view_ask(&view, span);
		if (all_present(span))
			return 0;
	}
	/* Cache misses that are taken here do not keep the other writers waiting. */
	if (batch->crowded)
		bloom_view_prefetch(&view, span);
	return -EINPROGRESS;
}

static int write_batch(struct bloom_filter *filter, struct bloom_batch *batch,
		       const struct bloom_key *key)
{
	struct bloom_span *span = &batch->span;
	struct write write;
	int err, refused;

	batch->crowded -= !!batch->crowded;
	if (!mutex_trylock(&filter->lock)) {
		batch->crowded = CROWDED_BATCHES;
		if (mutex_lock_killable(&filter->lock)) {
			span->count = 0;
			return -EINTR;
		}
	}
	write = begin_write(filter);
	if (!bloom_key_equal(key, &write.table->sizing.key))
		return end_write(filter, &write, -ESTALE);
	refused = cut_at_refusal(filter, write.table, span);
	err = bloom_table_update(write.table, span, bloom_table_now(write.table));
	batch->repeats = span->op == BLOOM_OP_CLAIM && all_present(span);
	if (span->count && !batch->repeats)
		bloom_filter_changed(filter);
	return end_write(filter, &write, err ?: refused);
}

/*
 * Do @batch, and leave an answer for each item in its span. After an error of
 * bloom_filter_one(), the span is cut to the items that were done.
 */
int bloom_filter_run(struct bloom_filter *filter, struct bloom_batch *batch)
{
	const struct bloom_table *table;
	struct bloom_key key;
	int err;

	do {
		rcu_read_lock();
		key = rcu_dereference(filter->table)->sizing.key;
		rcu_read_unlock();
		bloom_batch_hash(batch, &key);

		rcu_read_lock();
		table = rcu_dereference(filter->table);
		err = bloom_key_equal(&key, &table->sizing.key) ? read_batch(filter, table, batch) :
								  -ESTALE;
		rcu_read_unlock();
		if (err == -EINPROGRESS)
			err = write_batch(filter, batch, &key);
	} while (err == -ESTALE);
	return err;
}
