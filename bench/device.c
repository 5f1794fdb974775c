// SPDX-License-Identifier: GPL-2.0
/* Doors of the loaded module: write and read, the batch ioctl, and two processes at once. */
#include <err.h>
#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stores.h"
#include "stream.h"

static struct timing run_write(void *filter, const struct work *work)
{
	return stream_run(&(struct stream){ ((struct held *)filter)->fd }, work, STREAM_ALL);
}

static struct timing run_ioctl(void *filter, const struct work *work)
{
	return stream_batch(&(struct stream){ ((struct held *)filter)->fd }, work, 0);
}

/* What two processes share. */
struct pair {
	int ready;
	struct timing timings[2];
};

/* A process is too brief for the scheduler to find it a core of its own. */
static void take_core(int nth)
{
	cpu_set_t cores;
	int core;

	sched_getaffinity(0, sizeof(cores), &cores);
	for (core = 0; core < CPU_SETSIZE; core++)
		if (CPU_ISSET(core, &cores) && nth--)
			CPU_CLR(core, &cores);
	sched_setaffinity(0, sizeof(cores), &cores);
}

/* A new open file gets its buffers on first use, so ask it one question many times. */
static void warm_up(const struct stream *stream)
{
	char text[3 << 14];
	size_t i;

	for (i = 0; i < sizeof(text); i += 3)
		memcpy(text + i, "?x\n", 3);
	stream_run(stream, &(struct work){ KBLOOM_ASK, .text = text, .size = sizeof(text) },
		   STREAM_ALL);
}

static void run_half(const struct held *held, const struct work *work, struct pair *pair, int nth)
{
	size_t first = (char *)rawmemchr(work->text + work->size / 2, '\n') + 1 - work->text;
	struct work half = {
		work->op, .text = work->text + nth * first,
		.size = nth ? work->size - first : first,
	};
	struct stream stream = { open(held->path, O_RDWR | O_NONBLOCK) };

	take_core(nth);
	warm_up(&stream);
	touch(half.text, half.size);
	__atomic_add_fetch(&pair->ready, 1, __ATOMIC_SEQ_CST);
	while (__atomic_load_n(&pair->ready, __ATOMIC_SEQ_CST) < 2)
		;
	pair->timings[nth] = stream_run(&stream, &half, STREAM_ALL);
}

/* Each process does one half of the lines. The time is from the first start to the last end. */
static struct timing run_two(void *filter, const struct work *work)
{
	struct pair *pair = mmap(NULL, sizeof(*pair), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	const struct timing *a = &pair->timings[0], *b = &pair->timings[1];
	struct timing both;
	int i, status;

	madvise(work->text, work->size, MADV_DOFORK);
	for (i = 0; i < 2; i++) {
		if (fork())
			continue;
		alarm(10);
		run_half(filter, work, pair, i);
		_exit(0);
	}
	madvise(work->text, work->size, MADV_DONTFORK);
	for (i = 0; i < 2; i++)
		if (wait(&status) < 0 || status)
			errx(1, "one of two processes failed");
	both = (struct timing){ fmin(a->start, b->start), fmax(a->end, b->end), a->hits + b->hits };
	munmap(pair, sizeof(*pair));
	return both;
}

const struct door device_doors[] = {
	{ "write", &live_store, run_write, true },
	{ "ioctl", &live_store, run_ioctl },
	{ "two", &live_store, run_two, true },
	{ }
};
