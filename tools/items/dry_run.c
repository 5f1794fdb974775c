// SPDX-License-Identifier: GPL-2.0
/*
 * Claims that only ask the filter. The items that it lacks are claimed in a private one, the job's
 * scratch filter, so that their repeats are still known.
 */
#include <errno.h>
#include <inttypes.h>

#include "dry_run.h"

/* It forgets as the filter does, so that a run that never ends prints what claims would. */
static struct kbloom *new_scratch(const struct job *job)
{
	const struct kbloom_stats *stats = &job->stats;
	struct kbloom *scratch;
	char *words;

	if (stats->window)
		words = text_of("kind=fingerprint hash=%s n=%" PRIu64 " window=%" PRIu64,
				stats->hash, stats->first_n, stats->window);
	else
		words = text_of("kind=fingerprint hash=%s n=%" PRIu64, stats->hash, job->scratch_n);
	scratch = kbloom_new(words);
	free(words);
	return scratch;
}

/* End the job before the chunk's @item, because of the library's last failure. */
static void give_up(struct worker *worker, size_t item)
{
	free(worker->refusal);
	worker->refusal = text_of("cannot keep track of this run's items: %s", kbloom_error());
	worker_end_job(worker);
	chunk_cut_at_item(&worker->chunk, item);
}

static void claim_absent(struct worker *worker)
{
	const struct absent *absent = &worker->absent;
	struct kbloom_column column = absent_column(absent, &worker->chunk, 0, absent->count);
	size_t done;
	int error = kbloom_run_column(worker->job->scratch, KBLOOM_CLAIM, &column, absent->answers,
				      &done);

	absent_pass_answers(absent, &worker->chunk, 0, done);
	/* As with a real claim, a full window passes the rest on. */
	if (error && !(error == -ENOSPC && worker->job->stats.window))
		give_up(worker, absent->numbers[done]);
}

void dry_run_chunk(struct worker *worker)
{
	struct chunk *chunk = &worker->chunk;
	struct job *job = worker->job;

	if (!chunk->item_count)
		return;
	if (!job->scratch)
		job->scratch = new_scratch(job);
	if (!job->scratch)
		give_up(worker, 0);
	else if (!absent_list(&worker->absent, chunk))
		worker_fail(worker);
	else
		claim_absent(worker);
	worker_count_answers(worker, chunk->item_count);
}
