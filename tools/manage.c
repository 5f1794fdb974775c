// SPDX-License-Identifier: GPL-2.0
/* The commands create, remove, clear, seal and unseal. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "access.h"
#include "commands.h"
#include "input/snapshots.h"
#include "report.h"

static struct target create_live(const char *name, const char *words, const char *from)
{
	if (from)
		check_managed(kbloom_create_from(name, open_snapshot(from)),
			      text_of("load %s as", from), name);
	else
		check_managed(kbloom_create(name, words), "create", name);
	wait_for_udev();
	return target_open_live(name);
}

static struct target create_file(const char *path, const char *words, const char *from)
{
	struct target target = { .name = path, .is_file = true };
	struct stat status;

	/* Fail early. KBLOOM_IF_EMPTY makes the check that counts, once the filter is built. */
	if (!lstat(path, &status) && (!S_ISREG(status.st_mode) || status.st_size))
		die("%s exists already, and is left as it is", path);
	target.filter = from ? read_snapshot(from) : kbloom_new(words);
	if (!target.filter && from)
		exit(EXIT_TROUBLE);
	if (!target.filter || kbloom_save(target.filter, path, KBLOOM_IF_EMPTY))
		die("%s", kbloom_error());
	return target;
}

int run_create(const struct options *options)
{
	struct access access = access_parse("", options->owner, options->group, options->mode);
	int names = options->file ? 0 : 1;
	struct target target;
	const char *words;

	if (options->argc < names || (names && strchr(options->argv[0], '=')))
		die("give a NAME before the words, or -F FILE; see 'bloomctl help create'");
	if (options->from && options->argc > names)
		die("a snapshot brings its own sizing: give words or --from, not both");
	if (options->bpf && options->file)
		die("BPF programs cannot reach a file: --bpf is for a live filter");
	if (options->bpf)
		access.bpf = 1;
	words = words_join(options->argv + names, options->argc - names);
	if (!options->from)
		words_size("", words, true);

	watch_snapshots();
	if (options->file)
		target = create_file(options->file, words, options->from);
	else
		target = create_live(options->argv[0], words, options->from);
	access_apply(&access, &target);
	return EXIT_SUCCESS;
}

int run_remove(const struct options *options)
{
	const char *name = options->argv[0];

	if (strchr(name, '/')) {
		const char *behind = filter_behind(name);

		if (behind)
			name = behind;
	}
	if (!*name)
		die("the default filter cannot be removed; 'bloomctl clear' empties it");
	check_managed(kbloom_remove(name), "remove", options->argv[0]);
	return EXIT_SUCCESS;
}

int run_clear(const struct options *options)
{
	struct target target = target_open(options, TARGET_WRITE);

	target_check(&target, kbloom_clear(target.filter), "clear");
	return target_close(&target) ? EXIT_SUCCESS : EXIT_TROUBLE;
}

static int set_seal(const struct options *options, bool sealed)
{
	struct target target = target_open(options, TARGET_SHARE);

	target_join(&target);
	target_check(&target, kbloom_seal(target.filter, sealed), sealed ? "seal" : "unseal");
	return target_close(&target) ? EXIT_SUCCESS : EXIT_TROUBLE;
}

int run_seal(const struct options *options)
{
	return set_seal(options, true);
}

int run_unseal(const struct options *options)
{
	return set_seal(options, false);
}
