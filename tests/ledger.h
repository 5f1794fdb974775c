/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A record of every call that writers which cannot sleep have made, in memory that they share
 * with the test. Those are tests/programs/writers.bpf.c and tests/client/interrupts.c.
 *
 * A writer takes the next ticket, which says what to do to which item. Tickets come in rounds,
 * and neighbours have the same item, so that writers on two CPUs race for it.
 */
#ifndef LEDGER_H
#define LEDGER_H

#include "include/uapi/linux/bloom.h"

#define LEDGER_FILTER	"exact"
#define ROUNDS		(1 << 16)
/* An item is deleted so many rounds after it was added. */
#define DELETE_LAG	64

enum ticket { CLAIM_A, RECLAIM_A, CLAIM_B, RECLAIM_B, ADD_C, CLAIM_C, ADD_D, DELETE_D, TICKETS };
enum letter { ITEM_A, ITEM_B, ITEM_C, ITEM_D, LETTERS };
enum writer { NOBODY, XDP, UNDER_LOCK, UNDER_MUTEX, KPROBE, PERF_EVENT, SOFTIRQ, HARDIRQ, NMI,
	      PROCESS, WRITERS };

/* The result of a ticket that had nothing to delete. */
#define NO_CALL		2

struct stamp {
	__u32 era;
	__u32 ms;	/* of CLOCK_BOOTTIME */
};

struct call {
	struct stamp begin, end;
	__s16 result;
	__u16 cpu;
	__u32 writer;	/* set last */
};

struct ledger {
	__u32 next;	/* ticket */
	__u32 limit;	/* the first ticket that may not be taken yet */
	__u32 era;	/* odd while the filter may be losing its items */
	__u32 unused;
	struct call calls[ROUNDS * TICKETS];
};

/* A call that the test spells out, for the program of the same name. */
struct request {
	char name[40];
	__u32 op;
	__u32 size;
	char item[BLOOM_MAX_ITEM + 1];
};

/* BPF has no other atomic load. */
#define LEDGER_READ(word)	__sync_val_compare_and_swap(&(word), 0, 0)

static inline __u64 item_of(__u32 round, __u32 letter)
{
	return (__u64)round << 8 | letter;
}

static inline char op_of(__u32 ticket)
{
	switch (ticket % TICKETS) {
	case ADD_C:
	case ADD_D:
		return '+';
	case DELETE_D:
		return '-';
	default:
		return '@';
	}
}

/* Take a ticket, if there is one, and make its call. */
static __always_inline void ledger_step(struct ledger *ledger, enum writer writer, int cpu,
					int (*change)(char op, __u64 item), __u64 (*now)(void))
{
	__u32 ticket = LEDGER_READ(ledger->next), round = ticket / TICKETS;
	/* For a delete. In the first rounds, this is a ticket of the last, which is not done. */
	__u32 add = (ticket - DELETE_LAG * TICKETS - 1) % (ROUNDS * TICKETS);
	__u32 letter = ticket % TICKETS / 2;
	struct call *call;

	if (ticket >= ROUNDS * TICKETS || ticket >= LEDGER_READ(ledger->limit))
		return;
	call = &ledger->calls[ticket];
	if (__sync_val_compare_and_swap(&ledger->next, ticket, ticket + 1) != ticket)
		return;
	call->begin = (struct stamp){ LEDGER_READ(ledger->era), now() / 1000000 };
	if (op_of(ticket) != '-')
		call->result = change(op_of(ticket), item_of(round, letter));
	else if (LEDGER_READ(ledger->calls[add].writer))
		call->result = change('-', item_of(round - DELETE_LAG, letter));
	else
		call->result = NO_CALL;
	call->end = (struct stamp){ LEDGER_READ(ledger->era), now() / 1000000 };
	call->cpu = cpu;
	__sync_fetch_and_add(&call->writer, writer);
}

#endif /* LEDGER_H */
