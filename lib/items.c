// SPDX-License-Identifier: GPL-2.0
/* Batches as callers give them, and the sentence for an item that is refused. */
#include "../filter/sink.h"
#include "error.h"
#include "items.h"

/* Scattered items are copied into a text of this size, which stays in the cache. */
#define PACKED_BYTES	SZ_64K
#define PACKED_ITEMS	4096
/* No UTF-8 has this byte. */
#define SEPARATOR	0xff
/* So many items of one size are worth a batch of their own, which needs no separators. */
#define LONG_RUN	64

static int explain_full(struct kbloom *handle, int op)
{
	struct kbloom_stats stats = { .p_stated = true };

	handle->sort->stats(handle, &stats);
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
	return kb_fail(-ENOSPC, "%s is full and cannot grow: free some memory%s", handle->name,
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
	case -EMSGSIZE:
		return kb_fail(err, "an item is longer than the limit of %d bytes", BLOOM_MAX_ITEM);
	case -ENOBUFS:
		return kb_fail(err, "there is no room for more answers");
	default:
		return kb_fail_system(err, "%s", handle->name);
	}
}

/* What is left of @batch, as the ioctl takes it. Its next answer must begin a byte. */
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

static int find_format(const struct kbloom_batch *batch, struct bloom_format *format)
{
	struct bloom_batch_args args = kb_batch_rest(batch);

	return bloom_format_init(format, &args);
}

/* Of a batch that is known to be sound. */
struct bloom_format kb_batch_format(const struct kbloom_batch *batch)
{
	struct bloom_format format;

	find_format(batch, &format);
	return format;
}

/* The line at offset *@at, which then moves past it. */
static struct bloom_item next_line(const struct kbloom_batch *batch, size_t *at)
{
	const u8 *start = batch->text + *at;
	size_t left = batch->size - *at, size = batch->width;

	if (!size) {
		const u8 *end = memchr(start, batch->separator, left);

		size = end ? end - start : left;
	}
	*at += min(size + !batch->width, left);
	return (struct bloom_item){ start, size };
}

/* The lines that are left. */
size_t kb_batch_count(const struct kbloom_batch *batch)
{
	size_t at = batch->done_size, count;

	for (count = 0; at < batch->size; count++)
		next_line(batch, &at);
	return count;
}

/* Do the next items of @batch by @one, until there are none or @most are done in all. */
int kb_run_singly(struct kbloom *handle, struct kbloom_batch *batch, size_t most,
		  int (*one)(struct kbloom *handle, int op, const void *item, size_t size))
{
	struct bloom_format format = kb_batch_format(batch);
	bool answered = format.op & BLOOM_ANSWERS;
	size_t at = batch->done_size;

	for (; at < batch->size && batch->done < most; batch->done_size = at) {
		struct bloom_item item = next_line(batch, &at);
		int result = bloom_line_read(&format, &item);

		if (!result)
			continue;
		if (result > 0 && answered && batch->done / 8 >= batch->answers_size)
			result = -ENOBUFS;
		if (result < 0)
			return kb_refused(handle, batch->op, result);
		result = one(handle, batch->op, item.data, item.size);
		if (result < 0)
			return result;
		if (answered)
			bloom_pack_answers(batch->answers, SIZE_MAX, batch->done,
					   &(u8){ result }, 1);
		batch->done++;
	}
	return 0;
}

static int check_op(int op)
{
	return bloom_op(op) ? 0 : kb_fail(-EINVAL, "%d is not an operation", op);
}

int kbloom_run(struct kbloom *filter, struct kbloom_batch *batch)
{
	struct bloom_format format;
	int err;

	batch->done = 0;
	batch->done_size = 0;
	err = check_op(batch->op) ?: kb_check_flags(batch->flags, KBLOOM_LINES);
	if (err)
		return err;
	err = find_format(batch, &format);
	if (err == -EINVAL)
		return kb_fail(err, "items of one width must fill their text, and cannot be lines");
	return err ? kb_refused(filter, batch->op, err) : filter->sort->run(filter, batch);
}

/* How many of @count items, from the first on, have its size and fit in a text. */
static size_t run_of_one_size(const struct kbloom_item *items, size_t count)
{
	size_t i = 0, size = items->size;

	count = size ? min(count, PACKED_BYTES / size) : 0;
	while (i < count && items[i].size == size)
		i++;
	return i;
}

static void pack_by_width(struct kbloom_batch *batch, u8 *text, const struct kbloom_item *items,
			  size_t count)
{
	size_t i, width = items->size;

	for (i = 0; i < count; i++)
		memcpy(text + i * width, items[i].data, width);
	batch->width = width;
	batch->size = count * width;
}

/* Stops at an item that has the separator in it, or does not fit. */
static void pack_by_separator(struct kbloom_batch *batch, u8 *text, const struct kbloom_item *items,
			      size_t count)
{
	const struct kbloom_item *item;
	size_t used = 0;

	for (item = items; item < items + count && item->size < PACKED_BYTES - used; item++) {
		if (item->size) {
			if (memchr(item->data, SEPARATOR, item->size))
				break;
			memcpy(text + used, item->data, item->size);
		}
		used += item->size;
		text[used++] = SEPARATOR;
	}
	batch->width = 0;
	batch->size = used;
}

/* Make @batch's text of the first of @count items, and of as many more as can go with it. */
static void pack(struct kbloom_batch *batch, u8 *text, const struct kbloom_item *items,
		 size_t count)
{
	size_t run = run_of_one_size(items, count);

	batch->text = text;
	batch->done_size = 0;
	if (run >= min_t(size_t, count, LONG_RUN))
		pack_by_width(batch, text, items, run);
	else
		pack_by_separator(batch, text, items, count);
	if (batch->size)
		return;
	batch->text = items->data;
	batch->width = items->size;
	batch->size = items->size;
}

int kbloom_run_items(struct kbloom *filter, int op, const struct kbloom_item *items, size_t count,
		     unsigned char *answers, size_t *done)
{
	struct kbloom_batch batch = {
		.op = op,
		.separator = SEPARATOR,
		.answers = answers,
		.answers_size = answers ? DIV_ROUND_UP(count, 8) : 0,
	};
	u8 *text = malloc(PACKED_BYTES);
	int err = text ? check_op(op) : kb_no_memory();

	while (!err && batch.done < count) {
		size_t some = min_t(size_t, count - batch.done, PACKED_ITEMS);

		pack(&batch, text, items + batch.done, some);
		err = batch.width > BLOOM_MAX_ITEM ? kb_refused(filter, op, -EMSGSIZE) :
						     filter->sort->run(filter, &batch);
	}
	free(text);
	*done = batch.done;
	return err;
}

struct kbloom_item kbloom_line_item(const void *line, size_t size)
{
	struct bloom_item item = { line, size };

	bloom_line_trim(&item);
	return (struct kbloom_item){ item.data, item.size };
}
