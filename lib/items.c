// SPDX-License-Identifier: GPL-2.0
/* Items as callers give them: singly or in batches, and folded or joined where they must be. */
#include <sodium.h>

#include "../filter/stats.h"
#include "../filter/stream.h"
#include "error.h"
#include "items.h"
#include "keys.h"

#define DIGEST_PREFIX	"sha256:"
#define IS_SEALED	"%s is sealed"
/* No filter has this fold, so a handle that is given it tells its own. */
#define UNKNOWN_FOLD	BLOOM_FOLDS
/* A filter whose fold changes this often under one item is given up on. */
#define MOST_REFOLDS	4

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

static int explain_read_only(struct kbloom *handle)
{
	struct kbloom_stats stats = { };

	kbloom_stats(handle, &stats);
	if (stats.is_static)
		return kb_fail(-EROFS, BLOOM_IS_STATIC, handle->name);
	return kb_fail(-EROFS, IS_SEALED, handle->name);
}

/* Explain @err, which an item got. */
int kb_refused(struct kbloom *handle, int op, int err)
{
	switch (err) {
	case -ENOSPC:
		return explain_full(handle, op);
	case -EROFS:
		return explain_read_only(handle);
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

/* Whether a filter of the @old fold may be given @fold: 0, or the error of kbloom_set_fold(). */
int kb_check_first_fold(struct kbloom *handle, u32 old, u32 fold, bool has_items)
{
	if (old)
		return kb_fail(-EEXIST, "%s has fold=%s, and cannot be given fold=%s", handle->name,
			       bloom_fold_names[old], bloom_fold_names[fold]);
	if (has_items)
		return kb_fail(-ENOTEMPTY, "%s has items that are not folded", handle->name);
	return 0;
}

/* The same for the filter of this @table. */
int kb_check_new_fold(struct kbloom *handle, const struct bloom_table *table, u32 fold)
{
	struct bloom_stats stats;
	int err;

	bloom_table_stats(table, bloom_table_now(table), &stats);
	err = kb_check_first_fold(handle, table->sizing.fold, fold, stats.bits_set);
	if (!err && (stats.flags & BLOOM_STATS_SEALED))
		return kb_fail(-EROFS, IS_SEALED, handle->name);
	return err;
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
		return kb_run_one(filter, op, item, size, BLOOM_FOLD_NONE);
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
	if (item.size > BLOOM_MAX_ITEM)
		result = do_digest(filter, batch->op, item.data, item.size);
	else
		result = do_short(filter, batch->op, item.data, item.size);
	if (result < 0)
		return result;
	if (answered)
		bloom_pack_answers(batch->answers, SIZE_MAX, batch->done, &(u8){ result }, 1);
	batch->done++;
	batch->done_size += size;
	return 0;
}

/* Do @items as they are. Returns KB_OTHER_FOLD if they are not ready for the filter. */
static int run_ready(struct kbloom *filter, struct kb_items *items)
{
	int err;

	/* An empty text still goes to the handle, which may refuse the operation. */
	if (kb_is_finished(items) && items->form != KB_TEXT)
		return 0;
	do {
		err = kb_call(filter, run, items);
		if (err == -EMSGSIZE)
			err = do_long(filter, items);
	} while (!err && !kb_is_finished(items));
	return err;
}

/* ---- Items that have to be folded or joined first ---- */

/* Put @count answers from @bits after those that @batch has. @bits must have a byte to spare. */
void kb_append_answers(struct kbloom_batch *batch, const u8 *bits, size_t count)
{
	u8 *to = batch->answers + batch->done / 8;
	unsigned int shift = batch->done % 8, pending = shift ? *to & ~(~0U << shift) : 0;
	size_t i;

	for (i = 0; i < DIV_ROUND_UP(shift + count, 8); i++) {
		pending |= bits[i] << shift;
		to[i] = pending;
		pending >>= 8;
	}
}

/**
 * struct some_keys - the keys of the next few items
 * @keys: their text
 * @count: how many there are
 * @offsets: where each starts, and the last ends
 * @done_sizes: the done_size of a text, once so many of them are done
 * @fields: of the key that is being made
 */
struct some_keys {
	struct kbloom_keys keys;
	size_t count;
	u32 offsets[KB_GATHERED_ITEMS + 1];
	size_t done_sizes[KB_GATHERED_ITEMS + 1];
	struct kbloom_item fields[];
};

static size_t width_of(const struct kb_items *items)
{
	return items->fields ? items->fields : 1;
}

static int find_fields(struct kbloom *filter, const struct kb_items *items, size_t width,
		       struct kbloom_item *fields)
{
	const struct bloom_column *column = &items->column;
	size_t i, first = items->batch.done * width;

	for (i = 0; i < width; i++) {
		u32 offset = column->offsets[first + i];
		u32 size = bloom_column_length(column, first + i);

		if ((u64)offset + size > column->size)
			return kb_refused(filter, items->batch.op, -EINVAL);
		fields[i] = (struct kbloom_item){ column->data + offset, size };
	}
	return 0;
}

/* Add the key of the next of @items to @some, unless that is a line to skip, and move past it. */
static int add_key(struct kbloom *filter, struct kb_items *items, struct some_keys *some)
{
	struct kbloom_batch *batch = &items->batch;
	size_t size = 0, width = width_of(items);
	int err = 0;

	if (items->form == KB_COLUMN) {
		err = find_fields(filter, items, width, some->fields);
	} else {
		struct bloom_item item = next_item(items, &size);

		some->fields[0] = (struct kbloom_item){ item.data, item.size };
	}
	if (err)
		return err;
	if (some->fields[0].size || !(batch->flags & KBLOOM_LINES)) {
		if ((bloom_op(batch->op) & BLOOM_ANSWERS) && batch->done / 8 >= batch->answers_size)
			return kb_refused(filter, batch->op, -ENOBUFS);
		err = kbloom_make_key(&some->keys, items->fold, some->fields, width);
		if (err)
			return err;
		some->offsets[++some->count] = some->keys.size;
		batch->done++;
	}
	batch->done_size += size;
	some->done_sizes[some->count] = batch->done_size;
	return 0;
}

/* Make keys from the next of @items. It fails only at the first, so those before go first. */
static int make_keys(struct kbloom *filter, struct kb_items items, struct some_keys *some)
{
	int err = 0;

	some->keys.size = 0;
	some->count = 0;
	some->offsets[0] = 0;
	some->done_sizes[0] = items.batch.done_size;
	while (!err && !kb_is_finished(&items) && some->count < KB_GATHERED_ITEMS &&
	       some->keys.size < KB_GATHERED_BYTES)
		err = add_key(filter, &items, some);
	return some->count ? 0 : err;
}

static int run_some_keys(struct kbloom *filter, struct kb_items *items, struct some_keys *some)
{
	u8 bits[KB_GATHERED_ITEMS / 8 + 1] = { };
	struct kbloom_batch *batch = &items->batch;
	struct kb_items ready = {
		.form = KB_COLUMN,
		.batch = { .op = batch->op, .answers = bits, .answers_size = sizeof(bits) },
		.column = { (u8 *)some->keys.text, some->keys.size, some->offsets, NULL,
			    some->count },
		.count = some->count,
		.fold = items->fold,
	};
	int err = run_ready(filter, &ready);

	if (ready.batch.done && (bloom_op(batch->op) & BLOOM_ANSWERS))
		kb_append_answers(batch, bits, ready.batch.done);
	batch->done += ready.batch.done;
	batch->done_size = some->done_sizes[ready.batch.done];
	items->fold = ready.fold;
	return err;
}

/* Do the rest of @items by their keys, for a filter that was last seen to have their fold. */
static int run_as_keys(struct kbloom *filter, struct kb_items *items)
{
	size_t width = width_of(items);
	struct some_keys *some = malloc(sizeof(*some) + width * sizeof(*some->fields));
	int err = 0, refolds = 0;

	if (!some)
		return kb_no_memory();
	some->keys = (struct kbloom_keys){ };
	while (!err && !kb_is_finished(items)) {
		err = make_keys(filter, *items, some) ?: run_some_keys(filter, items, some);
		if (err != KB_OTHER_FOLD)
			refolds = 0;
		else if (++refolds < MOST_REFOLDS)
			err = 0;
		else
			err = kb_fail(-ESTALE, "the fold of %s keeps changing", filter->name);
	}
	free(some->keys.text);
	free(some);
	return err;
}

/* Give @items the filter's fold. */
static int find_fold(struct kbloom *filter, struct kb_items *items)
{
	struct kb_items none = { KB_TEXT, { .op = KBLOOM_ASK }, .fold = UNKNOWN_FOLD };
	int err = run_ready(filter, &none);

	items->fold = none.fold;
	return err == KB_OTHER_FOLD ? 0 : err;
}

/* ---- Items as callers give them ---- */

static int run(struct kbloom *filter, struct kb_items *items)
{
	int err;

	/* A handle takes neither fields, nor a text whose items are all too long. */
	if (items->fields || items->batch.width > BLOOM_MAX_ITEM)
		return find_fold(filter, items) ?: run_as_keys(filter, items);
	err = run_ready(filter, items);
	/* An empty text is ready for any fold, and may still be refused. */
	if (err == KB_OTHER_FOLD && kb_is_finished(items))
		err = run_ready(filter, items);
	return err == KB_OTHER_FOLD ? run_as_keys(filter, items) : err;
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
static int run_counted(int (*how)(struct kbloom *filter, struct kb_items *items),
		       struct kbloom *filter, int op, struct kb_items *items, u8 *answers,
		       size_t *done)
{
	int err;

	items->batch.op = op;
	items->batch.answers = answers;
	items->batch.answers_size = answers ? DIV_ROUND_UP(items->count, 8) : 0;
	err = check_op(op) ?: how(filter, items);
	*done = items->batch.done;
	return err;
}

int kbloom_run_items(struct kbloom *filter, int op, const struct kbloom_item *array, size_t count,
		     unsigned char *answers, size_t *done)
{
	struct kb_items items = { KB_ARRAY, .array = array, .count = count };

	return run_counted(run, filter, op, &items, answers, done);
}

static struct kb_items items_of(const struct kbloom_column *column)
{
	return (struct kb_items){
		.form = KB_COLUMN,
		.column = { column->data ? column->data : "", column->size, column->offsets,
			    column->lengths, column->count },
		.count = column->count,
	};
}

int kbloom_run_column(struct kbloom *filter, int op, const struct kbloom_column *column,
		      unsigned char *answers, size_t *done)
{
	struct kb_items items = items_of(column);

	return run_counted(run, filter, op, &items, answers, done);
}

int kbloom_run_keys(struct kbloom *filter, int op, const struct kbloom_column *fields, size_t width,
		    unsigned char *answers, size_t *done)
{
	struct kb_items items = items_of(fields);

	*done = 0;
	if (!width || fields->count % width)
		return kb_fail(-EINVAL, "%zu fields make no keys of %zu", fields->count, width);
	items.count /= width;
	items.fields = width > 1 ? width : 0;
	return run_counted(run, filter, op, &items, answers, done);
}

int kbloom_run_folded(struct kbloom *filter, int op, const struct kbloom_column *column,
		      enum kbloom_fold fold, unsigned char *answers, size_t *done)
{
	struct kb_items items = items_of(column);
	int err;

	*done = 0;
	items.fold = fold;
	err = kb_check_fold(fold) ?: run_counted(run_ready, filter, op, &items, answers, done);
	if (err != KB_OTHER_FOLD)
		return err;
	return kb_fail(-ESTALE, "%s now has fold=%s, and these keys were made for fold=%s",
		       filter->name, bloom_fold_names[items.fold], bloom_fold_names[fold]);
}

/* Do one item that is too long, or is for a filter that was last seen to have this @fold. */
noinline int kb_run_one(struct kbloom *filter, int op, const void *item, size_t size, u32 fold)
{
	struct kb_items items = {
		KB_ARRAY, .array = &(struct kbloom_item){ item, size }, .count = 1, .fold = fold,
	};
	u8 answer = 0;
	size_t done;
	int err = run_counted(fold ? run_as_keys : run, filter, op, &items, &answer, &done);

	return err ? err : answer & 1;
}

struct kbloom_item kbloom_line_item(const void *line, size_t size)
{
	struct bloom_item item = { line, size };

	bloom_line_trim(&item);
	return (struct kbloom_item){ item.data, item.size };
}
