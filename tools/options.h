/* SPDX-License-Identifier: GPL-2.0 */
/* The command line, as the commands see it. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include <stdbool.h>

#define MAX_COLUMNS	32

/* The arguments of an option that may be given several times. */
struct option_list {
	unsigned int count;
	const char *texts[MAX_COLUMNS];
};

/* A string is the option's argument as it was typed, or NULL if the option was not given. */
struct options {
	const char *filter;	/* -f: a name, or the path of a node; "" for the default filter */
	const char *file;	/* -F */

	/* For add, check, claim and delete. */
	bool inputs;		/* -i: the arguments are files */
	const char *keys;	/* -k */
	const char *delimiter;	/* -d */
	struct option_list json_keys;	/* --json KEY */
	const char *encoding;
	bool csv, lower, fold;
	bool zero;		/* -z */
	bool invert;		/* -v */
	bool count;		/* -c */
	bool quiet;		/* -q */
	bool dry_run;		/* -n */
	bool answers, allow_loss;
	const char *create;	/* its sizing words, which may be "" */

	/* For the other commands. */
	const char *from, *group, *mode, *owner;
	bool bpf, force, all, json, prometheus;

	bool help, version;

	/* What follows the command and the options. */
	int argc;
	char **argv;
	int before_dashes;	/* how many of those stood before any "--" */
};

enum option_id {
	OPTION_FILTER, OPTION_FILE,
	OPTION_INPUT, OPTION_NULL_DATA, OPTION_KEY, OPTION_DELIMITER, OPTION_CSV, OPTION_JSON_KEY,
	OPTION_LOWER, OPTION_FOLD, OPTION_ENCODING,
	OPTION_INVERT, OPTION_COUNT, OPTION_ANSWERS, OPTION_QUIET, OPTION_DRY_RUN,
	OPTION_ALLOW_LOSS, OPTION_CREATE,
	OPTION_FROM, OPTION_OWNER, OPTION_GROUP, OPTION_MODE, OPTION_BPF,
	OPTION_FORCE, OPTION_ALL, OPTION_JSON, OPTION_PROMETHEUS,
	OPTION_HELP, OPTION_VERSION,
	OPTION_IDS
};

/* A set of options is the sum of these. */
#define TAKES(option)	(1U << OPTION_##option)

/* The first argument that belongs to no option, or NULL. */
const char *options_command(int argc, char **argv);

/* Dies at an option that is not among those that @command @takes. */
struct options options_read(int argc, char **argv, const char *command, unsigned int takes);

/* Explain a set of options, one on each line. */
void options_print(unsigned int takes);

#endif /* OPTIONS_H */
