/* SPDX-License-Identifier: GPL-2.0 */
/* Waiting for the wall clock, by which a windowed snapshot ages. */
#ifndef KEEP_CLOCK_H
#define KEEP_CLOCK_H

#include <stdbool.h>

/* Whether a time service vouches for it. */
bool clock_is_synchronized(void);

/* Wait until that is so, or somebody sets it. Returns false if that takes over @seconds. */
bool clock_wait(unsigned int seconds);

#endif /* KEEP_CLOCK_H */
