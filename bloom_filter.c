// SPDX-License-Identifier: GPL-2.0
/*
 * A table shared between tasks: every front end hands its batches in here.
 *
 * Questions take no lock, since bits only go from 0 to 1. Batches that write
 * take the filter's mutex. Both hash first, and again in the rare case that
 * the table has been replaced by one with another key in the meantime.
 */
#include <linux/ktime.h>
#include <linux/percpu.h>

#include "bloom.h"

/* Goes on during suspend, cannot be set, and can be read in any context. */
u64 bloom_now(void)
{
	return ktime_get_boot_fast_ns();
}

static u64 now_for(const struct bloom_table *table)
{
	return table->sizing.window ? bloom_now() : 0;
}

/* Takes over @table, unless it fails. */
int bloom_filter_init(struct bloom_filter *filter, const char *name, struct bloom_table *table)
{
	*filter = (struct bloom_filter){ .name = name };
	filter->counters = alloc_percpu(struct bloom_counters);
	if (!filter->counters)
		return -ENOMEM;
	mutex_init(&filter->lock);
	init_waitqueue_head(&filter->saved);
	RCU_INIT_POINTER(filter->table, table);
	return 0;
}

void bloom_filter_destroy(struct bloom_filter *filter)
{
	bloom_table_put(rcu_dereference_protected(filter->table, true));
	mutex_destroy(&filter->lock);
	free_percpu(filter->counters);
}

/* Returns false if the filter is full, which the log hears once each time that it comes to be. */
static bool make_room(struct bloom_filter *filter, u64 now)
{
	struct bloom_table *table = bloom_locked_table(filter);
	bool full = !bloom_table_make_room(table, now);

	if (full && !filter->said_full)
		pr_warn("%s is full, and refuses claims: %s\n", filter->name,
			!table->sizing.grow ? "its false-positive rate has passed p" :
			table->starved == -EDQUOT ? "max_bytes keeps it from growing" :
			table->starved == -ENOMEM ? "there is no memory to grow into" :
			"no further layer could keep its rate within p");
	filter->said_full = full;
	return !full;
}

/* Whether the filter would take @op now: 0, -EROFS or -ENOSPC. */
int bloom_filter_admit(struct bloom_filter *filter, u8 op)
{
	int err = 0;

	if (op != BLOOM_ASK && READ_ONCE(filter->sealed))
		return -EROFS;
	if (op == BLOOM_CLAIM) {
		mutex_lock(&filter->lock);
		if (!make_room(filter, now_for(bloom_locked_table(filter))))
			err = -ENOSPC;
		mutex_unlock(&filter->lock);
	}
	return err;
}

static bool hashed_for(const struct bloom_table *table, struct bloom_key key)
{
	return table->sizing.key.seed == key.seed && table->sizing.key.hash == key.hash;
}

static int ask(struct bloom_filter *filter, struct bloom_batch *batch, struct bloom_key key)
{
	const struct bloom_table *table;
	int err = -ESTALE;

	rcu_read_lock();
	table = rcu_dereference(filter->table);
	if (hashed_for(table, key)) {
		bloom_table_ask(table, batch, now_for(table));
		err = 0;
	}
	rcu_read_unlock();
	return err;
}

static int update(struct bloom_filter *filter, struct bloom_batch *batch, struct bloom_key key)
{
	struct bloom_table *table;
	int err;

	mutex_lock(&filter->lock);
	table = bloom_locked_table(filter);
	if (!hashed_for(table, key)) {
		err = -ESTALE;
	} else if (filter->sealed) {
		/* Questions before the first write are still answered. */
		u32 asks = 0;

		while (asks < batch->count && bloom_batch_op(batch, asks) == BLOOM_ASK)
			asks++;
		err = asks < batch->count ? -EROFS : 0;
		batch->count = asks;
		bloom_table_ask(table, batch, now_for(table));
	} else {
		u64 now = now_for(table);

		err = bloom_table_update(table, batch, now);
		make_room(filter, now);
	}
	mutex_unlock(&filter->lock);
	return err;
}

static u32 count_ones(const u8 *answer, u32 count)
{
	u32 i, ones = 0;

	/* The top byte of the product is the sum of all eight. */
	for (i = 0; i + 8 <= count; i += 8)
		ones += get_unaligned((const u64 *)(answer + i)) * (U64_MAX / 0xff) >> 56;
	for (; i < count; i++)
		ones += answer[i];
	return ones;
}

/* Count a finished batch, and close up its answers, as adds have none. Returns how many remain. */
static u32 tally(struct bloom_filter *filter, struct bloom_batch *batch)
{
	u32 i, hits, answers = batch->op == BLOOM_ADD ? 0 : batch->count, adds = 0;
	u8 *answer = batch->answer;

	if (batch->op == BLOOM_MIXED) {
		for (i = 0, answers = 0; i < batch->count; i++) {
			u8 op = batch->ops[i], hit = answer[i];

			adds += (op == BLOOM_ADD) | ((op == BLOOM_CLAIM) & !hit);
			answer[answers] = hit;
			answers += op != BLOOM_ADD;
		}
	}
	hits = count_ones(answer, answers);
	if (batch->op == BLOOM_ADD || batch->op == BLOOM_CLAIM)
		adds = batch->count - hits;

	this_cpu_add(filter->counters->adds, adds);
	this_cpu_add(filter->counters->queries, answers);
	this_cpu_add(filter->counters->hits, hits);
	return answers;
}

/*
 * Do @batch, and leave its *@answers answers at the start of batch->answer.
 * After -ENOSPC or -EROFS, batch->count is the number of items that were done.
 *
 * A batch of BLOOM_ASK can be run in any context, if not on the vector path.
 */
int bloom_filter_run(struct bloom_filter *filter, struct bloom_batch *batch, u32 *answers)
{
	struct bloom_key key;
	int err;

	do {
		rcu_read_lock();
		key = rcu_dereference(filter->table)->sizing.key;
		rcu_read_unlock();
		bloom_batch_hash(batch, key);
		err = batch->op == BLOOM_ASK ? ask(filter, batch, key) : update(filter, batch, key);
	} while (err == -ESTALE);
	*answers = tally(filter, batch);
	return err;
}

void bloom_filter_stats(struct bloom_filter *filter, struct bloom_stats *stats)
{
	int cpu;

	rcu_read_lock();
	bloom_table_stats(rcu_dereference(filter->table), bloom_now(), stats);
	rcu_read_unlock();
	stats->sealed = READ_ONCE(filter->sealed);
	for_each_possible_cpu(cpu) {
		struct bloom_counters share = data_race(*per_cpu_ptr(filter->counters, cpu));

		stats->counters.adds += share.adds;
		stats->counters.queries += share.queries;
		stats->counters.hits += share.hits;
	}
}
