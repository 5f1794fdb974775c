/* SPDX-License-Identifier: GPL-2.0 */
/* The list of all handles, which keeps them usable in a child. */
#ifndef KB_FORK_H
#define KB_FORK_H

#include "sort.h"

void kb_enlist(struct kbloom *handle);
void kb_delist(struct kbloom *handle);

#endif /* KB_FORK_H */
