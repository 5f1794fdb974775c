// SPDX-License-Identifier: GPL-2.0
/*
 * Each worker takes a chunk of the input and does all that it needs, so its bytes stay in one
 * core's cache:
 *
 *	read -> find the keys -> filter -> select -> write -> count
 *
 * Reading is under a lock, and numbers the chunks. The filter, the output and the count each have
 * a gate, which lets chunks through in that order. All else overlaps.
 *
 * A Bloom filter cannot take a claim back. So that a file never holds one whose line was not
 * written, such a job prints first: it only asks, and claims at the end what it has written.
 */
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "job.h"
#include "stop.h"

#define STACK_SIZE	(1 << 20)

static void end_after(struct job *job, uint64_t number)
{
	unsigned long long last = job->last;

	while (number < last && !atomic_compare_exchange_weak(&job->last, &last, number))
		;
	stop_input();
}

static bool is_past_the_end(const struct worker *worker)
{
	return worker->number > worker->job->last;
}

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
		reader_next(&job->reader, &worker->chunk.piece);
		if (worker->chunk.piece.last)
			end_after(job, worker->number);
	}
	pthread_mutex_unlock(&job->input_lock);
	return more;
}

static void find_keys(struct worker *worker)
{
	const struct job *job = worker->job;
	struct chunk *chunk = &worker->chunk;

	chunk_survey(chunk);
	if (job->selects != SELECT_NOTHING && !selection_reserve(&worker->selection, chunk))
		chunk_fail(chunk, strerror(errno));
	/* A line that is too long must be found before a later chunk reaches the filter. */
	if (!syntax_is_plain(&job->syntax) || job->prints_first ||
	    chunk->piece.size > KBLOOM_MAX_ITEM)
		chunk_split(chunk);
	if (*chunk->piece.failure)
		end_after(worker->job, worker->number);
}

static void refuse(struct worker *worker, int error)
{
	free(worker->refusal);
	worker->refusal = target_error(&worker->job->target, error);
	end_after(worker->job, worker->number);
}

static void run(struct worker *worker, int op)
{
	int error;

	if (is_past_the_end(worker))
		chunk_fail(&worker->chunk, "");
	error = chunk_run(&worker->chunk, worker->job->target.filter, op);
	if (error)
		refuse(worker, error);
}

static size_t count_selected(const struct job *job, const struct chunk *chunk)
{
	if (job->op == KBLOOM_ADD || job->op == KBLOOM_DELETE)
		return chunk->item_count;
	return job->counts_absent ? chunk->item_count - chunk_count_hits(chunk) :
				    chunk_count_hits(chunk);
}

/* Wait until earlier chunks are done with the filter, and learn its room. */
static void measure_room(struct worker *worker)
{
	struct job *job = worker->job;
	struct kbloom_stats stats;

	gate_enter(&job->end_gate, worker->number);
	job->room = kbloom_stats(job->target.filter, &stats) ? 0 : stats.room;
}

/* Adds may overtake each other only if all will be taken: a full filter holds the first ones. */
static bool may_overlap(struct worker *worker)
{
	struct job *job = worker->job;
	size_t items = worker->chunk.lines;
	bool fits;

	if (job->overlap != OVERLAP_WITHIN_ROOM)
		return job->overlap == OVERLAP_ALWAYS;
	if (job->room < items)
		measure_room(worker);
	fits = job->room >= items;
	job->room = fits ? job->room - items : 0;
	return fits;
}

static void use_filter(struct worker *worker)
{
	struct job *job = worker->job;

	gate_enter(&job->filter_gate, worker->number);
	if (may_overlap(worker)) {
		gate_leave(&job->filter_gate);
		run(worker, job->op);
		return;
	}
	run(worker, job->op);
	if (job->op == KBLOOM_CLAIM)
		watch_count(&job->watch, count_selected(job, &worker->chunk));
	gate_leave(&job->filter_gate);
}

/*
 * Get the answers that claims would, without changing the filter. With two workers, it has the
 * items of all earlier chunks but the last.
 */
static void foresee_claims(struct worker *worker)
{
	struct job *job = worker->job;

	run(worker, KBLOOM_ASK);
	if (!buffer_reserve(&worker->unused_answers, worker->chunk.item_count / 8 + 1) ||
	    !repeats_mark_own(&worker->repeats, &worker->chunk)) {
		chunk_fail(&worker->chunk, strerror(errno));
		end_after(job, worker->number);
	}
	gate_enter(&job->filter_gate, worker->number);
	repeats_mark_previous(&worker->repeats, &worker->chunk, &job->previous);
	watch_count(&job->watch, count_selected(job, &worker->chunk));
	gate_leave(&job->filter_gate);
	chunk_gather_new(&worker->chunk);
}

static bool write_until(struct worker *worker, size_t place)
{
	if (!is_past_the_end(worker) &&
	    output_write(&worker->job->output, &worker->selection, place))
		return true;
	end_after(worker->job, worker->number);
	return false;
}

/* Claim the selection's items up to number @until. Returns false if the filter refuses one. */
static bool claim_until(struct worker *worker, size_t until)
{
	struct job *job = worker->job;
	struct chunk *chunk = &worker->chunk;
	size_t done = 0, item = 0;
	int error;

	if (until <= worker->claimed || worker->refused_claim)
		return !worker->refused_claim;
	gate_enter(&job->end_gate, worker->number);
	error = kbloom_run_items(job->target.filter, KBLOOM_CLAIM, chunk->items + worker->claimed,
				 until - worker->claimed, worker->unused_answers.data, &done);
	worker->claimed += done;
	if (error) {
		refuse(worker, error);
		worker->refused_claim = true;
		for (size_t left = worker->claimed; chunk_answer(chunk, item) || left--;)
			item++;
		chunk_cut(chunk, item);
	}
	return !error;
}

static size_t written_items(const struct worker *worker)
{
	return worker->selection.places[worker->selection.written].items;
}

/* Write no line that the filter may then refuse. Near its limit, that takes several rounds. */
static void write_within_room(struct worker *worker)
{
	struct job *job = worker->job;
	struct selection *selection = &worker->selection;

	for (;;) {
		size_t place = selection_reach(selection, SIZE_MAX, job->room);

		job->room -= selection->places[place].items - written_items(worker);
		if (!write_until(worker, place) || place == selection->count)
			return;
		if (!claim_until(worker, written_items(worker)))
			return;
		measure_room(worker);
		/* With no room, the next claim fails, and tells why. */
		if (!job->room && !claim_until(worker, worker->claimed + 1))
			return;
		job->room += worker->claimed - written_items(worker);
	}
}

static void print(struct worker *worker)
{
	struct job *job = worker->job;

	selection_make(&worker->selection, &worker->chunk, job->selects);
	worker->claimed = 0;
	gate_enter(&job->output_gate, worker->number);
	if (job->prints_first)
		write_within_room(worker);
	else
		write_until(worker, worker->selection.count);
	gate_leave(&job->output_gate);
	if (job->prints_first)
		claim_until(worker, written_items(worker));
}

static char *describe_refusal(const struct job *job, const char *refusal)
{
	char *line = tally_next_line(&job->tally, &job->syntax);
	char *text = text_of("%s and the rest were not %s: %s", line,
			     job->op == KBLOOM_CLAIM ? "claimed" : "done", refusal);

	free(line);
	return text;
}

static void count(struct worker *worker)
{
	struct job *job = worker->job;
	const struct chunk *chunk = &worker->chunk;
	const struct piece *piece = &chunk->piece;

	tally_chunk(&job->tally, chunk, job->selects != SELECT_NOTHING);
	job->selected += count_selected(job, chunk);
	if (job->op == KBLOOM_ADD)
		watch_count(&job->watch, chunk->item_count);
	if (job->stops_at_first && job->selected)
		end_after(job, worker->number);
	else if (worker->refusal)
		job->failure = describe_refusal(job, worker->refusal);
	else if (*piece->failure)
		job->failure = tally_input_failure(&job->tally, &job->syntax, piece->failure);
	if (job->shows_progress)
		progress("read", piece->position, piece->list->size);
}

static void do_chunk(struct worker *worker)
{
	struct job *job = worker->job;

	find_keys(worker);
	if (job->prints_first)
		foresee_claims(worker);
	else
		use_filter(worker);
	print(worker);
	gate_enter(&job->end_gate, worker->number);
	if (!is_past_the_end(worker))
		count(worker);
	gate_leave(&job->end_gate);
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

void job_run(struct job *job)
{
	pthread_t thread;
	bool has_thread;

	read_chunk(&job->workers[0]);
	/* Arguments usually make one chunk, and that is not worth a thread. */
	has_thread = job->last && start_thread(&thread, &job->workers[1]);
	do_chunk(&job->workers[0]);
	work(&job->workers[0]);
	if (has_thread)
		pthread_join(thread, NULL);
}

void job_init(struct job *job, const struct options *options, const struct kbloom_stats *stats)
{
	uint64_t seed = 0;

	job->last = UINT64_MAX;
	job->input_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	job->filter_gate = (struct gate)GATE_INIT;
	job->output_gate = (struct gate)GATE_INIT;
	job->end_gate = (struct gate)GATE_INIT;
	job->output = output_open(job->selects == SELECT_NEW);
	job->watch = watch_start(&job->target, stats, job->op, job->syntax.unit);
	reader_init(&job->reader, &job->syntax, options);
	if (job->prints_first && getentropy(&seed, sizeof(seed)))
		die("cannot get a random seed: %m");
	for (struct worker *worker = job->workers; worker < job->workers + WORKERS; worker++) {
		worker->job = job;
		worker->repeats.seed = seed;
		chunk_init(&worker->chunk, &job->syntax);
		selection_make(&worker->selection, &worker->chunk, SELECT_NOTHING);
	}
}

void job_free(struct job *job)
{
	for (struct worker *worker = job->workers; worker < job->workers + WORKERS; worker++) {
		chunk_free(&worker->chunk);
		selection_free(&worker->selection);
		repeats_free(&worker->repeats);
		free(worker->unused_answers.data);
		free(worker->refusal);
	}
	free(job->previous.buffer.data);
	reader_free(&job->reader);
	free(job->failure);
}
