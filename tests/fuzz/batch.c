// SPDX-License-Identifier: GPL-2.0
/* The batch ioctl's arguments, against a model. */
#include "fuzz.h"

static u8 text[MAX_TEXT];
static struct set set;

/* Walk the items that the call says it did. */
static void check(const struct bloom_batch_args *args, const u8 *bits)
{
	const u8 *item = text, *end = text + args->done_size, *next;
	u64 count = 0;

	set_clear(&set);
	for (; item < end; item = next + !args->width) {
		size_t length;
		bool answer;

		next = args->width ? item + args->width : memchr(item, args->separator, end - item);
		assert(next ? next <= end : args->done_size == args->items_size);
		next = next ?: end;
		length = next - item;
		length -= args->flags && args->separator == '\n' && length && next[-1] == '\r';
		if (args->flags && !length)
			continue;
		assert(length <= BLOOM_MAX_ITEM);
		answer = set_do(&set, args->op, item, length);
		assert(args->op == BLOOM_ADD || answer == (bits[count / 8] >> count % 8 & 1));
		count++;
	}
	assert(count == args->done);
	assert(args->done_size == args->items_size || args->items_size > BLOOM_MAX_ITEM ||
	       (args->op != BLOOM_ADD && args->done == args->answers_size * 8));
}

static void fuzz(struct input input)
{
	struct module *module = empty_module(take(&input, 1) & 1);
	struct bloom_batch_args args = { };
	struct bloom_stats before, after;
	u8 *items, *bits;
	long err;

	args.op = take(&input, 1);
	args.flags = take(&input, 1) % 3;
	args.separator = take(&input, 2) % 260;
	args.width = take(&input, 1) & 1 ? take(&input, 3) : 0;
	args.answers_size = take(&input, 2);
	args.items_size = take_text(&input, text);
	/* Of their exact sizes, for the sanitizer. */
	/* A scan reads whole cache lines. */
	items = memcpy(aligned_alloc(64, ALIGN(args.items_size, 64)), text, args.items_size);
	bits = malloc(args.answers_size);
	args.items = (uintptr_t)items;
	args.answers = (uintptr_t)bits;

	bloom_filter_stats(module_filter(module), &before);
	err = module_ioctl(module, BLOOM_IOC_BATCH, &args);
	bloom_filter_stats(module_filter(module), &after);
	if (!err)
		check(&args, bits);
	assert(!err || !args.done);
	assert(args.done == (args.op == BLOOM_ADD ? after.adds - before.adds :
			     after.queries - before.queries));
	free(items);
	free(bits);
}
