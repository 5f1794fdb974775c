/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The libraries that undo a compression or an encoding, all behind one interface.
 *
 * libarchive's filters cannot stand in for them. They hold a slow pipe's lines back until a block
 * is full, drop that block when the input is cut short, and do not check gzip's checksum.
 */
#ifndef INPUT_CODECS_H
#define INPUT_CODECS_H

#include <stdbool.h>
#include <stddef.h>

/* A step advances both sides by what it took and what it made. */
struct flow {
	char *in, *out;
	size_t in_size, out_size;
};

enum step { STEP_MORE, STEP_END, STEP_DAMAGED, STEP_NO_MEMORY };

struct decoding;

struct codec {
	const char *name;
	const char *soname;	/* NULL for an encoding of text, which has no mark at its end */
	bool (*start)(struct decoding *decoding);
	enum step (*step)(struct decoding *decoding, struct flow *flow);
	void (*end)(struct decoding *decoding);
};

/* One stream on its way through a codec. */
struct decoding {
	const struct codec *codec;
	void *library;
	void *state;
};

extern const struct codec codec_gzip, codec_bzip2, codec_xz, codec_zstd;
extern const struct codec codec_utf16le, codec_utf16be, codec_utf32le, codec_utf32be;

#endif /* INPUT_CODECS_H */
