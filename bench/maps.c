// SPDX-License-Identifier: GPL-2.0
/* Single calls from kernel code, beside the kernel's own BPF maps. kernel/calls.c makes them. */
#include <err.h>
#include <kbloom.h>
#include <linux/bpf.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "maps.h"
#include "stores.h"

#define CALLS_PATH	"/sys/module/bloom/parameters/calls"
#define ROUNDS		5
#define LOAD_STEP	100000
/* The number of the first item that is never added. */
#define ABSENT		(1U << 31)

struct contender {
	const char *door;
	char target[16];	/* a filter's name, or a map's descriptor */
	int map;		/* that descriptor, or -1 */
};

struct contest {
	struct contender contenders[3];
	size_t count;
	uint32_t items, size;
	uint32_t piece;		/* the items of one round */
};

/* Returns the nanoseconds for each item. */
static double call(const struct contest *contest, const struct contender *contender, char op,
		   uint32_t first, uint32_t count, uint32_t *hits)
{
	FILE *calls = fopen(CALLS_PATH, "r+");
	double nanoseconds;

	if (!calls)
		err(1, CALLS_PATH);
	fprintf(calls, "%c %u %u %u %s", op, contest->size, first, count, contender->target);
	if (fseek(calls, 0, SEEK_SET) || fscanf(calls, "%lf %u", &nanoseconds, hits) != 2)
		err(1, "%s", contender->door);
	fclose(calls);
	return nanoseconds / count;
}

static void enter_filter(struct contest *contest, const char *door, const char *sizing)
{
	struct contender *contender = &contest->contenders[contest->count++];
	struct kbloom *filter;
	char words[64];

	*contender = (struct contender){ door, .map = -1 };
	snprintf(contender->target, sizeof(contender->target), "flows%zu", contest->count);
	snprintf(words, sizeof(words), "n=%u %s", contest->items, sizing);
	library_check(!kbloom_create(contender->target, words));
	filter = kbloom_open(contender->target);
	library_check(filter && !kbloom_allow_bpf(filter, true));
	kbloom_close(filter);
}

static void enter_map(struct contest *contest, const char *door, union bpf_attr *sizing)
{
	struct contender *contender = &contest->contenders[contest->count++];

	*contender = (struct contender){ door };
	contender->map = syscall(SYS_bpf, BPF_MAP_CREATE, sizing, sizeof(*sizing));
	if (contender->map < 0)
		err(1, "%s", door);
	snprintf(contender->target, sizeof(contender->target), "%d", contender->map);
}

static void leave(const struct contender *contender)
{
	if (contender->map >= 0)
		close(contender->map);
	else
		library_check(!kbloom_remove(contender->target));
}

/* All but the items that the timed adds will bring. */
static void load(const struct contest *contest, const struct contender *contender)
{
	uint32_t first, hits, end = contest->items - ROUNDS * contest->piece;

	for (first = 0; first < end; first += LOAD_STEP)
		call(contest, contender, KBLOOM_ADD, first, fmin(LOAD_STEP, end - first), &hits);
}

/* Each round has other items, from @first on. A map has no claim, and does @maps_op instead. */
static void run_work(const struct contest *contest, const char *work, char op, char maps_op,
		     uint32_t first)
{
	bool present = strstr(work, "present");
	double best[ARRAY_SIZE(contest->contenders)];
	char setup[16], keys[16];
	uint32_t hits;

	for (int round = 0; round < ROUNDS; round++, first += contest->piece) {
		for (size_t i = 0; i < contest->count; i++) {
			const struct contender *contender = &contest->contenders[i];
			double took;

			/* The others have pushed a small filter out of the caches. */
			call(contest, contender, KBLOOM_ASK, ABSENT - LOAD_STEP, LOAD_STEP, &hits);
			took = call(contest, contender, contender->map < 0 ? op : maps_op, first,
				    contest->piece, &hits);
			if (present ? hits != contest->piece : hits > contest->piece / 10)
				errx(1, "%s: %s found %u of %u items", work, contender->door, hits,
				     contest->piece);
			best[i] = round ? fmin(best[i], took) : took;
		}
	}
	snprintf(setup, sizeof(setup), "n=%u", contest->items);
	snprintf(keys, sizeof(keys), "%u-bytes", contest->size);
	for (size_t i = 0; i < contest->count; i++)
		result_print(&(struct result){
			setup, keys, work, contest->contenders[i].door, best[i]
		});
}

static void run_contest(const char *peer, uint32_t items, uint32_t size)
{
	struct contest contest = { .items = items, .size = size, .piece = fmin(items / 16, 50000) };
	uint32_t first_new = items - ROUNDS * contest.piece;
	bool is_lru = !strcmp(peer, "lru-map");
	/* With its default of five hashes, it errs on a little under 1% at these sizes. */
	union bpf_attr bloom = {
		.map_type = BPF_MAP_TYPE_BLOOM_FILTER, .value_size = size, .max_entries = items,
	};
	/* This one begins to drop items before it is full. */
	union bpf_attr lru = {
		.map_type = BPF_MAP_TYPE_LRU_HASH, .key_size = size, .value_size = 1,
		.max_entries = items + items / 16,
	};

	enter_filter(&contest, "kfunc", "p=0.01");
	enter_filter(&contest, "kfunc.fp", "kind=fingerprint");
	enter_map(&contest, peer, is_lru ? &lru : &bloom);
	for (size_t i = 0; i < contest.count; i++)
		load(&contest, &contest.contenders[i]);
	if (is_lru) {
		run_work(&contest, "claim-new", KBLOOM_CLAIM, KBLOOM_ADD, first_new);
		run_work(&contest, "claim-present", KBLOOM_CLAIM, KBLOOM_ASK, 0);
	} else {
		run_work(&contest, "add-new", KBLOOM_ADD, KBLOOM_ADD, first_new);
		run_work(&contest, "ask-present", KBLOOM_ASK, KBLOOM_ASK, 0);
		run_work(&contest, "ask-absent", KBLOOM_ASK, KBLOOM_ASK, ABSENT);
	}
	for (size_t i = 0; i < contest.count; i++)
		leave(&contest.contenders[i]);
}

void time_maps(const char *peer)
{
	static const uint32_t items[] = { 400000, 12000000 }, sizes[] = { 4, 16, 40 };

	/* Only the benchmark's build of the module has it. Otherwise the rows are skipped. */
	if (access(CALLS_PATH, W_OK))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(items); i++)
		for (size_t j = 0; j < ARRAY_SIZE(sizes); j++)
			run_contest(peer, scaled(items[i]), sizes[j]);
}
