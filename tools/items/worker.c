// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "stop.h"
#include "worker.h"

void worker_init(struct worker *worker, struct job *job)
{
	*worker = (struct worker){ .job = job, .repeats.seed = job->seed };
	chunk_init(&worker->chunk, &job->syntax);
	selection_make(&worker->selection, &worker->chunk, SELECT_NOTHING);
}

void worker_free(struct worker *worker)
{
	chunk_free(&worker->chunk);
	selection_free(&worker->selection);
	repeats_free(&worker->repeats);
	free(worker->unused_answers.data);
	free(worker->refusal);
}

void worker_end_job(struct worker *worker)
{
	struct job *job = worker->job;
	unsigned long long last = job->last;

	while (worker->number < last &&
	       !atomic_compare_exchange_weak(&job->last, &last, worker->number))
		;
	stop_input();
}

bool worker_is_too_late(const struct worker *worker)
{
	return worker->number > worker->job->last;
}

void worker_fail(struct worker *worker)
{
	chunk_fail(&worker->chunk, strerror(errno));
	worker_end_job(worker);
}

void worker_refuse(struct worker *worker, int error)
{
	free(worker->refusal);
	worker->refusal = target_error(&worker->job->target, error);
	worker_end_job(worker);
}

void worker_run(struct worker *worker, int op)
{
	int error;

	if (worker_is_too_late(worker))
		chunk_fail(&worker->chunk, "");
	error = chunk_run(&worker->chunk, worker->job->target.filter, op);
	if (error)
		worker_refuse(worker, error);
}

size_t worker_selected(const struct worker *worker)
{
	const struct job *job = worker->job;
	const struct chunk *chunk = &worker->chunk;

	if (job->op == KBLOOM_ADD || job->op == KBLOOM_DELETE)
		return chunk->item_count;
	return job->counts_absent ? chunk->item_count - chunk_count_hits(chunk) :
				    chunk_count_hits(chunk);
}

void worker_measure_room(struct worker *worker)
{
	struct job *job = worker->job;
	struct kbloom_stats stats;

	gate_enter(&job->end_gate, worker->number);
	job->room = kbloom_stats(job->target.filter, &stats) ? 0 : stats.room;
}

bool worker_write(struct worker *worker, size_t place)
{
	if (!worker_is_too_late(worker) &&
	    output_write(&worker->job->output, &worker->selection, place))
		return true;
	worker_end_job(worker);
	return false;
}
