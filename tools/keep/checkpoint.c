// SPDX-License-Identifier: GPL-2.0
/*
 * Saving a kept filter over the snapshot that it descends from, and over no other.
 *
 * The new snapshot is written beside the old one. Only then is the old one
 * looked at, since a backup may have been put there during a long save.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "report.h"
#include "snapshot.h"
#include "checkpoint.h"

static void write_draft(const struct target *target, const char *draft, struct stat *status)
{
	struct timespec times[2] = { { .tv_nsec = UTIME_OMIT } };

	unlink(draft);
	target_check(target, kbloom_save(target->filter, draft, KBLOOM_EXCLUSIVE), "save");
	/* The file system's own time is too coarse to tell this from a copy made right after. */
	clock_gettime(CLOCK_REALTIME, &times[1]);
	utimensat(AT_FDCWD, draft, times, 0);
	if (stat(draft, status))
		die("cannot reach %s: %m", draft);
}

static _Noreturn void set_aside(const struct kept *kept, const struct target *target,
				const char *draft)
{
	const char *aside = kept_beside(kept, UNSAVED);

	rename_durably(draft, aside);
	die("%s is not the snapshot that %s descends from, and is left as it is; the filter is saved in %s.\n"
	    "To go back to the snapshot, run 'bloomctl restore --force %s'. To keep the filter, move the snapshot away.",
	    kept->snapshot, target->name, aside, kept->name);
}

static void copy_access(const char *path, const struct stat *from, const struct stat *now)
{
	if (((from->st_uid != now->st_uid || from->st_gid != now->st_gid) &&
	     chown(path, from->st_uid, from->st_gid)) ||
	    (from->st_mode != now->st_mode && chmod(path, from->st_mode & ~S_IFMT)))
		die("cannot set the owner and mode of %s: %m", path);
}

static void save(const struct kept *kept, const struct target *target,
		 const struct lineage *lineage)
{
	struct kbloom_stats stats = target_stats(target);
	const char *path, *draft;
	struct stat old, new;

	/* This dies at a link that leads nowhere. Any other link stays a link. */
	kept_find_snapshot(kept, &old);
	path = kept_beside(kept, "");
	draft = kept_beside(kept, ".new");
	write_draft(target, draft, &new);
	if (!kept_find_snapshot(kept, &old))
		old = new;
	else if (!lineage_has_snapshot(lineage, &old))
		set_aside(kept, target, draft);
	copy_access(draft, &old, &new);
	lineage_write(kept, &stats, &old, &new);
	rename_durably(draft, path);
	/* From now on the old one is a backup like any other. */
	lineage_write(kept, &stats, &new, &new);
}

void save_first_snapshot(const struct kept *kept, const struct target *target)
{
	save(kept, target, &(struct lineage){ .stamped = true });
}

int run_checkpoint(const struct options *options)
{
	struct kept kept = kept_lock(options->argv[0]);
	struct target target = target_open_live(kept.filter);
	struct kbloom_stats stats = target_stats(&target);
	struct lineage lineage = lineage_read(&kept);

	if (!lineage_has_heir(&lineage, &stats) || stats.suspended)
		die("%s is %s, so %s is left as it is", target.name,
		    stats.suspended ? "suspended" : "not the filter that was restored",
		    kept.snapshot);
	watch_snapshots();
	save(&kept, &target, &lineage);
	return EXIT_SUCCESS;
}
