// SPDX-License-Identifier: GPL-2.0
/* Our filters, made and loaded through the library: in memory, in a file and in the kernel. */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "answers.h"
#include "ballast.h"
#include "stores.h"

#define WINDOW_LAYERS	3

static time_t seconds_skipped;

/* Takes the place of the C library's, so that a window in memory can be made to move on. */
int clock_gettime(clockid_t clock, struct timespec *now)
{
	static int (*real)(clockid_t clock, struct timespec *now);
	int result;

	if (real && clock != CLOCK_BOOTTIME)
		return real(clock, now);
	real = real ?: dlsym(RTLD_NEXT, "clock_gettime");
	result = real(clock, now);
	if (clock == CLOCK_BOOTTIME)
		now->tv_sec += seconds_skipped;
	return result;
}

void library_check(bool ok)
{
	if (!ok)
		errx(1, "%s", kbloom_error());
}

struct timing library_batch(struct kbloom *handle, const struct work *work, size_t width)
{
	struct kbloom_batch batch = {
		.op = work->op, .width = width, .separator = width ? 0 : '\n',
		.text = work->bare, .size = work->bare_size,
		.answers = answers_room(), .answers_size = ANSWERS_SIZE,
	};
	double start = seconds(), end;

	library_check(!kbloom_run(handle, &batch));
	end = seconds();
	return (struct timing){ start, end, answers_count_bits(work) };
}

static void *memory_open(const struct order *order)
{
	struct held *held = calloc(1, sizeof(*held));

	held->order = *order;
	held->handle = kbloom_new(order->words);
	library_check(held->handle);
	return held;
}

/* A window's clock moves on an epoch with each third of the items. */
void set_window_clock(const struct order *order, uint64_t items)
{
	seconds_skipped = items * WINDOW_LAYERS / order->items * order->window / 2;
}

static void fill(void *filter, uint64_t first, uint64_t count)
{
	const struct held *held = filter;
	uint64_t end = first + count;
	struct work work;

	set_window_clock(&held->order, first);
	while (ballast_next(&work, &first, end))
		library_batch(held->handle, &work, BALLAST_WIDTH);
}

static void add(void *filter, const struct work *work)
{
	library_batch(((struct held *)filter)->handle, work, 0);
}

static void describe(void *filter, struct result *result)
{
	struct kbloom_stats stats;

	library_check(!kbloom_stats(((struct held *)filter)->handle, &stats));
	result->bytes = stats.bytes;
	result->predicted = stats.fpr;
}

static void memory_close(void *filter)
{
	kbloom_close(((struct held *)filter)->handle);
	free(filter);
}

const struct store memory_store = { memory_open, fill, add, NULL, describe, memory_close };

static void file_ready(void *filter)
{
	struct held *held = filter;

	snprintf(held->path, sizeof(held->path), "/dev/shm/bloom-bench-%d-%p", getpid(), filter);
	library_check(!kbloom_save(held->handle, held->path, KBLOOM_EXCLUSIVE));
	kbloom_close(held->handle);
	held->handle = kbloom_open_file(held->path, 0);
	unlink(held->path);
	library_check(held->handle);
}

const struct store file_store = { memory_open, fill, add, file_ready, describe, memory_close };

static void live_name(struct held *held)
{
	static unsigned int made;

	snprintf(held->name, sizeof(held->name), "bench-%d-%u", getpid(), made++);
	snprintf(held->path, sizeof(held->path), "/dev/bloom-%s", held->name);
}

static void live_attach(struct held *held)
{
	held->handle = kbloom_open(held->name);
	library_check(held->handle);
	held->fd = open(held->path, O_RDWR | O_NONBLOCK);
	if (held->fd < 0)
		err(1, "%s", held->path);
}

/* The kernel's clock cannot be moved, so a window is loaded in memory first. */
static void *live_open(const struct order *order)
{
	struct held *held;

	if (order->window)
		return memory_open(order);
	held = calloc(1, sizeof(*held));
	held->order = *order;
	live_name(held);
	library_check(!kbloom_create(held->name, order->words));
	live_attach(held);
	return held;
}

static uint64_t items_in(struct kbloom *handle)
{
	struct kbloom_stats stats;

	library_check(!kbloom_stats(handle, &stats));
	return stats.items;
}

/* One more epoch must take the oldest layer's items away, and leave the others'. */
static void check_layers(const struct held *held)
{
	uint64_t before = items_in(held->handle), after;

	seconds_skipped += held->order.window / 2;
	after = items_in(held->handle);
	if (after > before * 0.8 || after < before * 0.4)
		errx(1, "the window's layers are not all loaded: an epoch left %lu of %lu items",
		     after, before);
}

static void live_ready(void *filter)
{
	struct held *held = filter;
	FILE *snapshot;

	if (!held->order.window)
		return;
	snapshot = tmpfile();
	if (!snapshot)
		err(1, "a temporary file");
	library_check(!kbloom_write(held->handle, fileno(snapshot)));
	check_layers(held);
	kbloom_close(held->handle);
	held->handle = NULL;
	seconds_skipped = 0;
	lseek(fileno(snapshot), 0, SEEK_SET);
	live_name(held);
	library_check(!kbloom_create_from(held->name, fileno(snapshot)));
	fclose(snapshot);
	live_attach(held);
}

static void live_close(void *filter)
{
	struct held *held = filter;

	kbloom_close(held->handle);
	if (held->fd > 0)
		close(held->fd);
	if (*held->name && kbloom_remove(held->name))
		warnx("%s", kbloom_error());
	free(held);
}

const struct store live_store = { live_open, fill, add, live_ready, describe, live_close };
