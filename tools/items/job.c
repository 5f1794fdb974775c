// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "job.h"
#include "stop.h"

void gate_enter(struct gate *gate, uint64_t number)
{
	pthread_mutex_lock(&gate->lock);
	while (gate->next != number)
		pthread_cond_wait(&gate->moved, &gate->lock);
	pthread_mutex_unlock(&gate->lock);
}

void gate_leave(struct gate *gate)
{
	pthread_mutex_lock(&gate->lock);
	gate->next++;
	pthread_mutex_unlock(&gate->lock);
	pthread_cond_broadcast(&gate->moved);
}

bool gate_is_open(struct gate *gate, uint64_t number)
{
	bool open;

	pthread_mutex_lock(&gate->lock);
	open = gate->next == number;
	pthread_mutex_unlock(&gate->lock);
	return open;
}

void job_init(struct job *job, const struct options *options, const struct kbloom_stats *stats)
{
	job->last = UINT64_MAX;
	job->input_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	job->filter_gate = (struct gate)GATE_INIT;
	job->output_gate = (struct gate)GATE_INIT;
	job->end_gate = (struct gate)GATE_INIT;
	job->output = output_open(job->selects == SELECT_NEW);
	job->watch = watch_start(&job->target, stats, job->op, job->syntax.unit);
	reader_init(&job->reader, &job->syntax, options);
	if (job->defers_claims && getentropy(&job->seed, sizeof(job->seed)))
		die("cannot get a random seed: %m");
}

void job_free(struct job *job)
{
	free(job->previous.buffer.data);
	reader_free(&job->reader);
	free(job->failure);
}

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
	free(worker->repeats.hashes.buffer.data);
	free(worker->repeats.numbers.data);
	free(worker->repeats.slots.data);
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
