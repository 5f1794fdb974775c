// SPDX-License-Identifier: GPL-2.0
/* The filter that a command works on: a live one (-f) or a file (-F). */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "report.h"
#include "target.h"

void say_waiting(const char *path)
{
	say("waiting for another writer to finish with %s", path);
}

static struct target open_file(const char *path, enum target_use use)
{
	unsigned int flags = use == TARGET_WRITE ? KBLOOM_WRITE | KBLOOM_NOWAIT : 0;
	struct target target = { kbloom_open_file(path, flags), path, .is_file = true };

	if (!target.filter && errno == EWOULDBLOCK) {
		say_waiting(path);
		target.filter = kbloom_open_file(path, KBLOOM_WRITE);
	}
	if (!target.filter && errno == ENOENT)
		die("%s does not exist; 'bloomctl create -F' makes a filter in a file", path);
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

struct target target_open(const struct options *options, enum target_use use)
{
	return options->file ? open_file(options->file, use) : target_open_live(options->filter);
}

struct kbloom_stats target_stats(const struct target *target)
{
	struct kbloom_stats stats;

	target_check(target, kbloom_stats(target->filter, &stats), "read the statistics of");
	return stats;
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
	say("%s; %s is left as it was", kbloom_error(), target->name);
	return false;
}

bool target_close(struct target *target)
{
	bool committed = target_commit(target);

	kbloom_abandon(target->filter);
	target->filter = NULL;
	return committed;
}

static const char *advice(const struct target *target, int error)
{
	switch (error) {
	case -EROFS:
		return "'bloomctl unseal' opens it";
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
	const char *remedy = advice(target, error);

	return text_of("%s%s%s", kbloom_error(), remedy ? "; " : "", remedy ?: "");
}
