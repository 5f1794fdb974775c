/* SPDX-License-Identifier: GPL-2.0 */
/* Telling what a stream is by its first bytes. */
#ifndef INPUT_FORMAT_H
#define INPUT_FORMAT_H

#include "codecs.h"
#include "source.h"

/* Plain text has none of these. */
struct format {
	const struct codec *codec;
	const char *archive;	/* the name of a format that holds files */
	const char *refusal;	/* why it cannot be read */
};

/*
 * Takes no byte from @source, and never waits for one past the first line feed, so the first line
 * of a slow pipe is not held back. Returns 0, or fails as sources do.
 */
int format_find(struct source *source, struct format *format);

#endif /* INPUT_FORMAT_H */
