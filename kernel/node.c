// SPDX-License-Identifier: GPL-2.0
/*
 * Device nodes. The first, the default filter's, is a plain misc device.
 *
 * The misc core gives a freed minor to the very next device, so a container's
 * node of a removed filter would reach that one. The other nodes are therefore
 * in the misc class, for sysfs and udev, but under a major of their own, whose
 * million minors are used in turn. Callers take turns too, by the registry's lock.
 */
#include <linux/cdev.h>
#include <linux/device.h>
#include <linux/random.h>

#include "node.h"

static struct miscdevice template = { .minor = MISC_DYNAMIC_MINOR };
static struct miscdevice *first;
static dev_t numbers;
static struct cdev *named;
static u32 last_minor;

int bloom_node_init(const struct file_operations *fops, const struct attribute_group **groups)
{
	template.fops = fops;
	template.groups = groups;
	/* The module is likely to get the same major at its next load. */
	last_minor = get_random_u32();
	return alloc_chrdev_region(&numbers, 0, MINORMASK + 1, KBUILD_MODNAME);
}

void bloom_node_exit(void)
{
	if (named)
		cdev_del(named);
	unregister_chrdev_region(numbers, MINORMASK + 1);
}

/* This waits for the first named filter: a load that fails frees the module under any open(). */
static int serve_numbers(void)
{
	struct cdev *cdev = cdev_alloc();
	int err;

	if (!cdev)
		return -ENOMEM;
	cdev->owner = template.fops->owner;
	cdev->ops = template.fops;
	err = cdev_add(cdev, numbers, MINORMASK + 1);
	if (err)
		kobject_put(&cdev->kobj);
	else
		named = cdev;
	return err;
}

static dev_t next_number(void)
{
	for (;;) {
		dev_t number = numbers + (++last_minor & MINORMASK);
		struct device *user = class_find_device_by_devt(first->this_device->class, number);

		if (!user)
			return number;
		put_device(user);
	}
}

/* Its device has @node as its driver's data, as the misc class expects. */
int bloom_node_add(struct miscdevice *node, const char *name)
{
	int err;

	*node = template;
	node->name = name;
	if (!first) {
		first = node;
		return misc_register(node);
	}
	err = named ? 0 : serve_numbers();
	if (err)
		return err;
	node->this_device = device_create_with_groups(first->this_device->class, NULL,
						      next_number(), node, node->groups,
						      "%s", name);
	return PTR_ERR_OR_ZERO(node->this_device);
}

void bloom_node_remove(struct miscdevice *node)
{
	if (node == first)
		misc_deregister(node);
	else
		device_unregister(node->this_device);
}
