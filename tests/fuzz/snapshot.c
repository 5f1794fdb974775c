// SPDX-License-Identifier: GPL-2.0
/* Snapshots with any header and blocks, mostly with right checksums. One that loads must work. */
#include "filter/snapshot.h"
#include "filter/stats.h"
#include "fuzz.h"
#include "kernel/memory.h"

#define MAX_BYTES	(1 << 20)

static u8 file[1 << 18] __aligned(8);

/* Blocks of @fill, with the input's own bytes over the first. */
static void forge_blocks(const struct bloom_header *header, struct input input, u8 fill)
{
	u64 loads[BLOOM_MAX_LAYERS], at, part;
	struct xxh64_state sum;
	u32 i;

	for (i = 0; i < header->state.count; i++) {
		struct bloom_shape shape = header->state.layers[i].shape;
		u8 *blocks = memset(file + header->offsets[i], fill,
				    bloom_shape_bytes(shape));

		memcpy(blocks, input.at, min_t(u64, input.size, bloom_shape_bytes(shape)));
		loads[i] = bloom_kinds[header->state.sizing.kind]->count(blocks, shape.blocks);
	}
	if (header->version == 1) {
		at = header->offsets[0];
		xxh64_reset(&sum, 0);
		xxh64_update(&sum, file, at - 8);
		xxh64_update(&sum, file + at, header->size - 8 - at);
		put_unaligned_le64(xxh64_digest(&sum), file + header->size - 8);
		return;
	}
	for (i = 0; i < header->state.count; i++) {
		__le64 *sums = (__le64 *)(file + header->sums[i]);

		for (part = 0; part < bloom_shape_parts(header->state.layers[i].shape); part++) {
			at = header->offsets[i] + part * BLOOM_PART;
			sums[part] = bloom_part_sum(header->version, header->seed, at, file + at);
		}
	}
	bloom_tail_write(header, loads, file + header->tail_offset);
}

/* What the header's checksum covers, by the version and the number of layers. */
static size_t summed_size(struct input input)
{
	if (input.size <= 12 || input.at[8] > 3)
		return BLOOM_SECTOR - 8;
	return 64 + 40 * min(input.at[12], BLOOM_MAX_LAYERS);
}

/* The input's head and records, with the checksums that a forger would give them. */
static struct input forge(struct input input, u8 fill)
{
	size_t summed = summed_size(input);
	size_t taken = min(input.size, summed);
	struct bloom_header header;
	struct bloom_why why;

	memset(file, 0, sizeof(file));
	memcpy(file, input.at, taken);
	put_unaligned_le64(xxh64(file, summed, 0), file + summed);
	if (bloom_header_read(&header, file, BLOOM_PART, &why) || header.size > sizeof(file))
		return (struct input){ file, BLOOM_PART };
	forge_blocks(&header, (struct input){ input.at + taken, input.size - taken }, fill);
	return (struct input){ file, header.size };
}

static struct bloom_table *read_table(struct input from, size_t most, bool tell_size,
				      bool check_only)
{
	struct bloom_allocator *alloc = check_only ? NULL : &bloom_kernel_allocator;
	struct bloom_loader *loader = bloom_loader_create(alloc, tell_size ? from.size : 0);
	struct bloom_why why = { };
	struct bloom_table *table;
	size_t at, size;

	for (at = 0; at < from.size; at += size) {
		void *space = bloom_loader_space(loader, &size);

		size = min(size, most);
		size = min(size, from.size - at);
		memcpy(space, from.at + at, size);
		if (bloom_loader_take(loader, size))
			break;
	}
	table = bloom_loader_finish(loader, &why);
	bloom_loader_destroy(loader);
	assert(!IS_ERR(table) || *why.text);
	return table;
}

/* Whatever the blocks hold, an item that is taken is found, and one that is deleted is not. */
static void use(struct bloom_filter *filter)
{
	const struct bloom_table *table = bloom_locked_table(filter);
	bool is_static = table->sizing.kind == BLOOM_KIND_STATIC;
	u8 item = 0;

	if (table->state->sealed || is_static)
		assert(bloom_filter_one(filter, BLOOM_OP_ADD, &item, 1) == -EROFS);
	bloom_filter_seal(filter, false);
	for (item = 0; item < 20 && !is_static; item++) {
		int result = bloom_filter_one(filter, BLOOM_OP_ADD, &item, 1);

		assert(result ? result == -ENOSPC :
				bloom_filter_one(filter, BLOOM_OP_ASK, &item, 1));
		if (item % 2 && !bloom_filter_one(filter, BLOOM_OP_DELETE, &item, 1))
			assert(!bloom_filter_one(filter, BLOOM_OP_ASK, &item, 1));
	}
}

/* Whatever the blocks hold, a batch gets the answers that single items do. */
static void ask(struct module *module)
{
	u8 items[256], answers[ARRAY_SIZE(items) / 8];
	struct bloom_batch_args args = {
		.op = BLOOM_ASK, .width = 1, .items = (uintptr_t)items, .items_size = sizeof(items),
		.answers = (uintptr_t)answers, .answers_size = sizeof(answers),
	};
	u32 i;

	for (i = 0; i < ARRAY_SIZE(items); i++)
		items[i] = i;
	assert(!module_ioctl(module, BLOOM_IOC_BATCH, &args) && args.done == ARRAY_SIZE(items));
	for (i = 0; i < ARRAY_SIZE(items); i++)
		assert(bloom_filter_one(module_filter(module), BLOOM_OP_ASK, &items[i], 1) ==
		       (answers[i / 8] >> i % 8 & 1));
}

static void fuzz(struct input input)
{
	static struct module *module;
	struct bloom_table *table;
	struct bloom_stats stats;
	struct bloom_why why;
	struct input saved;
	bool has_window;
	u8 mode, fill;

	/* These come last, so that a real snapshot is a good input. */
	if (input.size < 2)
		return;
	mode = input.at[--input.size];
	fill = input.at[--input.size];
	module = module ?: module_open("m=512", true, MAX_BYTES);
	if (mode % 8)
		input = forge(input, fill);
	table = read_table(input, mode * mode + 1, mode & 8, false);
	assert(PTR_ERR(table) == -ENOMEM ||
	       PTR_ERR_OR_ZERO(table) == PTR_ERR(read_table(input, SIZE_MAX, mode & 8, true)));
	if (IS_ERR(table))
		return;
	/* A window may move on between two questions. */
	has_window = table->sizing.window;
	bloom_filter_replace(module_filter(module), table);

	if (!has_window)
		ask(module);
	use(module_filter(module));
	table = read_table(input, SIZE_MAX, true, false);
	if (!IS_ERR(table)) {
		bloom_filter_merge(module_filter(module), table, true, &why);
		bloom_table_put(table);
	}
	stats = module_stats(module);
	assert(stats.bits_set <= stats.m && stats.bytes <= MAX_BYTES);
	saved = save(module);
	assert(!read_table(saved, SIZE_MAX, true, true));
	free((void *)saved.at);
}
