/* SPDX-License-Identifier: GPL-2.0 */
/* Kept filters: their configuration, their files, and which descends from which snapshot. */
#ifndef KEEP_KEEP_H
#define KEEP_KEEP_H

#include <sys/stat.h>

#include "access.h"

struct config {
	bool exists;
	const char *where;	/* to start a message with */
	const char *words;	/* the sizing words, with one space between each two */
	struct access access;
};

/* Dies at anything that is wrong with the file. A file that is not there has no words. */
struct config config_read(const char *path);

/* The suffix of a save that may not replace the snapshot. Further ones have a number too. */
#define UNSAVED	".unsaved"

struct kept {
	const char *name;	/* as in the unit bloom@NAME */
	const char *filter;	/* the live filter's name: the same, or "" for DEFAULT */
	const char *config;
	const char *snapshot;
	/* The words that it was first made with. This also shows that there has been a snapshot. */
	const char *made_with;
	const char *info_file;	/* holds its struct save_info */
};

/* Tells one version of a file from another. Changing its mode, owner or links does not count. */
struct stamp {
	uint64_t inode, size, time;
};

/* What the last restore or checkpoint of this boot has noted. */
struct save_info {
	uint64_t filter_id;	/* the one live filter that may replace the snapshot, or 0 */
	uint64_t changes;	/* its count of changes when all its items were on disk, or 0 */
	/* A checkpoint notes the old snapshot and the new one, as it may die between the two. */
	struct stamp snapshots[2];
	struct stamp aside;	/* the last UNSAVED file that this filter has written */
};

/* Holds the lock of the kept filter @name until the program ends. */
struct kept kept_lock(const char *name);

/* Whether nothing is there, not even a link that leads nowhere. */
bool is_absent(const char *path);
/* Whether the filter has ever had a snapshot, whether or not that can be reached now. */
bool kept_before(const struct kept *kept);

/* Returns false if there is no snapshot. Dies if it is out of reach, as behind a broken link. */
bool kept_find_snapshot(const struct kept *kept, struct stat *status);

/* The snapshot's path, with links followed and @suffix added, as a new string. */
char *kept_beside(const struct kept *kept, const char *suffix);

/* Returns a new string, or NULL if no words were noted. */
char *kept_read_words(const struct kept *kept);
void kept_write_words(const struct kept *kept, const char *words);

struct save_info save_info_read(const struct kept *kept);
void save_info_write(const struct kept *kept, const struct save_info *info);
struct stamp stamp_of(const struct stat *status);
bool stamp_fits(struct stamp stamp, const struct stat *status);
bool save_info_has_snapshot(const struct save_info *info, const struct stat *status);

/* Let the statistics of @target tell that it was last saved as this @snapshot. */
void note_checkpoint(const struct target *target, struct stamp snapshot);

/* Give a kept filter that has no snapshot its first one, which @target may then replace. */
void save_first_snapshot(const struct kept *kept, const struct target *target);

#endif /* KEEP_KEEP_H */
