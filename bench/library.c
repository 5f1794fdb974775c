// SPDX-License-Identifier: GPL-2.0
/* Doors of the library: a batch, and a call for each item. */
#include "stores.h"

static struct timing run_batch(void *filter, const struct work *work)
{
	return library_batch(((struct held *)filter)->handle, work, 0);
}

static struct timing run_single(void *filter, const struct work *work)
{
	int (*call)(struct kbloom *handle, const void *item, size_t size) =
		work->op == KBLOOM_ADD ? kbloom_add :
		work->op == KBLOOM_ASK ? kbloom_ask :
		work->op == KBLOOM_CLAIM ? kbloom_claim : kbloom_delete;
	struct kbloom *handle = ((struct held *)filter)->handle;
	double start = seconds();
	const char *line, *end;
	size_t hits = 0;
	int any = 0;

	for_each_line(line, end, work) {
		int answer = call(handle, line, end - line);

		hits += answer;
		any |= answer;
	}
	library_check(any >= 0);
	return (struct timing){ start, seconds(), hits };
}

const struct door library_doors[] = {
	{ "memory-batch", &memory_store, run_batch },
	{ "memory-single", &memory_store, run_single },
	{ "file-batch", &file_store, run_batch, .asks_only = true },
	{ "file-single", &file_store, run_single, .asks_only = true },
	{ "live-batch", &live_store, run_batch },
	{ "live-single", &live_store, run_single, .asks_only = true },
	{ }
};
