// SPDX-License-Identifier: GPL-2.0
/* The batch and column ioctls against a model, and the same batch done in place. */
#include "filter/stream.h"
#include "fuzz.h"

static u8 text[MAX_TEXT];
static struct set set;
/* The filter cannot do the operation, so a call gets past empty lines at most. */
static bool refused;

/* Walk the items that the call says it did. */
static void check(const struct bloom_batch_args *args, const u8 *bits)
{
	const u8 *item = text, *end = text + args->done_size, *next;
	u64 count = 0;

	set_clear(&set);
	for (; item < end; item = next + !args->width) {
		struct input own;
		bool answer;

		next = args->width ? item + args->width : memchr(item, args->separator, end - item);
		assert(next ? next <= end : args->done_size == args->items_size);
		next = next ?: end;
		own = (struct input){ item, next - item };
		if (args->flags && args->separator == '\n')
			own = trimmed(own.at, own.size);
		if (args->flags && !own.size)
			continue;
		assert(own.size <= BLOOM_MAX_ITEM);
		answer = set_do(&set, args->op, own.at, own.size);
		assert(!is_answered(args->op) || answer == (bits[count / 8] >> count % 8 & 1));
		count++;
	}
	assert(count == args->done && !(refused && count));
	assert(args->done_size == args->items_size || args->items_size > BLOOM_MAX_ITEM ||
	       refused || (is_answered(args->op) && args->done == args->answers_size * 8));
}

struct bits {
	struct bloom_sink sink;
	u8 *bytes;
	size_t room, done;
};

static int reserve(struct bloom_sink *sink, u32 count)
{
	struct bits *bits = container_of(sink, struct bits, sink);

	return min_t(size_t, count, bits->room - bits->done);
}

static void put(struct bloom_sink *sink, const u8 *answers, u32 count)
{
	struct bits *bits = container_of(sink, struct bits, sink);

	bloom_pack_answers(bits->bytes, SIZE_MAX, bits->done, answers, count);
	bits->done += count;
}

/* As the library does it. It must get as far as the ioctl did. */
static void run_in_place(struct module *module, const struct bloom_batch_args *args)
{
	struct bits bits = { { reserve, put }, (u8 *)args->answers, args->answers_size * 8 };
	struct bloom_format format;
	struct bloom_stream stream;
	size_t done;

	assert(!bloom_format_init(&format, args));
	bloom_stream_init(&stream, module_filter(module), &bits.sink, format);
	bloom_stream_run(&stream, (u8 *)args->items, args->items_size, &done);
	assert(stream.items == args->done && done == args->done_size);
	bloom_stream_destroy(&stream);
	check(args, bits.bytes);
}

/* How many items the filter has counted for @op. */
static u64 traffic(struct module *module, u32 op)
{
	struct bloom_stats stats = module_stats(module);

	if (op == BLOOM_ADD)
		return stats.adds;
	return op == BLOOM_DELETE ? stats.deletes : stats.queries;
}

/* Walk the items as the column ioctl should. Returns the error of the first that is not done. */
static int check_column(const struct bloom_column_args *args, const u32 *offsets,
			const u32 *lengths, const u8 *bits)
{
	int err = 0;
	u64 i;

	set_clear(&set);
	for (i = 0; i < args->count; i++) {
		u32 length = lengths ? lengths[i] : offsets[i + 1] - offsets[i];
		bool answer;

		if (!bloom_op(args->op) || (u64)offsets[i] + length > args->data_size)
			err = -EINVAL;
		else if (length > BLOOM_MAX_ITEM)
			err = -EMSGSIZE;
		else if (refused)
			err = -EOPNOTSUPP;
		else if (is_answered(args->op) && i == args->answers_size * 8)
			err = -ENOBUFS;
		if (err)
			break;
		answer = set_do(&set, args->op, text + offsets[i], length);
		assert(!is_answered(args->op) || answer == (bits[i / 8] >> i % 8 & 1));
	}
	assert(i == args->done);
	return err;
}

/*
 * The input gives up to four groups of items. Each has a first offset, a step to the next,
 * which may be backwards, a length and a count. The text follows.
 */
static void fuzz_column(struct module *module, u8 op, bool has_lengths, struct input input)
{
	static u32 offsets[MAX_ITEMS + 1], lengths[MAX_ITEMS];
	struct bloom_column_args args = { .op = op, .answers_size = take(&input, 2) };
	u32 groups = 1 + take(&input, 1) % 4, *own_offsets, *own_lengths = NULL;
	u64 before = traffic(module, op);
	size_t offsets_size;
	u8 *data, *bits;
	int err, wanted;

	while (groups--) {
		u32 offset = take(&input, 3), step = (int16_t)take(&input, 2);
		u32 length = take(&input, 3), count = take(&input, 2) % (MAX_ITEMS / 4);

		/* Many long items would only make the run slow. */
		count = min(count, 1 + 2 * BLOOM_MAX_ITEM / (length + 1));
		for (; count--; offset += step) {
			offsets[args.count] = offset;
			lengths[args.count++] = length;
		}
		offsets[args.count] = offset;
	}
	args.data_size = take_text(&input, text);
	/* Each has its exact size, so that the sanitizer sees a read past its end. */
	offsets_size = (has_lengths ? args.count : args.count + 1) * sizeof(u32);
	own_offsets = memcpy(malloc(offsets_size), offsets, offsets_size);
	if (has_lengths)
		own_lengths = memcpy(malloc(offsets_size), lengths, offsets_size);
	data = memcpy(malloc(args.data_size), text, args.data_size);
	bits = malloc(args.answers_size);
	args.offsets = (uintptr_t)own_offsets;
	args.lengths = (uintptr_t)own_lengths;
	args.data = (uintptr_t)data;
	args.answers = (uintptr_t)bits;

	err = module_ioctl(module, BLOOM_IOC_COLUMN, &args);
	wanted = check_column(&args, own_offsets, own_lengths, bits);
	if (args.done)
		assert(!err);
	else
		assert(err == (bloom_op(op) ? wanted : -EINVAL));
	assert(args.done == traffic(module, op) - before);
	free(own_offsets);
	free(own_lengths);
	free(data);
	free(bits);
}

static void fuzz(struct input input)
{
	u8 mode = take(&input, 1);
	struct module *module = empty_module(mode & 1, mode & 2);
	struct bloom_batch_args args = { };
	u8 *items, *bits;
	u64 before;
	long err;

	args.op = take(&input, 1);
	refused = args.op == BLOOM_DELETE && !(mode & 2);
	if (mode & 4) {
		fuzz_column(module, args.op, mode & 8, input);
		return;
	}
	args.flags = take(&input, 1) % 3;
	args.separator = take(&input, 2) % 260;
	args.width = take(&input, 1) & 1 ? take(&input, 3) : 0;
	args.answers_size = take(&input, 2);
	args.items_size = take_text(&input, text);
	/* The sanitizer sees exact sizes, except that the items are read in whole cache lines. */
	items = memcpy(aligned_alloc(64, ALIGN(args.items_size, 64)), text, args.items_size);
	bits = malloc(args.answers_size);
	args.items = (uintptr_t)items;
	args.answers = (uintptr_t)bits;

	before = traffic(module, args.op);
	err = module_ioctl(module, BLOOM_IOC_BATCH, &args);
	if (!err)
		check(&args, bits);
	assert(!err || !args.done);
	assert(args.done == traffic(module, args.op) - before);
	if (!err)
		run_in_place(empty_module(mode & 1, mode & 2), &args);
	free(items);
	free(bits);
}
