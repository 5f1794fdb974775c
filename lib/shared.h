/* SPDX-License-Identifier: GPL-2.0 */
/* Handles of a file that others may be using too. */
#ifndef KB_SHARED_H
#define KB_SHARED_H

#include "handle.h"

struct kbloom *kb_shared_open(const char *path, unsigned int flags);
struct kbloom *kb_shared_inner(struct kbloom *handle);

#endif /* KB_SHARED_H */
