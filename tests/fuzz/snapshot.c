// SPDX-License-Identifier: GPL-2.0
/* Snapshots with any header, and mostly with right checksums. One that loads must then work. */
#include "fuzz.h"

static u8 file[1 << 18];

/* The input's header, then bits that are all @fill. */
static size_t forge(struct input *input, u8 fill)
{
	const struct bloom_snapshot_head *head = (void *)file;
	const struct bloom_snapshot_layer *layers = (void *)(head + 1);
	size_t i, header, bits = 0;
	struct xxh64_state sum;

	memset(file, 0, sizeof(*head) + BLOOM_MAX_LAYERS * sizeof(*layers));
	memcpy(file, input->at, min(input->size, sizeof(file)));
	header = sizeof(*head) + min(head->layers, BLOOM_MAX_LAYERS + 0U) * sizeof(*layers);
	for (i = 0; i < min(head->layers, BLOOM_MAX_LAYERS + 0U); i++)
		bits += (size_t)layers[i].blocks * BLOOM_BLOCK_BYTES;
	bits = min(bits, sizeof(file) / 2);
	memset(file + header + 8, fill, bits);

	xxh64_reset(&sum, 0);
	xxh64_update(&sum, file, header);
	*(u64 *)(file + header) = xxh64_digest(&sum);
	xxh64_update(&sum, file + header + 8, bits);
	*(u64 *)(file + header + 8 + bits) = xxh64_digest(&sum);
	return header + bits + 16;
}

static bool load(struct module *module, struct input from, size_t piece, bool tell_size)
{
	struct bloom_snapshot *snapshot = bloom_snapshot_load(tell_size ? from.size : 0);
	struct bloom_why why = { };
	struct bloom_table *table;
	size_t at;

	for (at = 0; at < from.size; at += piece)
		bloom_snapshot_write(snapshot, &(struct iov_iter){ (u8 *)from.at + at,
								   min(piece, from.size - at) });
	table = bloom_snapshot_take(snapshot, &why);
	bloom_snapshot_destroy(snapshot);
	assert(!IS_ERR(table) || *why.text);
	if (!IS_ERR(table))
		bloom_filter_replace(module_filter(module), table, false);
	return !IS_ERR(table);
}

static void fuzz(struct input input)
{
	static struct module *module;
	struct bloom_stats stats;
	struct input saved;
	char answers[8];
	u8 mode, fill;

	/* These come last, so that a real snapshot is a good input. */
	if (input.size < 2)
		return;
	mode = input.at[--input.size];
	fill = input.at[--input.size];
	module = module ?: module_open("m=512", true, 1 << 20);
	if (mode % 8)
		input = (struct input){ file, forge(&input, fill) };
	if (!load(module, input, mode * mode + 1, mode & 8))
		return;

	assert(module_write(module, "+a\n?a\n", 6) == 6);
	assert(module_read(module, answers, sizeof(answers)) == 2 && *answers == '1');
	bloom_filter_stats(module_filter(module), &stats);
	assert(stats.bits_set <= stats.sizing.m && stats.bytes <= 1 << 20);
	saved = save(module);
	assert(load(module, saved, saved.size, true) || stats.bytes > 1 << 19);
	free((void *)saved.at);
}
