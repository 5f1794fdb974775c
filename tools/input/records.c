// SPDX-License-Identifier: GPL-2.0
/* Finding where a record ends, by the quoting rules of CSV, and walking along its fields. */
#include <endian.h>

#include "records.h"

/* The first @byte from @start on, or @end if there is none before that. */
static const char *find_or_end(const char *start, const char *end, char byte)
{
	const char *found = memchr(start, byte, end - start);

	return found ? found : end;
}

/*
 * Whether @quote opens a field: only spaces stand between it and the field's start.
 * Anywhere else, as in 5" disk, a quote is a character like any other.
 */
static bool starts_field(const char *record, const char *quote, char delimiter)
{
	const char *start = quote;

	if (quote == record || quote[-1] == delimiter)
		return true;
	while (start > record && start[-1] == ' ')
		start--;
	if (start == record || start[-1] == delimiter)
		return true;
	/* A byte-order mark may stand before the first field. */
	return start[-1] & 0x80 && kbloom_line_item(record, start + 1 - record).data == start;
}

/* End the record with the line that has its open quote, if that line has ended before @limit. */
static size_t break_off(const struct syntax *syntax, const char *text, size_t limit,
			struct scan *scan)
{
	const char *end = memchr(text + scan->quoted_from, syntax->separator,
				 limit - scan->quoted_from);

	scan->broken = end;
	return end ? end + 1 - text : 0;
}

size_t record_end(const struct syntax *syntax, const char *text, size_t size, struct scan *scan)
{
	const char *quote, *end = text + size, *line_end = NULL;
	bool has_quotes = syntax_has_quotes(syntax);

	for (;;) {
		const char *next = text + scan->next;
		size_t broken_at = 0;

		if (!scan->quoted_from) {
			if (!line_end || line_end < next)
				line_end = find_or_end(next, end, syntax->separator);
			quote = has_quotes ? memchr(next, '"', line_end - next) : NULL;
			scan->next = (quote ? quote + 1 : line_end) - text;
			if (!quote)
				return line_end < end ? scan->next + 1 : 0;
			if (starts_field(text + scan->start, quote, syntax->delimiter))
				scan->quoted_from = scan->next;
			continue;
		}
		/* What a quote means here depends on the byte after it. */
		quote = find_or_end(next, end, '"');
		scan->next = quote - text;
		if (end - quote < 2)
			return 0;
		if (quote[1] == '"') {
			scan->next += 2;
			continue;
		}
		scan->next++;
		if (quote[1] != syntax->delimiter && quote[1] != syntax->separator &&
		    quote[1] != '\r')
			broken_at = break_off(syntax, text, quote - text, scan);
		if (broken_at)
			return broken_at;
		scan->quoted_from = 0;
	}
}

size_t record_end_at_last(const struct syntax *syntax, const char *text, size_t size,
			  struct scan *scan)
{
	size_t end = record_end(syntax, text, size, scan);

	return end ? end : break_off(syntax, text, size, scan);
}

static bool field_is_blank(struct field field)
{
	while (field.start < field.end && is_blank(*field.start))
		field.start++;
	return field.start == field.end;
}

bool record_is_blank(const struct syntax *syntax, struct kbloom_item record)
{
	const char *text = record.data;
	struct walk walk = walk_along(record);
	struct field field;

	/*
	 * Blanks and the quote all sort before '#', so the first byte settles most records.
	 * That saves 3% of "check --csv -k".
	 */
	if (record.size && *text > '"' && *text != syntax->delimiter)
		return false;
	if (syntax->style != KEY_CSV && syntax->style != KEY_DELIMITED)
		return field_is_blank((struct field){ walk.next, walk.end });
	while (walk_on(syntax, &walk, &field))
		if (!field_is_blank(field))
			return false;
	return !walk.bad_quote;
}

bool record_is_padded(const struct syntax *syntax, struct kbloom_item record)
{
	struct walk walk = walk_along(record);
	bool has_space = false;
	struct field field;

	while (walk_on(syntax, &walk, &field) && walk.next && walk.next < walk.end) {
		if (*walk.next != ' ')
			return false;
		has_space = true;
	}
	return has_space;
}

/* The quote that closes the one at @open, or NULL. Two quotes in a row stand for one. */
static const char *closing_quote(const char *open, const char *end)
{
	const char *quote = open;

	while ((quote = memchr(quote + 1, '"', end - quote - 1))) {
		if (quote + 1 == end || quote[1] != '"')
			break;
		quote++;
	}
	return quote;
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
		/* The lowest set bit of @low is in the first byte that is a space or less. */
		low = (group - ones * (' ' + 1)) & ~group & ones * 0x80;
		if (low)
			return next + __builtin_ctzll(low) / 8;
	}
	return next;
}

bool walk_to_word(struct walk *walk, struct field *field)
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

bool walk_to_quote(const struct syntax *syntax, struct walk *walk)
{
	const char *start = walk->next;
	bool is_quoted;

	while (start < walk->end && *start == ' ' && syntax->delimiter != ' ')
		start++;
	is_quoted = start < walk->end && *start == '"';
	if (is_quoted || syntax->is_padded)
		walk->next = start;
	return is_quoted;
}

bool walk_to_quoted(struct walk *walk, char delimiter, struct field *field)
{
	const char *close = closing_quote(walk->next, walk->end);

	walk->bad_quote = !close || (close + 1 < walk->end && close[1] != delimiter);
	if (walk->bad_quote)
		return false;
	*field = (struct field){ walk->next + 1, close, true };
	walk->next = close + 1 < walk->end ? close + 2 : NULL;
	return true;
}
