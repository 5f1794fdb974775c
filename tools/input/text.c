// SPDX-License-Identifier: GPL-2.0
/* Checking, trimming and case-folding UTF-8, with utf8proc. */
#include <utf8proc.h>

#include "text.h"

#define NEXT_LINE	0x85	/* a control character that counts as white space */

size_t utf8_prefix(const char *text, size_t size)
{
	utf8proc_int32_t character;
	utf8proc_ssize_t step;
	size_t at = 0;

	while ((step = utf8proc_iterate((const uint8_t *)text + at, size - at, &character)) > 0)
		at += step;
	return at;
}

/* The size of the character at @at if it is white space, and otherwise 0. */
static size_t space_at(const uint8_t *at, const uint8_t *end)
{
	utf8proc_int32_t character;
	utf8proc_category_t category;
	utf8proc_ssize_t size;

	if (*at < 0x80)
		return *at == ' ' || (*at >= '\t' && *at <= '\r') ? 1 : 0;
	size = utf8proc_iterate(at, end - at, &character);
	category = utf8proc_category(character);
	if (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP)
		return size;
	return character == NEXT_LINE ? size : 0;
}

struct kbloom_item text_trim(struct kbloom_item text)
{
	const uint8_t *start = text.data, *end = start + text.size, *last = end;
	size_t size;

	while (start < end && (size = space_at(start, end)))
		start += size;
	while (last > start) {
		last--;
		/* A continuation byte starts no character. */
		if ((*last & 0xc0) == 0x80)
			continue;
		if (!space_at(last, end))
			break;
		end = last;
	}
	return (struct kbloom_item){ start, end - start };
}

size_t text_most_marks(struct kbloom_item text)
{
	const uint8_t *next = text.data, *end = next + text.size;
	size_t run = 0, most = 0;

	while (next < end) {
		const utf8proc_property_t *property;
		utf8proc_int32_t character;

		next += utf8proc_iterate(next, end - next, &character);
		property = utf8proc_get_property(character);
		if (property->combining_class || property->ignorable ||
		    property->boundclass == UTF8PROC_BOUNDCLASS_EXTEND)
			run++;
		else
			run = 0;
		most = MAX(most, run);
	}
	return most;
}

bool text_fold(struct kbloom_item *text)
{
	const utf8proc_option_t nfkc_casefold = UTF8PROC_STABLE | UTF8PROC_COMPOSE |
		UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE;
	uint8_t *folded;
	utf8proc_ssize_t size = utf8proc_map(text->data, text->size, &folded, nfkc_casefold);

	*text = (struct kbloom_item){ folded, size };
	return size >= 0;
}
