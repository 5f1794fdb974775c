/* SPDX-License-Identifier: GPL-2.0 */
/* What the fuzzers share: reading their input, and an exact set to compare a filter with. */
#ifndef FUZZ_H
#define FUZZ_H

#include "filter/item.h"
#include "module.h"

#define MAX_TEXT	(3 << 20)
#define MAX_ITEMS	(1 << 15)

struct input {
	const u8 *at;
	size_t size;
};

static void fuzz(struct input input);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	fuzz((struct input){ data, size });
	return 0;
}

/* Up to 8 bytes, and zeros once the input has run out. */
static inline u64 take(struct input *input, size_t size)
{
	u64 value = 0;

	size = min(size, input->size);
	memcpy(&value, input->at, size);
	input->at += size;
	input->size -= size;
	return value;
}

/*
 * The rest of the input, in which "\xfe" N B repeats the last B % 32 + 1 bytes
 * until they take up N^2 / 4, "\xfd\xfd" N is nearly BLOOM_MAX_ITEM bytes, and
 * "\xfc" B F N is 8 N lines: each the byte B and a number, from 8 F on.
 */
static inline size_t take_text(struct input *input, u8 *text)
{
	size_t size = 0, count, back, number;

	while (input->size && size < 20000 + (size > BLOOM_MAX_ITEM / 2) * BLOOM_MAX_ITEM) {
		u8 byte = take(input, 1);

		if (byte == 0xfe) {
			count = take(input, 1);
			back = take(input, 1) % 32 + 1;
			for (count = count * count / 4; count-- && back <= size; size++)
				text[size] = text[size - back];
		} else if (byte == 0xfd && size < 20000 && take(input, 1) == 0xfd) {
			count = BLOOM_MAX_ITEM - take(input, 1);
			memset(text + size, 'x', count);
			size += count;
		} else if (byte == 0xfc) {
			byte = take(input, 1);
			number = 8 * take(input, 1);
			for (count = 8 * take(input, 1); count--;)
				size += sprintf((char *)text + size, "%c%zu\n", byte, number++);
		} else {
			text[size++] = byte;
		}
	}
	return size;
}

struct set {
	struct input slots[4 * MAX_ITEMS];
	bool present[4 * MAX_ITEMS];
	u32 used[2 * MAX_ITEMS], count;
};

static inline void set_clear(struct set *set)
{
	while (set->count)
		set->slots[set->used[--set->count]].at = NULL;
}

/* Returns the answer. */
static inline bool set_do(struct set *set, u8 op, const u8 *item, size_t size)
{
	u32 i = xxh64(item, size, 0) % ARRAY_SIZE(set->slots);
	bool had;

	while (set->slots[i].at &&
	       (set->slots[i].size != size || memcmp(set->slots[i].at, item, size)))
		i = (i + 1) % ARRAY_SIZE(set->slots);
	if (!set->slots[i].at) {
		set->slots[i] = (struct input){ item, size };
		set->present[i] = false;
		set->used[set->count++] = i;
	}
	had = set->present[i];
	if (op != BLOOM_ASK)
		set->present[i] = op != BLOOM_DELETE;
	return had;
}

static inline bool is_answered(u8 op)
{
	return op == BLOOM_ASK || op == BLOOM_CLAIM;
}

/* What the manual says is left of a line of text. */
static inline struct input trimmed(const u8 *line, size_t size)
{
	for (; size >= 3 && !memcmp(line, "\xef\xbb\xbf", 3); size -= 3)
		line += 3;
	return (struct input){ line, size - (size && line[size - 1] == '\r') };
}

/* An empty filter that soon has to grow, on the vector path or the portable one. */
static inline struct module *empty_module(bool vector, bool deletes)
{
	static struct module *modules[2][2];
	struct module **module = &modules[vector][deletes];
	struct bloom_why why;

	*module = *module ?: module_open(deletes ? "n=1 kind=fingerprint seed=1" :
						   "n=2000 p=1e-9 seed=1", vector, 1 << 26);
	assert(!bloom_filter_clear(module_filter(*module), &why));
	return *module;
}

/* The caller frees ->at. */
static inline struct input save(struct module *module)
{
	struct bloom_saver *saver = bloom_filter_save(module_filter(module));
	struct input saved = { malloc(saver->header.size) };
	const void *piece;
	size_t size;

	while ((piece = bloom_saver_next(saver, &size)) && size) {
		memcpy((u8 *)saved.at + saved.size, piece, size);
		saved.size += size;
	}
	assert(saved.size == saver->header.size);
	bloom_saver_destroy(saver);
	return saved;
}

#endif /* FUZZ_H */
