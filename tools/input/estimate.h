/* SPDX-License-Identifier: GPL-2.0 */
/* How many lines the input has, told before it is read. */
#ifndef INPUT_ESTIMATE_H
#define INPUT_ESTIMATE_H

#include <stdint.h>

#include "options.h"

/* The n of a growing filter that is made for this input: about its lines, from 1M to @most. */
uint64_t estimate_items(const struct options *options, uint64_t most);

#endif /* INPUT_ESTIMATE_H */
