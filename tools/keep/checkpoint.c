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
	struct save_info info;
};

/*
 * Give a new file an exact time of change, and return its stamp. The file system's own time
 * is too coarse to tell that file from a backup that is copied over it right after.
 */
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
	struct save_info *info = &checkpoint->info;
	struct stat old = { };

	if (old_fd >= 0 && (fstat(old_fd, &old) || !save_info_has_snapshot(info, &old)))
		return false;
	info->snapshots[0] = stamp_of(&old);
	info->snapshots[1] = stamp_new(new_fd);
	save_info_write(checkpoint->kept, info);
	return true;
}

static bool may_replace_aside(int old_fd, int new_fd, void *data)
{
	struct save_info *info = data;
	struct stat old;

	if (old_fd >= 0 && (fstat(old_fd, &old) || !stamp_fits(info->aside, &old)))
		return false;
	info->aside = stamp_new(new_fd);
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

/*
 * Save the filter beside its snapshot, and return the path. This replaces the filter's own last
 * such file, so that a timer does not fill the disk, but never another's.
 */
static const char *set_aside(struct checkpoint *checkpoint)
{
	struct save_info *info = &checkpoint->info;

	for (int number = 1;; number++) {
		char *path = kept_beside(checkpoint->kept,
					 number > 1 ? text_of(UNSAVED ".%d", number) : UNSAVED);
		struct stat old;

		if ((lstat(path, &old) || stamp_fits(info->aside, &old)) &&
		    save_if(checkpoint->target, path, may_replace_aside, info)) {
			save_info_write(checkpoint->kept, info);
			return path;
		}
	}
}

void note_checkpoint(const struct target *target, struct stamp snapshot)
{
	int error = kbloom_set_checkpoint(target->filter, snapshot.time / 1000000000);

	/* After an upgrade, the old module stays loaded until the next boot. */
	if (error != -ENOTTY)
		target_check(target, error, "note the checkpoint of");
}

static void save(const struct kept *kept, const struct target *target, struct save_info info)
{
	struct checkpoint checkpoint = { kept, target, info };
	uint64_t changes = target_stats(target).changes;
	struct stat old;
	/* A missing snapshot may be written anew, but a link that leads nowhere is fatal. */
	bool ours = !kept_find_snapshot(kept, &old) || save_info_has_snapshot(&info, &old);

	if (!ours || !save_if(target, kept->snapshot, may_replace_snapshot, &checkpoint))
		die("%s is %s that %s descends from, and is left as it is; the filter is saved in %s.\n"
		    "To go back to the snapshot, run 'bloomctl restore --force %s'. To keep the filter, move the snapshot away.",
		    kept->snapshot, ours ? "locked, or no longer the snapshot" : "not the snapshot",
		    target->name, set_aside(&checkpoint), kept->name);
	/* From now on the old snapshot is a backup like any other. */
	checkpoint.info.snapshots[0] = checkpoint.info.snapshots[1];
	checkpoint.info.changes = changes;
	save_info_write(kept, &checkpoint.info);
	note_checkpoint(target, checkpoint.info.snapshots[0]);
}

void save_first_snapshot(const struct kept *kept, const struct target *target)
{
	save(kept, target, (struct save_info){ .filter_id = target_stats(target).id });
}

int run_checkpoint(const struct options *options)
{
	struct kept kept = kept_lock(options->argv[0]);
	struct target target = target_open_live(kept.filter);
	struct kbloom_stats stats = target_stats(&target);
	struct save_info info = save_info_read(&kept);

	if (stats.suspended)
		die("%s is suspended, so %s is left as it is", target.name, kept.snapshot);
	if (info.filter_id != stats.id)
		die("%s is not the filter that was restored, so %s is left as it is", target.name,
		    kept.snapshot);
	watch_snapshots();
	save(&kept, &target, info);
	return EXIT_SUCCESS;
}
