/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a file that has been read to its end is still being written. */
#ifndef INPUT_GROWING_H
#define INPUT_GROWING_H

#include "source.h"

/* Whether @source, which has ended, is the end of a regular file to which more may come. */
bool source_may_grow(const struct source *source);

#endif /* INPUT_GROWING_H */
