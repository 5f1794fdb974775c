// SPDX-License-Identifier: GPL-2.0
/*
 * Saving a kept filter over the snapshot that it descends from, and over no other.
 *
 * The old snapshot is looked at again once the new one is written, since a
 * backup may have been put there during a long save.
 */
#include <errno.h>
#include <stdlib.h>
#include <time.h>

#include "commands.h"
#include "keep.h"
#include "report.h"

struct checkpoint {
	const struct kept *kept;
	const struct target *target;
	struct lineage lineage;
};

/* The file system's own time is too coarse to tell a new file from a copy made right after. */
static struct stamp stamp_new(int fd)
{
	struct timespec times[2] = { { .tv_nsec = UTIME_OMIT } };
	struct stat status = { };

	clock_gettime(CLOCK_REALTIME, &times[1]);
	futimens(fd, times);
	fstat(fd, &status);
	return stamp_of(&status);
}

static bool may_replace_snapshot(int old_fd, int new_fd, void *data)
{
	struct checkpoint *checkpoint = data;
	struct lineage *lineage = &checkpoint->lineage;
	struct stat old = { };

	if (old_fd >= 0 && (fstat(old_fd, &old) || !lineage_has_snapshot(lineage, &old)))
		return false;
	lineage->snapshots[0] = stamp_of(&old);
	lineage->snapshots[1] = stamp_new(new_fd);
	lineage_write(checkpoint->kept, lineage);
	return true;
}

static bool may_replace_aside(int old_fd, int new_fd, void *data)
{
	struct lineage *lineage = data;
	struct stat old;

	if (old_fd >= 0 && (fstat(old_fd, &old) || !stamp_fits(lineage->aside, &old)))
		return false;
	lineage->aside = stamp_new(new_fd);
	return true;
}

/* Returns false if the file at @path is not ours to replace. */
static bool save_if(const struct target *target, const char *path,
		    bool (*allows)(int old_fd, int new_fd, void *data), void *data)
{
	int result = kbloom_save_if(target->filter, path, allows, data);

	if (result == -ECANCELED || result == -EWOULDBLOCK || result == -ESTALE)
		return false;
	target_check(target, result, "save");
	return true;
}

/* Only this filter's own last save is replaced, so that a timer does not fill the disk. */
static const char *set_aside(struct checkpoint *checkpoint)
{
	struct lineage *lineage = &checkpoint->lineage;

	for (int number = 1;; number++) {
		char *path = kept_beside(checkpoint->kept,
					 number > 1 ? text_of(UNSAVED ".%d", number) : UNSAVED);
		struct stat old;

		if ((lstat(path, &old) || stamp_fits(lineage->aside, &old)) &&
		    save_if(checkpoint->target, path, may_replace_aside, lineage)) {
			lineage_write(checkpoint->kept, lineage);
			return path;
		}
	}
}

static void save(const struct kept *kept, const struct target *target, struct lineage lineage)
{
	struct checkpoint checkpoint = { kept, target, lineage };
	uint64_t changes = target_stats(target).changes;
	struct stat old;
	/* This dies at a link that leads nowhere. */
	bool ours = !kept_find_snapshot(kept, &old) || lineage_has_snapshot(&lineage, &old);

	if (!ours || !save_if(target, kept->snapshot, may_replace_snapshot, &checkpoint))
		die("%s is %s that %s descends from, and is left as it is; the filter is saved in %s.\n"
		    "To go back to the snapshot, run 'bloomctl restore --force %s'. To keep the filter, move the snapshot away.",
		    kept->snapshot, ours ? "locked, or no longer the snapshot" : "not the snapshot",
		    target->name, set_aside(&checkpoint), kept->name);
	/* From now on the old one is a backup like any other. */
	checkpoint.lineage.snapshots[0] = checkpoint.lineage.snapshots[1];
	checkpoint.lineage.changes = changes;
	lineage_write(kept, &checkpoint.lineage);
}

void save_first_snapshot(const struct kept *kept, const struct target *target)
{
	save(kept, target, (struct lineage){ .heir = target_stats(target).id });
}

int run_checkpoint(const struct options *options)
{
	struct kept kept = kept_lock(options->argv[0]);
	struct target target = target_open_live(kept.filter);
	struct kbloom_stats stats = target_stats(&target);
	struct lineage lineage = lineage_read(&kept);

	if (lineage.heir != stats.id || stats.suspended)
		die("%s is %s, so %s is left as it is", target.name,
		    stats.suspended ? "suspended" : "not the filter that was restored",
		    kept.snapshot);
	watch_snapshots();
	save(&kept, &target, lineage);
	return EXIT_SUCCESS;
}
