// SPDX-License-Identifier: GPL-2.0
/*
 * Seeing that no line is claimed and then lost.
 *
 * A Bloom filter cannot take a claim back, and a file must never hold one whose line was not
 * written. So such a job only asks at first, prints the lines that are new, and then claims those
 * that it has written. Nobody else can claim them meanwhile, as the job holds the file's lock.
 * Other jobs claim first, and rescue the lines that could not be written.
 */
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "claim.h"

#define XXH_INLINE_ALL


/* In a table this sparse, the first slot is nearly always empty, so branches are well predicted. */
#define SLOTS_PER_ITEM	8

static bool clear(struct repeats *repeats, size_t items)
{
	size_t slots = 1;

	while (slots < SLOTS_PER_ITEM * items)
		slots *= 2;
	repeats->hashes.count = 0;
	if (!buffer_reserve(&repeats->slots, slots * sizeof(uint32_t)) ||
	    !buffer_reserve(&repeats->numbers, (items + 1) * sizeof(uint32_t)) ||
	    !buffer_reserve(&repeats->hashes.buffer, items * sizeof(uint64_t)))
		return false;
	memset(repeats->slots.data, 0, slots * sizeof(uint32_t));
	repeats->mask = slots - 1;
	return true;
}

/* The slot that leads to @hash, or else the empty one where it belongs. */
static inline uint32_t *find(const struct repeats *repeats, uint64_t hash)
{
	const uint64_t *hashes = repeats->hashes.buffer.data;
	uint32_t *slots = repeats->slots.data;
	size_t i = hash & repeats->mask;

	while (slots[i] && hashes[slots[i] - 1] != hash)
		i = (i + 1) & repeats->mask;
	return &slots[i];
}

static void mark(const struct repeats *repeats, struct chunk *chunk, size_t index)
{
	uint32_t item = ((uint32_t *)repeats->numbers.data)[index];

	chunk->answers[item / 8] |= 1 << item % 8;
}

/* Answer 1 for each item that came earlier in @chunk. Returns false if there is no memory. */
static bool repeats_mark_own(struct repeats *repeats, struct chunk *chunk)
{
	uint32_t *numbers;
	uint64_t *hashes;
	size_t count = 0;

	if (!clear(repeats, chunk->item_count - chunk_count_hits(chunk)))
		return false;
	numbers = repeats->numbers.data;
	hashes = repeats->hashes.buffer.data;
	for (size_t i = 0; i < chunk->item_count; i++) {
		numbers[count] = i;
		count += !chunk_answer(chunk, i);
	}
	for (size_t i = 0; i < count; i++) {
		const char *item = chunk_item_text(chunk) + chunk->offsets[numbers[i]];

		hashes[i] = XXH3_64bits_withSeed(item, chunk->lengths[numbers[i]], repeats->seed);
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t *slot = find(repeats, hashes[i]);

		if (*slot)
			mark(repeats, chunk, i);
		else
			*slot = i + 1;
	}
	repeats->hashes.count = count;
	return true;
}

/* Then answer 1 for those of the @previous chunk too, and leave this one's hashes there. */
static void repeats_mark_previous(struct repeats *repeats, struct chunk *chunk,
				  struct hashes *previous)
{
	const struct hashes theirs = *previous;
	const uint64_t *hashes = theirs.buffer.data;

	for (size_t i = 0; repeats->hashes.count && i < theirs.count; i++) {
		uint32_t slot = *find(repeats, hashes[i]);

		if (slot)
			mark(repeats, chunk, slot - 1);
	}
	*previous = repeats->hashes;
	repeats->hashes = theirs;
}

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
	error = chunk_run_items(chunk, job->target.filter, KBLOOM_CLAIM, worker->claimed,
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

/* Returns false if the filter refuses. */
static bool take_back(struct worker *worker)
{
	const struct selection *selection = &worker->selection;
	size_t count = selection_unwritten(selection).items, done;

	if (!count)
		return true;
	chunk_gather_new(&worker->chunk);
	return !chunk_run_items(&worker->chunk, worker->job->target.filter, KBLOOM_DELETE,
				selection->places[selection->written].items, count, NULL, &done);
}

static bool write_unwritten(FILE *file, struct worker *const *workers)
{
	for (int i = 0; i < WORKERS; i++) {
		const struct selection *selection = &workers[i]->selection;
		size_t size = selection_unwritten(selection).bytes;

		if (size)
			fwrite(selection->text + selection->places[selection->written].bytes, 1,
			       size, file);
	}
	return !fflush(file) && !ferror(file);
}

/* Returns the private file's path as a new string, or NULL if the lines went to standard error. */
static char *keep(struct worker *const *workers)
{
	const char *directory = getenv("TMPDIR");
	char *path = text_of("%s/bloomctl-unwritten-XXXXXX",
			     directory && *directory ? directory : "/tmp");
	int fd = mkstemp(path);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
	bool kept = file && write_unwritten(file, workers) && !fsync(fd);

	if (file)
		fclose(file);
	if (kept)
		return path;
	if (fd >= 0)
		unlink(path);
	free(path);
	progress_end();
	write_unwritten(stderr, workers);
	return NULL;
}

char *rescue_unwritten(struct worker *workers, bool can_delete)
{
	const struct job *job = workers->job;
	bool swapped = workers[0].number > workers[1].number;
	struct worker *in_order[WORKERS] = { &workers[swapped], &workers[!swapped] };
	size_t count = selection_unwritten(&in_order[0]->selection).items +
		       selection_unwritten(&in_order[1]->selection).items;
	char *lines, *path, *text;

	if (job->selects != SELECT_NEW || !job->output.error || !count)
		return NULL;
	lines = text_of("%zu new %s%s not written", count, job->syntax.unit,
			count == 1 ? " was" : "s were");
	if (job->defers_claims ||
	    (can_delete && take_back(in_order[0]) && take_back(in_order[1]))) {
		text = text_of("%s, and so not claimed", lines);
	} else {
		path = keep(in_order);
		text = text_of("%s, though claimed: see %s", lines, path ?: "above");
		free(path);
	}
	free(lines);
	return text;
}
