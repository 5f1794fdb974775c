// SPDX-License-Identifier: GPL-2.0
/* Finding live filters by their nodes and in sysfs, and explaining why that fails. */
#include <glob.h>
#include <linux/major.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "../../filter/words.h"
#include "../descriptor.h"
#include "../error.h"
#include "../stats.h"
#include "node.h"

#define DEVICES		"/sys/class/misc/"
#define PARAMETERS	"/sys/module/bloom/parameters/"
/* The kernel hands out no lower major to a driver that asks for any. */
#define FIRST_DYNAMIC_MAJOR	234

/* What /dev and sysfs call the filter of that @name. */
static struct kb_text device_name(const char *name)
{
	struct kb_text device;

	snprintf(device.text, sizeof(device.text), "bloom%s%.*s", *name ? "-" : "", BLOOM_MAX_NAME,
		 name);
	return device;
}

/*
 * Read a @file in sysfs of the filter of that @name, or of the module if @name is NULL.
 * If there is no such file, this returns false and leaves @value empty.
 */
static bool read_sysfs(const char *name, const char *file, struct kb_text *value)
{
	char path[128];
	ssize_t got;
	int fd;

	if (name)
		snprintf(path, sizeof(path), DEVICES "%s/%s", device_name(name).text, file);
	else
		snprintf(path, sizeof(path), PARAMETERS "%s", file);
	*value = (struct kb_text){ };
	fd = kb_open(path, O_RDONLY);
	if (fd < 0)
		return false;
	got = kb_read(fd, value->text, sizeof(value->text) - 1);
	close(fd);
	*strchrnul(value->text, '\n') = '\0';
	return got > 0;
}

/* Returns 1 and the filter's @name, 0 for another driver's device, or -1 if sysfs does not say. */
static int identify(dev_t device, struct kb_text *name)
{
	char link[48], target[256] = "";
	const char *base;

	snprintf(link, sizeof(link), "/sys/dev/char/%u:%u", major(device), minor(device));
	if (readlink(link, target, sizeof(target) - 1) < 0)
		return -1;
	base = strstr(target, "/misc/bloom");
	if (!base)
		return 0;
	base += strlen("/misc/bloom");
	if (*base == '-')
		base++;
	else if (*base)
		return 0;
	snprintf(name->text, sizeof(name->text), "%s", base);
	return 1;
}

/* Returns false if the filter is not there, or is removed meanwhile. */
static bool read_stats(struct kbloom_stats *stats, const char *name)
{
	kb_collect_stats(stats, name, read_sysfs);
	return stats->m && read_sysfs(name, "m", &(struct kb_text){ });
}

static bool has_sysfs(void)
{
	return !access(DEVICES, F_OK);
}

static int no_module(const char *preface)
{
	return kb_fail(-ENOENT, "%sthe bloom module is not loaded: run 'modprobe bloom' as root",
		       preface);
}

static int by_name(const void *a, const void *b)
{
	const struct kbloom_stats *first = a, *second = b;

	return strcmp(first->name, second->name);
}

int kbloom_list(struct kbloom_stats *stats, size_t most)
{
	size_t i, count = 1;
	glob_t found;
	int result;

	if (!most)
		return 0;
	if (!has_sysfs())
		return kb_fail(-ENOENT, "there is no /sys here, so the live filters cannot be listed");
	if (!read_stats(stats, ""))
		return no_module("");
	result = glob(DEVICES "bloom-*", 0, NULL, &found);
	if (result)
		return result == GLOB_NOMATCH ? 1 : kb_no_memory();
	for (i = 0; i < found.gl_pathc && count < most; i++)
		if (read_stats(&stats[count], found.gl_pathv[i] + strlen(DEVICES "bloom-")))
			count++;
	globfree(&found);
	/* glob() sorts by the program's locale. */
	qsort(stats, count, sizeof(*stats), by_name);
	return count;
}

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
	if (read_sysfs(name, "dev", &number)) {
		*strchrnul(number.text, ':') = ' ';
		return kb_fail(-ENOENT, "%sthe filter has no node: run 'mknod -m 600 %s c %.24s'",
			       preface, path, number.text);
	}
	if (!has_sysfs())
		return kb_fail(-ENOENT, "%sthere is no %s, and no /sys to tell why: a container must be given the node",
			       preface, path);
	if (!read_sysfs("", "dev", &number))
		return no_module(preface);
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

/* Note the module's ABI. Returns false for a device that does not answer as a filter does. */
static bool read_abi(struct kb_node *node)
{
	struct bloom_stats stats = { };
	bool answered = !ioctl(node->fd, BLOOM_IOC_STATS, &stats);

	node->abi = stats.abi;
	return answered;
}

/*
 * After an upgrade, the old module stays loaded until the next boot, and its filters must still
 * be saved. So its nodes can be opened, and only the calls that it lacks make this check.
 */
int kb_node_check_abi(const struct kb_node *node)
{
	if (node->abi >= BLOOM_ABI)
		return 0;
	return kb_fail(-ENOTTY, "the loaded bloom module is too old for this: reload the module, or reboot");
}

static int find_path(struct kb_node *node, const char *name)
{
	if (!strchr(name, '/')) {
		snprintf(node->path, sizeof(node->path), "/dev/%s", device_name(name).text);
		return *name ? kb_check_name(name) : 0;
	}
	if (snprintf(node->path, sizeof(node->path), "%s", name) >= sizeof(node->path))
		return kb_fail_system(-ENAMETOOLONG, "cannot open %.100s...", name);
	return 0;
}

char *kbloom_node_path(const char *name)
{
	struct kb_node node;
	int err = find_path(&node, name);
	char *path;

	if (err)
		return kb_null(err);
	path = strdup(node.path);
	return path ? path : kb_null(kb_no_memory());
}

int kbloom_find(const char *name, struct kbloom_stats *stats)
{
	struct kb_text identity;
	struct stat status;

	if (!strchr(name, '/')) {
		if ((!*name || !kb_check_name(name)) && read_stats(stats, name))
			return 0;
	} else if (!stat(name, &status) && S_ISCHR(status.st_mode) &&
		   identify(status.st_rdev, &identity) > 0 && read_stats(stats, identity.text)) {
		return 0;
	}
	return kb_fail(-ENOENT, "sysfs knows of no live filter '%.100s'", name);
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
	/* Some devices act on being opened, so ask sysfs whose it is before that. */
	ours = may_be_ours(status.st_rdev) ? identify(status.st_rdev, &identity) : 0;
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
	if (read_abi(node))
		return 0;
	close(node->fd);
	/* Where sysfs knows the device as ours, its module is too old even to tell its ABI. */
	return ours > 0 ? kb_node_check_abi(node) : missing(name, path, stranger);
}
