// SPDX-License-Identifier: GPL-2.0
/*
 * bench RUN CONTENDERS SETUPS KEYS...: time filters on the same texts, and
 * print a row for each time. CONTENDERS and SETUPS are patterns, as in "small*|grown".
 * For a profile, $WORKS and $METHODS narrow it down, and $ROUNDS makes it longer.
 * bench --preempt: see preempt.c.
 * bench --print KEYS COUNT FILE FILE: write COUNT keys to each file.
 */
#include <err.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <time.h>

#include "bench.h"

#define ROUNDS		5
/* A small filter's rounds are brief, and a busy moment could cover five. */
#define BRIEF_ROUNDS	15
/* A filter of more items is filled once, and a cache would not hold it. */
#define LARGE		20000000
#define BALLAST		(64 << 20)
#define HUGE_PAGE	(2 << 20)

/* A p of 0.25 keeps a fixed filter from being called full when it is just loaded. */
static const struct setup setups[] = {
	{ "small-k7", "m=1Mi k=7 p=0.25", 1 << 20, 7, 104857 },
	{ "small-k20", "m=1Mi k=20 p=0.25", 1 << 20, 20, 36157 },
	{ "medium-k7", "m=64Mi k=7 p=0.25", 1 << 26, 7, 6710886 },
	{ "medium-k20", "m=64Mi k=20 p=0.25", 1 << 26, 20, 2314098 },
	{ "large-k7", "m=9Gi k=7 p=0.25", 9ULL << 30, 7, 966367641 },
	{ "large-k20", "m=9Gi k=20 p=0.25", 9ULL << 30, 20, 333230221 },
	{ "ungrown", "n=10M p=0.01", 95850584, 7, 10000000, true },
	{ "grown", "n=100k p=0.01", 95850584, 7, 10000000, true },
	{ "windowed", "n=10M p=0.01 window=1d", 95850584, 7, 10000000, true },
};

static const struct contender *const contenders[] = {
	&device_contender, &module_contender, &boost_contender, &libbloom_contender,
	&floor_contender,
};

static const struct {
	const char *name;
	char op;
	bool absent;
} works[] = {
	{ "add", '+' }, { "present", '?' }, { "absent", '?', true }, { "claim", '@' }, { "mixed" },
};

struct entry {
	const struct contender *contender;
	void *filter;
	double best[ARRAY_SIZE(contenders[0]->methods)];
	long hits[ARRAY_SIZE(contenders[0]->methods)];
};

static struct entry entries[ARRAY_SIZE(contenders)], *entries_end;
double own_seconds;

double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

/*
 * Zeroed, and on huge pages where there are any. A fork leaves it alone, or
 * the next contender would pay for its page faults.
 */
void *huge_alloc(size_t size)
{
	size_t mapped = size + 2 * HUGE_PAGE;
	char *base = mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *memory = base + HUGE_PAGE - (uintptr_t)base % HUGE_PAGE;

	if (base == MAP_FAILED)
		err(1, "%zu bytes", size);
	madvise(base, mapped, MADV_HUGEPAGE);
	madvise(base, mapped, MADV_DONTFORK);
	((struct iovec *)memory)[-1] = (struct iovec){ base, mapped };
	return memset(memory, 0, size);
}

void huge_free(void *memory)
{
	munmap(((struct iovec *)memory)[-1].iov_base, ((struct iovec *)memory)[-1].iov_len);
}

static bool matches(const char *name, const char *patterns)
{
	char any[256];

	snprintf(any, sizeof(any), "@(%s)", patterns);
	return !fnmatch(any, name, FNM_EXTMATCH);
}

/* Otherwise the second round would find the blocks that the first one touched. */
static void empty_caches(void)
{
	static char *ballast;
	size_t i;

	ballast = ballast ?: huge_alloc(BALLAST);
	for (i = 0; i < BALLAST; i += 64)
		asm volatile("" : : "r" (++ballast[i]) : "memory");
}

static double time_once(struct entry *entry, size_t method, const struct work *work)
{
	double start = seconds();

	own_seconds = 0;
	entry->hits[method] = entry->contender->methods[method].run(entry->filter, work);
	return own_seconds ?: seconds() - start;
}

static void time_methods(struct entry *entry, const struct work *work, bool cold, bool first)
{
	const struct method *methods = entry->contender->methods;
	size_t i;

	for (i = 0; methods[i].name; i++) {
		double took;

		entry->hits[i] = -1;
		if (!matches(methods[i].name, getenv("METHODS") ?: "*"))
			continue;
		/* Each method follows itself, or one would warm the caches for the next. */
		time_once(entry, i, work);
		if (cold)
			empty_caches();
		took = time_once(entry, i, work);
		if (first || took < entry->best[i])
			entry->best[i] = took;
	}
}

static void print_rows(const struct entry *entry, const char *label, const struct work *work,
		       bool absent)
{
	const struct contender *contender = entry->contender;
	size_t i;

	for (i = 0; contender->methods[i].name; i++) {
		long hits = entry->hits[i];

		if (hits < 0)
			continue;
		if (work->op == '?' && !absent && contender != &floor_contender &&
		    (size_t)hits != work->lines)
			errx(1, "%s: %s found %ld of %zu", label, contender->methods[i].name, hits,
			     work->lines);
		printf("%s\t%s\t%.2f\t%.3g\t%lu\n", label, contender->methods[i].name,
		       entry->best[i] * 1e9 / work->lines, absent ? (double)hits / work->lines : 0,
		       contender->bytes(entry->filter));
	}
}

/* Contenders take turns, so that a busy moment costs each of them the same. */
static void time_works(const char *run, const struct setup *setup, const char *kind)
{
	int round, usual = setup->items < MOST_LINES ? BRIEF_ROUNDS : ROUNDS;
	int rounds = atoi(getenv("ROUNDS") ?: "") ?: usual;
	struct entry *entry;
	struct work work;
	char label[256];
	size_t i;

	for (i = 0; i < ARRAY_SIZE(works); i++) {
		bool wanted = matches(works[i].name, getenv("WORKS") ?: "*");

		snprintf(label, sizeof(label), "%s\t%s\t%s\t%s", run, setup->name, basename(kind),
			 works[i].name);
		work_make(&work, works[i].op, works[i].absent);
		/* The later works count on what is added. */
		for (entry = entries; !wanted && work.op == '+' && entry < entries_end; entry++)
			time_once(entry, 0, &work);
		for (round = 0; wanted && round < rounds; round++)
			for (entry = entries; entry < entries_end; entry++)
				time_methods(entry, &work, setup->items > LARGE, !round);
		for (entry = entries; wanted && entry < entries_end; entry++)
			print_rows(entry, label, &work, works[i].absent);
		work_free(&work);
	}
}

static void open_all(const struct setup *setup, const char *patterns, uint64_t fill)
{
	size_t i;

	for (entries_end = entries, i = 0; i < ARRAY_SIZE(contenders); i++) {
		if (!matches(contenders[i]->name, patterns))
			continue;
		*entries_end = (struct entry){ contenders[i], contenders[i]->open(setup) };
		if (entries_end->filter)
			contenders[i]->fill(entries_end++->filter, fill);
	}
}

static void close_all(void)
{
	for (; entries_end > entries; entries_end--)
		entries_end[-1].contender->close(entries_end[-1].filter);
}

int main(int argc, char **argv)
{
	const struct setup *setup;
	int i;

	if (argc == 6 && !strcmp(argv[1], "--print"))
		return keys_print(argv[2], atol(argv[3]), argv[4], argv[5]);
	if (argc == 2 && !strcmp(argv[1], "--preempt"))
		return time_preemption();
	if (argc < 5)
		errx(2, "usage: bench RUN CONTENDERS SETUPS KEYS...");
	setlinebuf(stdout);
	for (setup = setups; setup < setups + ARRAY_SIZE(setups); setup++) {
		bool large = setup->items > LARGE;

		for (i = 4; i < argc && matches(setup->name, argv[3]); i++) {
			size_t lines = keys_open(argv[i], setup->items < MOST_LINES ? setup->items :
										      MOST_LINES);

			if (!large || i == 4)
				open_all(setup, argv[2], setup->items - lines);
			time_works(argv[1], setup, argv[i]);
			if (!large || i == argc - 1)
				close_all();
		}
	}
	return 0;
}
