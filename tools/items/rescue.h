/* SPDX-License-Identifier: GPL-2.0 */
/* Lines that were claimed and could not be written. */
#ifndef ITEMS_RESCUE_H
#define ITEMS_RESCUE_H

#include "selection.h"
#include "target.h"

/*
 * Take the unwritten items of @selections out of a filter that can delete. Returns false if it
 * refused any.
 */
bool rescue_take_back(const struct target *target, struct selection *const *selections, int count);

/*
 * Put the unwritten lines in a private file, and return its path as a new string. If that fails,
 * they go to standard error, and it returns NULL.
 */
char *rescue_keep(struct selection *const *selections, int count);

#endif /* ITEMS_RESCUE_H */
