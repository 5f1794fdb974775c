// SPDX-License-Identifier: GPL-2.0
/* Live filters as the system sees them: their nodes, the module and udev. */
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "node.h"
#include "report.h"

#define MISC_MAJOR	10

/* A line of /proc/misc, which anybody can read, also where there is no /sys. */
struct misc_device {
	int minor;
	char name[64];
	const char *filter;
};

static bool next_filter(FILE *list, struct misc_device *device)
{
	while (fscanf(list, "%d %63[^\n]", &device->minor, device->name) == 2) {
		if (!strcmp(device->name, "bloom"))
			device->filter = "";
		else if (!strncmp(device->name, "bloom-", strlen("bloom-")))
			device->filter = device->name + strlen("bloom-");
		else
			continue;
		return true;
	}
	return false;
}

/* Look for the filter called @name or, if that is NULL, for the one with this @minor. */
static bool find_filter(const char *name, int minor, struct misc_device *device)
{
	FILE *list = fopen("/proc/misc", "re");
	bool found = false;

	if (!list)
		return false;
	while (!found && next_filter(list, device))
		found = name ? !strcmp(device->filter, name) : device->minor == minor;
	fclose(list);
	return found;
}

char *node_of(const char *filter)
{
	if (strchr(filter, '/'))
		return text_of("%s", filter);
	return text_of("/dev/bloom%s%s", *filter ? "-" : "", filter);
}

bool filter_exists(const char *name)
{
	struct misc_device device;

	return find_filter(name, 0, &device);
}

char *filter_behind(const char *node)
{
	struct misc_device device;
	struct stat status;

	if (stat(node, &status) || !S_ISCHR(status.st_mode) || major(status.st_rdev) != MISC_MAJOR ||
	    !find_filter(NULL, minor(status.st_rdev), &device))
		return NULL;
	return text_of("%s", device.filter);
}

static bool run_program(const char *const *command)
{
	pid_t child;
	int status;

	return !posix_spawnp(&child, command[0], NULL, NULL, (char **)command, environ) &&
	       waitpid(child, &status, 0) == child && !status;
}

void load_module(void)
{
	static const char *const command[] = { "modprobe", "bloom", NULL };

	if (!filter_exists("") && !run_program(command))
		die("cannot load the module: 'modprobe bloom' failed");
}

void wait_for_udev(void)
{
	static const char *const command[] = { "udevadm", "settle", "--timeout=30", NULL };

	if (!access("/run/udev/control", F_OK))
		run_program(command);
}
