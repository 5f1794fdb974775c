// SPDX-License-Identifier: GPL-2.0
/*
 * Claims that print first, and remember after, so that nothing that stops us loses a line.
 *
 * A chunk's items are first asked with no turn, beside the other worker. Those that have been
 * seen, and repeats within the chunk, are done with. The rest is done in rounds. Each waits until
 * the output can take some records, takes the filter's turn, asks for their items again, writes
 * the new ones, and only then adds those.
 *
 * The output may block all the same, as when a record is more than a pipe holds, and its reader
 * may be waiting for the turn. So after a second the round ends, even within a record. The rest
 * of that is written with no turn, but for its last byte, which gets a round of its own. Thus a
 * reader that has a whole record never changes the filter before we have added its item.
 */
#define XXH_INLINE_ALL
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

#include "claim.h"
#include "stop.h"

/*
 * In a hash table this sparse, an item's first slot is nearly always empty, so branches are well
 * predicted. Two slots for each item would make "claim" 2 to 3% slower.
 */
#define SLOTS_PER_ITEM	8
#define SLOTS_AHEAD	16

/*
 * Answer 1 for each absent item that is the same as an earlier one. The filter cannot tell those,
 * as it is asked before it has any of a round's items. Returns false for want of memory.
 */
static bool find_repeats(struct worker *worker)
{
	const struct absent *absent = &worker->absent;
	const char *text = chunk_item_text(&worker->chunk);
	size_t count = absent->count, mask = 1;
	uint64_t *hashes;
	uint32_t *slots;

	while (mask < SLOTS_PER_ITEM * count)
		mask = 2 * mask + 1;
	if (!buffer_reserve(&worker->slots, count * sizeof(*hashes) + (mask + 1) * sizeof(*slots)))
		return false;
	hashes = worker->slots.data;
	/* A slot holds 0, or 1 more than the number of an entry. */
	slots = memset(hashes + count, 0, (mask + 1) * sizeof(*slots));
	/* Only hashes are compared: a chunk has too few items for two to collide by chance. */
	for (size_t i = 0; i < count; i++)
		hashes[i] = XXH3_64bits_withSeed(text + absent->offsets[i], absent->lengths[i],
						 worker->job->seed);
	for (size_t i = 0; i < count; i++) {
		size_t slot = hashes[i] & mask;

		__builtin_prefetch(&slots[hashes[MIN(i + SLOTS_AHEAD, count - 1)] & mask]);
		while (slots[slot] && hashes[slots[slot] - 1] != hashes[i])
			slot = (slot + 1) & mask;
		if (slots[slot])
			chunk_set_answer(&worker->chunk, absent->numbers[i]);
		slots[slot] = i + 1;
	}
	return true;
}

static void ask_with_no_turn(struct worker *worker)
{
	struct chunk *chunk = &worker->chunk;
	size_t done;

	/* A round will meet the same error, in its place in the order. */
	if (chunk_run_items(chunk, worker->job->target.filter, KBLOOM_ASK, 0, chunk->item_count,
			    chunk->answers, &done))
		memset(chunk->answers, 0, chunk->item_count / 8 + 1);
	/* One item is left to the round, as a sealed filter has to refuse even an old one. */
	chunk->answers[0] &= ~1;
}

bool claim_prepare(struct worker *worker)
{
	struct chunk *chunk = &worker->chunk;

	chunk_split(chunk);
	worker->absent.count = 0;
	if (!chunk->record_count)
		return true;
	ask_with_no_turn(worker);
	return absent_list(&worker->absent, chunk) && find_repeats(worker) &&
	       buffer_reserve(&worker->new_items, 2 * (chunk->item_count + 1) * sizeof(uint32_t));
}

/* The end of the records from @start on that fit in @bytes, or of the first if none fits. */
static struct position reach(const struct chunk *chunk, struct position start, size_t bytes)
{
	struct position end = start;

	if (chunk->raw.size - chunk->starts[start.record] <= bytes)
		return (struct position){ chunk->record_count, chunk->item_count };
	do
		end = chunk_next_position(chunk, end);
	while (end.record < chunk->record_count &&
	       chunk->starts[end.record + 1] - chunk->starts[start.record] <= bytes);
	return end;
}

/*
 * Claim @item though the filter has said that it has no room, so that it gives its reason.
 * Returns that error; or, if the claim works after all, 1 for an old item and 0 for a new one.
 */
static int explain_no_room(struct worker *worker, size_t item)
{
	unsigned char answer = 0;
	size_t done;
	int error = chunk_run_items(&worker->chunk, worker->job->target.filter, KBLOOM_CLAIM, item,
				    1, &answer, &done);

	return error ? error : answer & 1;
}

/* The position of @record, which is not before @start. */
static struct position position_at(const struct chunk *chunk, struct position start, size_t record)
{
	while (start.record < record)
		start = chunk_next_position(chunk, start);
	return start;
}

/* What one turn is for, and what came of it. */
struct round {
	struct position end;
	uint64_t room;		/* for new items */
	bool resumes;		/* it only ends a record that an earlier turn began */
	bool overflows;		/* the window is full, so new items are printed and not kept */
	size_t won_by_others;	/* printed items that another caller had claimed meanwhile */
};

/* The first entry of @absent whose item is not before number @item. */
static size_t entry_from(const struct absent *absent, size_t item)
{
	size_t low = 0, high = absent->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (absent->numbers[middle] < item)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Ask again for those of the items from @first up to @end that were absent. */
static int ask_again(struct worker *worker, size_t first, size_t end)
{
	const struct absent *absent = &worker->absent;
	size_t entry = entry_from(absent, first), done;
	struct kbloom_column column = absent_column(absent, &worker->chunk, entry,
						    entry_from(absent, end) - entry);
	int error = chunk_run_column(&worker->chunk, worker->job->target.filter, KBLOOM_ASK,
				     &column, absent->answers, &done);

	absent_pass_answers(absent, &worker->chunk, entry, done);
	return error;
}

/* Bring the answers for the items from @first on up to date. Returns 0 or the filter's error. */
static int ask(struct worker *worker, struct round *round, size_t first)
{
	struct kbloom_stats stats;
	bool is_closed = false;

	if (!round->room && !kbloom_stats(worker->job->target.filter, &stats)) {
		is_closed = stats.sealed || stats.suspended;
		round->overflows = stats.window && !is_closed;
	}
	if (round->resumes || round->overflows)
		round->room = UINT64_MAX;
	/*
	 * Here the items stay new. A sealed or suspended filter refuses to claim even an old one,
	 * and a record that is partly written has to be ended, whoever has claimed it since.
	 */
	if (is_closed || round->resumes)
		return 0;
	return ask_again(worker, first, round->end.item);
}

/* The caller has the turn. Moves *@at past what is done, and returns 0 or the filter's error. */
static int do_round(struct worker *worker, struct round *round, struct position *at)
{
	struct selection *selection = &worker->selection;
	const uint32_t *chosen = selection->chosen.data;
	struct kbloom *filter = worker->job->target.filter;
	struct chunk *chunk = &worker->chunk;
	struct kbloom_column printed = chunk_column(chunk, 0, 0);
	uint32_t *offsets = worker->new_items.data;
	struct new_items new = {
		.offsets = offsets,
		.lengths = offsets + chunk->item_count + 1,
	};
	struct position stop;
	size_t done;
	int error = ask(worker, round, at->item);

	if (error)
		return error;
	new.room = round->room;
	stop = selection_make_new(selection, chunk, *at, round->end.record, new);
	if (stop.record == at->record) {
		error = explain_no_room(worker, at->item);
		if (error)
			return MIN(error, 0);
		/* Room has come after all, and the item is ours. */
		new.room = 1;
		stop = selection_make_new(selection, chunk, *at, at->record + 1, new);
	}
	output_write(&worker->job->output, selection);
	if (selection->written < selection->count)
		stop = position_at(chunk, *at, chosen[selection->written]);
	printed.offsets = new.offsets;
	printed.lengths = new.lengths;
	printed.count = selection->boundaries[selection->written].items;
	worker->selected += printed.count;
	worker->added += printed.count;
	error = chunk_run_column(chunk, filter, KBLOOM_CLAIM, &printed, worker->absent.answers,
				 &done);
	if (round->room)
		round->won_by_others = count_hits(worker->absent.answers, done);
	if (error == -ENOSPC && round->overflows) {
		worker->job->filter_notes.has_overflowed = true;
		error = 0;
	}
	if (error) {
		/* Stop at the record whose item the filter has refused. */
		for (size_t i = 0; i < selection->written; i++)
			if (selection->boundaries[i].items == done)
				stop.record = chosen[i];
	}
	*at = stop;
	return error;
}

/* Take the turn for a round from *@at on, whose first record needs @size bytes of the output. */
static int take_turn(struct worker *worker, struct position *at, size_t size)
{
	struct job *job = worker->job;
	struct round round = { .resumes = job->output.fragment };
	int error, ending;
	size_t bytes;

	stop_allow_ticks(true);
	error = kbloom_begin_turn(job->target.filter, 0, &round.room);
	stop_allow_ticks(false);
	if (error)
		return error;
	/* Whoever had the turn before us may have written to the same pipe. */
	bytes = output_room(&job->output, size);
	if (bytes) {
		round.end = reach(&worker->chunk, *at, round.resumes ? 0 : bytes);
		error = do_round(worker, &round, at);
	}
	if (error)
		worker_refuse(worker, error);
	ending = kbloom_end_turn(job->target.filter);
	if (round.resumes || ending == -ETIMEDOUT)
		job->won_by_others += round.won_by_others;
	if (ending == -ETIMEDOUT)
		return error;
	return error ?: ending;
}

void claim_chunk(struct worker *worker)
{
	struct output *output = &worker->job->output;
	struct chunk *chunk = &worker->chunk;
	struct position at = { };
	int error = 0;

	while (at.record < chunk->record_count && !error && !output->error) {
		size_t size = chunk->starts[at.record + 1] - chunk->starts[at.record];

		if (output->fragment) {
			output_extend_fragment(output, &worker->selection);
			size = 1;
		}
		if (output_await(output, size))
			error = take_turn(worker, &at, size);
	}
	if (error && !worker->refusal)
		worker_refuse(worker, error);
	if (error || output->error) {
		worker_end_job(worker);
		chunk_cut_at_record(chunk, at.record);
	}
}
