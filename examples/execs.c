// SPDX-License-Identifier: GPL-2.0
/*
 * Prints each executable the first time that this machine runs it. execs.conf keeps the filter
 * across reboots. This tells whether a path has been run:
 *
 *	echo /usr/bin/ls | bloomctl check -f execs
 */
#include <err.h>

#include "loader.h"

int main(int argc, char **argv)
{
	if (argc != 1)
		errx(2, "usage: execs");
	print_events(bpf_program__attach(load_program("execs", "n=100k p=1e-9 hash=siphash")));
	return 0;
}
