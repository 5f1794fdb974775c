// SPDX-License-Identifier: GPL-2.0
/*
 * The statistics, from one table: a file of every device, and a module
 * parameter for the default one. The sizing words among them are also how
 * insmod sizes that filter.
 */
#include <linux/device.h>
#include <linux/moduleparam.h>
#include <linux/sysfs.h>

#include "../filter/stats.h"
#include "../filter/words.h"
#include "sysfs.h"

struct statistic {
	struct device_attribute attribute;
	enum bloom_statistic_type type;
	u64 (*value)(struct bloom_device *device, const struct bloom_stats *s);
};

struct bloom_sizing bloom_parameters;
bool bloom_default_allows_bpf;

/* NULL before init and after exit, when parameters can be read too. Under kernel_param_lock(). */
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

static int print(const struct statistic *statistic, struct bloom_device *device, char *page)
{
	struct bloom_decimal text;
	struct bloom_stats stats;
	u64 value;

	bloom_device_stats(device, &stats);
	value = statistic->value(device, &stats);
	return sysfs_emit(page, "%s\n", bloom_statistic_text(statistic->type, value, &text));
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

static int set_bpf(const char *text, const struct kernel_param *parameter)
{
	if (default_device)
		return -EPERM;
	if (text && !kstrtobool(text, &bloom_default_allows_bpf))
		return 0;
	pr_err("bpf takes 0 or 1, as in bpf=1\n");
	return -EINVAL;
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

static const struct kernel_param_ops bpf_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = set_bpf,
	.get = get_parameter,
};

static const struct kernel_param_ops stat_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = bloom_sysfs_set_nothing,
	.get = get_parameter,
};

#define DEFINE(name, mode, expression, type, ops, help)					\
	static u64 value_of_##name(struct bloom_device *device, const struct bloom_stats *s);	\
	static struct statistic statistic_##name = {					\
		__ATTR(name, mode, show, NULL), BLOOM_AS_##type, value_of_##name	\
	};										\
	module_param_cb(name, ops, &statistic_##name, mode);				\
	MODULE_PARM_DESC(name, help);							\
	static u64 value_of_##name(struct bloom_device *device, const struct bloom_stats *s)	\
	{										\
		return expression;							\
	}

/* What a row becomes depends on its scope. bloom_main.c has those of the module. */
#define DEFINE_ROW(name, value, type, scope, metric, help) DEFINE_##scope(name, value, type, help)
#define DEFINE_WORD(name, value, type, help) DEFINE(name, 0444, value, type, &word_ops, help)
#define DEFINE_ANY(name, value, type, help) \
	DEFINE(name, 0444, value, type, &stat_ops, "Read only. " help)
#define DEFINE_LIVE			DEFINE_ANY
#define DEFINE_ACCESS(name, value, type, help) DEFINE(name, 0444, value, type, &name##_ops, help)
#define DEFINE_MODULE(...)
#define LIST_ROW(name, value, type, scope, ...) LIST_##scope(name)
#define LIST_WORD(name)			&statistic_##name.attribute.attr,
#define LIST_ANY			LIST_WORD
#define LIST_LIVE			LIST_WORD
#define LIST_ACCESS			LIST_WORD
#define LIST_MODULE(name)

BLOOM_STATISTICS(DEFINE_ROW)
/* The seed is a secret, so only root reads it, and it is not among the statistics. */
DEFINE(seed, 0400, seed_of(device), COUNT, &word_ops, "The hash's key; random by default.")

static struct attribute *attributes[] = { BLOOM_STATISTICS(LIST_ROW) LIST_WORD(seed) NULL };
static const struct attribute_group group = { .attrs = attributes };
const struct attribute_group *bloom_sysfs_groups[] = { &group, NULL };
