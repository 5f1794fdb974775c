/* SPDX-License-Identifier: GPL-2.0 */
/* Saving a kept filter over the snapshot that it descends from, and over no other. */
#ifndef KEEP_CHECKPOINT_H
#define KEEP_CHECKPOINT_H

#include "state.h"

int run_checkpoint(const struct options *options);

/* Give a kept filter that has no snapshot its first one, of which @target is then the heir. */
void save_first_snapshot(const struct kept *kept, const struct target *target);

#endif /* KEEP_CHECKPOINT_H */
