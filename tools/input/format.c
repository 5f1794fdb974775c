// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/param.h>

#include "format.h"

#define MAGIC(text)	text, sizeof(text) - 1
#define TAR_MAGIC_AT	257
/* Enough to hold any magic number. */
#define HEAD_SIZE	512

#define UNPACK(name, command) \
	{ .refusal = "bloomctl cannot read " name " data; unpack it with '" command "'" }

#define UNMARKED_UTF16 \
	"this looks like UTF-16 with no byte-order mark; convert it with " \
	"'iconv -f UTF-16LE -t UTF-8' (or UTF-16BE), or give -z if items end with NUL"

/* The first that fits counts. In a magic number, '?' stands for any byte. */
static const struct signature {
	size_t offset;
	const char *magic;
	size_t size;
	struct format format;
} signatures[] = {
	{ 0, MAGIC("\x1f\x8b"), { &codec_gzip } },
	{ 0, MAGIC("BZh?1AY&SY"), { &codec_bzip2 } },
	{ 0, MAGIC("BZh?\x17\x72\x45\x38"), { &codec_bzip2 } },		/* of an empty file */
	{ 0, MAGIC("\3757z"), { &codec_xz } },
	{ 0, MAGIC("\x28\xb5\x2f\xfd"), { &codec_zstd } },
	{ 0, MAGIC("?\x2a\x4d\x18"), { &codec_zstd } },			/* a skippable frame */
	{ 0, MAGIC("\xff\xfe\0\0"), { &codec_utf32le } },
	{ 0, MAGIC("\0\0\xfe\xff"), { &codec_utf32be } },
	{ 0, MAGIC("\xff\xfe"), { &codec_utf16le } },
	{ 0, MAGIC("\xfe\xff"), { &codec_utf16be } },
	{ 0, MAGIC("PK\3\4"), { .archive = "zip" } },
	{ 0, MAGIC("PK\5\6"), { .archive = "zip" } },			/* with no file */
	{ TAR_MAGIC_AT - 1, MAGIC("\0ustar"), { .archive = "tar" } },
	{ 0, MAGIC("7z\xbc\xaf\x27\x1c"), UNPACK("7z", "7z x -so") },
	{ 0, MAGIC("Rar!\x1a\x07"), UNPACK("RAR", "unrar p") },
	{ 0, MAGIC("\x04\x22\x4d\x18"), UNPACK("LZ4", "lz4cat") },
	{ 0, MAGIC("LZIP\1"), UNPACK("lzip", "lzip -dc") },
	{ 0, MAGIC("\x1f\x9d"), UNPACK("compress (.Z)", "zcat") },
};

enum fit { FITS_NOT, FITS_SO_FAR, FITS };

static enum fit fit(const struct signature *signature, const char *head, size_t size)
{
	for (size_t i = 0; i < signature->size; i++) {
		size_t at = signature->offset + i;

		if (at >= size)
			return FITS_SO_FAR;
		if (signature->magic[i] != '?' && signature->magic[i] != head[at])
			return FITS_NOT;
	}
	return FITS;
}

/* Unless the head is @complete, a signature that may yet fit keeps the later ones waiting. */
static const struct signature *find_signature(const char *head, size_t size, bool complete)
{
	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++) {
		enum fit result = fit(&signatures[i], head, size);

		if (result == FITS)
			return &signatures[i];
		if (result == FITS_SO_FAR && !complete)
			break;
	}
	return NULL;
}

/* In UTF-16, each ASCII character has a NUL beside it. Other scripts still have line feeds. */
static bool looks_like_utf16(const char *head, size_t size, bool big_endian)
{
	size_t ascii = 0, line_feeds = 0, wide_line_feeds = 0;

	for (size_t i = 0; i + 1 < size; i += 2) {
		char low = head[i + big_endian], high = head[i + !big_endian];

		ascii += low && !high;
		wide_line_feeds += low == '\n' && !high;
		line_feeds += low == '\n' || high == '\n';
	}
	return ascii * 4 > size / 2 * 3 || wide_line_feeds * 2 > line_feeds;
}

int format_find(struct source *source, struct format *format)
{
	const struct signature *signature;
	size_t size;

	for (;;) {
		bool complete = source->ended || source->held >= HEAD_SIZE ||
				memchr(source->next, '\n', source->held);

		signature = find_signature(source->next, source->held, complete);
		if (signature || complete)
			break;
		if (source_hold_more(source) < 0)
			return -1;
	}
	*format = signature ? signature->format : (struct format){ };
	size = MIN(source->held, 8 * HEAD_SIZE);
	if (!signature && (looks_like_utf16(source->next, size, false) ||
			   looks_like_utf16(source->next, size, true)))
		format->refusal = UNMARKED_UTF16;
	return 0;
}
