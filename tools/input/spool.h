/* SPDX-License-Identifier: GPL-2.0 */
/* A source that passes another on, and can look any distance ahead in it. */
#ifndef INPUT_SPOOL_H
#define INPUT_SPOOL_H

#include "source.h"

struct source *spool_open(struct source *below);
bool source_is_spool(const struct source *source);

/*
 * Copy the bytes from @offset on, without taking them. It counts from the spool's start, and must
 * not lie before the held bytes. Returns how many there were, which is @size unless they end.
 */
ssize_t spool_peek(struct source *spool, char *bytes, size_t size, uint64_t offset);

#endif /* INPUT_SPOOL_H */
