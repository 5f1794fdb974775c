// SPDX-License-Identifier: GPL-2.0
/*
 * The race: each door gets a loaded filter of its own, and the doors take turns
 * on the same lines, so that a busy moment costs each of them the same.
 */
#include <err.h>
#include <kbloom.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "door.h"
#include "huge.h"
#include "race.h"

/* Editions of the keys: one that every filter holds, one that none does, and then new ones. */
enum { PRESENT, ABSENT, NEW };

#define MORE_THAN_CACHES	(64 << 20)
/* A filter of several layers is loaded in steps, so that present keys lie in all of them. */
#define LAYERED_STEPS		48

static const struct setup {
	const char *name;
	double p;
	uint64_t items;		/* that the filter holds in the end */
	uint64_t n;		/* that it is sized for */
	size_t lines;		/* in one piece of work */
	int pieces;		/* in a round */
	int rounds;
	bool cold;		/* empty the caches before each piece */
	uint64_t window;
} setups[] = {
	{ "small-1%", 0.01, 400000, 400000, MOST_LINES, 1, 5 },
	{ "small-1e-9", 1e-9, 400000, 400000, MOST_LINES, 1, 3 },
	{ "large-1%", 0.01, 100000000, 100000000, MOST_LINES, 1, 3, true },
	{ "large-1e-9", 1e-9, 25000000, 25000000, MOST_LINES, 1, 3, true },
	{ "stream-1e-9", 1e-9, 101 * MOST_LINES, 101 * MOST_LINES, MOST_LINES, 100, 1 },
	{ "grown-1%", 0.01, 10000000, 100000, 100000, 1, 3 },
	{ "grown-1e-9", 1e-9, 10000000, 100000, 100000, 1, 3 },
	/* A steady stream of n items a window leaves half of n in each of three layers. */
	{ "windowed-1%", 0.01, 15000000, 10000000, 100000, 1, 3, false, 86400 },
	{ "windowed-1e-9", 1e-9, 15000000, 10000000, 100000, 1, 3, false, 86400 },
	{ }
};

static const struct job {
	const char *name;
	char op;
	int edition;
} jobs[] = {
	{ "add-new", KBLOOM_ADD, NEW },
	{ "add-present", KBLOOM_ADD, PRESENT },
	{ "ask-present", KBLOOM_ASK, PRESENT },
	{ "ask-absent", KBLOOM_ASK, ABSENT },
	{ "claim-present", KBLOOM_CLAIM, PRESENT },
	{ "mixed", 0, PRESENT },
	{ "claim-new", KBLOOM_CLAIM, NEW },
	{ "delete", KBLOOM_DELETE, NEW },
};

struct runner {
	char name[48];
	const struct door *door;
	bool does[ARRAY_SIZE(jobs)];
	struct order order;
	void *filter;
	const struct keys *holds;	/* the only present keys, or NULL if it has them all */
	uint64_t all_new;		/* the new items that it gets in the whole race */
	uint64_t room;			/* for new items */
	double seconds, best;
	size_t hits;
};

static struct setup setup;
static struct runner runners[96], *runners_end = runners;
static struct keys *all_keys;
static int key_count;

#define for_each_runner(runner)	for (runner = runners; runner < runners_end; runner++)
#define for_each_entrant(runner, job)	for_each_runner(runner) if ((runner)->does[(job) - jobs])

static void runner_close(struct runner *runner)
{
	void *filter = runner->filter;

	runner->filter = NULL;
	if (filter)
		runner->door->store->close(filter);
}

/* A live filter would outlast this process. */
static void close_all(void)
{
	struct runner *runner;

	for_each_runner(runner)
		runner_close(runner);
}

/* Give @runner a new filter, loaded but for the room for at least @needed items. */
static void runner_load(struct runner *runner, const struct keys *keys, uint64_t needed)
{
	const struct store *store = runner->door->store;
	bool large = key_count * setup.lines <= setup.items / 4 && setup.pieces == 1;
	int step, steps = setup.items == setup.n ? 1 : LAYERED_STEPS;
	int i, held = large ? key_count : 1;
	uint64_t ballast;

	runner_close(runner);
	runner->filter = store->open(&runner->order);
	runner->holds = large ? NULL : keys;
	runner->room = large ? fmin(runner->all_new, 0.3 * setup.items) : needed;
	ballast = setup.items - runner->room - held * setup.lines;
	for (step = 0; step < steps; step++) {
		store->fill(runner->filter, ballast / steps * step, ballast / steps);
		for (i = 0; i < held; i++) {
			struct work part = keys_part(large ? &all_keys[i] : keys, step, steps);

			store->add(runner->filter, &part);
		}
	}
	if (store->ready)
		store->ready(runner->filter);
}

/* A large filter is out of the caches, and the lines are in them, as if just produced. */
static struct timing run_piece(struct runner *runner, const struct work *work)
{
	static char *other;

	if (setup.cold) {
		other = other ?: memset(huge_alloc(MORE_THAN_CACHES), 1, MORE_THAN_CACHES);
		touch(other, scaled(MORE_THAN_CACHES));
	}
	if (runner->door->prefixed)
		touch(work->text, work->size);
	else
		touch(work->bare, work->bare_size);
	return runner->door->run(runner->filter, work);
}

/* A wrong answer's time is worth nothing. */
static void check_hits(const struct runner *runner, const struct keys *keys, const char *what,
		       size_t hits, size_t lines, bool present)
{
	if (present ? hits != lines : hits > lines / 10)
		errx(1, "%s, %s, %s: %s found %zu of %zu %s items", setup.name, keys->name, what,
		     runner->name, hits, lines, present ? "present" : "absent");
}

/* Adds and deletes have no answers, so ask what they did. */
static void check_effect(const struct keys *keys, const struct job *job, unsigned int edition)
{
	struct work work = keys_edition(keys, edition, KBLOOM_ASK);
	struct runner *runner;

	for_each_entrant(runner, job)
		check_hits(runner, keys, job->name, runner->door->run(runner->filter, &work).hits,
			   work.lines, job->op == KBLOOM_ADD);
}

static void add_edition(const struct keys *keys, const struct job *job, unsigned int edition)
{
	struct work work = keys_edition(keys, edition, KBLOOM_ADD);
	struct runner *runner;

	for_each_entrant(runner, job)
		runner->door->store->add(runner->filter, &work);
}

static void run_round(const struct keys *keys, const struct job *job, bool first_round)
{
	uint64_t needed = job->edition == NEW ? setup.pieces * setup.lines : 0;
	static unsigned int next_new = NEW;
	unsigned int first = needed ? next_new : job->edition;
	struct runner *runner;
	int piece;

	next_new += setup.pieces;
	for_each_entrant(runner, job) {
		if (!runner->filter || runner->room < needed || (runner->holds ?: keys) != keys)
			runner_load(runner, keys, needed);
		runner->room -= needed;
		runner->seconds = 0;
		runner->hits = 0;
	}
	for (piece = 0; job->op == KBLOOM_DELETE && piece < setup.pieces; piece++)
		add_edition(keys, job, first + piece);
	for (piece = 0; piece < setup.pieces; piece++) {
		struct work work = keys_edition(keys, first + (needed ? piece : 0), job->op);

		for_each_entrant(runner, job) {
			struct timing timing = run_piece(runner, &work);

			runner->seconds += timing.end - timing.start;
			runner->hits += timing.hits;
		}
	}
	for_each_entrant(runner, job) {
		if (job->op == KBLOOM_ASK || job->op == KBLOOM_CLAIM)
			check_hits(runner, keys, job->name, runner->hits,
				   setup.pieces * setup.lines, job->edition == PRESENT);
		runner->best = first_round ? runner->seconds : fmin(runner->best, runner->seconds);
	}
	if (first_round && needed && job->op != KBLOOM_CLAIM)
		check_effect(keys, job, first);
}

static void run_job(const struct keys *keys, const struct job *job)
{
	size_t lines = setup.pieces * setup.lines;
	struct runner *runner;
	int round, entrants = 0;

	for_each_entrant(runner, job)
		entrants++;
	for (round = 0; entrants && round < setup.rounds; round++)
		run_round(keys, job, !round);
	for_each_entrant(runner, job) {
		struct result result = {
			setup.name, keys->name, job->name, runner->name, runner->best * 1e9 / lines,
		};

		if (job->edition == ABSENT) {
			result.absent = setup.lines;
			result.wrong = runner->hits / setup.pieces;
		}
		runner->door->store->describe(runner->filter, &result);
		result_print(&result);
	}
}

static bool can_do(const struct door *door, bool fingerprint, const struct job *job)
{
	if (door->asks_only)
		return job->op == KBLOOM_ASK;
	if (job->op == KBLOOM_DELETE)
		return fingerprint;
	return job->op || door->prefixed;
}

/* Returns whether @runner has any. */
static bool choose_jobs(struct runner *runner, bool fingerprint, const char *patterns)
{
	char entry[96];
	bool any = false;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(jobs); i++) {
		snprintf(entry, sizeof(entry), "%s:%s", runner->name, jobs[i].name);
		if (!can_do(runner->door, fingerprint, &jobs[i]) || !matches(entry, patterns))
			continue;
		any = runner->does[i] = true;
		if (jobs[i].edition == NEW)
			runner->all_new += key_count * setup.rounds * setup.lines;
	}
	return any;
}

/* A door's name with ".fp" after it asks for the fingerprint kind. */
static void enter(const struct door *door, bool fingerprint, const char *patterns)
{
	struct runner *runner = runners_end;
	struct order *order = &runner->order;
	struct kbloom_stats stats;

	*runner = (struct runner){ .door = door };
	snprintf(runner->name, sizeof(runner->name), "%s%s", door->name, fingerprint ? ".fp" : "");
	if ((fingerprint && setup.p != 1e-9) || !choose_jobs(runner, fingerprint, patterns))
		return;
	*order = (struct order){ .items = setup.items, .p = setup.p, .window = setup.window };
	sprintf(order->words, "n=%lu p=%g", setup.items, setup.p);
	if (kbloom_size(order->words, &stats) < 0)
		errx(1, "%s: %s", order->words, kbloom_error());
	order->bits = stats.m;
	sprintf(order->words, "n=%lu p=%g%s", setup.n, setup.p,
		fingerprint ? " kind=fingerprint" : "");
	if (setup.window)
		sprintf(strchr(order->words, '\0'), " window=%lus", setup.window);
	runners_end++;
}

static void enter_all(const char *patterns)
{
	const struct door *const ours[] = { device_doors, process_doors, library_doors };
	const struct door *const peers[] = { boost_doors, libbloom_doors };
	const struct door *door;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(ours); i++) {
		for (door = ours[i]; door->name; door++) {
			enter(door, false, patterns);
			enter(door, true, patterns);
		}
	}
	for (i = 0; i < ARRAY_SIZE(peers); i++)
		for (door = peers[i]; door->name; door++)
			enter(door, false, patterns);
}

static void choose_setup(const char *name)
{
	const struct setup *found = setups;

	while (strcmp(found->name, name))
		if (!(++found)->name)
			errx(2, "%s: no such set-up", name);
	setup = *found;
	setup.items = scaled(setup.items);
	setup.n = scaled(setup.n);
	setup.lines = scaled(setup.lines);
	setup.rounds = rounds(setup.rounds);
}

void race(const char *setup_name, const char *patterns, char **paths, int count)
{
	const struct job *job;
	int i;

	choose_setup(setup_name);
	all_keys = calloc(count, sizeof(*all_keys));
	for (key_count = 0; key_count < count; key_count++)
		keys_open(&all_keys[key_count], paths[key_count], setup.lines);
	enter_all(patterns);
	atexit(close_all);
	for (i = 0; i < count; i++)
		for (job = jobs; job < jobs + ARRAY_SIZE(jobs); job++)
			run_job(&all_keys[i], job);
}
