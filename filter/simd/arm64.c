// SPDX-License-Identifier: GPL-2.0
/* Whether an arm64 CPU can run the vector code. This file itself uses no vector register. */
#include "backend.h"

static bool neon_usable(void)
{
	return cpu_have_named_feature(ASIMD);
}

const struct bloom_backend bloom_neon = { "neon", &bloom_neon_stages, neon_usable };
