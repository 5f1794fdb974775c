// SPDX-License-Identifier: GPL-2.0
/* The command build: a list is gathered as add would take it, and then made into a static file. */
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands.h"
#include "report.h"
#include "target.h"

static bool is_word(const struct options *options, int i)
{
	return i < options->before_dashes && strchr(options->argv[i], '=') &&
	       (!options->inputs || access(options->argv[i], F_OK));
}

/* Take the sizing words out of the arguments, which leaves the files. */
static char *take_words(struct options *options)
{
	char **words = calloc(options->argc + 1, sizeof(*words)), *joined;
	int word_count = 0, others = 0;

	if (!words)
		die("out of memory");
	for (int i = 0; i < options->argc; i++) {
		if (is_word(options, i))
			words[word_count++] = options->argv[i];
		else
			options->argv[others++] = options->argv[i];
	}
	options->argv[others] = NULL;
	options->argc = others;
	joined = words_join(words, word_count);
	free(words);
	return joined;
}

/* Where the result will lie; or NULL if it goes to a pipe or a device. */
static const char *directory_of(const char *path)
{
	struct stat status;
	char *real;

	if (stat(path, &status))
		return dirname(text_of("%s", path));
	if (S_ISDIR(status.st_mode))
		die("%s is a directory", path);
	real = S_ISREG(status.st_mode) ? realpath(path, NULL) : NULL;
	return real ? dirname(real) : NULL;
}

static void show_progress(uint64_t done, uint64_t total)
{
	progress_in_percent("building", done, total);
}

int run_build(const struct options *options)
{
	struct target list = { .name = options->file, .is_file = true, .is_list = true };
	struct options rest = *options;
	struct target built = { .name = options->file, .is_file = true };
	char *words = take_words(&rest);

	if (!options->file)
		die("build writes a file, and so needs -F; 'bloomctl create NAME --from' makes that live");
	/* Taken as the only item, the name of a list would make a filter that lacks all of it. */
	if (rest.argc && !rest.inputs)
		die("'%s' is no sizing word; to read the file of that name, give -i", rest.argv[0]);
	list.filter = kbloom_gather(words, directory_of(options->file));
	if (!list.filter)
		die("%s", kbloom_error());
	if (gather_items(&rest, list) != EXIT_SUCCESS)
		die("%s was not built", options->file);

	kbloom_watch(show_progress);
	built.filter = kbloom_build(list.filter);
	if (!built.filter)
		die("cannot build %s: %s", options->file, kbloom_error());
	kbloom_close(list.filter);
	if (!target_stats(&built).items)
		say("the list is empty, so %s will have no items", options->file);
	watch_snapshots();
	target_check(&built, save_to_file(built.filter, options->file), "save");
	kbloom_close(built.filter);
	free(words);
	return EXIT_SUCCESS;
}
