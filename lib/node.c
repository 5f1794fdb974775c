// SPDX-License-Identifier: GPL-2.0
/* Reaching a live filter through its node, and explaining why that fails. */
#include <linux/major.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "../filter/words.h"
#include "descriptor.h"
#include "error.h"
#include "node.h"

/* The kernel hands out no lower major to a driver that asks for any. */
#define FIRST_DYNAMIC_MAJOR	234

int kb_check_name(const char *name)
{
	struct bloom_why why;
	int err = bloom_check_name(name, &why);

	return err ? kb_fail_why(err, NULL, &why) : 0;
}

int kb_no_permission(int err, const char *to, const char *path)
{
	return kb_fail(err, "no permission to %s %s: run as root, or join its group (see 'ls -l %s')",
		       to, path, path);
}

/* Explain a filter that has no node. @impostor tells what is in its place, or is NULL. */
static int missing(const char *name, const char *path, const char *impostor)
{
	char preface[256] = "";
	struct kb_text number;

	if (strchr(name, '/'))
		return impostor ? kb_fail(-ENODEV, "%s is not a live filter's node", path) :
				  kb_fail_system(-ENOENT, "cannot open %s", path);
	if (impostor)
		snprintf(preface, sizeof(preface), "%.50s is %s: run 'rm %.50s'. Also, ", path,
			 impostor, path);
	if (kb_sysfs_read(name, "dev", &number)) {
		*strchrnul(number.text, ':') = ' ';
		return kb_fail(-ENOENT, "%sthe filter has no node: run 'mknod -m 600 %s c %.24s'",
			       preface, path, number.text);
	}
	if (!kb_has_sysfs())
		return kb_fail(-ENOENT, "%sthere is no %s, and no /sys to tell why: a container must be given the node",
			       preface, path);
	if (!kb_sysfs_read("", "dev", &number))
		return kb_no_module(preface);
	return kb_fail(-ENOENT,
		       "%sthere is no filter named %s: see 'bloomctl list', or make it with 'bloomctl create'",
		       preface, name);
}

static int open_with_most_access(const char *path)
{
	static const int accesses[] = { O_RDWR, O_RDONLY, O_WRONLY };
	int fd = -EACCES;
	size_t i;

	/* A device cgroup refuses with EPERM. */
	for (i = 0; i < ARRAY_SIZE(accesses) && (fd == -EACCES || fd == -EPERM); i++)
		fd = kb_open(path, accesses[i]);
	return fd;
}

/* The default filter is a misc device, and the named ones share a major of their own. */
static bool may_be_ours(dev_t device)
{
	return major(device) == MISC_MAJOR || major(device) >= FIRST_DYNAMIC_MAJOR;
}

/* Where there is no sysfs, the device itself has to tell. */
static bool answers_as_bloom(const struct kb_node *node)
{
	return !ioctl(node->fd, BLOOM_IOC_STATS, &(struct bloom_stats){ });
}

static int find_path(struct kb_node *node, const char *name)
{
	if (!strchr(name, '/')) {
		snprintf(node->path, sizeof(node->path), "/dev/%s", kb_device_name(name).text);
		return *name ? kb_check_name(name) : 0;
	}
	if (snprintf(node->path, sizeof(node->path), "%s", name) >= sizeof(node->path))
		return kb_fail_system(-ENAMETOOLONG, "cannot open %.100s...", name);
	return 0;
}

/* @name is as for kbloom_open(). */
int kb_node_open(struct kb_node *node, const char *name)
{
	static const char stranger[] = "another driver's device";
	const char *path = node->path;
	int ours, err = find_path(node, name);
	struct kb_text identity;
	struct stat status;

	if (err)
		return err;
	if (stat(path, &status))
		return errno == ENOENT ? missing(name, path, NULL) :
					 kb_fail_system(-errno, "cannot open %s", path);
	if (!S_ISCHR(status.st_mode))
		return missing(name, path, "a plain file, left by a write before the device existed");
	/* Some devices act on being opened, so look first. */
	ours = may_be_ours(status.st_rdev) ? kb_sysfs_identify(status.st_rdev, &identity) : 0;
	if (!ours)
		return missing(name, path, stranger);

	node->fd = open_with_most_access(path);
	if (node->fd == -ENODEV || node->fd == -ENXIO)
		return kb_fail(-ENOENT, "the filter behind %s is gone; one that is made again has a new node",
			       path);
	if (node->fd == -ENOENT)
		return missing(name, path, NULL);
	if (node->fd == -EACCES)
		return kb_no_permission(-EACCES, "read", path);
	if (node->fd < 0)
		return kb_fail_system(node->fd, "cannot open %s", path);
	if (ours > 0 || answers_as_bloom(node))
		return 0;
	close(node->fd);
	return missing(name, path, stranger);
}
