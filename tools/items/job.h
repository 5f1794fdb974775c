/* SPDX-License-Identifier: GPL-2.0 */
/* One run of add, check, claim or delete: what is to be done, and the workers that do it. */
#ifndef ITEMS_JOB_H
#define ITEMS_JOB_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "notes.h"
#include "output.h"

struct gate {
	uint64_t next;		/* the chunk that may go through */
	pthread_mutex_t lock;
	pthread_cond_t moved;
};

#define GATE_INIT	{ 0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER }

/* Wait until all earlier chunks have left. A chunk may enter early, and again before it leaves. */
void gate_enter(struct gate *gate, uint64_t number);
void gate_leave(struct gate *gate);

/* Whether all earlier chunks have left. */
bool gate_is_open(struct gate *gate, uint64_t number);

/* The 64-bit hashes of a chunk's absent items, which are too few to collide by chance. */
struct hashes {
	struct buffer buffer;
	size_t count;
};

/* One worker's table of them, to find the repeats among claims that are deferred. */
struct repeats {
	uint64_t seed;
	struct hashes hashes;
	struct buffer numbers;	/* of each hash's item */
	struct buffer slots;	/* each is 0, or one more than a hash's index */
	size_t mask;
};

/* When two chunks may be in the filter at once. */
enum overlap { OVERLAP_NEVER, OVERLAP_WITHIN_ROOM, OVERLAP_ALWAYS };

struct job {
	/* These say what to do, and do not change while it runs. */
	struct target target;
	struct syntax syntax;
	int op;
	enum selects selects;
	bool counts_absent;	/* @selected counts the absent items, and not the present ones */
	bool stops_at_first;	/* one selected item ends the job */
	enum overlap overlap;
	bool defers_claims;	/* until their lines are written; see claim.c */
	bool shows_progress;

	uint64_t seed;		/* of the hashes that find repeats */
	/* The number of the chunk that ends the job, or UINT64_MAX until that is known. */
	atomic_ullong last;

	pthread_mutex_t input_lock;
	struct reader reader;
	uint64_t chunks;

	struct gate filter_gate;
	struct hashes previous;	/* the last chunk's new items, if claims are deferred */

	struct gate output_gate;
	struct output output;

	struct gate end_gate;
	struct tally tally;
	uint64_t selected;
	char *failure;		/* of the input or the filter */

	/* Which gate guards these depends on the sort of job, but it is always the same one. */
	struct watch watch;
	uint64_t room;		/* new items that the filter is sure to take */
};

/* Ready the rest of a job whose first part is filled in. */
void job_init(struct job *job, const struct options *options, const struct kbloom_stats *stats);
void job_free(struct job *job);

#define WORKERS		2

struct worker {
	struct job *job;
	uint64_t number;	/* of its chunk, in the input's order */
	struct chunk chunk;
	struct selection selection;
	char *refusal;		/* why the filter did not do all of the chunk */

	/* Only where the job defers its claims. */
	struct repeats repeats;
	size_t claimed;		/* of the chunk's new items */
	bool refused_claim;
	struct buffer unused_answers;	/* to those claims */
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

/* How many of the chunk's items count as selected. For a claim, those are the new ones. */
size_t worker_selected(const struct worker *worker);

/* Wait until earlier chunks are done with the filter, and set the job's @room. */
void worker_measure_room(struct worker *worker);

/* Write the selection up to @place. Returns false, having ended the job, if that fails. */
bool worker_write(struct worker *worker, size_t place);

/* Do the workers' job. Afterwards, their selections hold whatever could not be written. */
void pipeline_run(struct worker workers[WORKERS]);

#endif /* ITEMS_JOB_H */
