// SPDX-License-Identifier: GPL-2.0
/* bloomctl: find the command, read its options, and run it. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands.h"
#include "report.h"

/* Were one closed, a filter would get its number, and take the output for commands. */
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
