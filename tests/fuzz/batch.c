// SPDX-License-Identifier: GPL-2.0
/* The batch ioctl's arguments against a model, and the same batch done in place. */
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

static void fuzz(struct input input)
{
	u8 mode = take(&input, 1);
	struct module *module = empty_module(mode & 1, mode & 2);
	struct bloom_batch_args args = { };
	struct bloom_stats before, after;
	u8 *items, *bits;
	long err;

	args.op = take(&input, 1);
	refused = args.op == BLOOM_DELETE && !(mode & 2);
	args.flags = take(&input, 1) % 3;
	args.separator = take(&input, 2) % 260;
	args.width = take(&input, 1) & 1 ? take(&input, 3) : 0;
	args.answers_size = take(&input, 2);
	args.items_size = take_text(&input, text);
	/* Of their exact sizes, for the sanitizer. */
	/* Pages are read in whole cache lines. */
	items = memcpy(aligned_alloc(64, ALIGN(args.items_size, 64)), text, args.items_size);
	bits = malloc(args.answers_size);
	args.items = (uintptr_t)items;
	args.answers = (uintptr_t)bits;

	before = module_stats(module);
	err = module_ioctl(module, BLOOM_IOC_BATCH, &args);
	after = module_stats(module);
	if (!err)
		check(&args, bits);
	assert(!err || !args.done);
	assert(args.done == (args.op == BLOOM_ADD ? after.adds - before.adds :
			     args.op == BLOOM_DELETE ? after.deletes - before.deletes :
			     after.queries - before.queries));
	if (!err)
		run_in_place(empty_module(mode & 1, mode & 2), &args);
	free(items);
	free(bits);
}
