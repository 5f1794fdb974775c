// SPDX-License-Identifier: GPL-2.0
/* Filters by name, each with its device node. */
#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/slab.h>

#include "bloom_stream.h"

/* Read under RCU, as a packet may ask for a name. */
static DEFINE_HASHTABLE(devices, 6);
static unsigned int device_count;
/* Held around misc_register() and misc_deregister(), so open() must never take it. */
static DEFINE_MUTEX(devices_lock);

/* Under RCU or devices_lock. @name need not end with a NUL. */
struct bloom_device *bloom_device_find(const char *name, size_t length)
{
	struct bloom_device *device;

	if (length > BLOOM_MAX_NAME)
		return NULL;
	hash_for_each_possible_rcu(devices, device, link, jhash(name, length, 0),
				   lockdep_is_held(&devices_lock))
		if (strlen(device->name) == length && !memcmp(device->name, name, length))
			return device;
	return NULL;
}

bool bloom_device_hold(struct bloom_device *device)
{
	return atomic_inc_unless_negative(&device->holds);
}

void bloom_device_release(struct bloom_device *device)
{
	atomic_dec_return_release(&device->holds);
}

static int check_free(const char *name, struct bloom_why *why)
{
	if (bloom_device_find(name, strlen(name)))
		return bloom_refuse(why, -EEXIST, "a filter named %s exists already", name);
	if (device_count > BLOOM_MAX_FILTERS)
		return bloom_refuse(why, -EMFILE,
				    "there are %d named filters already, the most allowed",
				    BLOOM_MAX_FILTERS);
	return 0;
}

/* Whether a filter could be given @name now: worth knowing before its memory is allocated. */
int bloom_device_check_name(const char *name, struct bloom_why *why)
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
	const struct bloom_sizing *sizing = &stats.sizing;

	bloom_filter_stats(&device->filter, &stats);
	pr_info("/dev/%s: m=%llu k=%u n=%llu p=%s grow=%d window=%u hash=%s, %llu bytes, %s path\n",
		device->node, sizing->m, sizing->k, sizing->n, bloom_chance_text(sizing->p, &p),
		sizing->grow, sizing->window, bloom_hash_names[sizing->key.hash], stats.bytes,
		bloom_avx2_on ? "avx2" : "portable");
}

static int publish(struct bloom_device *device, struct bloom_why *why)
{
	int err;

	device->misc = (struct miscdevice){
		.minor = MISC_DYNAMIC_MINOR,
		.name = device->node,
		.fops = &bloom_file_operations,
		.groups = bloom_stats_groups,
	};
	mutex_lock(&devices_lock);
	err = check_free(device->name, why);
	if (err)
		goto unlock;
	err = misc_register(&device->misc);
	if (err) {
		bloom_refuse(why, err, "/dev/%s could not be registered", device->node);
		goto unlock;
	}
	hash_add_rcu(devices, &device->link, jhash(device->name, strlen(device->name), 0));
	device_count++;
	announce(device);
unlock:
	mutex_unlock(&devices_lock);
	return err;
}

/* Takes over @table, even if it fails. Only the default filter is sure to outlive the call. */
struct bloom_device *bloom_device_create(const char *name, struct bloom_table *table, bool sealed,
					 struct bloom_why *why)
{
	struct bloom_device *device = kzalloc(sizeof(*device), GFP_KERNEL);
	int err;

	if (!device || bloom_filter_init(&device->filter, device->node, table)) {
		bloom_table_put(table);
		kfree(device);
		return ERR_PTR(bloom_refuse(why, -ENOMEM, "there is no memory for the device"));
	}
	device->filter.sealed = sealed;
	strscpy(device->name, name, sizeof(device->name));
	snprintf(device->node, sizeof(device->node), "bloom%s%s", *name ? "-" : "", device->name);
	err = publish(device, why);
	if (err) {
		bloom_filter_destroy(&device->filter);
		kfree(device);
		return ERR_PTR(err);
	}
	return device;
}

static void destroy(struct bloom_device *device)
{
	lockdep_assert_held(&devices_lock);
	hash_del_rcu(&device->link);
	device_count--;
	misc_deregister(&device->misc);
	bloom_parcel_forget(&device->filter);
	synchronize_rcu();
	bloom_filter_destroy(&device->filter);
	kfree(device);
}

int bloom_device_remove(const char *name, struct bloom_why *why)
{
	struct bloom_device *device;
	int err = 0;

	mutex_lock(&devices_lock);
	device = *name ? bloom_device_find(name, strlen(name)) : NULL;
	if (!device)
		err = bloom_refuse(why, -ENOENT, "there is no filter named %s", name);
	else if (atomic_cmpxchg(&device->holds, 0, -1))
		err = bloom_refuse(why, -EBUSY, "/dev/%s is open, or another module holds it",
				   device->node);
	else
		destroy(device);
	mutex_unlock(&devices_lock);
	return err;
}

/* At unloading, when nothing can hold one. */
void bloom_device_remove_all(void)
{
	struct bloom_device *device;
	struct hlist_node *next;
	int bucket;

	mutex_lock(&devices_lock);
	hash_for_each_safe(devices, bucket, next, device, link)
		destroy(device);
	mutex_unlock(&devices_lock);
}
