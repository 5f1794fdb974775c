// SPDX-License-Identifier: GPL-2.0
/* Live filters as the system sees them: their nodes, the module and udev. */
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "node.h"
#include "report.h"

char *node_of(const char *filter)
{
	if (strchr(filter, '/'))
		return text_of("%s", filter);
	return text_of("/dev/bloom%s%s", *filter ? "-" : "", filter);
}

char *sysfs_of(const char *name)
{
	return text_of("/sys/class/misc/bloom%s%s", *name ? "-" : "", name);
}

bool filter_exists(const char *name)
{
	char *directory = sysfs_of(name);
	bool exists = !strchr(name, '/') && !access(directory, F_OK);

	free(directory);
	return exists;
}

char *filter_behind(const char *node)
{
	char path[PATH_MAX], *device;
	struct stat status;

	if (stat(node, &status) || !S_ISCHR(status.st_mode) ||
	    !realpath(text_of("/sys/dev/char/%u:%u", major(status.st_rdev), minor(status.st_rdev)),
		      path))
		return NULL;
	device = basename(path);
	if (!strcmp(device, "bloom"))
		return text_of("%s", "");
	return strncmp(device, "bloom-", strlen("bloom-")) ? NULL :
	       text_of("%s", device + strlen("bloom-"));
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

static void udevadm(const char *command, const char *option, const char *device)
{
	if (!access("/run/udev/control", F_OK))
		run_program((const char *const[]){ "udevadm", command, option, device, NULL });
}

void wait_for_udev(void)
{
	udevadm("settle", "--timeout=30", NULL);
}

void rerun_udev(const char *name)
{
	udevadm("trigger", "--action=add", sysfs_of(name));
	wait_for_udev();
}
