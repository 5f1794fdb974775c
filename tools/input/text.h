/* SPDX-License-Identifier: GPL-2.0 */
/* Unicode, as far as keys need it. */
#ifndef INPUT_TEXT_H
#define INPUT_TEXT_H

#include <kbloom.h>
#include <string.h>
#include <sys/param.h>

/* How many of the bytes are UTF-8, from the first on. */
size_t utf8_prefix(const char *text, size_t size);

/* UTF-8 without the white space at its ends. */
struct kbloom_item text_trim(struct kbloom_item text);

/* The most accents and the like that follow one another in UTF-8. Folding sorts those, slowly. */
size_t text_most_marks(struct kbloom_item text);

/* Convert UTF-8 to its NFKC case-folded form, to be freed. Returns false for want of memory. */
bool text_fold(struct kbloom_item *text);

static inline bool is_ascii(const char *text, size_t size)
{
	uint64_t word, all = 0;
	size_t i = 0;

	if (size < sizeof(word)) {
		while (i < size)
			all |= text[i++];
	}
	/*
	 * Eight bytes at a time, of which the last eight may overlap those before.
	 * That saves 15% of "check --csv -k".
	 */
	for (; i < size; i += sizeof(word)) {
		memcpy(&word, text + MIN(i, size - sizeof(word)), sizeof(word));
		all |= word;
	}
	return !(all & 0x8080808080808080);
}

#endif /* INPUT_TEXT_H */
