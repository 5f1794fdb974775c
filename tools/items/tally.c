// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>

#include "tally.h"

static bool has_name(const struct list *list)
{
	return list->path && strcmp(list->path, "-");
}

static char *name_line(const struct list *list, const struct syntax *syntax, uint64_t number)
{
	return text_of("%s %" PRIu64 "%s%s", syntax->unit, number, has_name(list) ? " of " : "",
		       has_name(list) ? list->path : "");
}

char *tally_next_line(const struct tally *tally, const struct syntax *syntax)
{
	return name_line(tally->list, syntax, tally->lines + 1);
}

char *tally_input_failure(const struct tally *tally, const struct syntax *syntax,
			  const char *failure)
{
	const struct list *list = tally->list;

	if (!list->path)
		return text_of("item %" PRIu64 ": %s", tally->lines + 1, failure);
	if (!list->opened)
		return text_of("%s: %s", list->path, failure);
	return text_of("%s: %s %" PRIu64 ": %s", has_name(list) ? list->path : "standard input",
		       syntax->unit, tally->lines + 1, failure);
}

static char *name_line_at(const struct tally *tally, const struct chunk *chunk, size_t offset)
{
	return name_line(tally->list, chunk->syntax,
			 tally->lines + chunk_lines_before(chunk, offset) + 1);
}

static void note_odd_byte(struct tally *tally, const struct chunk *chunk)
{
	size_t offset = chunk_find_odd_byte(chunk);
	const char *text = chunk->piece.text.data;
	char *line;

	if (offset == chunk->piece.size)
		return;
	line = name_line_at(tally, chunk, offset);
	if (text[offset])
		say("%s has a carriage return inside it, which stays there and ends no line", line);
	else
		say("%s has a NUL byte, so this may not be text; if items end with NUL, give -z",
		    line);
	free(line);
	tally->told_odd_byte = true;
}

static void note_keyless(struct tally *tally, const struct chunk *chunk)
{
	const unsigned char *type = memchr(chunk->types, RECORD_KEYLESS, chunk->record_count);
	char *line = name_line_at(tally, chunk, chunk->starts[type - chunk->types]);

	tally->first_keyless = text_of("%s, which %s", line, chunk->why_keyless);
	free(line);
}

/* Only the first header is printed, and another file's rows may not fit under it. */
static void compare_header(struct tally *tally, const struct list *list)
{
	const struct list *first = tally->first_with_header ?: list;

	tally->first_with_header = first;
	if (list->header.size != first->header.size ||
	    memcmp(list->header.data, first->header.data, list->header.size))
		say("%s has another header than %s; its rows are printed as they are", list->path,
		    first->path);
}

void tally_chunk(struct tally *tally, const struct chunk *chunk, bool prints)
{
	if (tally->list != chunk->piece.list)
		tally->lines = 0;
	tally->list = chunk->piece.list;
	if (chunk->piece.has_header && prints)
		compare_header(tally, tally->list);
	if (chunk->has_odd_byte && !tally->told_odd_byte)
		note_odd_byte(tally, chunk);
	if (chunk->keyless && !tally->keyless)
		note_keyless(tally, chunk);
	tally->keyless += chunk->keyless;
	tally->lines += chunk->lines;
}

bool tally_end(struct tally *tally, const struct syntax *syntax, const char *done)
{
	if (tally->keyless == 1)
		say("1 %s had no key, and was %s: %s", syntax->unit, done, tally->first_keyless);
	else if (tally->keyless)
		say("%" PRIu64 " %ss had no key, and were %s; the first is %s", tally->keyless,
		    syntax->unit, done, tally->first_keyless);
	free(tally->first_keyless);
	return tally->keyless;
}
