// SPDX-License-Identifier: GPL-2.0
/* Setting up a job and its workers, ending it early, and running a chunk through the filter. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "input/estimate.h"
#include "job.h"
#include "stop.h"

void ticket_lock_acquire(struct ticket_lock *lock, uint64_t ticket)
{
	pthread_mutex_lock(&lock->mutex);
	while (lock->next != ticket)
		pthread_cond_wait(&lock->moved, &lock->mutex);
	pthread_mutex_unlock(&lock->mutex);
}

void ticket_lock_release(struct ticket_lock *lock)
{
	pthread_mutex_lock(&lock->mutex);
	lock->next++;
	pthread_mutex_unlock(&lock->mutex);
	pthread_cond_broadcast(&lock->moved);
}

void job_init(struct job *job, const struct options *options, const struct kbloom_stats *stats)
{
	job->stats = *stats;
	if (job->is_dry_run)
		job->scratch_n = estimate_items(options);
	job->last = UINT64_MAX;
	job->input_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	job->admission = (struct ticket_lock)TICKET_LOCK_INIT;
	job->order = (struct ticket_lock)TICKET_LOCK_INIT;
	job->output = output_open(job->selects == SELECT_NEW, job->syntax.ending);
	job->filter_notes = filter_notes_start(&job->target, stats, job->op, job->syntax.unit);
	reader_init(&job->reader, &job->syntax, options);
	job->reader.gathers = job->output.waits_for_disk;
	/* For add and check, a line that is left out could lead to a wrong "no". */
	job->reader.leaves_unfinished = job->op == KBLOOM_CLAIM || job->op == KBLOOM_DELETE;
	if (job->selects == SELECT_NEW && getentropy(&job->seed, sizeof(job->seed)))
		die("cannot get a random seed: %m");
	/* A reader that has left must not keep what was claimed from being committed. */
	if (job->op == KBLOOM_CLAIM && !job->is_dry_run)
		signal(SIGPIPE, SIG_IGN);
}

void job_free(struct job *job)
{
	reader_free(&job->reader);
	kbloom_close(job->scratch);
	free(job->failure);
}

void worker_init(struct worker *worker, struct job *job)
{
	*worker = (struct worker){ .job = job };
	chunk_init(&worker->chunk, &job->syntax);
	selection_make(&worker->selection, &worker->chunk, SELECT_NOTHING);
}

void worker_free(struct worker *worker)
{
	chunk_free(&worker->chunk);
	selection_free(&worker->selection);
	free(worker->slots.data);
	free(worker->absent.buffer.data);
	free(worker->new_items.data);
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

static bool has_window(struct kbloom *filter)
{
	struct kbloom_stats stats;

	return !kbloom_stats(filter, &stats) && stats.window;
}

/* A full window has refused to claim the item *@done, so only ask for that and the rest. */
static int ask_overflow(struct worker *worker, size_t *done)
{
	struct chunk *chunk = &worker->chunk;
	/* Answers start at a whole byte, so a few items are asked again, and keep their answers. */
	size_t first = *done - *done % 8, asked;
	unsigned char *answers = chunk->answers + first / 8, claimed = ~(~0U << *done % 8);
	unsigned char old = *answers;
	int error;

	chunk_split(chunk);
	error = chunk_run_items(chunk, worker->job->target.filter, KBLOOM_ASK, first,
				chunk->item_count - first, answers, &asked);
	*answers = (old & claimed) | (*answers & ~claimed);
	for (; *done < first + asked; ++*done)
		if (!chunk_answer(chunk, *done))
			worker->job->filter_notes.has_overflowed = true;
	return error;
}

void worker_count_answers(struct worker *worker, size_t done)
{
	size_t hits = count_hits(worker->chunk.answers, done);

	worker->added = done - hits;
	worker->selected = worker->job->counts_absent ? done - hits : hits;
}

void worker_run(struct worker *worker, int op)
{
	struct kbloom *filter = worker->job->target.filter;
	struct chunk *chunk = &worker->chunk;
	size_t done;
	int error;

	/* A signal may then end a wait for another writer. */
	stop_allow_ticks(true);
	error = chunk_run(chunk, filter, op, &done);
	stop_allow_ticks(false);
	if (error == -ENOSPC && op == KBLOOM_CLAIM && has_window(filter))
		error = ask_overflow(worker, &done);
	worker->added = done;
	if (op == KBLOOM_ASK || op == KBLOOM_CLAIM)
		worker_count_answers(worker, done);
	if (error) {
		worker_refuse(worker, error);
		chunk_cut_at_item(chunk, done);
	}
}
