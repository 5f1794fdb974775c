// SPDX-License-Identifier: GPL-2.0
/* Runs each stage of a batch on the vector path or the portable one; and what both share. */
#include <linux/siphash.h>

#include "bloom_batch.h"

bool bloom_avx2_on __ro_after_init;

#ifdef CONFIG_X86_64
#include <asm/cpufeature.h>
#include <asm/fpu/api.h>

bool bloom_avx2_usable(void)
{
	return boot_cpu_has(X86_FEATURE_AVX) && boot_cpu_has(X86_FEATURE_AVX2) &&
	       boot_cpu_has(X86_FEATURE_BMI1) && boot_cpu_has(X86_FEATURE_BMI2) &&
	       boot_cpu_has(X86_FEATURE_POPCNT);
}

/* Preemption is off for one stage of one batch, and no longer. */
#define RUN_STAGE(vector, name, ...) ({						\
	typeof(bloom_portable_##name(__VA_ARGS__)) __result;			\
										\
	if (vector) {								\
		kernel_fpu_begin();						\
		__result = bloom_avx2_##name(__VA_ARGS__);			\
		kernel_fpu_end();						\
	} else {								\
		__result = bloom_portable_##name(__VA_ARGS__);			\
	}									\
	__result;								\
})
#else
bool bloom_avx2_usable(void)
{
	return false;
}

#define RUN_STAGE(vector, name, ...) bloom_portable_##name(__VA_ARGS__)
#endif

bool bloom_batch_split(struct bloom_batch *batch, const struct bloom_format *format,
		       struct bloom_cursor *cursor)
{
	return RUN_STAGE(batch->vector, split, batch, format, cursor);
}

/* By rounds of the hash, and more coarsely for long items. The last is too long for a lane. */
#define LENGTH_CLASSES	(32 + BLOOM_LANE_BYTES / 128 + 1)

static u8 length_class(u32 length)
{
	u32 last = min(length - !!length, BLOOM_LANE_BYTES + 0U);

	return min(last / 12, 32 + last / 128);
}

/*
 * Copy the items to @start and @length, shortest first, and list where each
 * came from. Returns how many of them fit in a lane.
 */
u32 bloom_batch_sort(struct bloom_batch *batch, u32 *start, u32 *length)
{
	const u32 *from = batch->start, *lengths = batch->length;
	u16 next[LENGTH_CLASSES + 1] = { }, *order = batch->list;
	u32 i, fitting, count = batch->count;
	u8 *class = batch->age;

	for (i = 0; i < count; i++) {
		class[i] = length_class(lengths[i]);
		next[class[i] + 1]++;
	}
	for (i = 1; i < LENGTH_CLASSES; i++)
		next[i] += next[i - 1];
	fitting = next[LENGTH_CLASSES - 1];
	for (i = 0; i < count; i++) {
		u32 to = next[class[i]]++;

		order[to] = i;
		start[to] = from[i];
		length[to] = lengths[i];
	}
	return fitting;
}

/* @next, if given, is a probe that the batch will meet. It need not be valid any longer. */
void bloom_batch_hash(struct bloom_batch *batch, struct bloom_key key,
		      const struct bloom_probe *next)
{
	bool lanes = key.hash == BLOOM_JHASH && batch->padded && batch->count > 1;
	const siphash_key_t sipkey = { { key.seed, ~key.seed } };
	u32 i;

	if (lanes && !RUN_STAGE(batch->vector, jhash, batch, key.seed, next))
		return;
	for (i = 0; i < batch->count; i++) {
		const u8 *item = batch->text + batch->start[i];
		u32 length = batch->length[i];
		u64 hash;

		if (lanes && length <= BLOOM_LANE_BYTES)
			continue;
		hash = key.hash == BLOOM_JHASH ? bloom_jhash(item, length, key.seed,
							     batch->padded) :
						 siphash(item, length, &sipkey);
		batch->hash[0][i] = upper_32_bits(hash);
		batch->hash[1][i] = lower_32_bits(hash);
	}
}

/*
 * Salts come from a congruential generator. The layer at @index takes its own
 * stretch of them, and so errs on other items than the rest.
 */
void bloom_array_init(struct bloom_array *array, u64 *words, struct bloom_shape shape, u32 index)
{
	const u64 multiplier = 0xf1357aea2e62a9c5ULL;
	u64 state = int_pow(multiplier, index * ARRAY_SIZE(array->probe) * 4);
	u32 i, j, word;

	*array = (struct bloom_array){ words, shape, bloom_shape_probes(shape) };
	for (i = 0; i < array->probes; i++) {
		struct bloom_probe *probe = &array->probe[i];

		probe->words = words;
		probe->blocks = shape.blocks;
		for (j = 0; j < ARRAY_SIZE(probe->salt); j++)
			probe->salt[j] = upper_32_bits(state *= multiplier) | 1;
		for (j = 0; j < ARRAY_SIZE(probe->unused); j++)
			for (word = 0; word < 4; word++)
				if ((j + word) % BLOOM_LANES >= bloom_shape_probe_bits(shape, i))
					probe->unused[j] |= BLOOM_NO_PLACE << 8 * word;
	}
}

bool bloom_array_ask(const struct bloom_array *array, const struct bloom_span *span, u8 *in)
{
	return RUN_STAGE(span->batch->vector, test, array, span, in);
}

/* Set @marks[i] to @mark if item i of @span is in @array. Leave the others as they are. */
void bloom_array_mark(const struct bloom_array *array, const struct bloom_span *span, u8 *marks,
		      u8 mark)
{
	u32 i, count = span->count;
	u8 *in = span->batch->in;

	if (!bloom_array_ask(array, span, in))
		return;
	for (i = 0; i + 8 <= count; i += 8) {
		u64 eight = get_unaligned_le64(in + i);

		put_unaligned_le64((get_unaligned_le64(marks + i) & ~(eight * 0xff)) | eight * mark,
				   marks + i);
	}
	for (; i < count; i++)
		marks[i] = (marks[i] & (in[i] - 1)) | in[i] * mark;
}

u32 bloom_array_add(struct bloom_array *array, const struct bloom_span *span, const u8 *ops,
		    u8 *answer)
{
	return RUN_STAGE(span->batch->vector, set, array, span, ops, answer);
}
