/* SPDX-License-Identifier: GPL-2.0 */
/* Where records begin and end. A record is a line, or several if CSV's quotes span them. */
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

#endif /* INPUT_RECORDS_H */
