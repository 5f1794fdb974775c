/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The short way, for one item. BPF programs, other modules, short lines and the library's
 * single calls all take it:
 *
 *	hash --> look, with no lock --> a question, or an item that has been seen, ends here
 *	                 |
 *	                 '--> lock, store
 *
 * The first half is inline, so that each caller has a straight run of instructions for its own
 * operation. That counts on a large filter too: the CPU begins the next call's cache miss only
 * if that lies a few hundred instructions ahead at most.
 */
#ifndef BLOOM_ITEM_H
#define BLOOM_ITEM_H

#include "filter.h"

/* bloom_filter_ask(), or -ESTALE if the table has been given up meanwhile. */
static __always_inline int bloom_filter_try_ask(struct bloom_filter *filter, const void *item,
						u32 size)
{
	struct bloom_seq seq = bloom_filter_seq(filter);
	const struct bloom_table *table;
	const struct bloom_state *state;
	struct bloom_look look;
	int result;

	rcu_read_lock();
	table = rcu_dereference(filter->table);
	look = bloom_table_look(table, seq, item, size);
	result = bloom_filter_fetch(filter, look.hash) ?: look.found;
	state = table->state;
	if (bloom_is_stale(seq))
		result = -ESTALE;
	else if (unlikely(READ_ONCE(state->suspended)))
		result = -ENOMEDIUM;
	rcu_read_unlock();
	return result;
}

static noinline int bloom_filter_ask_again(struct bloom_filter *filter, const void *item, u32 size)
{
	int result;

	do
		result = bloom_filter_try_ask(filter, item, size);
	while (result == -ESTALE);
	return result;
}

/* Ask for an item that is not too long, in any context. Returns 1, 0 or an error. */
static __always_inline int bloom_filter_ask(struct bloom_filter *filter, const void *item, u32 size)
{
	int result = bloom_filter_try_ask(filter, item, size);

	if (!BLOOM_HAS_RCU && unlikely(result == -ESTALE))
		return bloom_filter_ask_again(filter, item, size);
	return result;
}

/*
 * Begin a change of one item, in any context. Returns true if the item has been seen, so that @op
 * need go no further. Otherwise that goes on with @hashed.
 */
static __always_inline bool bloom_filter_has_seen(struct bloom_filter *filter, u8 op,
						  const void *item, u32 size,
						  struct bloom_hashed *hashed)
{
	struct bloom_seq seq = bloom_filter_seq(filter);
	const struct bloom_table *table;
	const struct bloom_state *state;
	struct bloom_look look;

	rcu_read_lock();
	table = rcu_dereference(filter->table);
	hashed->key = table->sizing.key;
	state = table->state;
	if (likely(!bloom_is_stale(seq) && bloom_state_spares_seen(state, op)))
		look = bloom_table_look(table, seq, item, size);
	else
		look = (struct bloom_look){ bloom_hash(&hashed->key, item, size) };
	/* The write will meet the same error, and return it. */
	if (look.found && bloom_filter_fetch(filter, look.hash))
		look.found = false;
	rcu_read_unlock();
	hashed->hash = look.hash;
	if (likely(!bloom_is_stale(seq)))
		return look.found;
	*hashed = BLOOM_NOT_HASHED;
	return false;
}

static __always_inline int bloom_filter_change(struct bloom_filter *filter, u8 op, const void *item,
					       u32 size)
{
	struct bloom_hashed hashed;

	if (bloom_filter_has_seen(filter, op, item, size, &hashed))
		return bloom_answer(op, 1);
	return bloom_filter_write(filter, op, item, size, &hashed);
}

/*
 * Do one item. Returns its answer, which is 0 if it has none, or else -EMSGSIZE, -ENOSPC,
 * an error of bloom_state_refusal() or the filter's await(), or -EINTR if the caller is killed.
 */
static __always_inline int bloom_filter_one(struct bloom_filter *filter, u8 op, const void *item,
					    size_t size)
{
	if (unlikely(size > BLOOM_MAX_ITEM))
		return -EMSGSIZE;
	if (op == BLOOM_OP_ASK)
		return bloom_filter_ask(filter, item, size);
	return bloom_filter_change(filter, op, item, size);
}

#endif /* BLOOM_ITEM_H */
