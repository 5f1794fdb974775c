/* SPDX-License-Identifier: GPL-2.0 */
/* The two builds of the stages, and the choice between them. */
#ifndef BLOOM_PATH_H
#define BLOOM_PATH_H

#include "bloom_batch.h"

#define BLOOM_DECLARE_STAGES(path)								\
bool path##_scan(const struct bloom_piece *piece, u8 separator);				\
bool path##_split(struct bloom_batch *batch, const struct bloom_format *format,			\
		  struct bloom_cursor *cursor);							\
bool path##_jhash(struct bloom_batch *batch, u64 seed);						\
bool path##_test(const struct bloom_array *array, u32 probe, const struct bloom_span *span,	\
		 u8 *in);									\
u32 path##_set(struct bloom_array *array, u32 probe, const struct bloom_span *span,		\
	       const u8 *ops, u8 *answer);							\
u32 path##_drop_adds(struct bloom_batch *batch, u32 *adds)

BLOOM_DECLARE_STAGES(bloom_portable);
BLOOM_DECLARE_STAGES(bloom_avx2);

#ifdef CONFIG_X86_64
#include <asm/cpufeature.h>
#include <asm/fpu/api.h>

static inline bool bloom_avx2_usable(void)
{
	return boot_cpu_has(X86_FEATURE_AVX) && boot_cpu_has(X86_FEATURE_AVX2) &&
	       boot_cpu_has(X86_FEATURE_BMI1) && boot_cpu_has(X86_FEATURE_BMI2) &&
	       boot_cpu_has(X86_FEATURE_POPCNT);
}

/* Preemption is off for one stage of one batch, and no longer. */
#define bloom_run_stage(batch, name, ...) ({					\
	typeof(bloom_portable_##name(__VA_ARGS__)) __result;			\
										\
	if ((batch)->vector) {							\
		kernel_fpu_begin();						\
		__result = bloom_avx2_##name(__VA_ARGS__);			\
		kernel_fpu_end();						\
	} else {								\
		__result = bloom_portable_##name(__VA_ARGS__);			\
	}									\
	__result;								\
})
#else
static inline bool bloom_avx2_usable(void)
{
	return false;
}

#define bloom_run_stage(batch, name, ...) bloom_portable_##name(__VA_ARGS__)
#endif

#endif /* BLOOM_PATH_H */
