/* SPDX-License-Identifier: GPL-2.0 */
/* One of a job's threads, and the steps that it takes with its chunk in every sort of job. */
#ifndef ITEMS_WORKER_H
#define ITEMS_WORKER_H

#include "job.h"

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

#endif /* ITEMS_WORKER_H */
