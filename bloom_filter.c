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
#include <asm/local64.h>

#include "bloom.h"
#include "bloom_path.h"

/* One CPU's share of a filter's traffic. A question may interrupt another. */
struct bloom_share {
	local64_t adds, queries, hits;
};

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
	filter->shares = alloc_percpu(struct bloom_share);
	if (!filter->shares)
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
	free_percpu(filter->shares);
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

/* Returns the key that it used. */
static struct bloom_key hash(struct bloom_filter *filter, struct bloom_batch *batch)
{
	struct bloom_key key;

	rcu_read_lock();
	key = rcu_dereference(filter->table)->sizing.key;
	rcu_read_unlock();
	bloom_batch_hash(batch, key);
	return key;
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

/* Of @count bytes, each 0 or 1. */
static u32 count_ones(const u8 *bytes, u32 count)
{
	const u64 each_u16 = U64_MAX / U16_MAX, even = each_u16 * 0xff;
	u64 sums = 0;
	size_t i;

	/* Eight sums side by side, each in a byte. */
	static_assert(BLOOM_BATCH_ITEMS / 8 + 7 <= U8_MAX);
	for (i = 0; i + 8 <= count; i += 8)
		sums += get_unaligned_le64(bytes + i);
	for (; i < count; i++)
		sums += bytes[i];
	return ((sums & even) + (sums >> 8 & even)) * each_u16 >> 48;
}

/* Count a finished batch. Returns its number of answers. */
static u32 tally(struct bloom_filter *filter, struct bloom_batch *batch)
{
	u32 hits, answers = batch->op == BLOOM_ADD ? 0 : batch->count, adds = 0;
	struct bloom_share *share;

	if (batch->op == BLOOM_MIXED)
		answers = bloom_run_stage(batch, drop_adds, batch, &adds);
	hits = count_ones(batch->answer, answers);
	if (batch->op == BLOOM_ADD || batch->op == BLOOM_CLAIM)
		adds = batch->count - hits;

	share = get_cpu_ptr(filter->shares);
	local64_add(adds, &share->adds);
	local64_add(answers, &share->queries);
	local64_add(hits, &share->hits);
	put_cpu_ptr(filter->shares);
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
	int err;

	do {
		struct bloom_key key = hash(filter, batch);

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
		struct bloom_share *share = per_cpu_ptr(filter->shares, cpu);

		stats->adds += local64_read(&share->adds);
		stats->queries += local64_read(&share->queries);
		stats->hits += local64_read(&share->hits);
	}
}
