/* SPDX-License-Identifier: GPL-2.0 */
/* Records: where they begin and end, and the items that are made of their fields. */
#ifndef INPUT_RECORDS_H
#define INPUT_RECORDS_H

#include "syntax.h"

/* The separator that ends the record at @start, or NULL if that is not there yet. */
const char *record_end(const struct syntax *syntax, const char *start, const char *end);

/*
 * Count the records of @text, which is in a buffer and ends with a whole one. Record i lies from
 * offset @starts[i] up to @starts[i + 1].
 */
size_t records_find(const struct syntax *syntax, const char *text, size_t size, uint32_t *starts);

/* The record from @start to its separator at @end, less a line's mark and carriage return. */
static inline struct kbloom_item record_content(const struct syntax *syntax, const char *start,
						const char *end)
{
	/* Most lines have neither, and are spared the call. */
	if (syntax->separator == '\n' && start < end && (*start & 0x80 || end[-1] == '\r'))
		return kbloom_line_item(start, end - start);
	return (struct kbloom_item){ start, end - start };
}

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

#endif /* INPUT_RECORDS_H */
