// SPDX-License-Identifier: GPL-2.0
/* bloomctl: its commands and their help, and running the one that is asked for. */
#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "report.h"

struct command {
	const char *name;
	int (*run)(const struct options *options);
	unsigned int takes;	/* its options */
	int least, most;	/* arguments */
	const char *usage, *summary, *more, *example;
};

#define ANY	INT_MAX
#define TARGET	(TAKES(FILTER) | TAKES(FILE))
#define ITEMS	(TARGET | TAKES(INPUT) | TAKES(NULL_DATA) | TAKES(KEY) | TAKES(DELIMITER) | \
		 TAKES(CSV) | TAKES(JSON_KEY) | TAKES(LOWER) | TAKES(FOLD) | TAKES(ENCODING))

#define ITEMS_USAGE	"[-f NAME | -F FILE] [OPTION...] [ITEM... | -i FILE...]"
#define ITEMS_HELP \
	"Items are the arguments, or else the lines of standard input, which may be\n" \
	"compressed. With a key, the item is a part of each line.\n"
#define WORDS_HELP \
	"Words:\n" \
	"  n=1M          the items expected; 1000000, 1e6 and 1M are one number\n" \
	"  p=1e-6        the false-positive rate to keep within, from 1e-9 to 0.25\n" \
	"  kind=bloom    or fingerprint, which can delete, and is sized by n alone\n" \
	"  grow=1        add room past n, and keep the rate; with 0 it becomes full\n" \
	"  window=1h     forget items this long after their last add; n is for one window\n" \
	"  m=8Mi         a fixed size in bits, if memory is what you know\n" \
	"  k=7           the bits set for each item; the default is the best number\n" \
	"  hash=jhash    or siphash, which is slower, for items that strangers choose\n" \
	"  seed=42       the hash's key, random by default; filters to merge need one seed\n" \
	"  fold=lower    or unicode: always treat items as --lower or --fold does\n"

static int run_help(const struct options *options);

static const struct command commands[] = {
	{ "add", run_add, ITEMS | TAKES(CREATE), 0, ANY, ITEMS_USAGE, "add items", ITEMS_HELP,
	  "add -f urls -i visited.txt.gz" },
	{ "check", run_check, ITEMS | TAKES(INVERT) | TAKES(COUNT) | TAKES(ANSWERS) | TAKES(QUIET),
	  0, ANY, ITEMS_USAGE, "print the items that may be present",
	  ITEMS_HELP "With -v, it prints the items that are certainly absent.\n"
	  "Exits with 0 if any item was selected, 1 if none was, and 2 on trouble.\n",
	  "check -F breached.bloom --answers \"$digest\"" },
	{ "claim", run_claim,
	  ITEMS | TAKES(CREATE) | TAKES(QUIET) | TAKES(ALLOW_LOSS) | TAKES(DRY_RUN) | TAKES(INVERT),
	  0, ANY, ITEMS_USAGE, "print the items not seen before, and remember them",
	  ITEMS_HELP "A false positive drops a new item, so choose a low p.\n"
	  "With -v, it prints the repeats in place of the new items.\n"
	  "Exits with 0 if any item was selected, 1 if none was, and 2 on trouble.\n",
	  "claim -F events.bloom --json id <today.log >new.log" },
	{ "delete", run_delete, ITEMS, 0, ANY, ITEMS_USAGE,
	  "delete items from a filter of kind=fingerprint",
	  ITEMS_HELP "Deleting an absent item is no error.\n",
	  "delete -f urls https://example.org/retry" },
	{ "create", run_create,
	  TAKES(FILE) | TAKES(FROM) | TAKES(OWNER) | TAKES(GROUP) | TAKES(MODE) | TAKES(BPF),
	  0, ANY,
	  "(NAME | -F FILE) (WORD=VALUE... | --from FILE) [OPTION...]",
	  "make the filter /dev/bloom-NAME, or a filter in a new file",
	  "Give n and p, or n and kind=fingerprint, or m.\n\n" WORDS_HELP,
	  "create urls n=100M kind=fingerprint --group crawler" },
	{ "build", run_build, ITEMS & ~TAKES(FILTER), 0, ANY,
	  "-F FILE p=RATE [WORD=VALUE...] [OPTION...] [-i FILE...]",
	  "make the smallest filter of a list that will not change",
	  "The list is read as by add. The filter is of kind=static, and replaces FILE in one\n"
	  "step. The other words are seed, hash and fold; see 'bloomctl help create'.\n",
	  "build -F breached.bloom p=0.001 -d : -k 1 --lower -i pwned-passwords.txt" },
	{ "remove", run_remove, 0, 1, 1, "NAME", "remove a live filter, and all that it holds",
	  "Nobody may have it open.\n", "remove urls" },
	{ "list", run_list, 0, 0, 0, "", "list the live filters",
	  "For programs, there is 'bloomctl stats --all --json'.\n", "list" },
	{ "stats", run_stats, TARGET | TAKES(ALL) | TAKES(JSON) | TAKES(PROMETHEUS), 0, 0,
	  "[-f NAME | -F FILE | --all] [--json | --prometheus]", "show a filter's statistics",
	  "Anybody may read those of a live filter.\n", "stats -f urls --json" },
	{ "size", run_size, 0, 0, ANY, "WORD=VALUE...", "show what a sizing would cost and give",
	  "This needs no module. With kind=static, it tells what build would make.\n\n" WORDS_HELP,
	  "size n=900M p=0.001" },
	{ "clear", run_clear, TARGET, 0, 0, "[-f NAME | -F FILE]", "forget all items",
	  "The filter goes back to its first size, and keeps its seed.\n", "clear -f urls" },
	{ "seal", run_seal, TARGET, 0, 0, "[-f NAME | -F FILE]",
	  "refuse adds, claims, deletes, clear and merge",
	  "Load still replaces a sealed filter, and it stays sealed.\n", "seal -f breached" },
	{ "unseal", run_unseal, TARGET, 0, 0, "[-f NAME | -F FILE]", "take a seal off",
	  "Adds, claims, deletes, clear and merge work again.\n", "unseal -f breached" },
	{ "save", run_save, TARGET, 1, 1, "[-f NAME | -F FILE] SNAPSHOT", "write a snapshot",
	  "An old one is replaced only once the new one is on disk. '-' is standard output.\n",
	  "save -f urls today.bloom" },
	{ "load", run_load, TARGET, 1, 1, "[-f NAME | -F FILE] SNAPSHOT",
	  "replace a filter by a snapshot",
	  "It happens in one step, or not at all. '-' is standard input.\n",
	  "load -f urls today.bloom" },
	{ "merge", run_merge, TARGET | TAKES(FORCE), 1, ANY,
	  "[-f NAME | -F FILE] [--force] SNAPSHOT...", "add the items of snapshots",
	  "All need the same sizing, fold and seed, one layer and no window.\n"
	  "A result whose rate is above p is refused.\n",
	  "merge -F all.bloom part-*.bloom" },
	{ "verify", run_verify, TAKES(FILE), 0, ANY, "SNAPSHOT...",
	  "check every byte of snapshots",
	  "Exits with 0 if all are whole, and otherwise with 2. '-' is standard input.\n",
	  "verify backup/*.bloom" },
	{ "restore", run_restore, TAKES(FORCE), 1, 1, "[--force] NAME",
	  "bring a kept filter back, as bloom@NAME.service does",
	  "It comes from /var/lib/bloom/NAME.bloom, or at first from /etc/bloom/NAME.conf.\n"
	  "Replacing a live filter that holds unsaved items is refused.\n"
	  "The name DEFAULT stands for /dev/bloom.\n", "restore urls" },
	{ "checkpoint", run_checkpoint, 0, 1, 1, "NAME",
	  "save a kept filter, as its timer does",
	  "Only the filter that was restored from a snapshot may replace it.\n",
	  "checkpoint urls" },
	{ "help", run_help, 0, 0, 1, "[COMMAND]", "explain a command, or list them",
	  "The manual is bloomctl(8), and bloom(4) for the device.\n", "help create" },
};

/* Dies if there is none of that name. */
static const struct command *find_command(const char *name)
{
	const struct command *command;

	for (command = commands; command < commands + ARRAY_SIZE(commands); command++)
		if (!strcmp(name, command->name))
			return command;
	die("there is no command '%s'; see 'bloomctl help'", name);
}

static void print_overview(void)
{
	const struct command *command;

	puts("Usage: bloomctl COMMAND [-f NAME | -F FILE] [ARGUMENT...]\n");
	for (command = commands; command < commands + ARRAY_SIZE(commands); command++)
		printf("  %-11s %s\n", command->name, command->summary);
	puts("\n-f picks a named filter in place of /dev/bloom.");
	puts("-F picks a filter in a file, which needs no module and no root.");
	puts("See 'bloomctl help COMMAND', bloomctl(8) and bloom(4).");
}

/* Print the help of @command, or the overview if it is NULL. */
static void print_help(const struct command *command)
{
	if (!command) {
		print_overview();
		return;
	}
	printf("Usage: bloomctl %s %s\n\n%c%s.\n%s", command->name, command->usage,
	       toupper(command->summary[0]), command->summary + 1, command->more);
	if (command->takes) {
		puts("\nOptions:");
		options_print(command->takes);
	}
	printf("\nExample:\n  bloomctl %s\n", command->example);
}

static int run_help(const struct options *options)
{
	print_help(options->argc ? find_command(options->argv[0]) : NULL);
	return EXIT_SUCCESS;
}

/* If descriptor 0, 1 or 2 were closed, a filter's node could get it, and add what we print. */
static void check_standard_files(void)
{
	int fd;

	for (fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			die("standard input, output and error must be open");
}

static int run(const struct command *command, const struct options *options)
{
	if (options->version) {
		puts("bloomctl " BLOOM_VERSION);
		return EXIT_SUCCESS;
	}
	if (options->help) {
		print_help(command);
		return EXIT_SUCCESS;
	}
	if (!command)
		die("give a command; see 'bloomctl help'");
	if (options->argc < command->least || options->argc > command->most)
		die("usage: bloomctl %s %s", command->name, command->usage);
	return command->run(options);
}

int main(int argc, char **argv)
{
	const struct command *command;
	struct options options;
	const char *name;
	int status;

	check_standard_files();
	/* A file size limit is then an error like a full disk. */
	signal(SIGXFSZ, SIG_IGN);
	name = options_command(argc, argv);
	command = name ? find_command(name) : NULL;
	options = options_read(argc, argv, name, command ? command->takes : 0);
	status = run(command, &options);
	progress_end();
	if (fflush(stdout) || ferror(stdout))
		die("cannot write to standard output: %m");
	return status;
}
