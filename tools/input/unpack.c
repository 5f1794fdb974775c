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

#include "spool.h"
#include "text.h"
#include "unpack.h"

/* Enough to hold any magic number. */
#define HEAD_SIZE	512
/* A file can be made to unpack to itself. */
#define MAX_WRAPPINGS	8

#define NOT_TEXT \
	"this is not text, nor packed in a way that bloomctl knows; if it has items that end with NUL, give -z"

#define MAGIC(text)	text, sizeof(text) - 1
#define WEAK		.is_weak = true

/* The first that fits counts. In a magic number, '?' stands for any byte. */
static const struct format {
	const char *name;
	const char *magic;
	size_t size;
	struct source *(*open)(struct source *below, const char *const *how);
	const char *how[4];	/* with no @open, a command to suggest */
	size_t offset;
	bool is_weak;		/* text may have this magic number in mid-line */
} formats[] = {
	{ "gzip", MAGIC("\x1f\x8b\x08"), open_gzip },
	{ "bzip2", MAGIC("BZh?1AY&SY"), open_program, { "bzip2", "-dc" } },
	{ "bzip2", MAGIC("BZh?\x17\x72\x45\x38"), open_program, { "bzip2", "-dc" } },	/* empty */
	{ "xz", MAGIC("\3757zXZ"), open_program, { "xz", "-dc" } },
	{ "LZMA", MAGIC("]\0\0"), open_program, { "xz", "-dc", "--format=lzma" }, WEAK },
	/* Large dumps are made with --long=31, and cannot be read without. */
	{ "zstd", MAGIC("\x28\xb5\x2f\xfd"), open_program, { "zstd", "-dcq", "--long=31" } },
	{ "zstd", MAGIC("?\x2a\x4d\x18"), open_program, { "zstd", "-dcq", "--long=31" } },
	{ "LZ4", MAGIC("\x04\x22\x4d\x18"), open_program, { "lz4", "-dcv" } },
	{ "lzip", MAGIC("LZIP\1"), open_program, { "lzip", "-dca" } },
	{ ".Z", MAGIC("\x1f\x9d"), open_program, { "gzip", "-dc" }, WEAK },
	{ "UTF-32LE", MAGIC("\xff\xfe\0\0"), open_encoded, { "UTF-32LE" }, WEAK },
	{ "UTF-32BE", MAGIC("\0\0\xfe\xff"), open_encoded, { "UTF-32BE" }, WEAK },
	{ "UTF-16LE", MAGIC("\xff\xfe"), open_encoded, { "UTF-16LE" }, WEAK },
	{ "UTF-16BE", MAGIC("\xfe\xff"), open_encoded, { "UTF-16BE" }, WEAK },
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

/* Where the first data of @format starts in @text, or @size. */
static size_t find_magic(const struct format *format, const char *text, size_t size)
{
	size_t span = format->offset + format->size;
	char last = format->magic[format->size - 1];

	for (size_t start = 0; start + span <= size; start++) {
		const char *found = memchr(text + start + span - 1, last, size - start - span + 1);

		if (!found)
			break;
		start = found + 1 - span - text;
		if (fit(format, text + start, span) == FITS &&
		    (!format->is_weak || !start || text[start - 1] == '\n'))
			return start;
	}
	return size;
}

/* Every format in the table has a NUL early on, so text that has none is spared the search. */
size_t unpack_find_packed(const char *text, size_t size)
{
	size_t first = size;

	if (!memchr(text, '\0', size))
		return size;
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		size_t start = find_magic(&formats[i], text, size);

		if (start >= first)
			continue;
		first = start;
		source_fail("the text is followed by %s data; give each file on its own, with -i",
			    formats[i].name);
	}
	return first;
}

size_t unpack_find_binary(const char *text, size_t size)
{
	size_t packed = unpack_find_packed(text, size);
	const char *nul, *next = text, *limit = text + packed;

	while ((nul = memchr(next, '\0', limit - next))) {
		const char *before = memrchr(next, '\n', nul - next);
		const char *line = before ? before + 1 : next;

		next = memchr(nul, '\n', limit - nul);
		if (!next)
			break;
		if (line + utf8_prefix(line, next - line) < next) {
			source_fail(NOT_TEXT);
			return line - text;
		}
	}
	return packed;
}

/* In UTF-16, each ASCII character has a NUL beside it. Other scripts still have line feeds. */
static bool looks_like_utf16(const char *head, size_t size, bool big_endian)
{
	size_t ascii = 0, line_feeds = 0, wide_line_feeds = 0;

	for (size_t i = 0; i + 1 < size; i += 2) {
		char low = big_endian ? head[i + 1] : head[i];
		char high = big_endian ? head[i] : head[i + 1];

		if (!low && !high)
			return false;
		if (!high)
			ascii++;
		if (low == '\n' && !high)
			wide_line_feeds++;
		if (low == '\n' || high == '\n')
			line_feeds++;
	}
	/* Over three quarters of the characters are ASCII, or most line feeds have their NUL. */
	return ascii * 4 > size / 2 * 3 || wide_line_feeds * 2 > line_feeds;
}

static int check_is_text(const struct source *source)
{
	const char *head = source->next;
	/* Packed data is refused at its own line, after those before it have been done. */
	size_t size = unpack_find_packed(head, MIN(source->held, 8 * HEAD_SIZE));
	/* Unless the source has ended, the head may end with up to three bytes of a character. */
	size_t cut_off = source->ended ? 0 : 3;

	for (int big_endian = 0; big_endian < 2; big_endian++)
		if (looks_like_utf16(head, size, big_endian))
			return source_fail("this looks like UTF-16 with no byte-order mark; give --encoding UTF-16%s, or -z if items end with NUL",
					   big_endian ? "BE" : "LE");
	if (memchr(head, '\0', size) && utf8_prefix(head, size) + cut_off < size)
		return source_fail(NOT_TEXT);
	return 0;
}

static int push(struct source **top, const struct format *format)
{
	struct source *source;
	int wrappings = 0;

	for (source = *top; source->below; source = source->below)
		if (!source_is_spool(source))
			wrappings++;
	if (wrappings == MAX_WRAPPINGS)
		return source_fail("it is packed more than %d times over", MAX_WRAPPINGS);
	if (!format->open)
		return source_fail("bloomctl cannot read %s data; unpack it with '%s'",
				   format->name, *format->how);
	/* Only the index at a zip's end tells its links, and a spool lets links.c look there. */
	if (!strcmp(format->name, "zip") && !source_is_spool(*top)) {
		source = spool_open(*top);
		if (!source)
			return -1;
		*top = source;
	}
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

/* Whether @encoding is UTF-16, UTF-32 or the like, in which even text has NULs. */
static bool is_wide(const char *encoding)
{
	return !strchr(encoding, '8') &&
	       (!strncasecmp(encoding, "UTF", 3) || !strncasecmp(encoding, "UCS", 3));
}

/* Check that *@top is text, and convert it from @encoding unless it has UTF-8's byte-order mark. */
static int begin_text(struct source **top, const char *encoding)
{
	bool wide = encoding && is_wide(encoding);

	if (!wide && check_is_text(*top))
		return -1;
	if (!encoding || ((*top)->held >= 3 && !memcmp((*top)->next, "\xef\xbb\xbf", 3)))
		return 1;
	if (unpack_encoding(top, encoding) < 0)
		return -1;
	if (!wide)
		limit_encoded(*top, unpack_find_packed);
	return 1;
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
		if (!more)
			continue;
		if (more < 0 || find_format(*top, &format))
			return -1;
		if (!format)
			return source_fail("the %s data is followed by something else", ended);
		return 1;
	}
	return 0;
}

/* Unwrap *@top as far as it goes, or until it has been converted from UTF-16 or UTF-32. */
static int unwrap(struct source **top, bool *is_converted)
{
	const struct format *format;
	int more = 1;

	*is_converted = false;
	while (more > 0 && !*is_converted) {
		if (find_format(*top, &format))
			return -1;
		if (!format)
			break;
		more = push(top, format);
		*is_converted = format->open == open_encoded;
		if (more > 0 && (*top)->advance)
			more = find_more(top);
	}
	return more;
}

int unpack_bytes(struct source **top)
{
	return unwrap(top, &(bool){ false });
}

int unpack_end(struct source **top)
{
	int more = find_more(top);

	return more > 0 ? source_fail("it has more than one file in it") : more;
}

int unpack_first(struct source **top, const char *encoding)
{
	bool is_converted;
	int more = unwrap(top, &is_converted);

	return more > 0 && !is_converted ? begin_text(top, encoding) : more;
}

int unpack_next(struct source **top, const char *encoding)
{
	int more = find_more(top);

	return more > 0 ? unpack_first(top, encoding) : more;
}
