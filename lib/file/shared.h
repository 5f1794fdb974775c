/* SPDX-License-Identifier: GPL-2.0 */
/* Handles of a file that others may be using too. */
#ifndef KB_SHARED_H
#define KB_SHARED_H

#include <kbloom.h>

/* As kbloom_open_file(), without KBLOOM_WRITE. */
struct kbloom *kb_shared_open(const char *path, unsigned int flags);

#endif /* KB_SHARED_H */
