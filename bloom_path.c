// SPDX-License-Identifier: GPL-2.0
/* Runs each stage of a batch on the vector path or on the portable one. */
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

void bloom_batch_hash(struct bloom_batch *batch, struct bloom_key key)
{
	const siphash_key_t sipkey = { { key.seed, ~key.seed } };
	bool lanes = key.hash == BLOOM_JHASH && batch->padded;
	u32 i;

	if (lanes && !RUN_STAGE(batch->vector, jhash, batch, key.seed))
		return;
	for (i = 0; i < batch->count; i++) {
		const u8 *item = batch->text + batch->start[i];

		if (key.hash == BLOOM_SIPHASH)
			batch->hash[i] = siphash(item, batch->length[i], &sipkey);
		else if (!lanes || batch->length[i] > BLOOM_LANE_BYTES)
			batch->hash[i] = bloom_jhash(item, batch->length[i], key.seed);
	}
}

/* Set @marks[i] to @mark if item i of @span is in @array. Leave the others as they are. */
void bloom_array_ask(const struct bloom_array *array, const struct bloom_span *span, u8 *marks,
		     u8 mark)
{
	u32 i, count = RUN_STAGE(span->batch->vector, sift, array, span);
	const u16 *found = span->batch->found;

	if (count == span->count)
		memset(marks, mark, count);
	else
		for (i = 0; i < count; i++)
			marks[found[i]] = mark;
}

u32 bloom_array_add(struct bloom_array *array, const struct bloom_span *span, const u8 *write)
{
	return RUN_STAGE(span->batch->vector, set, array, span, write);
}
