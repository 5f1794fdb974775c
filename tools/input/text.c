// SPDX-License-Identifier: GPL-2.0
/* Checking UTF-8, with utf8proc. */
#include <utf8proc.h>

#include "text.h"

size_t utf8_prefix(const char *text, size_t size)
{
	utf8proc_int32_t character;
	utf8proc_ssize_t step;
	size_t at = 0;

	while ((step = utf8proc_iterate((const uint8_t *)text + at, size - at, &character)) > 0)
		at += step;
	return at;
}
