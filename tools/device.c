// SPDX-License-Identifier: GPL-2.0
/* Reaching a filter through its node and its sysfs files, and explaining why that fails. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bloomctl.h"

void check_name(const char *name)
{
	struct bloom_why why;

	if (bloom_check_name(name, &why))
		die("%s", why.text);
}

/* Valid until the next call. */
const char *node_of(const char *filter)
{
	static char path[sizeof("/dev/bloom-") + BLOOM_MAX_NAME];

	snprintf(path, sizeof(path), "/dev/bloom%s%s", *filter ? "-" : "", filter);
	return path;
}

bool read_statistic(const char *filter, const char *name, char value[32])
{
	char path[128];
	FILE *file;
	bool read;

	snprintf(path, sizeof(path), "/sys/class/misc/%s/%s", basename(node_of(filter)), name);
	file = fopen(path, "re");
	if (!file)
		return false;
	read = fscanf(file, "%31s", value) == 1;
	fclose(file);
	return read;
}

/* Explain a filter whose node is not there, or is not its node. */
void die_missing(const char *filter, bool plain)
{
	const char *node = node_of(filter);
	char value[32], remedy[160] = "";

	if (plain)
		snprintf(remedy, sizeof(remedy),
			 "%s is a plain file, left by a write before the device existed: run 'rm %s'. Also, ",
			 node, node);
	if (read_statistic(filter, "dev", value)) {
		*strchr(value, ':') = ' ';
		die("%sthe filter has no node: run 'mknod -m 600 %s c %s'", remedy, node, value);
	}
	if (!read_statistic("", "dev", value))
		die("%sthe bloom module is not loaded: run 'modprobe bloom' as root", remedy);
	die("%sthere is no filter named %s: see 'bloomctl list', or make it with 'bloomctl create'",
	    remedy, filter);
}

double statistic(const char *filter, const char *name)
{
	char value[32];

	if (!read_statistic(filter, name, value))
		die_missing(filter, false);
	return strtod(value, NULL);
}

/* O_RDONLY is for asking, which write permission allows as well. */
int open_filter(const char *filter, int access)
{
	const char *node = node_of(filter);
	struct stat status;
	int fd;

	if (!stat(node, &status) && !S_ISCHR(status.st_mode))
		die_missing(filter, true);
	fd = open(node, access | O_CLOEXEC);
	if (fd < 0 && errno == EACCES && access == O_RDONLY)
		fd = open(node, O_WRONLY | O_CLOEXEC);
	/* With standard output closed, lines meant for it would be taken for commands. */
	if (fd >= 0 && fd <= STDERR_FILENO)
		die("standard input, output and error must be open");
	if (fd >= 0)
		return fd;
	if (errno == ENOENT || errno == ENODEV)
		die_missing(filter, false);
	if (errno == EACCES)
		die("no permission to %s %s: run as root, or join its group (see 'ls -l %s')",
		    access == O_RDONLY ? "read" : "write to", node, node);
	die("cannot open %s: %m", node);
}

static const char *advice(int error)
{
	switch (error) {
	case EPERM:
		return "; this needs root (CAP_SYS_ADMIN)";
	case EROFS:
		return "; 'bloomctl unseal' opens it";
	case ERANGE:
		return "; --force merges all the same";
	case ENOENT:
	case EEXIST:
		return "; see 'bloomctl list'";
	case ENOMEM:
		return "; the limit is /sys/module/bloom/parameters/max_bytes";
	default:
		return "";
	}
}

/* Returns the ioctl's result. If that is an error, the user has been told, @about what. */
int try_control(int fd, unsigned long command, struct bloom_control_args *args, const char *about)
{
	int result = ioctl(fd, command, args);

	if (result < 0)
		say("%s: %s%s", about, *args->why ? args->why : strerror(errno), advice(errno));
	return result;
}

int control(int fd, unsigned long command, struct bloom_control_args *args, const char *about)
{
	int result = try_control(fd, command, args, about);

	if (result < 0)
		exit(EXIT_TROUBLE);
	return result;
}
