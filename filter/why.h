/* SPDX-License-Identifier: GPL-2.0 */
/* The sentence that goes with an error. */
#ifndef BLOOM_WHY_H
#define BLOOM_WHY_H

#include "deps.h"

struct bloom_why {
	char text[200];
};

__printf(3, 4) int bloom_refuse(struct bloom_why *why, int err, const char *fmt, ...);

#endif /* BLOOM_WHY_H */
