/* SPDX-License-Identifier: GPL-2.0 */
/* The commands, and their help. */
#ifndef COMMANDS_H
#define COMMANDS_H

#include "options.h"

struct command {
	const char *name;
	int (*run)(const struct options *options);
	unsigned int takes;	/* its options */
	int least, most;	/* arguments */
	const char *usage, *summary, *more, *example;
};

/* Dies if there is none of that name. */
const struct command *find_command(const char *name);

/* Of one command, or with NULL of all. */
void print_help(const struct command *command);

#endif /* COMMANDS_H */
