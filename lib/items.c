// SPDX-License-Identifier: GPL-2.0
/* Items: as callers give them, and on their way to a filter in this process. */
#include <sodium.h>

#include "../filter/stream.h"
#include "error.h"
#include "items.h"

#define DIGEST_PREFIX	"sha256:"

static int explain_full(struct kbloom *handle, int op)
{
	struct kbloom_stats stats = { .p_stated = true };

	kbloom_stats(handle, &stats);
	if (op == KBLOOM_CLAIM && !stats.p_stated)
		return kb_fail(-ENOSPC,
			       "%s refuses claims, as its rate is above 1e-6: state a p when you make it",
			       handle->name);
	if (!stats.grow)
		return kb_fail(-ENOSPC, "%s is full: clear it, or make a filter with a larger n",
			       handle->name);
	if (stats.fpr > stats.p)
		return kb_fail(-ENOSPC, "%s is full, as its rate is past p: clear it, or make a new filter",
			       handle->name);
	return kb_fail(-ENOSPC, "%s is full and cannot grow: free some %s%s", handle->name,
		       stats.in_place ? "space on its disk" : "memory",
		       stats.live ? ", or raise /sys/module/bloom/parameters/max_bytes" : "");
}

/* Explain @err, which an item got. */
int kb_refused(struct kbloom *handle, int op, int err)
{
	switch (err) {
	case -ENOSPC:
		return explain_full(handle, op);
	case -EROFS:
		return kb_fail(err, "%s is sealed", handle->name);
	case -ENOMEDIUM:
		return kb_fail(err, "%s is suspended, as it lacks items that it should have",
			       handle->name);
	case -EOPNOTSUPP:
		return kb_fail(err, "%s cannot delete: only a filter of kind=fingerprint can",
			       handle->name);
	/* The check that has found the damage has said where. */
	case -EBADMSG:
		return err;
	case -ENOBUFS:
		return kb_fail(err, "there is no room for more answers");
	case -EINVAL:
		return kb_fail(err, "an item of the column does not lie within its data");
	default:
		return kb_fail_system(err, "%s", handle->name);
	}
}

static __always_inline int do_short(struct kbloom *filter, int op, const void *item, u32 size)
{
	if (op != KBLOOM_ASK)
		return kb_call(filter, change, op, item, size);
	filter = kb_acting(filter);
	return filter->ops->ask(filter, item, size);
}

/* An item that is too long for a filter stands for its digest, as docs/snapshots.md defines. */
static noinline int do_digest(struct kbloom *filter, int op, const void *item, size_t size)
{
	u8 sum[crypto_hash_sha256_BYTES];
	char digest[sizeof(DIGEST_PREFIX) + 2 * sizeof(sum)] = DIGEST_PREFIX;

	crypto_hash_sha256(sum, item, size);
	sodium_bin2hex(digest + strlen(DIGEST_PREFIX), 2 * sizeof(sum) + 1, sum, sizeof(sum));
	return do_short(filter, op, digest, strlen(digest));
}

static __always_inline int do_one(struct kbloom *filter, int op, const void *item, size_t size)
{
	if (unlikely(size > BLOOM_MAX_ITEM))
		return do_digest(filter, op, item, size);
	return do_short(filter, op, item, size);
}

int kbloom_ask(struct kbloom *filter, const void *item, size_t size)
{
	return do_one(filter, KBLOOM_ASK, item, size);
}

int kbloom_add(struct kbloom *filter, const void *item, size_t size)
{
	return do_one(filter, KBLOOM_ADD, item, size);
}

int kbloom_claim(struct kbloom *filter, const void *item, size_t size)
{
	return do_one(filter, KBLOOM_CLAIM, item, size);
}

int kbloom_delete(struct kbloom *filter, const void *item, size_t size)
{
	return do_one(filter, KBLOOM_DELETE, item, size);
}

/* What is left of @batch, as the ioctl takes it. Its answers go to the start of a byte. */
struct bloom_batch_args kb_batch_rest(const struct kbloom_batch *batch)
{
	size_t used = min(batch->done / 8, batch->answers_size);

	return (struct bloom_batch_args){
		.items = (uintptr_t)batch->text + batch->done_size,
		.items_size = batch->size - batch->done_size,
		.answers = (uintptr_t)batch->answers + used,
		.answers_size = batch->answers_size - used,
		.op = batch->op,
		.flags = batch->flags & KBLOOM_LINES ? BLOOM_BATCH_LINES : 0,
		.width = min_t(size_t, batch->width, U32_MAX),
		.separator = batch->width ? 0 : batch->separator,
	};
}

static int check_op(int op)
{
	return bloom_op(op) ? 0 : kb_fail(-EINVAL, "%d is not an operation", op);
}

/* About how many items are not done yet. */
size_t kb_items_left(const struct kb_items *items)
{
	const struct kbloom_batch *batch = &items->batch;
	size_t size = batch->size - batch->done_size;

	if (items->form != KB_TEXT)
		return items->count - batch->done;
	if (batch->width)
		return size / batch->width;
	/* A text resumes after each long item, and a count at each would take quadratic time. */
	if (batch->done_size)
		return 1;
	return 1 + kbloom_find_lines(batch->text, min_t(size_t, size, INT_MAX), batch->separator,
				     NULL, SIZE_MAX);
}

static bool is_finished(const struct kb_items *items)
{
	if (items->form == KB_TEXT)
		return items->batch.done_size == items->batch.size;
	return items->batch.done == items->count;
}

/* The next item of a text. *@size returns the bytes that it takes up, with its separator. */
static struct bloom_item next_in_text(const struct kbloom_batch *batch, size_t *size)
{
	struct bloom_item item = { batch->text + batch->done_size, batch->size - batch->done_size };
	const u8 *separator;

	if (batch->width) {
		*size = batch->width;
		return (struct bloom_item){ item.data, batch->width };
	}
	*size = item.size;
	separator = memchr(item.data, batch->separator, item.size);
	if (separator) {
		item.size = separator - (const u8 *)item.data;
		*size = item.size + 1;
	}
	if ((batch->flags & KBLOOM_LINES) && batch->separator == '\n')
		bloom_line_trim(&item);
	return item;
}

static struct bloom_item next_item(const struct kb_items *items, size_t *size)
{
	const struct bloom_column *column = &items->column;
	size_t i = items->batch.done;

	*size = 0;
	switch (items->form) {
	case KB_TEXT:
		return next_in_text(&items->batch, size);
	case KB_ARRAY:
		return (struct bloom_item){ items->array[i].data, items->array[i].size };
	default:
		return (struct bloom_item){ column->data + column->offsets[i],
					    bloom_column_length(column, i) };
	}
}

/* Do the item at which @items have stopped with -EMSGSIZE. */
static int do_long(struct kbloom *filter, struct kb_items *items)
{
	struct kbloom_batch *batch = &items->batch;
	bool answered = bloom_op(batch->op) & BLOOM_ANSWERS;
	size_t size;
	struct bloom_item item = next_item(items, &size);
	int result;

	/* The line was nothing but byte-order marks, and so is skipped. */
	if (!item.size) {
		batch->done_size += size;
		return 0;
	}
	if (answered && batch->done / 8 >= batch->answers_size)
		return kb_refused(filter, batch->op, -ENOBUFS);
	result = do_one(filter, batch->op, item.data, item.size);
	if (result < 0)
		return result;
	if (answered)
		bloom_pack_answers(batch->answers, SIZE_MAX, batch->done, &(u8){ result }, 1);
	batch->done++;
	batch->done_size += size;
	return 0;
}

static int run(struct kbloom *filter, struct kb_items *items)
{
	bool all_long = items->batch.width > BLOOM_MAX_ITEM;
	int err;

	/* An empty text still goes to the handle, which may refuse the operation. */
	if (is_finished(items) && (all_long || items->form != KB_TEXT))
		return 0;
	do {
		err = all_long ? -EMSGSIZE : kb_call(filter, run, items);
		if (err == -EMSGSIZE)
			err = do_long(filter, items);
	} while (!err && !is_finished(items));
	return err;
}

int kbloom_run(struct kbloom *filter, struct kbloom_batch *batch)
{
	struct kb_items items = { KB_TEXT, *batch };
	int err = check_op(batch->op) ?: kb_check_flags(batch->flags, KBLOOM_LINES);

	if (!err && batch->width && (batch->flags || batch->size % batch->width))
		err = kb_fail(-EINVAL, "items of one width must fill their text, and cannot be lines");
	items.batch.done = 0;
	items.batch.done_size = 0;
	err = err ?: run(filter, &items);
	*batch = items.batch;
	return err;
}

/* Do @op to an array or a column. */
static int run_counted(struct kbloom *filter, int op, struct kb_items *items, u8 *answers,
		       size_t *done)
{
	int err;

	items->batch.op = op;
	items->batch.answers = answers;
	items->batch.answers_size = answers ? DIV_ROUND_UP(items->count, 8) : 0;
	err = check_op(op) ?: run(filter, items);
	*done = items->batch.done;
	return err;
}

int kbloom_run_items(struct kbloom *filter, int op, const struct kbloom_item *array, size_t count,
		     unsigned char *answers, size_t *done)
{
	struct kb_items items = { KB_ARRAY, .array = array, .count = count };

	return run_counted(filter, op, &items, answers, done);
}

int kbloom_run_column(struct kbloom *filter, int op, const struct kbloom_column *column,
		      unsigned char *answers, size_t *done)
{
	struct kb_items items = {
		.form = KB_COLUMN,
		.column = { column->data ? column->data : "", column->size, column->offsets,
			    column->lengths, column->count },
		.count = column->count,
	};

	return run_counted(filter, op, &items, answers, done);
}

struct kbloom_item kbloom_line_item(const void *line, size_t size)
{
	struct bloom_item item = { line, size };

	bloom_line_trim(&item);
	return (struct kbloom_item){ item.data, item.size };
}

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

	while (!err && !is_finished(items)) {
		struct bloom_column column = kb_gather(items, gathered);

		stream->items = 0;
		err = bloom_stream_run_column(stream, &column);
		items->batch.done += stream->items;
	}
	free(gathered);
	return err;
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
	int err;

	if (!stream)
		return -ENOMEM;
	if (items->form == KB_TEXT)
		err = stream_text(stream, batch);
	else if (items->form == KB_COLUMN)
		err = stream_column(stream, items);
	else
		err = stream_array(stream, items);
	return err == -EAGAIN ? -ENOBUFS : err;
}
