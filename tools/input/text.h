/* SPDX-License-Identifier: GPL-2.0 */
/* Telling whether bytes are ASCII or UTF-8. */
#ifndef INPUT_TEXT_H
#define INPUT_TEXT_H

#include <kbloom.h>
#include <string.h>
#include <sys/param.h>

/* How many of the bytes are UTF-8, from the first on. */
size_t utf8_prefix(const char *text, size_t size);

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
