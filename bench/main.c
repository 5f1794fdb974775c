// SPDX-License-Identifier: GPL-2.0
/* The timing program's commands. bench/run calls them, and a profiler can too. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuse.h"
#include "keys.h"
#include "maps.h"
#include "preempt.h"
#include "race.h"
#include "storage.h"

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	if (argc > 4 && !strcmp(argv[1], "race"))
		race(argv[2], argv[3], argv + 4, argc - 4);
	else if (argc == 6 && !strcmp(argv[1], "print"))
		keys_print(argv[2], argv[3], atol(argv[4]), atol(argv[5]));
	else if (argc == 3 && !strcmp(argv[1], "maps"))
		time_maps(argv[2]);
	else if (argc == 2 && !strcmp(argv[1], "preempt"))
		time_preemption();
	else if (argc == 2 && !strcmp(argv[1], "irqs"))
		time_interrupts();
	else if (argc == 2 && !strcmp(argv[1], "load"))
		time_loads();
	else if (argc == 2 && !strcmp(argv[1], "static"))
		time_static();
	else if (argc == 2 && !strcmp(argv[1], "bytes"))
		measure_bytes();
	else
		errx(2, "usage: bench race SETUP 'DOOR:WORK|...' KEY-FILE...\n"
			"       bench print KEY-FILE plain|halved|fields|json LINES DISTINCT\n"
			"       bench maps bloom-map|lru-map\n"
			"       bench preempt|irqs|load|static|bytes");
	return 0;
}
