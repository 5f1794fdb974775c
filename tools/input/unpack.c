// SPDX-License-Identifier: GPL-2.0
/*
 * Getting at the plain text of a file, however it was packed or encoded.
 *
 * Its first bytes tell its format. A decoder, or a reader of an archive, is then
 * put on top of its source, and so on until what comes out is text.
 */
#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "codecs.h"
#include "source.h"
#include "unpack.h"

#define MAGIC(text)	text, sizeof(text) - 1
#define TAR_MAGIC_AT	257
/* Plain text has none of these. */
struct format {
	const struct codec *codec;
	const char *archive;	/* the name of a format that holds files */
	const char *refusal;	/* why it cannot be read */
};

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

/*
 * Takes no byte from @source, and never waits for one past the first line feed, so the first line
 * of a slow pipe is not held back. Returns 0, or fails as sources do.
 */
static int format_find(struct source *source, struct format *format)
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

struct decoder {
	struct source source;
	struct decoding decoding;
	bool started;
	enum step step;		/* the last one */
};

static int start_decoding(struct decoder *decoder)
{
	struct decoding *decoding = &decoder->decoding;
	const struct codec *codec = decoding->codec;

	if (codec->soname) {
		decoding->library = DYNAMIC_OPEN(codec->soname);
		if (!decoding->library)
			return source_fail("%s needs a library: %s", codec->name, dlerror());
	}
	decoder->started = codec->start(decoding);
	return decoder->started ? 0 : source_fail("cannot start to read %s: %m", codec->name);
}

static void end(struct source *source)
{
	struct decoder *decoder = (struct decoder *)source;

	if (decoder->started)
		decoder->decoding.codec->end(&decoder->decoding);
	decoder->started = false;
}

/* Returns 1 if another stream follows the one that has ended, and 0 if nothing does. */
static int find_next_stream(struct decoder *decoder)
{
	struct source *below = decoder->source.below;
	struct format format;

	end(&decoder->source);
	/* Tapes and xz pad a stream with zeros. */
	while (!below->held || !*below->next) {
		if (below->held)
			source_skip(below, 1);
		else if (source_hold_more(below) <= 0)
			return below->ended ? 0 : -1;
	}
	if (format_find(below, &format))
		return -1;
	if (!format.codec)
		return source_fail("the %s data is followed by something else",
				   decoder->decoding.codec->name);
	decoder->decoding.codec = format.codec;
	return 1;
}

/* What a step made is handed on first, and the step's failure or end only at the next call. */
static ssize_t fetch_decoded(struct source *source, void *bytes, size_t size)
{
	struct decoder *decoder = (struct decoder *)source;
	struct source *below = source->below;

	for (;;) {
		const struct codec *codec = decoder->decoding.codec;
		struct flow flow = { below->next, bytes, below->held, size };
		ssize_t result;

		if (decoder->step == STEP_DAMAGED)
			return source_fail("the %s data is damaged", codec->name);
		if (decoder->step == STEP_NO_MEMORY)
			return source_fail("there is no memory to read the %s data", codec->name);
		if (decoder->step == STEP_END) {
			result = find_next_stream(decoder);
			if (result <= 0)
				return result;
			decoder->step = STEP_MORE;
			continue;
		}
		if (!decoder->started && start_decoding(decoder))
			return -1;

		decoder->step = codec->step(&decoder->decoding, &flow);
		result = below->held - flow.in_size;
		source_skip(below, result);
		if (flow.out_size < size)
			return size - flow.out_size;
		if (result || decoder->step != STEP_MORE)
			continue;

		result = source_hold_more(below);
		if (!result && (codec->soname || below->held))
			return source_fail("the %s data is cut short", codec->name);
		if (result <= 0)
			return result;
	}
}

/* Compressed streams may follow one another, as "cat a.gz b.xz" leaves them. */
static struct source *decoder_open(struct source *below, const struct codec *codec)
{
	struct decoder *decoder = source_new(sizeof(*decoder), below);

	if (!decoder)
		return NULL;
	decoder->source.fetch = fetch_decoded;
	decoder->source.release = end;
	decoder->decoding.codec = codec;
	return &decoder->source;
}

#define CALL(function)	DYNAMIC(member->library, function)

struct member {
	struct source source;
	const char *format;
	void *library;
	struct archive *archive;
	bool below_failed;
};

static la_ssize_t feed(struct archive *archive, void *data, const void **bytes)
{
	struct member *member = data;
	struct source *below = member->source.below;
	ssize_t size = below->held ? (ssize_t)below->held : source_hold_more(below);

	member->below_failed |= size < 0;
	*bytes = below->next;
	source_skip(below, below->held);
	return size;
}

static struct archive *new_archive(struct member *member)
{
	struct archive *archive = CALL(archive_read_new)();

	if (archive) {
		CALL(archive_read_support_format_zip)(archive);
		CALL(archive_read_support_format_tar)(archive);
	}
	return archive;
}

/* Returns 1 at the next file, and 0 at the end. What macOS adds as "._NAME" is no file. */
static int next_file(struct member *member, struct archive *archive)
{
	struct archive_entry *entry;
	int result;

	while ((result = CALL(archive_read_next_header)(archive, &entry)) != ARCHIVE_EOF) {
		const char *path;

		if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
			return -1;
		path = CALL(archive_entry_pathname)(entry) ?: "";
		if (CALL(archive_entry_filetype)(entry) == AE_IFREG &&
		    strncmp(path, "._", 2) && !strstr(path, "/._"))
			return 1;
	}
	return 0;
}

/* Only a file can be looked through beforehand. From a pipe, we learn it after the first file. */
static bool holds_several(struct member *member)
{
	struct source *file = member->source.below;
	off_t position = lseek(file->fd, 0, SEEK_CUR);
	struct archive *archive = position < 0 ? NULL : new_archive(member);
	bool several;

	if (!archive)
		return false;
	lseek(file->fd, position - file->held, SEEK_SET);
	several = !CALL(archive_read_open_fd)(archive, file->fd, sizeof(file->ahead)) &&
		  next_file(member, archive) > 0 && next_file(member, archive) > 0;
	CALL(archive_read_free)(archive);
	lseek(file->fd, position, SEEK_SET);
	return several;
}

static int refuse_several(struct member *member)
{
	return source_fail("the %s archive holds several files; unpack the ones that you want",
			   member->format);
}

static int fail(struct member *member)
{
	const char *why = CALL(archive_error_string)(member->archive) ?: "it is damaged";

	if (member->below_failed)
		return -1;
	return source_fail("cannot read the %s archive: %.*s", member->format,
			   (int)strcspn(why, "\n"), why);
}

static int start_archive(struct member *member)
{
	int found;

	member->library = DYNAMIC_OPEN("libarchive.so.13");
	if (!member->library)
		return source_fail("%s needs a library: %s", member->format, dlerror());
	if (holds_several(member))
		return refuse_several(member);
	member->archive = new_archive(member);
	if (!member->archive)
		return source_fail("%m");
	if (CALL(archive_read_open)(member->archive, member, NULL, feed, NULL) != ARCHIVE_OK)
		return fail(member);
	found = next_file(member, member->archive);
	if (!found)
		return source_fail("the %s archive holds no file", member->format);
	return found < 0 ? fail(member) : 0;
}

static ssize_t fetch_member(struct source *source, void *bytes, size_t size)
{
	struct member *member = (struct member *)source;
	ssize_t got;

	if (!member->archive && start_archive(member))
		return -1;
	got = CALL(archive_read_data)(member->archive, bytes, size);
	if (got)
		return got < 0 ? fail(member) : got;
	got = next_file(member, member->archive);
	if (got)
		return got < 0 ? fail(member) : refuse_several(member);
	/* Read on to the end, where a compressed archive has its checksum. */
	do
		source_skip(source->below, source->below->held);
	while ((got = source_hold_more(source->below)) > 0);
	return got;
}

static void release(struct source *source)
{
	struct member *member = (struct member *)source;

	if (member->archive)
		CALL(archive_read_free)(member->archive);
}

/* @format is the archive's, for messages. */
static struct source *member_open(struct source *below, const char *format)
{
	struct member *member = source_new(sizeof(*member), below);

	if (!member)
		return NULL;
	member->source.fetch = fetch_member;
	member->source.release = release;
	member->format = format;
	return &member->source;
}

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
