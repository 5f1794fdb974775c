// SPDX-License-Identifier: GPL-2.0
/*
 * Telling a zip's symbolic links from its files.
 *
 * A zip holds a link as a file that has the link's target in it. Only the index, at the archive's
 * end, tells the two apart. So for a file that could be a path, and for no other, we look ahead
 * for its entry there. The entries are in the order of the files, so one pass serves them all.
 *
 * libarchive's seekable reader knows links, but is no substitute. It cannot read a pipe or a zip
 * inside another format, and of zips that cat has joined it reads only the last, with no error.
 */
#include <endian.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <zlib.h>

#include "links.h"
#include "spool.h"

#define ENTRY_MAGIC	"PK\1\2"

/* The start of an entry in the index. Its numbers are little-endian, and need no packing. */
struct entry {
	char magic[4];
	uint16_t made_by, version, flags, method, time, date;
	uint32_t crc, packed_size, size;
	uint16_t name_size, extra_size, comment_size, disk, internal_attributes, dos_attributes;
	uint16_t mode;
};

/* Returns 1 if the file could be a path, having held all of it. */
static int hold_path(struct source *member)
{
	while (member->held < PATH_MAX && !memchr(member->next, '\n', member->held)) {
		ssize_t got = source_hold_more(member);

		if (got < 0)
			return -1;
		if (!got)
			return member->held && !memchr(member->next, '\0', member->held);
	}
	return 0;
}

/* Give the next @entry that has this @crc, and move *@from past it. Returns 0 if there is none. */
static int find_entry(struct source *spool, uint64_t *from, uint32_t crc, struct entry *entry)
{
	char bytes[8 << 10];
	ssize_t got;

	while ((got = spool_peek(spool, bytes, sizeof(bytes), *from)) >= (ssize_t)sizeof(*entry)) {
		const char *at = bytes, *end = bytes + got;

		while ((at = memmem(at, end - at, ENTRY_MAGIC, strlen(ENTRY_MAGIC))) &&
		       at + sizeof(*entry) <= end) {
			memcpy(entry, at++, sizeof(*entry));
			if (le32toh(entry->crc) == crc) {
				*from += at - bytes;
				return 1;
			}
		}
		/* An entry may start in the last few bytes. */
		*from += got - sizeof(*entry) + 1;
	}
	return got < 0 ? -1 : 0;
}

int zip_member_is_link(struct source *zip, uint64_t *from)
{
	struct source *spool = zip->below;
	int result = hold_path(zip);
	struct entry entry;

	if (result <= 0)
		return result;
	*from = MAX(*from, spool->fetched - spool->held);
	result = find_entry(spool, from, crc32(0, (const Bytef *)zip->next, zip->held), &entry);
	if (result <= 0)
		return result;
	return S_ISLNK(le16toh(entry.mode));
}
