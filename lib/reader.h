/* SPDX-License-Identifier: GPL-2.0 */
/*
 * rcu_read_lock() and rcu_read_unlock() for a single question.
 *
 * liburcu's own look the thread up four times, and in a shared library each is
 * a call. These do so once, which saves about a fifth of a question's time.
 */
#ifndef KB_READER_H
#define KB_READER_H

#include "../filter/deps.h"

/* The thread's counter, and what it was before. */
struct kb_reader {
	unsigned long *counter;
	unsigned long before;
};

static __always_inline struct kb_reader kb_read_lock(void)
{
	struct urcu_bp_reader *thread = URCU_TLS(urcu_bp_reader);
	struct kb_reader reader;

	if (unlikely(!thread)) {
		urcu_bp_register();
		thread = URCU_TLS(urcu_bp_reader);
	}
	reader = (struct kb_reader){ &thread->ctr, thread->ctr };
	/* The program may be a reader already, and then its section covers ours. */
	if (likely(!(reader.before & URCU_BP_GP_CTR_NEST_MASK)))
		WRITE_ONCE(*reader.counter, READ_ONCE(urcu_bp_gp.ctr));
	urcu_bp_smp_mb_slave();
	return reader;
}

static __always_inline void kb_read_unlock(struct kb_reader reader)
{
	urcu_bp_smp_mb_slave();
	WRITE_ONCE(*reader.counter, reader.before);
}

#endif /* KB_READER_H */
