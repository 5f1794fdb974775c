// SPDX-License-Identifier: GPL-2.0
#include "decoder.h"
#include "format.h"
#include "member.h"
#include "text.h"

/* A file can be made to unpack to itself. */
#define MAX_WRAPPINGS	8

int text_unwrap(struct source **source)
{
	for (int i = 0; i <= MAX_WRAPPINGS; i++) {
		struct format format;
		struct source *top;

		if (format_find(*source, &format))
			return -1;
		if (format.refusal)
			return source_fail("%s", format.refusal);
		if (format.codec)
			top = decoder_open(*source, format.codec);
		else if (format.archive)
			top = member_open(*source, format.archive);
		else
			return 0;
		if (!top)
			return -1;
		*source = top;
	}
	return source_fail("it is packed more than %d times over", MAX_WRAPPINGS);
}
