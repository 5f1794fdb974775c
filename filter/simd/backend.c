// SPDX-License-Identifier: GPL-2.0
/* The back ends, and all that must not be built for a CPU that may lack their features. */
#include "backend.h"

#ifdef CONFIG_X86_64
static bool avx2_usable(void)
{
	return boot_cpu_has(X86_FEATURE_AVX) && boot_cpu_has(X86_FEATURE_AVX2) &&
	       boot_cpu_has(X86_FEATURE_BMI1) && boot_cpu_has(X86_FEATURE_BMI2) &&
	       boot_cpu_has(X86_FEATURE_POPCNT);
}
#endif

/* The fastest last. */
static const struct bloom_backend backends[] = {
	{ "portable", NULL, false, &bloom_portable_stages },
#ifdef CONFIG_X86_64
	{ "avx2", avx2_usable, true, &bloom_avx2_stages },
#endif
};

const struct bloom_backend *bloom_backend __read_mostly = &backends[0];

/* The one of that @name, or with NULL the fastest. Returns NULL if this CPU has no such. */
const struct bloom_backend *bloom_backend_find(const char *name)
{
	size_t i;

	for (i = ARRAY_SIZE(backends); i--;)
		if ((!name || sysfs_streq(name, backends[i].name)) &&
		    (!backends[i].usable || backends[i].usable()))
			return &backends[i];
	return NULL;
}

void bloom_backend_begin(const struct bloom_backend *backend)
{
#ifdef CONFIG_X86_64
	if (backend->vector)
		kernel_fpu_begin();
#endif
}

/* Passes a stage's @result on. */
u32 bloom_backend_end(const struct bloom_backend *backend, u32 result)
{
#ifdef CONFIG_X86_64
	if (backend->vector)
		kernel_fpu_end();
#endif
	return result;
}
