/* SPDX-License-Identifier: GPL-2.0 */
/* Checks a filter against the exact set that follows from a ledger of calls. */
#ifndef EXACT_H
#define EXACT_H

#include "harness.h"
#include "tests/ledger.h"

#define EXACT_NODE	"/dev/bloom-" LEDGER_FILTER

/* What the calls of one writer have come to. */
struct tally {
	long wins[2];	/* by CPU */
	long busy, again;
	long others;	/* exact_also_refuses */
};

extern struct ledger *ledger;
extern struct tally tallies[WRITERS];
/* The filter, opened by exact_create(). */
extern int exact;
/* The test makes calls fail with this error, even while the era is even. */
extern int exact_also_refuses;

int allow_bpf(int fd, uint32_t allowed);
struct bloom_stats stats_at(int fd);
void exact_create(const char *words);
/* Let filters take only so many more bytes. With %SMALL_LAYERS, growth adds many small layers. */
#define SMALL_LAYERS	(500 << 10)
void limit_memory(long more);

/* Processes, which run until exact_finish(). The writer has so many items of its own in a round. */
#define EXACT_HELPER(step)	IN_CHILD(exact_begin_helper(); while (!exact_is_over()) step)
void exact_begin_helper(void);
bool exact_is_over(void);
void exact_start_bulk_writer(int own_items);
void exact_start_mapped_reader(void);

/* Let the writers do so many more rounds; wait for those, and check the calls' results. */
void exact_allow(int rounds);
void exact_wait(void);
/* exact_allow(), and wait for the first call. */
void exact_start(int rounds);
/* Allow and wait, in short steps so that the bulk writer stays beside the others. */
void exact_run(int rounds);
/* For 2.5 seconds or more: five epochs of a one-second window, which so needs its spare again. */
void exact_run_through_epochs(int rounds);

/* A clear or a load may come at any time during @rounds. */
void exact_clear(int rounds);
void exact_load(int rounds, struct blob empty);
/* Save during @rounds. The snapshot must have all that was accepted before. */
void exact_save(int rounds);

struct stamp exact_now(void);
/*
 * Ask @fd for the items of the rounds from @first until @end, which have been waited for.
 * It has what the filter held at some time from @since on. Returns how many had to be there.
 */
long exact_verify(int fd, uint32_t first, uint32_t end, struct stamp since);
uint32_t exact_rounds(void);
long exact_refusals(void);
/* Stop the helpers, verify all items, and compare the statistic "refused" with the calls. */
void exact_finish(void);
long wins_of(enum writer writer);
bool won_on_both_cpus(enum writer writer);

#endif /* EXACT_H */
