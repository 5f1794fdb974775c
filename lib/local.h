/* SPDX-License-Identifier: GPL-2.0 */
/* Handles whose filter is in this process: private ones, and files of an exclusive writer. */
#ifndef KB_LOCAL_H
#define KB_LOCAL_H

#include "handle.h"

/* A private filter with the contents of @other, which has to pin a copy. Fails with NULL. */
struct kbloom *kb_private_from(struct kbloom *other);

/* Messages call the file at @path by its @name. Fails with NULL and errno. */
struct kbloom *kb_exclusive_open(const char *path, const char *name, bool wait);

/* Whether @handle is an exclusive writer that this process may commit. */
bool kb_is_exclusive(struct kbloom *handle);
/* These two are for such a handle. The second replaces its file even if nothing has changed. */
bool kb_exclusive_is_at(struct kbloom *handle, const char *path);
int kb_exclusive_rewrite(struct kbloom *handle);

#endif /* KB_LOCAL_H */
