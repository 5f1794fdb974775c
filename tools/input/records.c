// SPDX-License-Identifier: GPL-2.0
/*
 * Records: where they begin and end, and the items that are made of their fields.
 * A record is a line, or several if the quotes of CSV span them.
 */
#include <endian.h>
#include <kbloom.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#include "buffer.h"
#include "records.h"
#include "source.h"

/* The quote that closes the one at @open, or NULL. Two quotes in a row stand for one. */
static const char *csv_closing_quote(const char *open, const char *end)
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

/* The first @separator outside quotes in the text that starts a record at @start, or NULL. */
static const char *csv_record_end(const char *start, const char *end, char delimiter,
				  char separator)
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

static bool has_quotes(const struct syntax *syntax)
{
	return syntax->style == KEY_CSV && !syntax->arguments;
}

const char *record_end(const struct syntax *syntax, const char *start, const char *end)
{
	if (has_quotes(syntax))
		return csv_record_end(start, end, syntax->delimiter, syntax->separator);
	return memchr(start, syntax->separator, end - start);
}

size_t records_find(const struct syntax *syntax, const char *text, size_t size, uint32_t *starts)
{
	size_t count = 0;

	starts[0] = 0;
	if (!has_quotes(syntax))
		return kbloom_find_lines(text, size, syntax->separator, starts + 1, SIZE_MAX);
	for (const char *next = text; next < text + size; starts[++count] = next - text)
		next = record_end(syntax, next, text + size) + 1;
	return count;
}

/* No key of joined fields starts with this, as their backslashes are escaped. */
#define LONE_FIELD	"\\\t"

struct field {
	const char *start, *end;
	bool quoted;		/* so each quote in it is doubled */
};

/* A walk along a record. @next is NULL after the last field. */
struct walk {
	const char *next, *end;
	bool bad_quote;
};

static struct walk walk_along(struct kbloom_item record)
{
	return (struct walk){ record.data, (const char *)record.data + record.size };
}

static bool is_blank(char byte)
{
	return byte == ' ' || byte == '\t';
}

/*
 * Go towards the next blank, eight bytes at a time. It may stop short, but never goes past.
 * This saves a seventh of the time of "claim -k".
 */
static const char *skip_letters(const char *next, const char *end)
{
	const uint64_t ones = UINT64_MAX / 255;

	for (; end - next >= 8; next += 8) {
		uint64_t group, low;

		memcpy(&group, next, 8);
		group = le64toh(group);
		/* The first byte that is a space or less sets the lowest bit of this. */
		low = (group - ones * (' ' + 1)) & ~group & ones * 0x80;
		if (low)
			return next + __builtin_ctzll(low) / 8;
	}
	return next;
}

static inline bool next_word(struct walk *walk, struct field *field)
{
	const char *next = walk->next;

	while (next < walk->end && is_blank(*next))
		next++;
	*field = (struct field){ next };
	next = skip_letters(next, walk->end);
	while (next < walk->end && !is_blank(*next))
		next++;
	field->end = next;
	walk->next = next;
	return field->start < next;
}

static bool next_quoted(struct walk *walk, char delimiter, struct field *field)
{
	const char *close = csv_closing_quote(walk->next, walk->end);

	walk->bad_quote = !close || (close + 1 < walk->end && close[1] != delimiter);
	if (walk->bad_quote)
		return false;
	*field = (struct field){ walk->next + 1, close, true };
	walk->next = close + 1 < walk->end ? close + 2 : NULL;
	return true;
}

static inline bool next_field(const struct syntax *syntax, struct walk *walk, struct field *field)
{
	const char *delimiter;

	if (syntax->style == KEY_BLANKS)
		return next_word(walk, field);
	if (!walk->next)
		return false;
	if (syntax->style == KEY_CSV && walk->next < walk->end && *walk->next == '"')
		return next_quoted(walk, syntax->delimiter, field);
	delimiter = memchr(walk->next, syntax->delimiter, walk->end - walk->next);
	*field = (struct field){ walk->next, delimiter ?: walk->end };
	walk->next = delimiter ? delimiter + 1 : NULL;
	return true;
}

/* Fields are joined by tabs. So that no two keys are alike, tabs and backslashes are @escaped. */
static char *copy_field(char *out, const struct field *field, bool escaped)
{
	for (const char *in = field->start; in < field->end; in++) {
		if (escaped && (*in == '\t' || *in == '\\'))
			*out++ = '\\';
		*out++ = escaped && *in == '\t' ? 't' : *in;
		in += field->quoted && *in == '"';
	}
	return out;
}

static struct kbloom_item text_of_field(const struct field *field, char *scratch)
{
	size_t size = field->end - field->start;

	if (field->quoted && memchr(field->start, '"', size))
		return (struct kbloom_item){ scratch, copy_field(scratch, field, false) - scratch };
	return (struct kbloom_item){ field->start, size };
}

/* A key in the making. */
struct key {
	struct field first;
	unsigned int count;
	char *start, *end;
	bool has_text;
};

/* The first field is copied only when a second comes, as one alone can stay where it is. */
static inline void append(struct key *key, const struct field *field)
{
	key->has_text |= field->start < field->end;
	if (!key->count++) {
		key->first = *field;
		return;
	}
	if (key->count == 2)
		key->end = copy_field(key->start, &key->first, true);
	*key->end++ = '\t';
	key->end = copy_field(key->end, field, true);
}

static bool append_columns(const struct syntax *syntax, const struct columns *columns,
			   struct walk *walk, struct key *key)
{
	const struct walk start = *walk;
	unsigned int number = 0;
	struct field field;

	for (unsigned int i = 0; i < columns->count; i++) {
		if (columns->numbers[i] <= number) {
			*walk = start;
			number = 0;
		}
		do {
			if (!next_field(syntax, walk, &field))
				return false;
		} while (++number < columns->numbers[i]);
		append(key, &field);
	}
	return true;
}

const char *fields_key(const struct syntax *syntax, const struct columns *columns,
		       struct kbloom_item *item, char *scratch)
{
	struct walk walk = walk_along(*item);
	struct key key = { .start = scratch };
	bool found = append_columns(syntax, columns, &walk, &key);
	struct field field;

	while (!columns->count && next_field(syntax, &walk, &field))
		append(&key, &field);
	if (walk.bad_quote)
		return "has a quote out of place";
	if (!found)
		return "has too few fields";
	if (!key.has_text)
		return "has an empty field there";
	/* Among rows of any width, a lone field with a tab must not pass for two. */
	if (!columns->count && key.count == 1 &&
	    memchr(key.first.start, '\t', key.first.end - key.first.start))
		key.end = copy_field(stpcpy(scratch, LONE_FIELD), &key.first, false);
	if (!key.end)
		*item = text_of_field(&key.first, scratch);
	else
		*item = (struct kbloom_item){ scratch, key.end - scratch };
	return NULL;
}

/* Each byte may be escaped, and each column may be the same field. */
size_t fields_scratch_size(const struct syntax *syntax, size_t size)
{
	return 2 * size * MAX(syntax->columns.count, 1);
}

/* Unless the match must be @exact, case and blanks at the field's end do not count. */
static bool field_is(const struct field *field, const char *name, bool exact)
{
	const char *in = field->start;

	for (; in < field->end && *name; in++, name++) {
		if (exact ? *in != *name : strncasecmp(in, name, 1))
			return false;
		in += field->quoted && *in == '"';
	}
	while (!exact && in < field->end && is_blank(*in))
		in++;
	return in == field->end && !*name;
}

/* Returns the column's number, or 0. It fails if there are two. */
static int find_name(const struct syntax *syntax, struct kbloom_item header, const char *name,
		     bool exact)
{
	struct walk walk = walk_along(header);
	struct field field;
	int found = 0;

	for (int number = 1; next_field(syntax, &walk, &field); number++) {
		if (!field_is(&field, name, exact))
			continue;
		if (found)
			return source_fail("columns %d and %d are both called '%s'", found, number,
					   name);
		found = number;
	}
	return found;
}

static int refuse_name(const struct syntax *syntax, struct kbloom_item header, const char *name)
{
	const char *advice = "";

	if (syntax->delimiter != ';' && memchr(header.data, ';', header.size))
		advice = "; if semicolons part its fields, give -d ';'";
	else if (syntax->delimiter != '\t' && memchr(header.data, '\t', header.size))
		advice = "; if tabs part its fields, give -d '\\t'";
	else if (memmem(header.data, header.size, (char[]){ syntax->delimiter, ' ' }, 2))
		advice = "; in CSV, a space after a separator is part of the field";
	return source_fail("there is no column '%.100s' in the header '%.*s'%s", name,
			   (int)MIN(header.size, 200), (const char *)header.data, advice);
}

int fields_find_names(const struct syntax *syntax, struct kbloom_item header,
		      struct columns *columns)
{
	for (unsigned int i = 0; i < columns->count; i++) {
		const char *name = syntax->names[i];
		int number;

		if (!name)
			continue;
		number = find_name(syntax, header, name, true) ?:
			 find_name(syntax, header, name, false);
		if (number <= 0)
			return number ?: refuse_name(syntax, header, name);
		columns->numbers[i] = number;
	}
	return 0;
}
