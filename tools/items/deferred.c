// SPDX-License-Identifier: GPL-2.0
#include "deferred.h"

/* The filter lacks only the new items of this chunk and, with two workers, of the one before. */
void deferred_answer(struct worker *worker)
{
	struct job *job = worker->job;
	struct chunk *chunk = &worker->chunk;
	bool previous_is_claimed = gate_is_open(&job->end_gate, worker->number);

	worker_run(worker, KBLOOM_ASK);
	if (!buffer_reserve(&worker->unused_answers, chunk->item_count / 8 + 1) ||
	    !repeats_mark_own(&worker->repeats, chunk))
		worker_fail(worker);
	gate_enter(&job->filter_gate, worker->number);
	/* Once the filter has those items it knows best, as its window may have let them go. */
	if (previous_is_claimed)
		job->previous.count = 0;
	repeats_mark_previous(&worker->repeats, chunk, &job->previous);
	watch_count(&job->watch, worker_selected(worker));
	gate_leave(&job->filter_gate);
	chunk_gather_new(chunk);
	worker->claimed = 0;
}

/* Find the chunk's new item that has @before new ones before it. Returns its number among all. */
static size_t find_new_item(const struct chunk *chunk, size_t before)
{
	size_t item = 0;

	while (chunk_answer(chunk, item) || before--)
		item++;
	return item;
}

/* Claim the chunk's first @count new items. Returns false if the filter refuses one. */
static bool claim_first(struct worker *worker, size_t count)
{
	struct job *job = worker->job;
	struct chunk *chunk = &worker->chunk;
	size_t done = 0;
	int error;

	if (count <= worker->claimed || worker->refused_claim)
		return !worker->refused_claim;
	gate_enter(&job->end_gate, worker->number);
	error = kbloom_run_items(job->target.filter, KBLOOM_CLAIM, chunk->items + worker->claimed,
				 count - worker->claimed, worker->unused_answers.data, &done);
	worker->claimed += done;
	if (error) {
		worker_refuse(worker, error);
		worker->refused_claim = true;
		chunk_cut(chunk, find_new_item(chunk, worker->claimed));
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
		if (!worker_write(worker, place) || place == selection->count)
			return;
		if (!claim_first(worker, written_items(worker)))
			return;
		worker_measure_room(worker);
		/* With no room, the next claim fails, and tells why. */
		if (!job->room && !claim_first(worker, worker->claimed + 1))
			return;
		job->room += worker->claimed - written_items(worker);
	}
}

void deferred_write(struct worker *worker)
{
	struct job *job = worker->job;

	gate_enter(&job->output_gate, worker->number);
	write_within_room(worker);
	gate_leave(&job->output_gate);
	claim_first(worker, written_items(worker));
}
