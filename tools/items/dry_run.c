// SPDX-License-Identifier: GPL-2.0
/*
 * Claims that only ask the filter. The items that it lacks are claimed in a private one, the job's
 * scratch filter, so that their repeats are still known.
 */
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "dry_run.h"

/* The scratch filter's first n lies between these, and it grows from there. */
#define LEAST_ITEMS	1000000
#define MOST_ITEMS	64000000

/* The list's lines, if all are like those of its first @chunk. Growth would take twice as long. */
static uint64_t expected_items(const struct chunk *chunk)
{
	uint64_t lines = chunk->raw.list.size / (chunk->raw.size / chunk->lines);

	return MIN(MAX(lines, LEAST_ITEMS), MOST_ITEMS);
}

/* It forgets as the filter does, so that a run that never ends prints what claims would. */
static struct kbloom *new_scratch(const struct kbloom_stats *stats, const struct chunk *chunk)
{
	struct kbloom *scratch;
	char *words;

	if (stats->window)
		words = text_of("kind=fingerprint hash=%s n=%" PRIu64 " window=%" PRIu64,
				stats->hash, stats->first_n, stats->window);
	else
		words = text_of("kind=fingerprint hash=%s n=%" PRIu64, stats->hash,
				expected_items(chunk));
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
	struct job *job = worker->job;
	size_t count = chunk->item_count;

	if (!count)
		return;
	if (!job->scratch)
		job->scratch = new_scratch(&job->stats, chunk);
	if (!job->scratch)
		give_up(worker, 0);
	else if (!buffer_reserve(&worker->new_items, 3 * count * sizeof(uint32_t)) ||
		 !buffer_reserve(&worker->repeats, count / 8 + 1))
		worker_fail(worker);
	else
		claim_absent(worker);
	worker_count_answers(worker, chunk->item_count);
}
