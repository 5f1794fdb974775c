// SPDX-License-Identifier: GPL-2.0
/*
 * Getting at the texts in a file, however they were packed or encoded.
 *
 * A source's first bytes tell its format. An unpacker is then put on top of it, and
 * so on until what comes out is text. When that ends, the unpackers come off again,
 * as far as one that has more: an archive's next file, or the next archive.
 */
#include <string.h>
#include <sys/param.h>

#include "text.h"
#include "unpack.h"

/* Enough to hold any magic number. */
#define HEAD_SIZE	512
/* A file can be made to unpack to itself. */
#define MAX_WRAPPINGS	8

#define MAGIC(text)	text, sizeof(text) - 1

/* The first that fits counts. In a magic number, '?' stands for any byte. */
static const struct format {
	const char *name;
	const char *magic;
	size_t size;
	struct source *(*open)(struct source *below, const char *const *how);
	const char *how[4];	/* with no @open, a command to suggest */
	size_t offset;
} formats[] = {
	{ "gzip", MAGIC("\x1f\x8b"), open_gzip },
	{ "bzip2", MAGIC("BZh?1AY&SY"), open_program, { "bzip2", "-dc" } },
	{ "bzip2", MAGIC("BZh?\x17\x72\x45\x38"), open_program, { "bzip2", "-dc" } },	/* empty */
	{ "xz", MAGIC("\3757z"), open_program, { "xz", "-dc" } },
	{ "LZMA", MAGIC("]\0\0"), open_program, { "xz", "-dc", "--format=lzma" } },
	/* Large dumps are made with --long=31, and cannot be read without. */
	{ "zstd", MAGIC("\x28\xb5\x2f\xfd"), open_program, { "zstd", "-dcq", "--long=31" } },
	{ "zstd", MAGIC("?\x2a\x4d\x18"), open_program, { "zstd", "-dcq", "--long=31" } },
	{ "LZ4", MAGIC("\x04\x22\x4d\x18"), open_program, { "lz4", "-dcv" } },
	{ "lzip", MAGIC("LZIP\1"), open_program, { "lzip", "-dca" } },
	{ ".Z", MAGIC("\x1f\x9d"), open_program, { "gzip", "-dc" } },
	{ "UTF-32LE", MAGIC("\xff\xfe\0\0"), open_encoded, { "UTF-32LE" } },
	{ "UTF-32BE", MAGIC("\0\0\xfe\xff"), open_encoded, { "UTF-32BE" } },
	{ "UTF-16LE", MAGIC("\xff\xfe"), open_encoded, { "UTF-16LE" } },
	{ "UTF-16BE", MAGIC("\xfe\xff"), open_encoded, { "UTF-16BE" } },
	{ "zip", MAGIC("PK\3\4"), open_archive },
	{ "zip", MAGIC("PK\5\6"), open_archive },	/* empty */
	{ "zip", MAGIC("PK\7\10"), open_archive },	/* split */
	{ "zip", MAGIC("PK00PK\3\4"), open_archive },	/* split, into one part */
	{ "tar", MAGIC("\0ustar"), open_archive, .offset = 256 },
	{ "7z", MAGIC("7z\xbc\xaf\x27\x1c"), NULL, { "7z x -so" } },
	{ "RAR", MAGIC("Rar!\x1a\x07"), NULL, { "unrar p" } },
};

enum fit { FITS_NOT, FITS_SO_FAR, FITS };

static enum fit fit(const struct format *format, const char *head, size_t size)
{
	for (size_t i = 0; i < format->size; i++) {
		size_t at = format->offset + i;

		if (at >= size)
			return FITS_SO_FAR;
		if (format->magic[i] != '?' && format->magic[i] != head[at])
			return FITS_NOT;
	}
	return FITS;
}

/*
 * Gives NULL for text. It takes no byte from @source, and never waits for one past the first
 * line feed, so the first line of a slow pipe is not held back.
 */
static int find_format(struct source *source, const struct format **found)
{
	do {
		bool complete = source->ended || source->held >= HEAD_SIZE ||
				memchr(source->next, '\n', source->held);
		enum fit result = FITS_NOT;

		for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
			result = fit(&formats[i], source->next, source->held);
			*found = result == FITS ? &formats[i] : NULL;
			if (*found || (result == FITS_SO_FAR && !complete))
				break;
		}
		if (*found || complete)
			return 0;
	} while (source_hold_more(source) >= 0);
	return -1;
}

/* In UTF-16, each ASCII character has a NUL beside it. Other scripts still have line feeds. */
static bool looks_like_utf16(const char *head, size_t size, bool big_endian)
{
	size_t ascii = 0, line_feeds = 0, wide_line_feeds = 0;

	for (size_t i = 0; i + 1 < size; i += 2) {
		char low = head[i + big_endian], high = head[i + !big_endian];

		if (!low && !high)
			return false;
		ascii += !high;
		wide_line_feeds += low == '\n' && !high;
		line_feeds += low == '\n' || high == '\n';
	}
	return ascii * 4 > size / 2 * 3 || wide_line_feeds * 2 > line_feeds;
}

static int check_is_text(const struct source *source)
{
	size_t size = MIN(source->held, 8 * HEAD_SIZE);
	const char *head = source->next;

	for (int big_endian = 0; big_endian < 2; big_endian++)
		if (looks_like_utf16(head, size, big_endian))
			return source_fail("this looks like UTF-16 with no byte-order mark; give --encoding UTF-16%s, or -z if items end with NUL",
					   big_endian ? "BE" : "LE");
	/* The head may end in the middle of a character. */
	if (memchr(head, '\0', size) && utf8_prefix(head, size) + 3 * !source->ended < size)
		return source_fail("this is not text, nor packed in a way that bloomctl knows; if it has items that end with NUL, give -z");
	return 0;
}

static int push(struct source **top, const struct format *format)
{
	struct source *source;
	int wrappings = 0;

	for (source = *top; source->below; source = source->below)
		wrappings++;
	if (wrappings == MAX_WRAPPINGS)
		return source_fail("it is packed more than %d times over", MAX_WRAPPINGS);
	if (!format->open)
		return source_fail("bloomctl cannot read %s data; unpack it with '%s'",
				   format->name, *format->how);
	source = format->open(*top, format->how);
	if (!source)
		return -1;
	source->format = format->name;
	*top = source;
	return 1;
}

int unpack_encoding(struct source **top, const char *encoding)
{
	return push(top, &(struct format){ encoding, .open = open_encoded, .how = { encoding } });
}

/* A byte-order mark says more than the option does. Texts in wide encodings do have NULs. */
static int begin_text(struct source **top, const char *encoding)
{
	bool wide = encoding && !strchr(encoding, '8') &&
		    (!strncasecmp(encoding, "UTF", 3) || !strncasecmp(encoding, "UCS", 3));

	if (!wide && check_is_text(*top))
		return -1;
	if (!encoding || ((*top)->held >= 3 && !memcmp((*top)->next, "\xef\xbb\xbf", 3)))
		return 1;
	return unpack_encoding(top, encoding);
}

/* Go on to the next bytes that can start a text. Returns as unpack_next(). */
static int find_more(struct source **top)
{
	while ((*top)->below) {
		const char *ended = (*top)->format;
		const struct format *format;
		int more;

		(*top)->ended = false;
		more = (*top)->advance ? (*top)->advance(*top) : 0;
		if (more)
			return more;
		*top = source_close(*top);
		more = source_skip_zeros(*top);
		if (more > 0 && !find_format(*top, &format))
			return format ? 1 : source_fail("the %s data is followed by something else",
							ended);
		if (more)
			return -1;
	}
	return 0;
}

int unpack_first(struct source **top, const char *encoding)
{
	const struct format *format;
	int more = 1;

	while (more > 0) {
		if (find_format(*top, &format))
			return -1;
		if (!format)
			return begin_text(top, encoding);
		more = push(top, format);
		if (format->open == open_encoded)
			break;
		if (more > 0 && (*top)->advance)
			more = find_more(top);
	}
	return more;
}

int unpack_next(struct source **top, const char *encoding)
{
	int more = find_more(top);

	return more > 0 ? unpack_first(top, encoding) : more;
}
