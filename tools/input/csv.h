/* SPDX-License-Identifier: GPL-2.0 */
/* Where RFC 4180's quotes begin and end. */
#ifndef INPUT_CSV_H
#define INPUT_CSV_H

#include <stddef.h>

/* The quote that closes the one at @open, or NULL. Two quotes in a row stand for one. */
const char *csv_closing_quote(const char *open, const char *end);

/* The first @separator outside quotes in the text that starts a record at @start, or NULL. */
const char *csv_record_end(const char *start, const char *end, char delimiter, char separator);

#endif /* INPUT_CSV_H */
