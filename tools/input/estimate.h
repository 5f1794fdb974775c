/* SPDX-License-Identifier: GPL-2.0 */
/* How large a filter the input calls for, told before it is read. */
#ifndef INPUT_ESTIMATE_H
#define INPUT_ESTIMATE_H

#include <stdint.h>

#include "options.h"

/* The n for a growing filter that is made for this input. */
uint64_t estimate_items(const struct options *options);

#endif /* INPUT_ESTIMATE_H */
