// SPDX-License-Identifier: GPL-2.0
/* A kept filter's files, and which live filter descends from which snapshot. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "keep.h"
#include "report.h"

#define CONFIG_DIRECTORY	"/etc/bloom"
#define STATE_DIRECTORY		"/var/lib/bloom"
#define RUN_DIRECTORY		"/run/bloom"

#define STAMP_FORMAT	" %" PRIu64 " %" PRIu64 " %" PRIu64
/* What follows the filter's id and a colon: three stamps, and the count of changes. */
#define INFO_FORMAT	STAMP_FORMAT STAMP_FORMAT STAMP_FORMAT " %" PRIu64

static void make_directory(const char *path)
{
	struct stat status;

	if ((mkdir(path, 0700) && errno != EEXIST) || stat(path, &status))
		die("cannot use the directory %s: %m", path);
}

static void lock(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 || flock(fd, LOCK_EX))
		die("cannot lock %s: %m", path);
}

struct kept kept_lock(const char *name)
{
	if (!*name || strpbrk(name, "/."))
		die("'%s' is not the name of a kept filter, such as urls or DEFAULT", name);
	if (geteuid())
		die("keeping filters needs root");
	make_directory(RUN_DIRECTORY);
	lock(text_of(RUN_DIRECTORY "/%s.lock", name));
	return (struct kept){
		.name = name,
		.filter = strcmp(name, "DEFAULT") ? name : "",
		.config = text_of(CONFIG_DIRECTORY "/%s.conf", name),
		.snapshot = text_of(STATE_DIRECTORY "/%s.bloom", name),
		.made_with = text_of(STATE_DIRECTORY "/%s.words", name),
		.info_file = text_of(RUN_DIRECTORY "/%s", name),
	};
}

bool is_absent(const char *path)
{
	struct stat status;

	return lstat(path, &status) && errno == ENOENT;
}

bool kept_before(const struct kept *kept)
{
	bool out_of_reach = !is_absent(STATE_DIRECTORY) && access(STATE_DIRECTORY, F_OK);

	return out_of_reach || !is_absent(kept->snapshot) || !is_absent(kept->made_with);
}

bool kept_find_snapshot(const struct kept *kept, struct stat *status)
{
	make_directory(STATE_DIRECTORY);
	if (is_absent(kept->snapshot))
		return false;
	if (!stat(kept->snapshot, status))
		return true;
	if (errno == ENOENT)
		die("%s is a link to a file that is not there; is its disk mounted?",
		    kept->snapshot);
	die("cannot reach %s: %m", kept->snapshot);
}

char *kept_beside(const struct kept *kept, const char *suffix)
{
	char path[PATH_MAX];

	if (is_absent(kept->snapshot))
		return text_of("%s%s", kept->snapshot, suffix);
	if (!realpath(kept->snapshot, path))
		die("cannot reach %s: %m", kept->snapshot);
	return text_of("%s%s", path, suffix);
}

/* These notes are one short line, so a single write replaces them. */
static void write_line(const char *path, const char *line)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
	ssize_t size = strlen(line);

	if (fd < 0 || write(fd, line, size) != size || ftruncate(fd, size) || fsync(fd))
		die("cannot write to %s: %m", path);
	close(fd);
}

/* The first line of a file, without its end, or NULL if there is none. */
static char *read_line(const char *path)
{
	FILE *file = fopen(path, "re");
	char line[1024] = "";

	if (!file && errno == ENOENT)
		return NULL;
	if (!file || (!fgets(line, sizeof(line), file) && ferror(file)))
		die("cannot read %s: %m", path);
	fclose(file);
	return *line ? text_of("%.*s", (int)strcspn(line, "\n"), line) : NULL;
}

char *kept_read_words(const struct kept *kept)
{
	return read_line(kept->made_with);
}

void kept_write_words(const struct kept *kept, const char *words)
{
	write_line(kept->made_with, text_of("%s\n", words));
}

struct stamp stamp_of(const struct stat *status)
{
	return (struct stamp){
		status->st_ino, status->st_size,
		status->st_mtim.tv_sec * 1000000000ULL + status->st_mtim.tv_nsec,
	};
}

bool stamp_fits(struct stamp stamp, const struct stat *status)
{
	struct stamp now = stamp_of(status);

	return !memcmp(&stamp, &now, sizeof(stamp));
}

/*
 * An upgrade leaves the lines of release 0.3.0 in place, and checkpoints must go on from them.
 * Those have two more fields in place of the colon.
 */
static const char *skip_id(const char *line)
{
	int size = 0;

	if (strchr(line, ':'))
		return strchr(line, ':') + 1;
	if (sscanf(line, "%*s %*s %*s%n", &size) == EOF)
		return "";
	return line + size;
}

/* All is zero unless the line has at least the id and the two snapshots' stamps. */
struct save_info save_info_read(const struct kept *kept)
{
	const char *line = read_line(kept->info_file);
	struct save_info info = { };
	struct stamp *old = &info.snapshots[0], *new = old + 1, *aside = &info.aside;

	if (!line || sscanf(line, "%" SCNu64, &info.filter_id) != 1 ||
	    sscanf(skip_id(line), INFO_FORMAT, &old->inode, &old->size, &old->time, &new->inode,
		   &new->size, &new->time, &aside->inode, &aside->size, &aside->time,
		   &info.changes) < 6)
		return (struct save_info){ };
	return info;
}

void save_info_write(const struct kept *kept, const struct save_info *info)
{
	const struct stamp *old = &info->snapshots[0], *new = old + 1, *aside = &info->aside;

	write_line(kept->info_file,
		   text_of("%" PRIu64 ":" INFO_FORMAT "\n", info->filter_id, old->inode,
			   old->size, old->time, new->inode, new->size, new->time, aside->inode,
			   aside->size, aside->time, info->changes));
}

bool save_info_has_snapshot(const struct save_info *info, const struct stat *status)
{
	return stamp_fits(info->snapshots[0], status) ||
	       stamp_fits(info->snapshots[1], status);
}
