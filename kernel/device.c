// SPDX-License-Identifier: GPL-2.0
/* A device: a filter that lives in the kernel, with a name, a node and counts of its traffic. */
#include <linux/cred.h>
#include <linux/percpu.h>

#include "../filter/stats.h"
#include "device.h"
#include "memory.h"

static void layers_changed(struct bloom_filter *filter)
{
	bloom_map_show(bloom_device_of(filter)->map, bloom_locked_table(filter));
}

/* Takes over @table, even if it fails. The registry gives it its node. */
struct bloom_device *bloom_device_create(const char *name, struct bloom_table *table)
{
	struct bloom_device *device = kzalloc(sizeof(*device), GFP_KERNEL);

	if (!device)
		goto put_table;
	device->shares = alloc_percpu(struct bloom_share);
	if (!device->shares)
		goto free_device;
	device->map = bloom_map_create();
	if (!device->map)
		goto free_shares;
	strscpy(device->name, name, sizeof(device->name));
	snprintf(device->path, sizeof(device->path), "/dev/bloom%s%s", *name ? "-" : "", name);
	bloom_filter_init(&device->filter, device->path, table);
	device->filter.layers_changed = layers_changed;
	bloom_map_show(device->map, table);
	init_waitqueue_head(&device->saved);
	INIT_LIST_HEAD(&device->turn.queue);
	init_waitqueue_head(&device->turn.wait);
	device->id = get_random_u64();
	device->owner = INVALID_UID;
	return device;

free_shares:
	free_percpu(device->shares);
free_device:
	kfree(device);
put_table:
	bloom_table_put(table);
	return NULL;
}

void bloom_device_destroy(struct bloom_device *device)
{
	bloom_map_destroy(device->map);
	bloom_filter_destroy(&device->filter);
	free_percpu(device->shares);
	kfree(device);
}

bool bloom_device_hold(struct bloom_device *device)
{
	return atomic_inc_unless_negative(&device->holds);
}

void bloom_device_release(struct bloom_device *device)
{
	atomic_dec_return_release(&device->holds);
}

/* Move @traffic into the device's counts. */
void bloom_device_count(struct bloom_device *device, struct bloom_traffic *traffic)
{
	this_cpu_add(device->shares->adds, traffic->adds);
	this_cpu_add(device->shares->answers[0], traffic->queries - traffic->hits);
	this_cpu_add(device->shares->answers[1], traffic->hits);
	this_cpu_add(device->shares->deletes, traffic->deletes);
	*traffic = (struct bloom_traffic){ };
}

void bloom_device_stats(struct bloom_device *device, struct bloom_stats *stats)
{
	kuid_t owner = READ_ONCE(device->owner);
	const struct bloom_table *table;
	int cpu;

	rcu_read_lock();
	table = rcu_dereference(device->filter.table);
	bloom_table_stats(table, bloom_table_now(table), stats);
	rcu_read_unlock();
	strscpy(stats->name, device->name, sizeof(stats->name));
	stats->abi = BLOOM_ABI;
	stats->id = device->id;
	stats->checkpoint = atomic64_read(&device->checkpoint);
	stats->max_bytes = atomic64_read(&bloom_max_bytes);
	stats->used_bytes = bloom_memory_used();
	if (READ_ONCE(device->filter.atomic))
		stats->flags |= BLOOM_STATS_BPF;
	if (uid_valid(owner))
		stats->owner = from_kuid_munged(current_user_ns(), owner);
	for_each_possible_cpu(cpu) {
		struct bloom_share *share = per_cpu_ptr(device->shares, cpu);
		u64 hits = READ_ONCE(share->answers[1]);

		stats->adds += READ_ONCE(share->adds);
		stats->queries += READ_ONCE(share->answers[0]) + hits;
		stats->hits += hits;
		stats->deletes += READ_ONCE(share->deletes);
		stats->refused += READ_ONCE(share->refused);
	}
}
