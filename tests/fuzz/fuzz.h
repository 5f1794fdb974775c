/* SPDX-License-Identifier: GPL-2.0 */
/* What the fuzzers share: reading their input, and an exact set to compare a filter with. */
#ifndef FUZZ_H
#define FUZZ_H

#include "bloom_snapshot.h"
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
 * until they take up N^2 / 4, and "\xfd\xfd" N is nearly BLOOM_MAX_ITEM bytes.
 */
static inline size_t take_text(struct input *input, u8 *text)
{
	size_t size = 0, count, back;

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
		} else {
			text[size++] = byte;
		}
	}
	return size;
}

struct set {
	struct input slots[4 * MAX_ITEMS];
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

	for (; set->slots[i].at; i = (i + 1) % ARRAY_SIZE(set->slots))
		if (set->slots[i].size == size && !memcmp(set->slots[i].at, item, size))
			return true;
	if (op != BLOOM_ASK) {
		set->slots[i] = (struct input){ item, size };
		set->used[set->count++] = i;
	}
	return false;
}

/* An empty filter, on the vector path or the portable one. */
static inline struct module *empty_module(bool vector)
{
	static struct module *modules[2];
	struct bloom_why why;

	modules[vector] = modules[vector] ?: module_open("n=2000 p=1e-9 seed=1", vector, 1 << 26);
	assert(!bloom_filter_clear(module_filter(modules[vector]), &why));
	return modules[vector];
}

/* The caller frees ->at. */
static inline struct input save(struct module *module)
{
	struct bloom_snapshot *snapshot = bloom_snapshot_save(module_filter(module));
	struct input saved = { malloc(snapshot->size), snapshot->size };

	assert(bloom_snapshot_read(snapshot, &(struct iov_iter){ (u8 *)saved.at, saved.size }) ==
	       saved.size);
	bloom_snapshot_destroy(snapshot);
	return saved;
}

#endif /* FUZZ_H */
