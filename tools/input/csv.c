// SPDX-License-Identifier: GPL-2.0
#include <stdbool.h>
#include <string.h>

#include <kbloom.h>

#include "csv.h"

const char *csv_closing_quote(const char *open, const char *end)
{
	const char *quote = open;

	while ((quote = memchr(quote + 1, '"', end - quote - 1))) {
		if (quote + 1 == end || quote[1] != '"')
			break;
		quote++;
	}
	return quote;
}

/* Anywhere else, as in 5" disk, a quote is a character like any other. */
static bool starts_field(const char *record, const char *quote, char delimiter)
{
	return quote == record || quote[-1] == delimiter ||
	       kbloom_line_item(record, quote + 1 - record).data == quote;
}

const char *csv_record_end(const char *start, const char *end, char delimiter, char separator)
{
	const char *next = start, *found = memchr(start, separator, end - start), *quote;

	while (found && (quote = memchr(next, '"', found - next))) {
		if (starts_field(start, quote, delimiter))
			quote = csv_closing_quote(quote, end);
		if (!quote)
			return NULL;
		next = quote + 1;
		if (next > found)
			found = memchr(next, separator, end - next);
	}
	return found;
}
