// SPDX-License-Identifier: GPL-2.0
/* Devices by name, each with its node. */
#include <linux/cdev.h>
#include <linux/device.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "../filter/simd/backend.h"
#include "../filter/words.h"
#include "atomic.h"
#include "mailbox.h"
#include "names.h"
#include "registry.h"

/*
 * Device nodes. The first, the default filter's, is a plain misc device.
 *
 * The misc core gives a freed minor to the very next device, so a container's
 * node of a removed filter would reach that one. The other nodes are therefore
 * in the misc class, for sysfs and udev, but under a major of their own, whose
 * million minors are used one after another. The registry's lock serializes its callers.
 */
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

/*
 * Let the named filters' numbers be opened. That is put off until the first such filter is made,
 * because an init that fails frees the module even while an open() is running in it.
 */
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
static int add_node(struct miscdevice *node, const char *name)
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

static void remove_node(struct miscdevice *node)
{
	if (node == first)
		misc_deregister(node);
	else
		device_unregister(node->this_device);
}

DEFINE_HASHTABLE(bloom_devices, BLOOM_REGISTRY_BITS);
static unsigned int device_count;
/*
 * Held to change the table and its count. misc_register() takes the misc core's lock under it.
 * That lock is held around an open() of the default node, so such an open must never take this one.
 */
static DEFINE_MUTEX(devices_lock);

/* Under RCU or devices_lock. @name ends with a NUL, or after @size bytes. */
struct bloom_device *bloom_registry_find(const char *name, size_t size)
{
	size_t length = strnlen(name, size);
	struct bloom_name_start start = bloom_name_start(name, length);
	struct bloom_device *device;

	if (length > BLOOM_MAX_NAME)
		return NULL;
	hash_for_each_possible_rcu(bloom_devices, device, link, bloom_name_hash(start),
				   lockdep_is_held(&devices_lock))
		if (!device->name[length] && !memcmp(device->name, name, length))
			return device;
	return NULL;
}

static struct bloom_device *hold(struct bloom_device *device)
{
	return device && bloom_device_hold(device) ? device : ERR_PTR(-ENODEV);
}

static struct bloom_device *find_by_number(dev_t number)
{
	struct bloom_device *device;
	int bucket;

	hash_for_each(bloom_devices, bucket, device, link)
		if (device->misc.this_device->devt == number)
			return device;
	return NULL;
}

/* Hold the device that @file is being opened on. Fails with ERR_PTR(). */
struct bloom_device *bloom_registry_open(struct inode *inode, struct file *file)
{
	struct bloom_device *device;

	if (imajor(inode) == MISC_MAJOR)
		return hold(container_of(file->private_data, struct bloom_device, misc));
	if (mutex_lock_killable(&devices_lock))
		return ERR_PTR(-EINTR);
	device = hold(find_by_number(inode->i_rdev));
	mutex_unlock(&devices_lock);
	return device;
}

static int check_free(const char *name, struct bloom_why *why)
{
	if (bloom_registry_find(name, strlen(name)))
		return bloom_refuse(why, -EEXIST, "a filter named %s exists already", name);
	if (device_count > BLOOM_MAX_FILTERS)
		return bloom_refuse(why, -EMFILE,
				    "there are %d named filters already, the most allowed",
				    BLOOM_MAX_FILTERS);
	return 0;
}

/* Whether a filter could be given @name now: worth knowing before its memory is allocated. */
int bloom_registry_check_name(const char *name, struct bloom_why *why)
{
	int err = bloom_check_name(name, why);

	if (err)
		return err;
	mutex_lock(&devices_lock);
	err = check_free(name, why);
	mutex_unlock(&devices_lock);
	return err;
}

static void announce(struct bloom_device *device)
{
	struct bloom_decimal p;
	struct bloom_stats stats;

	bloom_device_stats(device, &stats);
	pr_info("%s: m=%llu k=%u n=%llu p=%s grow=%d window=%u hash=%s kind=%s, %llu bytes, %s path\n",
		device->path, stats.m, stats.k, stats.n, bloom_chance_text(stats.p, &p),
		!!(stats.flags & BLOOM_STATS_GROW), stats.window, bloom_hash_names[stats.hash],
		bloom_kinds[stats.kind]->name, stats.bytes, bloom_backend->name);
}

static int publish(struct bloom_device *device, struct bloom_why *why)
{
	struct bloom_name_start start = bloom_name_start(device->name, sizeof(device->name));
	int err;

	mutex_lock(&devices_lock);
	err = check_free(device->name, why);
	if (err)
		goto unlock;
	err = add_node(&device->misc, kbasename(device->path));
	if (err) {
		bloom_refuse(why, err, "%s could not be registered", device->path);
		goto unlock;
	}
	hash_add_rcu(bloom_devices, &device->link, bloom_name_hash(start));
	device_count++;
	announce(device);
unlock:
	mutex_unlock(&devices_lock);
	return err;
}

/* Takes over @table, even if it fails. Only the default filter is sure to outlive the call. */
struct bloom_device *bloom_registry_add(const char *name, struct bloom_table *table,
					struct bloom_why *why)
{
	struct bloom_device *device = bloom_device_create(name, table);
	int err;

	if (!device)
		return ERR_PTR(bloom_refuse(why, -ENOMEM, "there is no memory for the device"));
	bloom_atomic_prepare(device);
	err = publish(device, why);
	if (err) {
		bloom_device_destroy(device);
		return ERR_PTR(err);
	}
	return device;
}

static void destroy(struct bloom_device *device)
{
	lockdep_assert_held(&devices_lock);
	hash_del_rcu(&device->link);
	device_count--;
	remove_node(&device->misc);
	bloom_mailbox_forget(&device->filter);
	synchronize_rcu();
	bloom_atomic_stop(device);
	bloom_device_destroy(device);
}

int bloom_registry_remove(const char *name, struct bloom_why *why)
{
	struct bloom_device *device;
	int err = 0;

	mutex_lock(&devices_lock);
	device = *name ? bloom_registry_find(name, strlen(name)) : NULL;
	if (!device)
		err = bloom_refuse(why, -ENOENT, "there is no filter named %s", name);
	else if (atomic_cmpxchg(&device->holds, 0, -1))
		err = bloom_refuse(why, -EBUSY, "%s is open, or another module holds it",
				   device->path);
	else
		destroy(device);
	mutex_unlock(&devices_lock);
	return err;
}

/* Remove all devices at unloading, when nothing can hold any. */
void bloom_registry_exit(void)
{
	struct bloom_device *device;
	struct hlist_node *next;
	int bucket;

	mutex_lock(&devices_lock);
	hash_for_each_safe(bloom_devices, bucket, next, device, link)
		destroy(device);
	mutex_unlock(&devices_lock);
}
