/* SPDX-License-Identifier: GPL-2.0 */
/* One run of add, check, claim or delete: the input's way through the filter to the output. */
#ifndef ITEMS_JOB_H
#define ITEMS_JOB_H

#include <stdatomic.h>

#include "gate.h"
#include "output.h"
#include "repeats.h"
#include "tally.h"
#include "watch.h"

#define WORKERS		2

/* When two chunks may be in the filter at once. */
enum overlap { OVERLAP_NEVER, OVERLAP_WITHIN_ROOM, OVERLAP_ALWAYS };

struct worker {
	struct job *job;
	uint64_t number;	/* of its chunk, in the input's order */
	struct chunk chunk;
	struct selection selection;
	char *refusal;		/* why the filter did not do all of the chunk */

	/* Where the job prints first. */
	struct repeats repeats;
	size_t claimed;		/* of the selection's items */
	bool refused_claim;
	struct buffer unused_answers;	/* to those claims */
};

struct job {
	/* These say what to do, and do not change while it runs. */
	struct target target;
	struct syntax syntax;
	int op;
	enum selects selects;
	bool counts_absent;	/* in @selected, and not the items that are present */
	bool stops_at_first;	/* that is selected */
	enum overlap overlap;
	bool prints_first;	/* a claim is only asked for until its line is written */
	bool shows_progress;

	struct worker workers[WORKERS];
	/* The number of the chunk that ends the job, or UINT64_MAX until that is known. */
	atomic_ullong last;

	pthread_mutex_t input_lock;
	struct reader reader;
	uint64_t chunks;

	struct gate filter_gate;
	struct hashes previous;

	struct gate output_gate;
	struct output output;

	struct gate end_gate;
	struct tally tally;
	uint64_t selected;
	char *failure;		/* of the input or the filter */

	/* Each job uses each of these behind one gate only. */
	struct watch watch;
	uint64_t room;		/* new items that the filter is sure to take */
};

/* Ready the rest of a job whose first part is filled in. */
void job_init(struct job *job, const struct options *options, const struct kbloom_stats *stats);

/* Afterwards, the workers' selections hold whatever could not be written. */
void job_run(struct job *job);
void job_free(struct job *job);

#endif /* ITEMS_JOB_H */
