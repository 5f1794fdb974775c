// SPDX-License-Identifier: GPL-2.0
/*
 * The statistics, from one table: a file of every device, and a module
 * parameter for the default one. The sizing words among them are also how
 * insmod sizes that filter.
 */
#include <linux/device.h>
#include <linux/moduleparam.h>
#include <linux/sysfs.h>

#include "../filter/words.h"
#include "sysfs.h"

#define DECIMAL(chance)	bloom_chance_text(chance, &(struct bloom_decimal){ })
#define FLAG(name)	!!(s->flags & BLOOM_STATS_##name)

#define STATISTICS(WORD, STAT)								\
	WORD(m, 0444, "%llu", s->m, "bits")						\
	WORD(k, 0444, "%u", s->k, "bits set per item, 1 to 64")				\
	WORD(n, 0444, "%llu", s->n, "items expected (default 1M)")			\
	WORD(p, 0444, "%s", DECIMAL(s->p), "false-positive rate")			\
	WORD(grow, 0444, "%d", FLAG(GROW), "add room past n, 0 or 1")			\
	WORD(window, 0444, "%u", s->window, "forget after this long, as in 15m")	\
	WORD(kind, 0444, "%s", bloom_kinds[s->kind].name, "bloom or fingerprint")	\
	WORD(hash, 0444, "%s", bloom_hash_names[s->hash], "jhash or siphash")		\
	WORD(seed, 0400, "%llu", seed_of(device), "hash key (default random)")		\
	STAT(adds, 0444, "%llu", s->adds, "adds done")					\
	STAT(queries, 0444, "%llu", s->queries, "questions and claims")			\
	STAT(hits, 0444, "%llu", s->hits, "those answered 1")				\
	STAT(deletes, 0444, "%llu", s->deletes, "deletes done")				\
	STAT(changes, 0444, "%llu", s->changes, "rises when the items may change")	\
	STAT(items, 0444, "%llu", s->items, "distinct items, estimated")		\
	STAT(bits_set, 0444, "%llu", s->bits_set, "bits that are 1")			\
	STAT(fill, 0444, "%s", DECIMAL(s->fill), "their share")				\
	STAT(fpr, 0444, "%s", DECIMAL(s->fpr), "the false-positive rate now")		\
	STAT(bytes, 0444, "%llu", s->bytes, "memory held")				\
	STAT(layers, 0444, "%u", s->layers, "arrays that it is in")			\
	STAT(first_n, 0444, "%llu", s->first_n, "n before any growth")			\
	STAT(room, 0444, "%llu", s->room, "new items that claims are sure to get")	\
	STAT(p_stated, 0444, "%d", FLAG(P_STATED), "claims go on until it is full")	\
	STAT(strict, 0444, "%d", FLAG(STRICT), "adds are refused when it is full")	\
	STAT(suspended, 0444, "%d", FLAG(SUSPENDED), "every item is refused")		\
	STAT(owner, 0444, "%lld", owner_of(s), "the user that may manage it, or -1")	\
	STAT(id, 0444, "%llu", s->id, "tells it from others of its name")		\
	STAT(full, 0444, "%d", FLAG(FULL), "no item more fits within p")		\
	STAT(sealed, 0444, "%d", FLAG(SEALED), "writes are refused")

struct statistic {
	struct device_attribute attribute;
	int (*print)(struct bloom_device *device, const struct bloom_stats *s, char *page);
};

struct bloom_sizing bloom_parameters;

/* Parameter files outlive the filter at both ends. Under kernel_param_lock(). */
static struct bloom_device *default_device;

void bloom_sysfs_set_default(struct bloom_device *device)
{
	kernel_param_lock(THIS_MODULE);
	default_device = device;
	kernel_param_unlock(THIS_MODULE);
}

static u64 seed_of(struct bloom_device *device)
{
	u64 seed;

	rcu_read_lock();
	seed = rcu_dereference(device->filter.table)->sizing.key.seed;
	rcu_read_unlock();
	return seed;
}

static s64 owner_of(const struct bloom_stats *stats)
{
	return stats->owner == BLOOM_NO_OWNER ? -1 : (s64)stats->owner;
}

static int print(const struct statistic *statistic, struct bloom_device *device, char *page)
{
	struct bloom_stats stats;

	bloom_device_stats(device, &stats);
	return statistic->print(device, &stats, page);
}

static ssize_t show(struct device *dev, struct device_attribute *attribute, char *page)
{
	struct bloom_device *device = container_of(dev_get_drvdata(dev), struct bloom_device, misc);

	return print(container_of(attribute, struct statistic, attribute), device, page);
}

static int get_parameter(char *page, const struct kernel_param *parameter)
{
	return default_device ? print(parameter->arg, default_device, page) : -ENODEV;
}

static int set_word(const char *text, const struct kernel_param *parameter)
{
	struct bloom_why why;
	int err;

	if (default_device)
		return -EPERM;
	err = bloom_sizing_set(&bloom_parameters, parameter->name, text, &why);
	if (err)
		pr_err("%s\n", why.text);
	return err;
}

/* insmod calls the setter even of a read-only parameter. */
int bloom_sysfs_set_nothing(const char *text, const struct kernel_param *parameter)
{
	pr_err("%s is a statistic, and cannot be set\n", parameter->name);
	return -EINVAL;
}

static const struct kernel_param_ops word_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = set_word,
	.get = get_parameter,
};

static const struct kernel_param_ops stat_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = bloom_sysfs_set_nothing,
	.get = get_parameter,
};

#define DEFINE(name, mode, format, value, ops, description)				\
	static int print_##name(struct bloom_device *device, const struct bloom_stats *s,	\
				char *page);						\
	static struct statistic statistic_##name = {					\
		__ATTR(name, mode, show, NULL), print_##name				\
	};										\
	module_param_cb(name, ops, &statistic_##name, mode);				\
	MODULE_PARM_DESC(name, description);						\
	static int print_##name(struct bloom_device *device, const struct bloom_stats *s,	\
				char *page)						\
	{										\
		return sysfs_emit(page, format "\n", value);				\
	}
#define DEFINE_WORD(name, mode, format, value, description) \
	DEFINE(name, mode, format, value, &word_ops, description)
#define DEFINE_STAT(name, mode, format, value, description) \
	DEFINE(name, mode, format, value, &stat_ops, "read only: " description)
#define LIST(name, ...)	&statistic_##name.attribute.attr,

STATISTICS(DEFINE_WORD, DEFINE_STAT)

static struct attribute *attributes[] = { STATISTICS(LIST, LIST) NULL };
static const struct attribute_group group = { .attrs = attributes };
const struct attribute_group *bloom_sysfs_groups[] = { &group, NULL };
