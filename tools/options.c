// SPDX-License-Identifier: GPL-2.0
/* The options: one table, from which they are both read and explained. */
#include <getopt.h>
#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "options.h"
#include "report.h"

#define AT(member)	offsetof(struct options, member)
/* What getopt_long() returns for a long option, less its id. */
#define FIRST_LONG	(UCHAR_MAX + 1)
/* What it returns for an argument that is no option, if its letters start with '-'. */
#define OPERAND		1

static const struct known_option {
	const char *name;
	char letter;		/* or 0 */
	const char *argument;	/* in brackets if it is optional; NULL if it sets a bool */
	size_t offset;
	const char *help;
} known[OPTION_IDS] = {
	[OPTION_FILTER] = { "filter", 'f', "NAME", AT(filter),
		"use this live filter in place of /dev/bloom" },
	[OPTION_FILE] = { "file", 'F', "FILE", AT(file),
		"use a filter in a file, with no module and no root" },
	[OPTION_INPUT] = { "input", 'i', NULL, AT(inputs),
		"the arguments are files to read, in order" },
	[OPTION_NULL_DATA] = { "null-data", 'z', NULL, AT(zero),
		"items end with NUL, and are taken as they are" },
	[OPTION_KEY] = { "key", 'k', "N[,N...]", AT(keys),
		"the item is these fields, as in 1,5- or CSV's names" },
	[OPTION_DELIMITER] = { "delimiter", 'd', "BYTE", AT(delimiter),
		"fields end at this byte, not at blanks or commas" },
	[OPTION_CSV] = { "csv", 0, NULL, AT(csv), "fields follow RFC 4180" },
	[OPTION_JSON_KEY] = { "json", 0, "KEY", AT(json_keys),
		"the item is this member; a.b goes deeper; may be repeated" },
	[OPTION_LOWER] = { "lower", 0, NULL, AT(lower),
		"ASCII letters in the item become lower case" },
	[OPTION_FOLD] = { "fold", 0, NULL, AT(fold),
		"ignore case, Unicode's forms and spaces around the item" },
	[OPTION_ENCODING] = { "encoding", 0, "NAME", AT(encoding),
		"convert the input from this, such as windows-1252" },
	[OPTION_INVERT] = { "invert-match", 'v', NULL, AT(invert),
		"select the other items" },
	[OPTION_COUNT] = { "count", 'c', NULL, AT(count), "print only how many were selected" },
	[OPTION_ANSWERS] = { "answers", 0, NULL, AT(answers), "print 1 or 0 for each line" },
	[OPTION_QUIET] = { "quiet", 'q', NULL, AT(quiet), "print nothing" },
	[OPTION_DRY_RUN] = { "dry-run", 'n', NULL, AT(dry_run),
		"remember nothing, and so need only read the filter" },
	[OPTION_ALLOW_LOSS] = { "allow-loss", 0, NULL, AT(allow_loss),
		"accept a filter whose p is above 1e-4" },
	[OPTION_CREATE] = { "create", 0, "[=WORDS]", AT(create),
		"make a missing file, of fingerprints or by sizing words" },
	[OPTION_FROM] = { "from", 0, "FILE", AT(from),
		"take the sizing and the items of this snapshot" },
	[OPTION_OWNER] = { "owner", 0, "USER", AT(owner),
		"let this user do all but create and remove the filter" },
	[OPTION_GROUP] = { "group", 0, "GROUP", AT(group), "give the filter to this group" },
	[OPTION_MODE] = { "mode", 0, "MODE", AT(mode),
		"its octal mode; with a group, the default is 0660" },
	[OPTION_BPF] = { "bpf", 0, NULL, AT(bpf), "let BPF programs add, claim and delete" },
	[OPTION_FORCE] = { "force", 0, NULL, AT(force), "go ahead where it would be refused" },
	[OPTION_ALL] = { "all", 0, NULL, AT(all), "show every live filter" },
	[OPTION_JSON] = { "json", 0, NULL, AT(json), "print a line of JSON for each filter" },
	[OPTION_PROMETHEUS] = { "prometheus", 0, NULL, AT(prometheus),
		"print metrics in Prometheus's text format" },
	[OPTION_HELP] = { "help", 'h', NULL, AT(help), "show this help" },
	[OPTION_VERSION] = { "version", 'V', NULL, AT(version), "show the version" },
};

/* The table, as getopt_long() wants it. */
struct grammar {
	char letters[2 * OPTION_IDS + 2];
	struct option longs[OPTION_IDS + 1];
};

static int has_arg(const struct known_option *option)
{
	if (!option->argument)
		return no_argument;
	return *option->argument == '[' ? optional_argument : required_argument;
}

/* @ordering is what starts getopt's letters. --json has an argument only where @takes says so. */
static struct grammar grammar_for(const char *ordering, unsigned int takes)
{
	int id, other_json = takes & TAKES(JSON_KEY) ? OPTION_JSON : OPTION_JSON_KEY;
	struct grammar grammar = { };
	struct option *next = grammar.longs;
	char *letter = stpcpy(grammar.letters, ordering);

	for (id = 0; id < OPTION_IDS; id++) {
		const struct known_option *option = &known[id];

		if (id == other_json)
			continue;
		*next++ = (struct option){
			.name = option->name,
			.has_arg = has_arg(option),
			.val = FIRST_LONG + id,
		};
		if (option->letter)
			*letter++ = option->letter;
		if (option->letter && option->argument)
			*letter++ = ':';
	}
	return grammar;
}

/* Returns an id, OPTION_IDS for an operand, or -1 after the last. */
static int next_option(int argc, char **argv, const struct grammar *grammar)
{
	int id = 0, found = getopt_long(argc, argv, grammar->letters, grammar->longs, NULL);

	if (found == '?')
		die("see 'bloomctl help'; items that start with '-' go after '--'");
	if (found < 0)
		return -1;
	if (found == OPERAND)
		return OPTION_IDS;
	if (found >= FIRST_LONG)
		return found - FIRST_LONG;
	while (known[id].letter != found)
		id++;
	return id;
}

const char *options_command(int argc, char **argv)
{
	struct grammar grammar = grammar_for("+", 0);

	while (next_option(argc, argv, &grammar) >= 0)
		;
	return optind < argc ? argv[optind] : NULL;
}

static void add_to_list(struct option_list *list, const struct known_option *option)
{
	if (list->count == ARRAY_SIZE(list->texts))
		die("--%s may be given at most %u times", option->name, list->count);
	list->texts[list->count++] = optarg;
}

static void store(struct options *options, const struct known_option *option)
{
	void *member = (char *)options + option->offset;
	const char **text = member, *given = optarg ? optarg : "";

	if (!option->argument)
		*(bool *)member = true;
	else if (member == &options->json_keys)
		add_to_list(member, option);
	else if (*text && strcmp(*text, given))
		die("--%s is given twice, as '%s' and as '%s'", option->name, *text, given);
	else
		*text = given;
}

struct options options_read(int argc, char **argv, const char *command, unsigned int takes)
{
	struct grammar grammar = grammar_for("-", takes);
	struct options options = { .argv = argv + 1 };
	int id;

	takes |= TAKES(HELP) | TAKES(VERSION);
	/* This makes getopt start again. */
	optind = 0;
	while ((id = next_option(argc, argv, &grammar)) >= 0) {
		/* The operands gather at the start of argv, which getopt has left behind. */
		if (id == OPTION_IDS) {
			options.argv[options.argc++] = optarg;
			continue;
		}
		if (command && !(takes & 1U << id))
			die("%s does not take --%s; see 'bloomctl help %s'", command,
			    known[id].name, command);
		store(&options, &known[id]);
	}
	if (options.filter && options.file)
		die("give -f for a live filter or -F for a file, not both");
	/* An unset variable must not pick the default filter. */
	if (options.filter && !*options.filter)
		die("-f needs a name; leave it out for the default filter");
	if (options.file && (!*options.file || !strcmp(options.file, "-")))
		die("-F needs the name of a file, and does not take '-'");
	if (!options.filter)
		options.filter = "";
	options.before_dashes = options.argc;
	while (optind < argc)
		options.argv[options.argc++] = argv[optind++];
	options.argv[options.argc] = NULL;
	if (command) {
		options.argv++;
		options.argc--;
		options.before_dashes = MAX(options.before_dashes - 1, 0);
	}
	return options;
}

void options_print(unsigned int takes)
{
	const struct known_option *option;

	for (option = known; option < known + OPTION_IDS; option++, takes >>= 1) {
		int width;

		if (!(takes & 1))
			continue;
		width = option->letter ? printf("  -%c, ", option->letter) : printf("%6s", "");
		width += printf("--%s%s%s", option->name,
				has_arg(option) == required_argument ? " " : "",
				option->argument ? option->argument : "");
		printf("%*s%s\n", 26 - width, "", option->help);
	}
}
