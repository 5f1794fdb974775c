// SPDX-License-Identifier: GPL-2.0
/* The device's protocol, as a client speaks it. */
#include <err.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "answers.h"
#include "include/uapi/linux/bloom.h"
#include "stream.h"
#include "tests/userspace/module.h"

static long or_errno(long result)
{
	return result < 0 ? -errno : result;
}

static void put(const struct stream *stream, const char *text, size_t size)
{
	ssize_t done = stream->module ? module_write(stream->module, text, size) :
					or_errno(write(stream->fd, text, size));

	if (done != (ssize_t)size)
		errx(1, "a write of %zu bytes gave %zd", size, done);
}

static size_t get(const struct stream *stream, char *answers, size_t room)
{
	ssize_t done = stream->module ? module_read(stream->module, answers, room) :
					or_errno(read(stream->fd, answers, room));

	if (done < 0 && done != -EAGAIN)
		errx(1, "a read gave %zd", done);
	return done < 0 ? 0 : done;
}

struct timing stream_run(const struct stream *stream, const struct work *work, size_t piece)
{
	bool answered = work->op != BLOOM_ADD && work->op != BLOOM_DELETE;
	const char *at = work->text, *end = at + work->size;
	char *answers = answers_room();
	struct timing timing = { seconds() };
	size_t i, size, have = 0;

	for (; at < end; at += size) {
		size = piece ?: (char *)rawmemchr(at, '\n') + 1 - at;
		size = size < (size_t)(end - at) ? size : end - at;
		put(stream, at, size);
		if (answered)
			have += get(stream, answers + have, ANSWERS_SIZE - have);
	}
	/* The answers are in the caller's memory, as a peer's are when its call returns. */
	timing.end = seconds();
	for (i = 0; i < have; i += 2)
		timing.hits += answers[i] == '1';
	return timing;
}

struct timing stream_batch(const struct stream *stream, const struct work *work, uint32_t width)
{
	struct bloom_batch_args args = {
		.items = (uintptr_t)work->bare, .items_size = work->bare_size,
		.answers = (uintptr_t)answers_room(), .answers_size = ANSWERS_SIZE,
		.op = work->op, .width = width, .separator = width ? 0 : '\n',
	};
	double start = seconds();
	long error = stream->module ? module_ioctl(stream->module, BLOOM_IOC_BATCH, &args) :
				      or_errno(ioctl(stream->fd, BLOOM_IOC_BATCH, &args));
	double end = seconds();

	if (error || args.done != work->lines)
		errx(1, "a batch gave %ld after %llu items", error, args.done);
	return (struct timing){ start, end, answers_count_bits(work) };
}
