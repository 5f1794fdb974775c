// SPDX-License-Identifier: GPL-2.0
/* Filters as device nodes. */
#include <linux/slab.h>

#include "bloom_stream.h"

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

/* Takes over @table, even if it fails. */
struct bloom_device *bloom_device_create(struct bloom_table *table)
{
	struct bloom_device *device = kzalloc(sizeof(*device), GFP_KERNEL);
	int err;

	if (!device) {
		bloom_table_destroy(table);
		return ERR_PTR(-ENOMEM);
	}
	strscpy(device->node, "bloom", sizeof(device->node));
	device->misc = (struct miscdevice){
		.minor = MISC_DYNAMIC_MINOR,
		.name = device->node,
		.fops = &bloom_file_operations,
		.groups = bloom_stats_groups,
	};
	err = bloom_filter_init(&device->filter, device->node, table);
	if (err)
		goto free;
	err = misc_register(&device->misc);
	if (err)
		goto destroy;
	announce(device);
	return device;

destroy:
	bloom_filter_destroy(&device->filter);
free:
	kfree(device);
	return ERR_PTR(err);
}

void bloom_device_destroy(struct bloom_device *device)
{
	misc_deregister(&device->misc);
	bloom_parcel_forget(&device->filter);
	bloom_filter_destroy(&device->filter);
	kfree(device);
}
