// SPDX-License-Identifier: GPL-2.0
/* What sysfs tells anybody about the live filters. */
#include <glob.h>
#include <sys/sysmacros.h>

#include "descriptor.h"
#include "error.h"
#include "figures.h"
#include "sysfs.h"

#define DEVICES		"/sys/class/misc/"
#define PARAMETERS	"/sys/module/bloom/parameters/"

/* What /dev and sysfs call the filter of that @name. */
struct kb_text kb_device_name(const char *name)
{
	struct kb_text device;

	snprintf(device.text, sizeof(device.text), "bloom%s%.*s", *name ? "-" : "", BLOOM_MAX_NAME,
		 name);
	return device;
}

static bool read_line(const char *path, struct kb_text *value)
{
	int fd = kb_open(path, O_RDONLY);
	ssize_t got;

	*value = (struct kb_text){ };
	if (fd < 0)
		return false;
	got = kb_read(fd, value->text, sizeof(value->text) - 1);
	close(fd);
	*strchrnul(value->text, '\n') = '\0';
	return got > 0;
}

/* One @file of the filter of that @name. If there is none, the value is empty. */
bool kb_sysfs_read(const char *name, const char *file, struct kb_text *value)
{
	char path[128];

	snprintf(path, sizeof(path), DEVICES "%s/%s", kb_device_name(name).text, file);
	return read_line(path, value);
}

/* Returns 1 and the filter's @name, 0 for another driver's device, or -1 if sysfs does not say. */
int kb_sysfs_identify(dev_t device, struct kb_text *name)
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
	snprintf(name->text, sizeof(name->text), "%s", base + !!*base);
	return !*base || *base == '-';
}

static struct kb_text text_of(const char *name, const char *file)
{
	struct kb_text value;

	kb_sysfs_read(name, file, &value);
	return value;
}

static u64 number_of(const char *name, const char *file)
{
	return strtoull(text_of(name, file).text, NULL, 0);
}

static u64 parameter(const char *path)
{
	struct kb_text value;

	read_line(path, &value);
	return strtoull(value.text, NULL, 10);
}

/* Returns false if the filter is not there, or is removed meanwhile. */
static bool read_stats(const char *name, struct kbloom_stats *stats)
{
	const char *fingerprint = bloom_kinds[BLOOM_KIND_FINGERPRINT].name;
	const char *siphash = bloom_hash_names[BLOOM_HASH_SIPHASH];
	struct kb_text value;

	*stats = (struct kbloom_stats){
		.kind = bloom_kinds[!strcmp(text_of(name, "kind").text, fingerprint)].name,
		.hash = bloom_hash_names[!strcmp(text_of(name, "hash").text, siphash)],
		.id = number_of(name, "id"),
		.m = number_of(name, "m"),
		.n = number_of(name, "n"),
		.first_n = number_of(name, "first_n"),
		.k = number_of(name, "k"),
		.layers = number_of(name, "layers"),
		.window = number_of(name, "window"),
		.p = kb_parse_rate(text_of(name, "p").text),
		.fpr = kb_parse_rate(text_of(name, "fpr").text),
		.fill = kb_parse_rate(text_of(name, "fill").text),
		.items = number_of(name, "items"),
		.bits_set = number_of(name, "bits_set"),
		.bytes = number_of(name, "bytes"),
		.adds = number_of(name, "adds"),
		.queries = number_of(name, "queries"),
		.hits = number_of(name, "hits"),
		.deletes = number_of(name, "deletes"),
		.max_bytes = parameter(PARAMETERS "max_bytes"),
		.used_bytes = parameter(PARAMETERS "used_bytes"),
		.room = number_of(name, "room"),
		.changes = number_of(name, "changes"),
		.owner = (int64_t)number_of(name, "owner"),
		.live = true,
		.grow = number_of(name, "grow"),
		.full = number_of(name, "full"),
		.sealed = number_of(name, "sealed"),
		.suspended = number_of(name, "suspended"),
		.p_stated = number_of(name, "p_stated"),
		.strict = number_of(name, "strict"),
	};
	snprintf(stats->name, sizeof(stats->name), "%.*s", BLOOM_MAX_NAME, name);
	return stats->m && kb_sysfs_read(name, "m", &value);
}

bool kb_has_sysfs(void)
{
	return !access(DEVICES, F_OK);
}

int kb_no_module(const char *preface)
{
	return kb_fail(-ENOENT, "%sthe bloom module is not loaded: run 'modprobe bloom' as root",
		       preface);
}

int kb_module_too_old(void)
{
	return kb_fail(-ENOTTY, "the loaded bloom module is too old for this: reload it");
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
	if (!kb_has_sysfs())
		return kb_fail(-ENOENT, "there is no /sys here, so the live filters cannot be listed");
	if (!read_stats("", stats))
		return kb_no_module("");
	if (!stats->layers)
		return kb_module_too_old();
	result = glob(DEVICES "bloom-*", 0, NULL, &found);
	if (result)
		return result == GLOB_NOMATCH ? 1 : kb_no_memory();
	for (i = 0; i < found.gl_pathc && count < most; i++)
		count += read_stats(found.gl_pathv[i] + strlen(DEVICES "bloom-"),
					&stats[count]);
	globfree(&found);
	/* glob() sorts by the program's locale. */
	qsort(stats, count, sizeof(*stats), by_name);
	return count;
}
