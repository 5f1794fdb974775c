// SPDX-License-Identifier: GPL-2.0
/* A batch's way to a filter in this process, through the stream that each thread keeps. */
#include "../filter/stream.h"
#include "items.h"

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

/* Each thread keeps one, for its buffers. It is NULL for want of memory. */
static struct bloom_stream *own_stream(struct bloom_filter *filter, struct bloom_sink *sink,
				       struct bloom_format format)
{
	struct bloom_stream *stream;

	pthread_once(&key_once, make_key);
	if (!have_key)
		return NULL;
	stream = pthread_getspecific(key);
	if (!stream) {
		stream = calloc(1, sizeof(*stream));
		if (!stream || pthread_setspecific(key, stream)) {
			free(stream);
			return NULL;
		}
	}
	stream->filter = filter;
	stream->hashes = NULL;
	stream->sink = sink;
	stream->format = format;
	stream->items = 0;
	return stream;
}

size_t kbloom_find_lines(const void *text, uint32_t size, unsigned char separator, uint32_t *ends,
			 size_t most)
{
	struct bloom_format format = { .op = BLOOM_OP_ASK, .separator = separator };
	struct bloom_stream *stream = own_stream(NULL, NULL, format);
	u32 at = stream ? size : 0;
	size_t found = stream ? bloom_stream_find(stream, text, &at, ends, most) : 0;
	const void *next;

	/* What is left is too short for vectors. */
	while (found < most && at < size && (next = memchr(text + at, separator, size - at))) {
		at = next - text + 1;
		if (ends)
			ends[found] = at;
		found++;
	}
	return found;
}

static int stream_text(struct bloom_stream *stream, struct kbloom_batch *batch)
{
	struct bloom_batch_args rest = kb_batch_rest(batch);
	size_t done_size;
	int err;

	bloom_format_init(&stream->format, &rest);
	err = bloom_stream_run(stream, batch->text + batch->done_size, rest.items_size, &done_size);
	batch->done += stream->items;
	batch->done_size += done_size;
	return err;
}

static int stream_column(struct bloom_stream *stream, struct kb_items *items)
{
	int err;

	stream->items = items->batch.done;
	err = bloom_stream_run_column(stream, &items->column);
	items->batch.done = stream->items;
	return err;
}

/* The next items of an array, as a column. One that is too long to copy makes a column alone. */
struct bloom_column kb_gather(const struct kb_items *items, struct kb_gathered *to)
{
	const struct kbloom_item *item = items->array + items->batch.done;
	size_t i, count = min_t(size_t, items->count - items->batch.done, KB_GATHERED_ITEMS);
	u32 used = 0;

	to->offsets[0] = 0;
	for (i = 0; i < count && item[i].size <= KB_GATHERED_BYTES - used; i++) {
		if (item[i].size)
			memcpy(to->data + used, item[i].data, item[i].size);
		used += item[i].size;
		to->offsets[i + 1] = used;
	}
	if (i)
		return (struct bloom_column){ to->data, sizeof(to->data), to->offsets, NULL, i };
	to->offsets[1] = min_t(size_t, item->size, U32_MAX);
	return (struct bloom_column){ item->data, item->size, to->offsets, NULL, 1 };
}

static int stream_array(struct bloom_stream *stream, struct kb_items *items)
{
	struct kb_gathered *gathered = malloc(sizeof(*gathered));
	int err = gathered ? 0 : -ENOMEM;

	while (!err && !kb_is_finished(items)) {
		struct bloom_column column = kb_gather(items, gathered);

		stream->items = 0;
		err = bloom_stream_run_column(stream, &column);
		items->batch.done += stream->items;
	}
	free(gathered);
	return err;
}

static int stream_items(struct bloom_stream *stream, struct kb_items *items)
{
	if (items->form == KB_TEXT)
		return stream_text(stream, &items->batch);
	if (items->form == KB_COLUMN)
		return stream_column(stream, items);
	return stream_array(stream, items);
}

/* Do the rest of @items to a @filter in this process. Fails with a bare errno. */
int kb_stream_items(struct bloom_filter *filter, struct kb_items *items)
{
	struct kbloom_batch *batch = &items->batch;
	struct answers answers = {
		.sink = { reserve, put },
		.bits = batch->answers,
		.done = batch->done,
		.most = 8 * min_t(u64, batch->answers_size, U64_MAX / 8),
	};
	struct bloom_format format = { bloom_op(batch->op) };
	struct bloom_stream *stream = own_stream(filter, &answers.sink, format);
	int err = stream ? stream_items(stream, items) : -ENOMEM;

	return err == -EAGAIN ? -ENOBUFS : err;
}

/* Move on through @items, and only hash them, until @hashes is full. Fails with a bare errno. */
int kb_hash_items(struct bloom_hashes *hashes, struct kb_items *items)
{
	struct bloom_stream *stream = own_stream(NULL, NULL, (struct bloom_format){ BLOOM_OP_ADD });
	int err;

	if (!stream)
		return -ENOMEM;
	stream->hashes = hashes;
	err = stream_items(stream, items);
	return err == -EAGAIN ? 0 : err;
}

/*
 * Add the items that this thread has just hashed. Returns false if they have to be added the usual
 * way after all, which can tell where and why that fails. Adding some of them twice does no harm.
 */
bool kb_add_hashes(struct bloom_filter *filter, const struct bloom_hashes *hashes)
{
	struct bloom_stream *stream = pthread_getspecific(key);
	struct bloom_batch *batch = stream->batch;
	u32 done, count;

	if (!batch || filter->fetch || bloom_filter_room(filter).adds < hashes->count)
		return false;
	for (done = 0; done < hashes->count; done += count) {
		count = min(hashes->count - done, batch->capacity);
		memcpy(batch->span.high, hashes->high + done, count * sizeof(*hashes->high));
		memcpy(batch->span.low, hashes->low + done, count * sizeof(*hashes->low));
		batch->span.count = count;
		batch->span.op = BLOOM_OP_ADD;
		batch->span.ops = NULL;
		if (bloom_filter_write_batch(filter, batch, &hashes->key))
			return false;
	}
	return true;
}
