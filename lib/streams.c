// SPDX-License-Identifier: GPL-2.0
/* Batches on a filter in this process. Each thread keeps one stream, for all its filters. */
#include "../filter/stream.h"
#include "items.h"
#include "streams.h"

static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static bool have_key;

/* The caller's answers. */
struct answers {
	struct bloom_sink sink;
	u8 *bits;
	size_t done;
	u64 most;
};

static int reserve(struct bloom_sink *sink, u32 count)
{
	struct answers *answers = container_of(sink, struct answers, sink);

	return min_t(u64, count, answers->most - answers->done);
}

static void put(struct bloom_sink *sink, const u8 *some, u32 count)
{
	struct answers *answers = container_of(sink, struct answers, sink);

	bloom_pack_answers(answers->bits, SIZE_MAX, answers->done, some, count);
	answers->done += count;
}

static void free_stream(void *stream)
{
	bloom_stream_destroy(stream);
	free(stream);
}

static void make_key(void)
{
	have_key = !pthread_key_create(&key, free_stream);
}

static struct bloom_stream *own_stream(void)
{
	struct bloom_stream *stream;

	pthread_once(&key_once, make_key);
	if (!have_key)
		return NULL;
	stream = pthread_getspecific(key);
	if (stream)
		return stream;
	stream = calloc(1, sizeof(*stream));
	if (stream && !pthread_setspecific(key, stream))
		return stream;
	free(stream);
	return NULL;
}

/* Do what is left of @batch. Fails with a bare errno. */
int kb_stream_run(struct bloom_filter *filter, struct kbloom_batch *batch)
{
	struct answers answers = {
		.sink = { reserve, put },
		.bits = batch->answers,
		.done = batch->done,
		.most = 8 * min_t(u64, batch->answers_size, U64_MAX / 8),
	};
	struct bloom_stream *stream = own_stream();
	size_t done_size;
	int err;

	if (!stream)
		return -ENOMEM;
	if (batch->done_size == batch->size)
		return 0;
	stream->filter = filter;
	stream->sink = &answers.sink;
	stream->format = kb_batch_format(batch);
	stream->items = 0;
	err = bloom_stream_run(stream, batch->text + batch->done_size,
			       batch->size - batch->done_size, &done_size);
	batch->done += stream->items;
	batch->done_size += done_size;
	return err == -EAGAIN ? -ENOBUFS : err;
}
