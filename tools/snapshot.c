// SPDX-License-Identifier: GPL-2.0
/* The commands save, load, merge and verify. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands.h"
#include "input/snapshots.h"
#include "report.h"
#include "target.h"

/* Whoever writes "save urls" means the filter of that name, not /dev/bloom and a file. */
static struct target open_for(const char *command, const struct options *options,
			      enum target_use use)
{
	const char *first = options->argv[0];

	if (!options->file && !*options->filter && *first && !is_standard(first) &&
	    filter_exists(first))
		die("%s is the name of a filter. For that filter, write 'bloomctl %s -f %s FILE'.\n"
		    "For the default filter and a file of that name, write 'bloomctl %s ./%s'.",
		    first, command, first, command, first);
	watch_snapshots();
	return target_open(options, use);
}

static int save_to_output(struct kbloom *filter)
{
	if (isatty(STDOUT_FILENO))
		die("a snapshot is binary: give a file, or redirect standard output");
	return kbloom_write(filter, STDOUT_FILENO);
}

int run_save(const struct options *options)
{
	struct target target = open_for("save", options, TARGET_READ);
	const char *path = options->argv[0];
	struct kbloom_stats stats;

	if (!target.is_file && !kbloom_stats(target.filter, &stats) && stats.suspended)
		die("%s is suspended, as it lacks items that were saved, so it is not saved now",
		    target.name);
	target_check(&target, is_standard(path) ? save_to_output(target.filter) :
						  save_to_file(target.filter, path), "save");
	return EXIT_SUCCESS;
}

int run_load(const struct options *options)
{
	struct target target = open_for("load", options, TARGET_WRITE);
	const char *path = options->argv[0];
	int result = kbloom_load(target.filter, open_snapshot(path));

	if (result)
		die("cannot load %s: %s", input_name(path), target_error(&target, result));
	return target_close(&target) ? EXIT_SUCCESS : EXIT_TROUBLE;
}

/* Returns false, having said why, if nothing was merged. */
static bool merge_one(const struct target *target, const char *path, unsigned int flags)
{
	struct kbloom *other = read_snapshot(path);
	struct kbloom_stats stats;
	int result;

	if (!other)
		return false;
	/* A new file that is to gather parts takes their fold, as it would from a first add. */
	if (!kbloom_stats(other, &stats) && stats.bits_set)
		target_offer_fold(target, fold_in(&stats));
	result = kbloom_merge(target->filter, other, flags);
	if (result)
		say("cannot merge %s: %s", input_name(path), target_error(target, result));
	kbloom_close(other);
	return !result;
}

int run_merge(const struct options *options)
{
	struct target target = open_for("merge", options, TARGET_WRITE);
	unsigned int flags = options->force ? KBLOOM_FORCE : 0;
	int done = 0;

	while (done < options->argc && merge_one(&target, options->argv[done], flags))
		done++;
	/* With nothing merged, a file is left as it was, fold and all. */
	if (!done || !target_close(&target))
		return EXIT_TROUBLE;
	if (done < options->argc)
		say("the files before %s are merged; it and those after it are not",
		    options->argv[done]);
	return done == options->argc ? EXIT_SUCCESS : EXIT_TROUBLE;
}

static bool verify_one(const char *path)
{
	uint64_t unchecked;
	int version, fd = try_open_snapshot(path);

	if (fd < 0)
		return false;
	version = kbloom_verify_parts(fd, &unchecked);
	progress_end();
	if (version < 0)
		say("%s: %s", input_name(path), kbloom_error());
	else if (unchecked)
		printf("%s: version %d, whole but for %llu %s unchecked until its next writer closes it\n",
		       input_name(path), version, (unsigned long long)unchecked,
		       unchecked == 1 ? "part that goes" : "parts that go");
	else
		printf("%s: whole, version %d\n", input_name(path), version);
	close(fd);
	return version >= 0;
}

int run_verify(const struct options *options)
{
	bool whole;
	int i;

	if (!options->file && !options->argc)
		die("give the snapshots to check; see 'bloomctl help verify'");
	watch_snapshots();
	whole = !options->file || verify_one(options->file);
	for (i = 0; i < options->argc; i++)
		if (!verify_one(options->argv[i]))
			whole = false;
	return whole ? EXIT_SUCCESS : EXIT_TROUBLE;
}
