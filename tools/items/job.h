/* SPDX-License-Identifier: GPL-2.0 */
/* One run of add, check, claim or delete: what is to be done, and what its workers share. */
#ifndef ITEMS_JOB_H
#define ITEMS_JOB_H

#include <stdatomic.h>

#include "gate.h"
#include "output.h"
#include "repeats.h"
#include "tally.h"
#include "watch.h"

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
	bool defers_claims;	/* until their lines are written; see deferred.h */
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

#endif /* ITEMS_JOB_H */
