/* SPDX-License-Identifier: GPL-2.0 */
/* One run of add, check, claim or delete: what is to be done, and the workers that do it. */
#ifndef ITEMS_JOB_H
#define ITEMS_JOB_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "absent.h"
#include "notes.h"
#include "output.h"

/* A lock that its users get in the order of their tickets. A chunk's ticket is its number. */
struct ticket_lock {
	uint64_t next;		/* the ticket that is served */
	pthread_mutex_t mutex;
	pthread_cond_t moved;
};

#define TICKET_LOCK_INIT	{ 0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER }

/* Wait until the holders of all earlier tickets have released the lock. */
void ticket_lock_acquire(struct ticket_lock *lock, uint64_t ticket);
void ticket_lock_release(struct ticket_lock *lock);

struct job {
	/* These say what to do, and do not change while it runs. */
	struct target target;
	struct syntax syntax;
	int op;
	enum selects selects;
	bool counts_absent;	/* @selected counts the absent items, and not the present ones */
	bool stops_at_first;	/* one selected item ends the job */
	bool shows_progress;
	bool is_dry_run;	/* a claim that only asks the filter */

	uint64_t scratch_n;	/* for a dry run */
	struct kbloom_stats stats;	/* the filter's, at the start */
	uint64_t seed;		/* of the hashes that find repeats */
	/* The number of the chunk that ends the job, or UINT64_MAX until that is known. */
	atomic_ullong last;

	pthread_mutex_t input_lock;
	struct reader reader;
	uint64_t chunks;

	struct ticket_lock admission;	/* of adds that do not wait for the chunk before them */
	uint64_t lines_admitted;

	/* This lock guards all the members below it. */
	struct ticket_lock order;
	struct output output;
	struct input_notes input_notes;
	struct filter_notes filter_notes;
	struct kbloom *scratch;	/* the items that a dry run has found new */
	uint64_t selected;
	uint64_t won_by_others;	/* printed lines that another caller claimed as a turn lapsed */
	char *failure;		/* of the input, the filter or a claim's output */
};

/* Set up a job in which the caller has filled in the members that say what to do. */
void job_init(struct job *job, const struct options *options, const struct kbloom_stats *stats);
void job_free(struct job *job);

#define WORKERS		2

struct worker {
	struct job *job;
	uint64_t number;	/* of its chunk, in the input's order */
	struct chunk chunk;
	struct selection selection;
	bool has_run;		/* the chunk was added before its place in the order came */
	char *refusal;		/* why the filter did not do all of the chunk */
	size_t selected;	/* of the chunk's items */
	size_t added;		/* those that went into the filter, or would have */

	/* For claim.c and dry_run.c. */
	struct absent absent;
	struct buffer slots, new_items;
};

void worker_init(struct worker *worker, struct job *job);
void worker_free(struct worker *worker);

/* Make this chunk the job's last, unless an earlier one is. */
void worker_end_job(struct worker *worker);

/* Whether an earlier chunk has ended the job, so that this one must have no effect. */
bool worker_is_too_late(const struct worker *worker);

/* Drop the chunk and end the job, because of errno. */
void worker_fail(struct worker *worker);

/* End the job, because the filter gave @error. */
void worker_refuse(struct worker *worker, int error);

/* Do @op on the chunk's items. */
void worker_run(struct worker *worker, int op);

/* Count what is selected and added, by the answers for the first @done items. */
void worker_count_answers(struct worker *worker, size_t done);

/* Do the workers' job. */
void pipeline_run(struct worker workers[WORKERS]);

#endif /* ITEMS_JOB_H */
