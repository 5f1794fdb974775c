// SPDX-License-Identifier: GPL-2.0
#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <unistd.h>

#include "dynamic.h"
#include "member.h"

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

static int start(struct member *member)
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

static ssize_t fetch(struct source *source, void *bytes, size_t size)
{
	struct member *member = (struct member *)source;
	ssize_t got;

	if (!member->archive && start(member))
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

struct source *member_open(struct source *below, const char *format)
{
	struct member *member = source_new(sizeof(*member), below);

	if (!member)
		return NULL;
	member->source.fetch = fetch;
	member->source.release = release;
	member->format = format;
	return &member->source;
}
