// SPDX-License-Identifier: GPL-2.0
/* The choice between the back ends. */
#include "backend.h"

/* The fastest last. */
static const struct bloom_backend *const backends[] = {
	&bloom_portable,
#ifdef CONFIG_X86_64
	&bloom_avx2,
#endif
};

const struct bloom_backend *bloom_backend __read_mostly = &bloom_portable;

/* The one of that @name, or with NULL the fastest. Returns NULL if this CPU has no such. */
const struct bloom_backend *bloom_backend_find(const char *name)
{
	size_t i;

	for (i = ARRAY_SIZE(backends); i--;)
		if ((!name || sysfs_streq(name, backends[i]->name)) &&
		    (!backends[i]->usable || backends[i]->usable()))
			return backends[i];
	return NULL;
}
