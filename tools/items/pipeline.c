// SPDX-License-Identifier: GPL-2.0
/*
 * The input's way through the filter to the output, on two threads.
 *
 * Each worker takes a chunk of the input and does all that it needs, so its bytes stay in one
 * core's cache:
 *
 *	read -> find the keys -> filter -> select -> write -> count
 *
 * Reading is under a mutex, and numbers the chunks. A ticket lock has them change the filter, print
 * and be counted in the order of those numbers. All else overlaps: questions too, and adds
 * while the filter is sure to have room for them.
 */
#include <sched.h>

#include "claim.h"
#include "dry_run.h"
#include "input/unpack.h"

#define STACK_SIZE	(1 << 20)

static bool read_chunk(struct worker *worker)
{
	struct job *job = worker->job;
	bool more;

	/* The other worker may hold the lock while it waits for input. */
	if (job->last != UINT64_MAX)
		return false;
	pthread_mutex_lock(&job->input_lock);
	more = job->last == UINT64_MAX;
	if (more) {
		worker->number = job->chunks++;
		reader_next(&job->reader, &worker->chunk.raw);
		if (worker->chunk.raw.last)
			worker_end_job(worker);
	}
	pthread_mutex_unlock(&job->input_lock);
	return more;
}

/* A list that starts as text may go on as something else, as when cat has joined two files. */
static void stop_at_binary(struct chunk *chunk)
{
	size_t offset = unpack_find_binary(chunk->raw.text.data, chunk->raw.size);

	if (offset < chunk->raw.size)
		chunk_fail_at(chunk, offset, source_failure());
}

static void find_keys(struct worker *worker)
{
	const struct job *job = worker->job;
	struct chunk *chunk = &worker->chunk;

	chunk_survey(chunk);
	if (chunk->has_odd_byte)
		stop_at_binary(chunk);
	if (job->selects != SELECT_NOTHING && !selection_reserve(&worker->selection, chunk))
		worker_fail(worker);
	if (!syntax_is_plain(&job->syntax) || job->is_dry_run)
		chunk_split(chunk);
	if (job->selects == SELECT_NEW && !claim_prepare(worker))
		worker_fail(worker);
	if (*chunk->raw.failure)
		worker_end_job(worker);
}

static char *describe_refusal(const struct job *job, const char *refusal)
{
	char *line = input_notes_next_line(&job->input_notes, &job->syntax);
	char *text = text_of("%s and the rest were not %s: %s", line,
			     job->op == KBLOOM_CLAIM ? "claimed" : "done", refusal);

	free(line);
	return text;
}

static void count(struct worker *worker)
{
	struct job *job = worker->job;
	const struct chunk *chunk = &worker->chunk;
	const struct raw_chunk *raw = &chunk->raw;

	input_notes_count(&job->input_notes, chunk, job->selects != SELECT_NOTHING);
	job->selected += worker->selected;
	if (job->op == KBLOOM_ADD || job->op == KBLOOM_CLAIM)
		filter_notes_count(&job->filter_notes, worker->added);
	if (job->stops_at_first && job->selected)
		worker_end_job(worker);
	else if (worker->refusal)
		job->failure = describe_refusal(job, worker->refusal);
	else if (job->output.error && job->selects == SELECT_NEW)
		job->failure = describe_refusal(job, output_failure(&job->output));
	else if (job->output.error)
		job->failure = output_failure(&job->output);
	else if (*raw->failure)
		job->failure = input_notes_failure(&job->input_notes, &job->syntax, raw->failure);
	if (job->shows_progress)
		progress("read", raw->bytes_read, raw->list.size);
}

/* Do all that has to be in the order of the input, but for the counting. */
static void do_in_order(struct worker *worker)
{
	struct job *job = worker->job;

	if (job->selects == SELECT_NEW) {
		claim_chunk(worker);
		return;
	}
	if (job->is_dry_run)
		dry_run_chunk(worker);
	else if (job->op != KBLOOM_ASK && !worker->has_run)
		worker_run(worker, job->op);
	if (job->op == KBLOOM_CLAIM)
		selection_make(&worker->selection, &worker->chunk, job->selects);
	if (!output_write(&job->output, &worker->selection))
		worker_end_job(worker);
}

/* Whether the chunk may be added now, beside the one before it. A refusal has to come in order. */
static bool may_add_early(struct worker *worker)
{
	struct job *job = worker->job;
	bool may;

	ticket_lock_acquire(&job->admission, worker->number);
	job->lines_admitted += worker->chunk.lines;
	may = !worker_is_too_late(worker) &&
	      (job->stats.grow || !job->stats.strict || job->lines_admitted <= job->stats.room);
	ticket_lock_release(&job->admission);
	return may;
}

static void do_chunk(struct worker *worker)
{
	struct job *job = worker->job;

	worker->selected = 0;
	worker->added = 0;
	find_keys(worker);
	if (job->op == KBLOOM_ASK || job->is_dry_run)
		worker_run(worker, KBLOOM_ASK);
	if (job->op == KBLOOM_ASK)
		selection_make(&worker->selection, &worker->chunk, job->selects);
	worker->has_run = job->op == KBLOOM_ADD && may_add_early(worker);
	if (worker->has_run)
		worker_run(worker, KBLOOM_ADD);
	ticket_lock_acquire(&job->order, worker->number);
	if (!worker_is_too_late(worker)) {
		do_in_order(worker);
		count(worker);
	}
	ticket_lock_release(&job->order);
}

static void *work(void *worker)
{
	while (read_chunk(worker))
		do_chunk(worker);
	return NULL;
}

static bool start_thread(pthread_t *thread, struct worker *worker)
{
	pthread_attr_t attributes;
	cpu_set_t cpus;
	bool started;

	if (!sched_getaffinity(0, sizeof(cpus), &cpus) && CPU_COUNT(&cpus) == 1)
		return false;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	started = !pthread_create(thread, &attributes, work, worker);
	pthread_attr_destroy(&attributes);
	return started;
}

void pipeline_run(struct worker workers[WORKERS])
{
	pthread_t thread;
	bool has_thread;

	read_chunk(&workers[0]);
	/* Arguments usually make one chunk, and that is not worth a thread. */
	has_thread = !workers[0].chunk.raw.last && start_thread(&thread, &workers[1]);
	do_chunk(&workers[0]);
	work(&workers[0]);
	if (has_thread)
		pthread_join(thread, NULL);
}
