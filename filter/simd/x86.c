// SPDX-License-Identifier: GPL-2.0
/* The way into the vector code of x86-64. This file itself is built for any such CPU. */
#include "backend.h"

static bool avx2_usable(void)
{
	return boot_cpu_has(X86_FEATURE_AVX) && boot_cpu_has(X86_FEATURE_AVX2) &&
	       boot_cpu_has(X86_FEATURE_BMI1) && boot_cpu_has(X86_FEATURE_BMI2) &&
	       boot_cpu_has(X86_FEATURE_POPCNT);
}

static void vector_begin(void)
{
	kernel_fpu_begin();
}

static void vector_end(void)
{
	kernel_fpu_end();
}

const struct bloom_backend bloom_avx2 = {
	"avx2", &bloom_avx2_stages, avx2_usable, vector_begin, vector_end,
};
