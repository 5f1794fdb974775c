// SPDX-License-Identifier: GPL-2.0
/* bloomctl's commands and options. */
#include <getopt.h>
#include <limits.h>
#include <signal.h>

#include "bloomctl.h"

#define ANY	INT_MAX

static const struct command {
	const char *name;
	int (*run)(const struct options *options);
	const char *letters;	/* of its options; capitals have only a long form */
	int least, most;	/* arguments */
	const char *usage, *summary, *more, *example;
} commands[] = {
	{ "add", run_add, "fz", 0, ANY, "[-f NAME] [-z] [ITEM...]", "add items",
	  "Items are the arguments, or else the lines of standard input (-z: ended by NUL).",
	  "add -f urls < visited.txt" },
	{ "check", run_check, "fzvcq", 0, ANY, "[-f NAME] [-z] [-v] [-c] [-q] [ITEM...]",
	  "print the items that may be present",
	  "-v prints those that are certainly absent, -c only their number, -q nothing.\n"
	  "Exits with 0 if any item was selected, 1 if none was, and 2 on trouble.",
	  "check -f breached -q \"$digest\" && echo 'choose another password'" },
	{ "claim", run_claim, "fzqL", 0, ANY, "[-f NAME] [-z] [-q] [--allow-loss] [ITEM...]",
	  "print the items not seen before, and remember them",
	  "A false positive drops a new item, so p must be 1e-4 or less, unless --allow-loss.\n"
	  "-q prints nothing. Exits with 0 if any item was new, 1 if none was, and 2 on trouble.",
	  "claim -f logs < today.log > new.log" },
	{ "create", run_create, "FGM", 1, ANY,
	  "NAME (WORD=VALUE... | --from FILE) [--group GROUP] [--mode MODE]",
	  "make the filter /dev/bloom-NAME",
	  "The words are m, k, n, p, grow, window, hash and seed; give p or m. See bloom(4).\n"
	  "With --group and no --mode, the mode is 0660.",
	  "create urls n=100M p=1e-6 --group crawler" },
	{ "remove", run_remove, "", 1, 1, "NAME", "remove a filter, and all that it holds",
	  "Nobody may have it open.", "remove urls" },
	{ "list", run_list, "", 0, 0, "", "list the filters",
	  "For programs, there is 'bloomctl stats --all --json'.", "list" },
	{ "clear", run_clear, "f", 0, 0, "[-f NAME]", "forget all items",
	  "The filter goes back to its first size, and keeps its seed.", "clear -f urls" },
	{ "seal", run_seal, "f", 0, 0, "[-f NAME]", "refuse adds, claims, clear and merge",
	  "Load still replaces a sealed filter, and it stays sealed.", "seal -f breached" },
	{ "unseal", run_unseal, "f", 0, 0, "[-f NAME]", "take a seal off",
	  "Adds, claims, clear and merge work again.", "unseal -f breached" },
	{ "save", run_save, "f", 1, 1, "[-f NAME] FILE", "write a snapshot",
	  "FILE is replaced only once the new one is on disk. '-' is standard output.",
	  "save -f urls today.bloom" },
	{ "load", run_load, "f", 1, 1, "[-f NAME] FILE", "replace a filter by a snapshot",
	  "It happens in one step, or not at all. '-' is standard input.",
	  "load -f urls today.bloom" },
	{ "merge", run_merge, "fO", 1, ANY, "[-f NAME] [--force] FILE...",
	  "add the items of snapshots",
	  "All need the same sizing and seed, one layer and no window.\n"
	  "--force allows a result whose rate is above p.",
	  "merge -f breached part-*.bloom" },
	{ "stats", run_stats, "fAJP", 0, 0, "[-f NAME | --all] [--json | --prometheus]",
	  "show a filter's statistics", "--all shows every filter; in JSON, one on each line.",
	  "stats -f urls --json" },
	{ "size", run_size, "", 0, ANY, "WORD=VALUE...", "show what a sizing would cost and give",
	  "This needs no module.", "size n=900M p=0.001" },
};

static const struct option long_options[] = {
	{ "filter", required_argument, NULL, 'f' },
	{ "null-data", no_argument, NULL, 'z' },
	{ "invert-match", no_argument, NULL, 'v' },
	{ "count", no_argument, NULL, 'c' },
	{ "quiet", no_argument, NULL, 'q' },
	{ "allow-loss", no_argument, NULL, 'L' },
	{ "from", required_argument, NULL, 'F' },
	{ "group", required_argument, NULL, 'G' },
	{ "mode", required_argument, NULL, 'M' },
	{ "force", no_argument, NULL, 'O' },
	{ "all", no_argument, NULL, 'A' },
	{ "json", no_argument, NULL, 'J' },
	{ "prometheus", no_argument, NULL, 'P' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ }
};

static void help(const struct command *command)
{
	if (command) {
		printf("Usage: bloomctl %s %s\n\n%c%s.\n%s\n\nExample:\n  bloomctl %s\n",
		       command->name, command->usage, toupper(command->summary[0]),
		       command->summary + 1, command->more, command->example);
		return;
	}
	puts("Usage: bloomctl COMMAND [-f NAME] [ARGUMENT...]\n");
	for (command = commands; command < commands + ARRAY_SIZE(commands); command++)
		printf("  %-8s %s\n", command->name, command->summary);
	puts("\n-f picks a named filter in place of /dev/bloom.");
	puts("See 'bloomctl COMMAND --help', bloomctl(8) and bloom(4).");
}

static const struct command *find_command(const char *name)
{
	const struct command *command;

	for (command = commands; command < commands + ARRAY_SIZE(commands); command++)
		if (!strcmp(name, command->name))
			return command;
	die("there is no command '%s'; see 'bloomctl --help'", name);
}

/* Fill in @given, by letter, with each option's argument, or an empty string. */
static void read_options(int argc, char **argv, const char **given)
{
	int letter;

	while ((letter = getopt_long(argc, argv, "f:zvcqhV", long_options, NULL)) != -1) {
		if (letter == '?')
			die("see 'bloomctl --help'; items that start with '-' go after '--'");
		given[letter] = optarg ?: "";
	}
}

static int run(const struct command *command, const char **given, int argc, char **argv)
{
	const struct options options = {
		.filter = given['f'] ?: "", .from = given['F'], .group = given['G'],
		.mode = given['M'], .zero = given['z'], .invert = given['v'], .count = given['c'],
		.quiet = given['q'], .allow_loss = given['L'], .force = given['O'],
		.all = given['A'], .json = given['J'], .prometheus = given['P'],
		.argc = argc, .argv = argv,
	};
	const struct option *option;

	for (option = long_options; option->name; option++)
		if (given[option->val] && !strchr(command->letters, option->val))
			die("%s does not take --%s; usage: bloomctl %s %s", command->name,
			    option->name, command->name, command->usage);
	if (argc < command->least || argc > command->most)
		die("usage: bloomctl %s %s", command->name, command->usage);
	if (given['f'])
		check_name(given['f']);
	return command->run(&options);
}

int main(int argc, char **argv)
{
	const char *given[UCHAR_MAX + 1] = { };
	const struct command *command;
	int status = EXIT_SUCCESS;

	/* A file size limit is then an error like a full disk. */
	signal(SIGXFSZ, SIG_IGN);
	read_options(argc, argv, given);
	command = optind < argc ? find_command(argv[optind++]) : NULL;
	if (given['V'])
		puts("bloomctl " BLOOM_VERSION);
	else if (given['h'])
		help(command);
	else if (command)
		status = run(command, given, argc - optind, argv + optind);
	else
		die("give a command; see 'bloomctl --help'");
	progress_end();
	if (fflush(stdout) || ferror(stdout))
		die("cannot write to standard output: %m");
	return status;
}
