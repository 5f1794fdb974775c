// SPDX-License-Identifier: GPL-2.0
/* What a command is about: a filter, live or in a file, its sizing words, and snapshots. */
#include <errno.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "input/estimate.h"
#include "report.h"
#include "target.h"

/* Writers that only come and go keep each other waiting for less than this. */
#define QUIET_SECONDS	1

/* ---- Live filters in the system ---- */

char *node_of(const char *filter)
{
	char *path = kbloom_node_path(filter);

	if (!path)
		die("%s", kbloom_error());
	return path;
}

bool filter_exists(const char *name)
{
	return !strchr(name, '/') && !kbloom_find(name, &(struct kbloom_stats){ });
}

char *filter_behind(const char *node)
{
	char *path = text_of("%s%s", *node == '/' ? "" : "./", node);
	struct kbloom_stats stats;
	int error = kbloom_find(path, &stats);

	free(path);
	return error ? NULL : text_of("%s", stats.name);
}

static bool run_program(const char *const *command)
{
	pid_t child;
	int status;

	return !posix_spawnp(&child, command[0], NULL, NULL, (char **)command, environ) &&
	       waitpid(child, &status, 0) == child && !status;
}

void load_module(void)
{
	static const char *const command[] = { "modprobe", "bloom", NULL };

	if (!filter_exists("") && !run_program(command))
		die("cannot load the module: 'modprobe bloom' failed");
}

static void udevadm(const char *command, const char *option, const char *device)
{
	if (!access("/run/udev/control", F_OK))
		run_program((const char *const[]){ "udevadm", command, option, device, NULL });
}

void wait_for_udev(void)
{
	udevadm("settle", "--timeout=30", NULL);
}

void rerun_udev(const char *name)
{
	udevadm("trigger", "--action=add", text_of("/sys/class/misc/%s", basename(node_of(name))));
	wait_for_udev();
}

/* ---- Sizing words ---- */

char *words_join(char *const *words, int count)
{
	char *text;
	size_t size;
	FILE *stream = open_memstream(&text, &size);
	int i;

	for (i = 0; stream && i < count; i++)
		fprintf(stream, "%s%s", i ? " " : "", words[i]);
	if (!stream || fclose(stream))
		die("out of memory");
	return text;
}

struct kbloom_stats words_size(const char *where, const char *words, bool must_choose)
{
	struct kbloom_stats stats;
	int chosen = kbloom_size(words, &stats);

	if (chosen < 0)
		die("%s%s", where, kbloom_error());
	if (must_choose && !chosen)
		die("%sgive p, the false-positive rate that you can bear (as in n=1M p=1e-6), or m, or kind=fingerprint",
		    where);
	return stats;
}

/* ---- The target ---- */

unsigned int wait_for_writer(const char *path, double since)
{
	if (seconds_on(CLOCK_MONOTONIC) - since < QUIET_SECONDS) {
		usleep(1000);
		return KBLOOM_NOWAIT;
	}
	say("waiting for another writer to finish with %s", path);
	return 0;
}

static unsigned int flags_for(enum target_use use)
{
	switch (use) {
	case TARGET_WRITE:
		return KBLOOM_WRITE | KBLOOM_NOWAIT;
	case TARGET_SHARE:
		return KBLOOM_SHARED;
	default:
		return 0;
	}
}

static struct target open_file(const char *path, enum target_use use)
{
	unsigned int flags = flags_for(use);
	double since = seconds_on(CLOCK_MONOTONIC);
	struct target target = { kbloom_open_file(path, flags), path, .is_file = true,
				 .is_ours = use == TARGET_WRITE };

	while (!target.filter && errno == EWOULDBLOCK && (flags & KBLOOM_NOWAIT)) {
		flags = KBLOOM_WRITE | wait_for_writer(path, since);
		target.filter = kbloom_open_file(path, flags);
	}
	if (!target.filter && errno == ENOENT)
		die("%s does not exist; 'bloomctl create -F' makes a filter in a file%s", path,
		    use == TARGET_SHARE ? ", as does --create of add and claim" : "");
	if (!target.filter)
		die("%s", kbloom_error());
	return target;
}

struct target target_open_live(const char *filter)
{
	struct kbloom *handle = kbloom_open(filter);
	struct stat status;

	if (!handle && strncmp(filter, "/dev/", strlen("/dev/")) && !stat(filter, &status) &&
	    S_ISREG(status.st_mode))
		die("%s; for the file %s, give -F", kbloom_error(), filter);
	if (!handle)
		die("%s", kbloom_error());
	return (struct target){ handle, node_of(filter) };
}

/* With no sizing words, the first layer suits the input. */
static void create_missing(const struct options *options)
{
	char *words;

	if (*options->create)
		words = text_of("%s", options->create);
	else
		words = text_of("n=%" PRIu64, estimate_items(options));
	if (kbloom_ensure_file(options->file, words))
		die("%s", kbloom_error());
	free(words);
}

struct target target_open(const struct options *options, enum target_use use)
{
	if (options->create && !options->file)
		die("--create makes a file, and so needs -F");
	if (options->create)
		create_missing(options);
	return options->file ? open_file(options->file, use) : target_open_live(options->filter);
}

void target_join(const struct target *target)
{
	double since = seconds_on(CLOCK_MONOTONIC);
	unsigned int flags = KBLOOM_NOWAIT;
	int error;

	if (!target->is_file)
		return;
	while ((error = kbloom_begin_turn(target->filter, flags, NULL)) == -EWOULDBLOCK && flags)
		flags = wait_for_writer(target->name, since);
	if (error || kbloom_end_turn(target->filter))
		die("%s", kbloom_error());
}

struct kbloom_stats target_stats(const struct target *target)
{
	struct kbloom_stats stats;

	target_check(target, kbloom_stats(target->filter, &stats), "read the statistics of");
	return stats;
}

static const char *const fold_names[] = {
	[KBLOOM_FOLD_NONE] = "none",
	[KBLOOM_FOLD_LOWER] = "lower",
	[KBLOOM_FOLD_UNICODE] = "unicode",
};

enum kbloom_fold fold_in(const struct kbloom_stats *stats)
{
	for (enum kbloom_fold fold = 0; fold < ARRAY_SIZE(fold_names); fold++)
		if (!strcmp(stats->fold, fold_names[fold]))
			return fold;
	die("the filter has a fold of a later release");
}

void target_offer_fold(const struct target *target, enum kbloom_fold fold)
{
	int error = target->is_file && fold ? kbloom_set_fold(target->filter, fold) : 0;

	if (error != -EEXIST && error != -ENOTEMPTY && error != -EROFS)
		target_check(target, error, "set the fold of");
}

void target_check(const struct target *target, int result, const char *verb)
{
	if (result < 0)
		die("cannot %s %s: %s", verb, target->name, target_error(target, result));
}

bool target_commit(const struct target *target)
{
	if (!kbloom_commit(target->filter))
		return true;
	if (target->is_ours)
		say("%s; %s is left as it was", kbloom_error(), target->name);
	else
		say("%s", kbloom_error());
	return false;
}

bool target_close(struct target *target)
{
	bool committed = target_commit(target);

	kbloom_abandon(target->filter);
	target->filter = NULL;
	return committed;
}

static bool is_static(const struct target *target)
{
	struct kbloom_stats stats;

	return !kbloom_stats(target->filter, &stats) && stats.is_static;
}

static const char *advice(const struct target *target, int error)
{
	switch (error) {
	case -EROFS:
		return is_static(target) ? NULL : "'bloomctl unseal' opens it";
	case -ERANGE:
		return "--force merges all the same";
	}
	if (target->is_file)
		return NULL;
	switch (error) {
	case -ENOMEDIUM:
		return "its restore has failed or is under way: see 'systemctl status \"bloom@*\"'";
	case -EPERM:
		return "'bloomctl create --owner' gives a filter to another user";
	case -ENOMEM:
		return "the limit is " MAX_BYTES_PATH;
	}
	return NULL;
}

char *target_error(const struct target *target, int error)
{
	char *whole, *cause = text_of("%s", kbloom_error());
	const char *remedy = advice(target, error);

	if (!remedy)
		return cause;
	whole = text_of("%s; %s", cause, remedy);
	free(cause);
	return whole;
}

void check_managed(int result, const char *verb, const char *name)
{
	const char *remedy = "";

	if (result >= 0)
		return;
	if (result == -EACCES || result == -EPERM)
		die("cannot %s %s: this needs root (CAP_SYS_ADMIN); a filter in a file (-F) does not",
		    verb, name);
	if (result == -EEXIST)
		remedy = "; see 'bloomctl list'";
	if (result == -ENOMEM)
		remedy = "; the limit is " MAX_BYTES_PATH;
	die("cannot %s %s: %s%s", verb, name, kbloom_error(), remedy);
}

/* ---- Snapshots ---- */

int save_to_file(struct kbloom *filter, const char *path)
{
	double since = seconds_on(CLOCK_MONOTONIC);
	unsigned int flags = KBLOOM_NOWAIT;
	int result;

	while ((result = kbloom_save(filter, path, flags)) == -EWOULDBLOCK && flags)
		flags = wait_for_writer(path, since);
	return result;
}

static void show_progress(uint64_t done, uint64_t total)
{
	progress("snapshot", done, total);
}

void watch_snapshots(void)
{
	kbloom_watch(show_progress);
}
