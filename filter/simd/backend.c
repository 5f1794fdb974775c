// SPDX-License-Identifier: GPL-2.0
/* The choice between the back ends. */
#include "backend.h"

/* The fastest last. */
static const struct bloom_backend *const backends[] = {
	&bloom_portable,
#ifdef CONFIG_X86_64
	&bloom_avx2,
	&bloom_avx512,
#elif defined(__AARCH64EL__)
	&bloom_neon,
#endif
};

const struct bloom_backend *bloom_backend __read_mostly = &bloom_portable;

static bool is_harmful(const struct bloom_backend *backend)
{
	return backend->harmful && backend->harmful();
}

/* The back end of that @name, or with NULL the best. Returns NULL if this CPU cannot run it. */
const struct bloom_backend *bloom_backend_find(const char *name)
{
	size_t i;

	for (i = ARRAY_SIZE(backends); i--;) {
		const struct bloom_backend *backend = backends[i];

		if (backend->usable && !backend->usable())
			continue;
		if (name && sysfs_streq(name, backend->name))
			return backend;
		if (!name && !is_harmful(backend))
			return backend;
	}
	return NULL;
}
