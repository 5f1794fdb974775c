/* SPDX-License-Identifier: GPL-2.0 */
/* Items that are made of a record's fields. */
#ifndef INPUT_FIELDS_H
#define INPUT_FIELDS_H

#include "syntax.h"

/*
 * Turn @item from a record's content into its key, which may be built in @scratch. Returns NULL,
 * or why the record has no key, in words that follow "line 7".
 */
const char *fields_key(const struct syntax *syntax, const struct columns *columns,
		       struct kbloom_item *item, char *scratch);

/* The most scratch space that the keys of @size bytes of records can take. */
size_t fields_scratch_size(const struct syntax *syntax, size_t size);

/* Give the named @columns their numbers in @header. Returns 0, or fails as sources do. */
int fields_find_names(const struct syntax *syntax, struct kbloom_item header,
		      struct columns *columns);

#endif /* INPUT_FIELDS_H */
