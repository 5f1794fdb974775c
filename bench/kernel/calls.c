// SPDX-License-Identifier: GPL-2.0
/*
 * Times single calls from kernel code: our kfuncs, and the functions of a BPF map. BLOOM_BENCH=y
 * builds this into the module, as the kfuncs are not exported. bench/maps.c drives it.
 *
 * A write of "OP SIZE FIRST COUNT TARGET" to the parameter "calls" does OP to COUNT items of SIZE
 * bytes, numbered from FIRST. TARGET is a filter's name, or the writer's descriptor of a map.
 * A read then gives the nanoseconds, and how many items were there.
 */
#include <linux/bpf.h>
#include <linux/hash.h>
#include <linux/module.h>
#include <linux/vmalloc.h>

#include "../../bloom.h"

#define MOST_BYTES	(8 << 20)

struct calls {
	char op;
	u32 size, first, count;
	char target[BLOOM_MAX_NAME + 1];
	u8 *items;
};

static u64 nanoseconds;
static int hits;

#define for_each_item(item, calls) \
	for (item = (calls)->items; item < (calls)->items + (calls)->count * (calls)->size; \
	     item += (calls)->size)

/* An item's first word differs from every other item's. */
static void make_items(const struct calls *calls)
{
	u32 *word = (u32 *)calls->items, i, j;

	for (i = calls->first; i < calls->first + calls->count; i++)
		for (j = 0; j < calls->size / sizeof(*word); j++)
			*word++ = __hash_32(i) ^ __hash_32(j);
}

/* This and the next two return the hits, or an error. */
static int call_filter(const struct calls *calls)
{
	int (*call)(const char *name, u32 name_size, const void *item, u32 size) = bpf_bloom_ask;
	u32 name_size = strlen(calls->target) + 1;
	int found = 0;
	u8 *item;

	if (calls->op != BLOOM_ASK)
		call = calls->op == BLOOM_ADD ? bpf_bloom_add : bpf_bloom_claim;
	for_each_item(item, calls) {
		int result = call(calls->target, name_size, item, calls->size);

		if (result < 0)
			return result;
		found += result;
	}
	return found;
}

static int call_bloom_map(const struct calls *calls, struct bpf_map *map)
{
	int found = 0;
	u8 *item;

	if (calls->op == BLOOM_ASK) {
		for_each_item(item, calls)
			found += !map->ops->map_peek_elem(map, item);
		return found;
	}
	for_each_item(item, calls)
		map->ops->map_push_elem(map, item, BPF_ANY);
	return 0;
}

static int call_hash_map(const struct calls *calls, struct bpf_map *map)
{
	int found = 0;
	u8 *item;

	if (calls->op == BLOOM_ASK) {
		for_each_item(item, calls)
			found += !!map->ops->map_lookup_elem(map, item);
		return found;
	}
	for_each_item(item, calls)
		found += !!map->ops->map_update_elem(map, item, &(u64){ 0 }, BPF_NOEXIST);
	return found;
}

/*
 * A program runs under RCU. Interrupts are off beforehand, since turning them off costs
 * User-Mode Linux a system call, and a real CPU next to nothing.
 */
static int time_calls(const struct calls *calls, struct bpf_map *map)
{
	u64 start = ktime_get_ns();

	local_irq_disable();
	rcu_read_lock();
	if (!map)
		hits = call_filter(calls);
	else if (map->map_type == BPF_MAP_TYPE_BLOOM_FILTER)
		hits = call_bloom_map(calls, map);
	else
		hits = call_hash_map(calls, map);
	rcu_read_unlock();
	local_irq_enable();
	nanoseconds = ktime_get_ns() - start;
	return min(hits, 0);
}

static int time_target(const struct calls *calls)
{
	struct bpf_map *map;
	int err;
	u32 fd;

	if (kstrtou32(calls->target, 10, &fd))
		return time_calls(calls, NULL);
	map = bpf_map_get(fd);
	if (IS_ERR(map))
		return PTR_ERR(map);
	err = time_calls(calls, map);
	bpf_map_put(map);
	return err;
}

static int set_calls(const char *text, const struct kernel_param *parameter)
{
	struct calls calls;
	int err;

	if (sscanf(text, "%c %u %u %u %32s", &calls.op, &calls.size, &calls.first, &calls.count,
		   calls.target) != 5 || (u64)calls.size * calls.count > MOST_BYTES)
		return -EINVAL;
	calls.items = vmalloc(calls.size * calls.count);
	if (!calls.items)
		return -ENOMEM;
	make_items(&calls);
	err = time_target(&calls);
	vfree(calls.items);
	return err;
}

static int get_calls(char *text, const struct kernel_param *parameter)
{
	return sysfs_emit(text, "%llu %d\n", nanoseconds, hits);
}

static const struct kernel_param_ops calls_ops = { .set = set_calls, .get = get_calls };
module_param_cb(calls, &calls_ops, NULL, 0600);

MODULE_IMPORT_NS("BPF_INTERNAL");
