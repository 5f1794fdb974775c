// SPDX-License-Identifier: GPL-2.0
/*
 * The statistics, from one table: a file of every device, and a module
 * parameter for the default one. The sizing words among them are also how
 * insmod sizes that filter.
 */
#include <linux/device.h>
#include <linux/moduleparam.h>
#include <linux/sysfs.h>

#include "bloom.h"

#define DECIMAL(chance)	bloom_chance_text(chance, &(struct bloom_decimal){ })

#define STATISTICS(WORD, STAT)								\
	WORD(m, 0444, "%llu", s->sizing.m, "bits")					\
	WORD(k, 0444, "%u", s->sizing.k, "bits set per item, 1 to 64")			\
	WORD(n, 0444, "%llu", s->sizing.n, "items expected (default 1M)")		\
	WORD(p, 0444, "%s", DECIMAL(s->sizing.p), "false-positive rate (default 0.01)")	\
	WORD(grow, 0444, "%d", s->sizing.grow, "add room past n, 0 or 1")		\
	WORD(window, 0444, "%u", s->sizing.window, "forget after this long, as in 15m")	\
	WORD(hash, 0444, "%s", bloom_hash_names[s->sizing.key.hash], "jhash or siphash")\
	WORD(seed, 0400, "%llu", s->sizing.key.seed, "hash key (default random)")	\
	STAT(adds, 0444, "%llu", s->adds, "adds done")				\
	STAT(queries, 0444, "%llu", s->queries, "questions and claims")	\
	STAT(hits, 0444, "%llu", s->hits, "those answered 1")			\
	STAT(items, 0444, "%llu", s->items, "distinct items, estimated")		\
	STAT(bits_set, 0444, "%llu", s->bits_set, "bits that are 1")			\
	STAT(fill, 0444, "%s", DECIMAL(bloom_chance(s->bits_set, s->sizing.m)), "their share") \
	STAT(fpr, 0444, "%s", DECIMAL(s->fpr), "the false-positive rate now")		\
	STAT(bytes, 0444, "%llu", s->bytes, "memory held")				\
	STAT(full, 0444, "%d", s->full, "claims are refused")				\
	STAT(sealed, 0444, "%d", s->sealed, "adds and claims are refused")

struct statistic {
	struct device_attribute attribute;
	int (*print)(const struct bloom_stats *s, char *page);
};

/* What insmod gave. */
struct bloom_sizing bloom_parameters;

/* Parameter files outlive the filter at both ends. Under kernel_param_lock(). */
static struct bloom_filter *default_filter;

void bloom_stats_use_parameters(struct bloom_filter *filter)
{
	kernel_param_lock(THIS_MODULE);
	default_filter = filter;
	kernel_param_unlock(THIS_MODULE);
}

static int print(const struct statistic *statistic, struct bloom_filter *filter, char *page)
{
	struct bloom_stats stats;

	bloom_filter_stats(filter, &stats);
	return statistic->print(&stats, page);
}

static ssize_t show(struct device *dev, struct device_attribute *attribute, char *page)
{
	struct bloom_device *device = container_of(dev_get_drvdata(dev), struct bloom_device, misc);

	return print(container_of(attribute, struct statistic, attribute), &device->filter, page);
}

static int get(char *page, const struct kernel_param *parameter)
{
	return default_filter ? print(parameter->arg, default_filter, page) : -ENODEV;
}

static int set_word(const char *text, const struct kernel_param *parameter)
{
	struct bloom_why why;
	int err;

	if (default_filter)
		return -EPERM;
	err = bloom_sizing_set(&bloom_parameters, parameter->name, text, &why);
	if (err)
		pr_err("%s\n", why.text);
	return err;
}

/* insmod calls the setter even of a read-only parameter. */
static int set_nothing(const char *text, const struct kernel_param *parameter)
{
	pr_err("%s is a statistic, and cannot be set\n", parameter->name);
	return -EINVAL;
}

static const struct kernel_param_ops word_ops = { KERNEL_PARAM_OPS_FL_NOARG, set_word, get };
static const struct kernel_param_ops stat_ops = { KERNEL_PARAM_OPS_FL_NOARG, set_nothing, get };

#define DEFINE(name, mode, format, value, ops, description)				\
	static int print_##name(const struct bloom_stats *s, char *page);		\
	static struct statistic statistic_##name = {					\
		__ATTR(name, mode, show, NULL), print_##name				\
	};										\
	module_param_cb(name, ops, &statistic_##name, mode);				\
	MODULE_PARM_DESC(name, description);						\
	static int print_##name(const struct bloom_stats *s, char *page)		\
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
const struct attribute_group *bloom_stats_groups[] = { &group, NULL };
