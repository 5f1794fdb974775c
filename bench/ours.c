// SPDX-License-Identifier: GPL-2.0
/* bloom as a contender: the loaded module, and its userspace build. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"
#include "include/uapi/linux/bloom.h"
#include "tests/userspace/module.h"

#define NAME	"bench"
#define NODE	"/dev/bloom-" NAME

/* One of the two is used. */
struct filter {
	int fd;
	struct module *module;
};

static char answers[2 << 20];

static size_t put(struct filter *filter, const char *text, size_t size)
{
	ssize_t done = filter->module ? module_write(filter->module, text, size) :
					write(filter->fd, text, size);

	if (done != (ssize_t)size)
		errx(1, "a write of %zu bytes gave %zd", size, done);
	return done;
}

static size_t get(struct filter *filter, size_t have)
{
	size_t room = sizeof(answers) - have;
	ssize_t done = filter->module ? module_read(filter->module, answers + have, room) :
					read(filter->fd, answers + have, room);

	return done < 0 ? 0 : done;
}

static void batch(struct filter *filter, struct bloom_batch_args *args)
{
	if ((filter->module ? module_ioctl(filter->module, BLOOM_IOC_BATCH, args) :
			      ioctl(filter->fd, BLOOM_IOC_BATCH, args)) ||
	    args->done_size != args->items_size)
		errx(1, "a batch stopped after %llu items", args->done);
}

static void fill(void *filter, uint64_t count)
{
	static uint64_t items[1 << 17];
	uint64_t done = 0, i;

	while (done < count) {
		for (i = 0; i < ARRAY_SIZE(items) && done < count; i++)
			items[i] = done++;
		batch(filter, &(struct bloom_batch_args){
			.items = (uintptr_t)items, .items_size = i * 8, .op = BLOOM_ADD, .width = 8,
		});
	}
}

/* Write @piece bytes at a time, or a line if that is 0, and read the answers after each. */
static long run_pieces(struct filter *filter, const struct work *work, size_t piece)
{
	const char *at = work->text, *end = at + work->size;
	size_t i, have = 0;
	double start = seconds();
	long hits = 0;

	while (at < end) {
		size_t size = piece ?: (char *)rawmemchr(at, '\n') + 1 - at;

		at += put(filter, at, size < (size_t)(end - at) ? size : end - at);
		if (work->op != BLOOM_ADD)
			have += get(filter, have);
	}
	/* The answers are in the caller's memory, as a peer's are when its call returns. */
	own_seconds = seconds() - start;
	for (i = 0; i < have; i += 2)
		hits += answers[i] == '1';
	return hits;
}

static long run_text(void *filter, const struct work *work)
{
	return run_pieces(filter, work, work->size);
}

static long run_128k(void *filter, const struct work *work)
{
	return run_pieces(filter, work, 128 << 10);
}

static long run_4k(void *filter, const struct work *work)
{
	return run_pieces(filter, work, 4 << 10);
}

static long run_lines(void *filter, const struct work *work)
{
	return work->op && work->size < 16 * work->lines ? run_pieces(filter, work, 0) : -1;
}

static long run_ioctl(void *filter, const struct work *work)
{
	long hits = 0;
	size_t i;

	if (!work->op)
		return -1;
	own_seconds = -seconds();
	batch(filter, &(struct bloom_batch_args){
		.items = (uintptr_t)work->bare, .items_size = work->bare_size,
		.answers = (uintptr_t)answers, .answers_size = sizeof(answers),
		.op = work->op, .separator = '\n',
	});
	own_seconds += seconds();
	for (i = 0; work->op != BLOOM_ADD && i < work->lines; i++)
		hits += answers[i / 8] >> i % 8 & 1;
	return hits;
}

/* Each of two processes does one half of the lines, several times over. */
static long run_two(void *filter, const struct work *work)
{
	struct {
		int ready;
		double start[2], end[2];
		long hits[2];
	} *shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	size_t first = (char *)rawmemchr(work->text + work->size / 2, '\n') + 1 - work->text;
	int i, round, rounds = 1 + (8 << 20) / work->size;
	long hits;

	madvise(work->text, work->size, MADV_DOFORK);
	for (i = 0; i < 2 && (work->op == BLOOM_ADD || work->op == BLOOM_ASK); i++) {
		struct work half = { work->op, 0, work->text + i * first, NULL,
				     i ? work->size - first : first };
		struct filter own = { };

		if (fork())
			continue;
		own.fd = open(NODE, O_RDWR | O_NONBLOCK);
		shared->hits[i] = run_text(&own, &half);
		__atomic_add_fetch(&shared->ready, 1, __ATOMIC_SEQ_CST);
		while (__atomic_load_n(&shared->ready, __ATOMIC_SEQ_CST) < 2)
			;
		shared->start[i] = seconds();
		for (round = 0; round < rounds; round++) {
			put(&own, half.text, half.size);
			if (work->op == BLOOM_ASK)
				get(&own, 0);
		}
		shared->end[i] = seconds();
		_exit(0);
	}
	while (wait(NULL) > 0)
		;
	own_seconds = (shared->end[shared->end[1] > shared->end[0]] -
		       shared->start[shared->start[1] < shared->start[0]]) / rounds;
	hits = i ? shared->hits[0] + shared->hits[1] : -1;
	munmap(shared, 4096);
	/* A fork leaves these pages to be faulted in again. */
	memset(answers, 0, sizeof(answers));
	return hits;
}

static void control(unsigned long command, const char *words)
{
	struct bloom_control_args args = { NAME };
	int fd = open("/dev/bloom", O_RDONLY);

	snprintf(args.words, sizeof(args.words), "%s", words);
	if (fd < 0 || ioctl(fd, command, &args))
		err(1, "/dev/bloom: %s", args.why);
	close(fd);
}

static void *device_open(const struct setup *setup)
{
	struct filter *filter = calloc(1, sizeof(*filter));

	control(BLOOM_IOC_CREATE, setup->words);
	filter->fd = open(NODE, O_RDWR | O_NONBLOCK);
	if (filter->fd < 0)
		err(1, NODE);
	return filter;
}

static uint64_t device_bytes(void *filter)
{
	FILE *file = fopen("/sys/class/misc/bloom-" NAME "/bytes", "r");
	unsigned long bytes;

	if (!file || fscanf(file, "%lu", &bytes) != 1)
		err(1, "the filter's size");
	fclose(file);
	return bytes;
}

static void device_close(void *filter)
{
	close(((struct filter *)filter)->fd);
	control(BLOOM_IOC_REMOVE, "");
	free(filter);
}

const struct contender device_contender = {
	"device", device_open, fill, device_bytes, device_close,
	{ { "text", run_text }, { "ioctl", run_ioctl }, { "two", run_two } },
};

static void *userspace_open(const struct setup *setup)
{
	struct filter *filter = calloc(1, sizeof(*filter));

	filter->module = module_open(setup->words, !getenv("PORTABLE"), -1);
	if (!filter->module)
		errx(1, "cannot make %s", setup->words);
	return filter;
}

static uint64_t userspace_bytes(void *filter)
{
	return module_bytes(((struct filter *)filter)->module);
}

static void userspace_close(void *filter)
{
	module_close(((struct filter *)filter)->module);
	free(filter);
}

const struct contender module_contender = {
	"userspace", userspace_open, fill, userspace_bytes, userspace_close,
	{ { "text", run_text }, { "128KiB", run_128k }, { "4KiB", run_4k },
	  { "line", run_lines } },
};
