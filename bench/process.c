// SPDX-License-Identifier: GPL-2.0
/* Doors of the module's build in this process, where a call costs only the module's own time. */
#include <err.h>
#include <stdlib.h>

#include "ballast.h"
#include "include/uapi/linux/bloom.h"
#include "stores.h"
#include "stream.h"
#include "tests/userspace/module.h"

static void *open_path(const struct order *order, bool vector)
{
	struct stream *stream = calloc(1, sizeof(*stream));

	stream->order = *order;
	set_window_clock(order, 0);
	stream->module = module_open(order->words, vector, -1);
	if (!stream->module)
		errx(1, "cannot make %s", order->words);
	return stream;
}

static void *open_vector(const struct order *order)
{
	return open_path(order, true);
}

static void *open_portable(const struct order *order)
{
	return open_path(order, false);
}

static void *open_for_bpf(const struct order *order)
{
	struct stream *stream = open_vector(order);

	if (module_allow_bpf(stream->module, true))
		errx(1, "cannot let BPF programs change %s", order->words);
	return stream;
}

static void fill(void *stream, uint64_t first, uint64_t count)
{
	uint64_t end = first + count;
	struct work work;

	set_window_clock(&((struct stream *)stream)->order, first);
	while (ballast_next(&work, &first, end))
		stream_batch(stream, &work, BALLAST_WIDTH);
}

static void add(void *stream, const struct work *work)
{
	stream_batch(stream, work, 0);
}

static void describe(void *stream, struct result *result)
{
	result->bytes = module_bytes(((struct stream *)stream)->module);
}

static void close_module(void *stream)
{
	module_close(((struct stream *)stream)->module);
	free(stream);
}

static struct timing run_all(void *stream, const struct work *work)
{
	return stream_run(stream, work, STREAM_ALL);
}

static struct timing run_4k(void *stream, const struct work *work)
{
	return stream_run(stream, work, 4 << 10);
}

static struct timing run_lines(void *stream, const struct work *work)
{
	return stream_run(stream, work, STREAM_LINE);
}

static struct timing run_ioctls(void *stream, const struct work *work)
{
	double start = seconds();
	const char *line, *end;
	size_t hits = 0;

	for_each_line(line, end, work) {
		uint8_t answer = 0;
		struct bloom_batch_args args = {
			.items = (uintptr_t)line, .items_size = end - line, .width = end - line,
			.answers = (uintptr_t)&answer, .answers_size = 1, .op = work->op,
		};

		if (module_ioctl(((struct stream *)stream)->module, BLOOM_IOC_BATCH, &args))
			errx(1, "an ioctl has failed");
		hits += answer;
	}
	return (struct timing){ start, seconds(), hits };
}

static const struct store vector = { open_vector, fill, add, NULL, describe, close_module };
static const struct store portable = { open_portable, fill, add, NULL, describe, close_module };
static const struct store for_bpf = { open_for_bpf, fill, add, NULL, describe, close_module };

const struct door process_doors[] = {
	{ "process", &vector, run_all, true },
	{ "bpf", &for_bpf, run_all, true },
	{ "4KiB", &vector, run_4k, true },
	{ "line", &vector, run_lines, true },
	{ "lone", &vector, run_ioctls },
	{ "portable", &portable, run_all, true },
	{ }
};
