// SPDX-License-Identifier: GPL-2.0
/*
 * Claims that only ask the filter. The items that it lacks are claimed in a private one, the job's
 * scratch filter, so that their repeats are still known.
 */
#include <errno.h>
#include <inttypes.h>

#include "dry_run.h"
#include "input/estimate.h"

/* Lines may all be repeats, so at most 430 MB are taken for them beforehand. */
#define MOST_FIRST_N	64000000

/* It forgets as the filter does, so that a run that never ends prints what claims would. */
struct kbloom *dry_run_scratch(const struct options *options, const struct kbloom_stats *stats)
{
	struct kbloom *scratch;
	char *words;

	if (stats->window)
		words = text_of("kind=fingerprint hash=%s n=%" PRIu64 " window=%" PRIu64,
				stats->hash, stats->first_n, stats->window);
	else
		words = text_of("kind=fingerprint hash=%s n=%" PRIu64, stats->hash,
				estimate_items(options, MOST_FIRST_N));
	scratch = kbloom_new(words);
	if (!scratch)
		die("cannot keep track of this run's items: %s", kbloom_error());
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
	struct chunk *chunk = &worker->chunk;
	size_t count = chunk->item_count, done;
	struct kbloom_column absent = chunk_column(chunk, 0, 0);
	uint32_t *offsets = worker->new_items.data, *lengths = offsets + count;
	uint32_t *numbers = lengths + count;
	unsigned char *repeats = worker->repeats.data;
	int error;

	/* As in choose(), each item is listed, and the count then moves past it or does not. */
	for (size_t i = 0; i < count; i++) {
		offsets[absent.count] = chunk->offsets[i];
		lengths[absent.count] = chunk->lengths[i];
		numbers[absent.count] = i;
		absent.count += !chunk_answer(chunk, i);
	}
	absent.offsets = offsets;
	absent.lengths = lengths;
	error = kbloom_run_column(worker->job->scratch, KBLOOM_CLAIM, &absent, repeats, &done);
	for (size_t i = 0; i < done; i++)
		chunk->answers[numbers[i] / 8] |= (repeats[i / 8] >> i % 8 & 1) << numbers[i] % 8;
	/* As with a real claim, a full window passes the rest on. */
	if (error && !(error == -ENOSPC && worker->job->stats.window))
		give_up(worker, numbers[done]);
}

void dry_run_chunk(struct worker *worker)
{
	struct chunk *chunk = &worker->chunk;
	size_t count = chunk->item_count;

	if (!count)
		return;
	if (!buffer_reserve(&worker->new_items, 3 * count * sizeof(uint32_t)) ||
	    !buffer_reserve(&worker->repeats, count / 8 + 1))
		worker_fail(worker);
	else
		claim_absent(worker);
	worker_count_answers(worker, chunk->item_count);
}
