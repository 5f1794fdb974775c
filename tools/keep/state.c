// SPDX-License-Identifier: GPL-2.0
/* A kept filter's files, and which live filter descends from which snapshot. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "report.h"
#include "state.h"

#define CONFIG_DIRECTORY	"/etc/bloom"
#define STATE_DIRECTORY		"/var/lib/bloom"
#define RUN_DIRECTORY		"/run/bloom"

#define STAMP_FORMAT	" %" PRIu64 " %" PRIu64 " %" PRIu64
#define LINEAGE_FORMAT	"%" PRIu64 " %" PRIu64 " %" PRIu64 STAMP_FORMAT STAMP_FORMAT "\n"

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
		.lineage = text_of(RUN_DIRECTORY "/%s", name),
	};
}

static bool is_absent(const char *path)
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

void rename_durably(const char *from, const char *to)
{
	int directory = open(dirname(text_of("%s", to)), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (directory < 0 || rename(from, to) || (fsync(directory) && errno != EINVAL))
		die("cannot put %s in place: %m", to);
	close(directory);
}

static void replace_text(const char *path, const char *text)
{
	const char *draft = text_of("%s.new", path);
	FILE *file = fopen(draft, "we");

	if (!file || fputs(text, file) < 0 || fflush(file) || fsync(fileno(file)) || fclose(file))
		die("cannot write to %s: %m", draft);
	rename_durably(draft, path);
}

/* The first line of a file, without its end, or NULL if there is no file. */
static char *read_line(const char *path)
{
	FILE *file = fopen(path, "re");
	char line[1024] = "";

	if (!file && errno == ENOENT)
		return NULL;
	if (!file || (!fgets(line, sizeof(line), file) && ferror(file)))
		die("cannot read %s: %m", path);
	fclose(file);
	return text_of("%.*s", (int)strcspn(line, "\n"), line);
}

char *kept_read_words(const struct kept *kept)
{
	return read_line(kept->made_with);
}

void kept_write_words(const struct kept *kept, const char *words)
{
	replace_text(kept->made_with, text_of("%s\n", words));
}

static struct stamp stamp_of(const struct stat *status)
{
	return (struct stamp){
		status->st_ino, status->st_size,
		status->st_mtim.tv_sec * 1000000000ULL + status->st_mtim.tv_nsec,
	};
}

/* 0.1.0's module, which stays loaded through an upgrade, has no id. sysfs reuses no inode. */
static uint64_t sysfs_inode(const struct kbloom_stats *stats)
{
	struct stat status;

	return stat(sysfs_of(stats->name), &status) ? 0 : status.st_ino;
}

struct lineage lineage_read(const struct kept *kept)
{
	struct lineage lineage = { };
	struct stamp *old = &lineage.snapshots[0], *new = &lineage.snapshots[1];

	lineage.stamped = sscanf(read_line(kept->lineage) ?: "", LINEAGE_FORMAT, &lineage.heir,
				 &lineage.changes, &lineage.bits_set, &old->inode, &old->size,
				 &old->time, &new->inode, &new->size, &new->time) > 1;
	return lineage;
}

void lineage_forget(const struct kept *kept)
{
	if (unlink(kept->lineage) && errno != ENOENT)
		die("cannot remove %s: %m", kept->lineage);
}

void lineage_write(const struct kept *kept, const struct kbloom_stats *stats,
		   const struct stat *old, const struct stat *new)
{
	struct stamp a = stamp_of(old), b = stamp_of(new);

	replace_text(kept->lineage,
		     text_of(LINEAGE_FORMAT, stats->id ?: sysfs_inode(stats),
			     stats->adds + stats->deletes, stats->bits_set, a.inode, a.size, a.time,
			     b.inode, b.size, b.time));
}

bool lineage_has_heir(const struct lineage *lineage, const struct kbloom_stats *stats)
{
	return lineage->heir && (lineage->heir == stats->id || lineage->heir == sysfs_inode(stats));
}

bool lineage_has_snapshot(const struct lineage *lineage, const struct stat *status)
{
	struct stamp stamp = stamp_of(status);

	return !lineage->stamped || !memcmp(&stamp, &lineage->snapshots[0], sizeof(stamp)) ||
	       !memcmp(&stamp, &lineage->snapshots[1], sizeof(stamp));
}

bool lineage_all_saved(const struct lineage *lineage, const struct kbloom_stats *stats)
{
	/* A merge or a load counts no adds. Only a window loses bits by itself. */
	return lineage_has_heir(lineage, stats) && lineage->stamped &&
	       lineage->changes == stats->adds + stats->deletes &&
	       (stats->window ? stats->bits_set <= lineage->bits_set :
				stats->bits_set == lineage->bits_set);
}
