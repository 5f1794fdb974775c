// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "buffer.h"
#include "csv.h"
#include "records.h"

#define BLOCK	64

_Static_assert(BLOCK <= BUFFER_SLACK, "the last block may reach past the text");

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

#ifdef __SSE2__
/* Bit i tells whether @block[i] is @byte. */
static uint64_t find_in_block(const char *block, char byte)
{
	uint64_t found = 0;

#pragma GCC unroll 4
	for (int i = 0; i < BLOCK; i += 16) {
		__m128i bytes = _mm_loadu_si128((const __m128i *)(block + i));
		uint64_t equal = _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte)));

		found |= equal << i;
	}
	return found;
}

/* On short lines, this takes a third of the time of a call to memchr() for each. */
static size_t find_lines(const char *text, size_t size, char separator, uint32_t *ends)
{
	size_t count = 0;

	for (size_t at = 0; at < size; at += BLOCK) {
		uint64_t found = find_in_block(text + at, separator);

		if (size - at < BLOCK)
			found &= (1ULL << (size - at)) - 1;
		for (; found; found &= found - 1)
			ends[count++] = at + __builtin_ctzll(found) + 1;
	}
	return count;
}
#endif

size_t records_find(const struct syntax *syntax, const char *text, size_t size, uint32_t *starts)
{
	size_t count = 0;

	starts[0] = 0;
#ifdef __SSE2__
	if (!has_quotes(syntax))
		return find_lines(text, size, syntax->separator, starts + 1);
#endif
	for (const char *next = text; next < text + size; starts[++count] = next - text)
		next = record_end(syntax, next, text + size) + 1;
	return count;
}
