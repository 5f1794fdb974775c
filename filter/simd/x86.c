// SPDX-License-Identifier: GPL-2.0
/* Which vector code an x86-64 CPU can run. This file itself is built for any such CPU. */
#include "backend.h"

static bool avx2_usable(void)
{
	return boot_cpu_has(X86_FEATURE_AVX) && boot_cpu_has(X86_FEATURE_AVX2) &&
	       boot_cpu_has(X86_FEATURE_BMI1) && boot_cpu_has(X86_FEATURE_BMI2) &&
	       boot_cpu_has(X86_FEATURE_POPCNT);
}

static bool avx512_usable(void)
{
	return avx2_usable() && cpu_has_xfeatures(XFEATURE_MASK_AVX512, NULL) &&
	       boot_cpu_has(X86_FEATURE_AVX512F) && boot_cpu_has(X86_FEATURE_AVX512BW) &&
	       boot_cpu_has(X86_FEATURE_AVX512DQ) && boot_cpu_has(X86_FEATURE_AVX512VL) &&
	       boot_cpu_has(X86_FEATURE_AVX512CD);
}

/*
 * Intel's CPUs from Skylake to Ice Lake and Tiger Lake slow their clock after 512-bit
 * work, at the cost of other programs. None of them has both of these features, and
 * all from Sapphire Rapids and AMD's Zen 4 on do.
 */
static bool avx512_slows_clock(void)
{
	return !boot_cpu_has(X86_FEATURE_AVX512_BF16) || !boot_cpu_has(X86_FEATURE_AVX512_VBMI2);
}

const struct bloom_backend bloom_avx2 = { "avx2", &bloom_avx2_stages, avx2_usable };
const struct bloom_backend bloom_avx512 = {
	"avx512", &bloom_avx512_stages, avx512_usable, avx512_slows_clock,
};
