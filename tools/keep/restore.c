// SPDX-License-Identifier: GPL-2.0
/* Bringing a kept filter back, or making it the first time. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timex.h>
#include <unistd.h>

#include "commands.h"
#include "keep.h"
#include "report.h"

#define CLOCK_WAIT_SECONDS	30
#define LOOKS_PER_SECOND	10
/* The kernel's bound on the clock's error, in microseconds, until a time service lowers it. */
#define UNKNOWN_ERROR		16000000

/* Whether a time service vouches for the wall clock. */
static bool clock_is_synchronized(void)
{
	struct timex state = { };

	return adjtimex(&state) >= 0 && state.maxerror < UNKNOWN_ERROR;
}

/* This changes only when the wall clock is set. */
static double boot_date(void)
{
	return seconds_on(CLOCK_REALTIME) - seconds_on(CLOCK_BOOTTIME);
}

struct restore {
	struct kept kept;
	struct save_info info;
	struct config config;
	struct target live;	/* live.filter is NULL until the filter exists */
	bool force;
	bool current;		/* the live filter has all that the snapshot has */
};

static bool is_current(const struct restore *restore)
{
	struct kbloom_stats stats = target_stats(&restore->live);
	struct stat status;

	if (restore->info.filter_id != stats.id)
		return false;
	return stat(restore->kept.snapshot, &status) ||
	       save_info_has_snapshot(&restore->info, &status);
}

static void suspend(const struct target *live, unsigned int flags)
{
	target_check(live, kbloom_suspend(live->filter, flags), "suspend");
}

static void resume(const struct target *live)
{
	if (target_stats(live).suspended)
		target_check(live, kbloom_resume(live->filter), "resume");
}

static void open_created(struct restore *restore)
{
	wait_for_udev();
	restore->live = target_open_live(restore->kept.filter);
	access_apply(&restore->config.access, &restore->live);
}

/* Give an empty default filter the configured sizing. Returns false if it stays as it is. */
static bool size_default(const struct target *live, const struct config *config)
{
	struct kbloom_stats stats = target_stats(live);
	/* A failed restore may have discarded the filter, which leaves it with n=1. */
	bool discarded = stats.suspended && stats.first_n == 1;
	uint64_t bytes;

	if (stats.bits_set || (!*config->words && !discarded))
		return false;
	bytes = words_size(config->where, config->words, *config->words).bytes;
	if (stats.used_bytes + bytes > stats.max_bytes + stats.bytes)
		die("%sthe filter needs %s, which " MAX_BYTES_PATH " leaves no room for",
		    config->where, human_bytes(bytes));
	/* An item may have come since the statistics were read, so stop any more and look again. */
	suspend(live, 0);
	if (target_stats(live).bits_set)
		return false;
	target_check(live, kbloom_resize(live->filter, config->words), "size");
	return true;
}

static void create(struct restore *restore)
{
	const struct config *config = &restore->config;
	const struct kept *kept = &restore->kept;

	if (!config->exists)
		die("%s is missing: give it sizing words, as in 'n=1M p=1e-6'", kept->config);
	words_size(config->where, config->words, true);
	check_managed(kbloom_create(kept->filter, config->words), "create", kept->filter);
	open_created(restore);
}

/* Start to keep a filter that has no snapshot. */
static void start(struct restore *restore)
{
	const struct kept *kept = &restore->kept;
	bool made = true;

	if (kept_before(kept) && !restore->current)
		die("%s is missing. Put it back or, to start afresh, remove %s.", kept->snapshot,
		    kept->made_with);
	if (!restore->live.filter)
		create(restore);
	else if (*kept->filter)
		made = false;
	else
		made = size_default(&restore->live, &restore->config);
	if (!made && *restore->config.words)
		say("%s exists already, and is kept as it is", restore->live.name);
	resume(&restore->live);
	save_first_snapshot(kept, &restore->live);
	if (made)
		kept_write_words(kept, restore->config.words);
}

static bool has_window(const char *snapshot)
{
	struct kbloom *filter = kbloom_open_file(snapshot, 0);
	struct kbloom_stats stats;
	bool windowed = filter && !kbloom_stats(filter, &stats) && stats.window;

	kbloom_close(filter);
	return windowed;
}

/* A window ages by the time since its save, so a clock that is ahead would expire its items. */
static void wait_for_clock(const char *snapshot)
{
	double before = boot_date();

	if (clock_is_synchronized() || !has_window(snapshot))
		return;
	say("%s has a window, so waiting up to %d s for the clock to be set", snapshot,
	    CLOCK_WAIT_SECONDS);
	for (int looks = 0; looks < CLOCK_WAIT_SECONDS * LOOKS_PER_SECOND; looks++) {
		if (clock_is_synchronized() || fabs(boot_date() - before) > 1)
			return;
		usleep(1000000 / LOOKS_PER_SECOND);
	}
	warn_journal("no time service has set the clock, so the window ages by the clock as it is");
}

static void check_replaceable(const struct restore *restore)
{
	struct kbloom_stats stats = target_stats(&restore->live);
	const struct kept *kept = &restore->kept;
	bool all_saved = restore->info.filter_id == stats.id && restore->info.changes &&
			 restore->info.changes == stats.changes;

	if (!restore->force && stats.bits_set && !all_saved)
		die("%s holds items that %s may lack, and is suspended.\n"
		    "To drop them, run 'bloomctl restore --force %s'. To keep them instead, move %s and %s away.",
		    restore->live.name, kept->snapshot, kept->name, kept->snapshot,
		    kept->made_with);
}

static int from_start(int fd)
{
	if (lseek(fd, 0, SEEK_SET))
		die("cannot rewind the snapshot: %m");
	return fd;
}

static void replace(const struct restore *restore, int fd)
{
	const struct target *live = &restore->live;
	bool sealed = target_stats(live).sealed;
	int result;

	/* A load keeps the live filter's seal, but a restore is to give the snapshot's. */
	target_check(live, kbloom_seal(live->filter, false), "unseal");
	result = kbloom_load(live->filter, fd);
	/* If both do not fit, discard the live filter first, once the snapshot proves whole. */
	if (result == -ENOMEM) {
		result = kbloom_verify(from_start(fd));
		if (result >= 0) {
			save_info_write(&restore->kept, &(struct save_info){ });
			suspend(live, KBLOOM_DISCARD);
			result = kbloom_load(live->filter, from_start(fd));
		}
	}
	if (result) {
		const char *cause = target_error(live, result);

		kbloom_seal(live->filter, sealed);
		die("cannot load %s: %s. It is left as it is, and %s is suspended.",
		    restore->kept.snapshot, cause, live->name);
	}
}

static void load(struct restore *restore)
{
	const struct kept *kept = &restore->kept;
	int fd = open(kept->snapshot, O_RDONLY | O_CLOEXEC);
	struct save_info info = { };
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		die("cannot read %s: %m", kept->snapshot);
	wait_for_clock(kept->snapshot);
	/* The load counts as one change, so a higher count later means items that are not saved. */
	if (restore->live.filter) {
		info.changes = target_stats(&restore->live).changes + 1;
		check_replaceable(restore);
		replace(restore, fd);
	} else {
		info.changes = 1;
		check_managed(kbloom_create_from(kept->filter, fd),
			      text_of("load %s as", kept->snapshot), kept->filter);
		open_created(restore);
	}
	info.filter_id = target_stats(&restore->live).id;
	info.snapshots[0] = stamp_of(&status);
	save_info_write(kept, &info);
	note_checkpoint(&restore->live, info.snapshots[0]);
}

static void compare_words(const struct kept *kept, const char *words)
{
	const char *made_with = kept_read_words(kept);

	if (!made_with)
		kept_write_words(kept, words);
	else if (strcmp(made_with, words))
		warn_journal("%s has changed, but the filter keeps its items and its old sizing. To start afresh, stop the unit, and remove the filter, %s and %s.",
			     kept->config, kept->snapshot, kept->made_with);
}

/* A checkpoint at shutdown has nobody to tell, so the next restore names what it set aside. */
static void mention_unsaved(const struct kept *kept)
{
	glob_t found;

	if (glob(kept_beside(kept, UNSAVED "*"), GLOB_NOESCAPE, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
		warn_journal("%s was set aside by an earlier save, and may hold items that the filter lacks",
			     found.gl_pathv[i]);
}

int run_restore(const struct options *options)
{
	struct restore restore = { .kept = kept_lock(options->argv[0]), .force = options->force };
	const struct kept *kept = &restore.kept;
	struct stat status;

	load_module();
	restore.info = save_info_read(kept);
	if (filter_exists(kept->filter)) {
		restore.live = target_open_live(kept->filter);
		restore.current = is_current(&restore);
		if (!restore.current && kept_before(kept))
			suspend(&restore.live, 0);
	}
	restore.config = config_read(kept->config);
	if (restore.live.filter)
		access_replace(&restore.config.access, &restore.live, kept->filter);
	watch_snapshots();

	if (!kept_find_snapshot(kept, &status))
		start(&restore);
	else if (restore.current)
		resume(&restore.live);
	else
		load(&restore);
	compare_words(kept, restore.config.words);
	mention_unsaved(kept);
	return EXIT_SUCCESS;
}
