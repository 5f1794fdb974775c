/* SPDX-License-Identifier: GPL-2.0 */
/* The registry's table of names, and the quick lookup with which each call from BPF begins. */
#ifndef BLOOM_KERNEL_NAMES_H
#define BLOOM_KERNEL_NAMES_H

#include <linux/hashtable.h>

#include "device.h"

#define BLOOM_REGISTRY_BITS	6
/* Read under RCU, as a packet may ask for a name. */
extern DECLARE_HASHTABLE(bloom_devices, BLOOM_REGISTRY_BITS);

/* The first 16 bytes of a name, with zeros after its end. */
struct bloom_name_start {
	u64 first, second;
};

static __always_inline struct bloom_name_start bloom_name_start(const char *name, size_t size)
{
	if (size <= sizeof(u64))
		return (struct bloom_name_start){ bloom_load_up_to_8(name, size) };
	return (struct bloom_name_start){
		get_unaligned_le64(name),
		bloom_load_up_to_8(name + sizeof(u64), min(size - sizeof(u64), sizeof(u64))),
	};
}

static __always_inline u64 bloom_name_hash(struct bloom_name_start start)
{
	return start.first + start.second;
}

/*
 * Under RCU. This finds a name of under 16 bytes that has nothing but zeros after it, as a C string
 * or array has. Where it gives NULL, bloom_registry_find() may still find the name.
 */
static __always_inline struct bloom_device *bloom_registry_find_short(const char *name, size_t size)
{
	struct bloom_name_start start = bloom_name_start(name, size);
	struct bloom_device *device;

	if (start.second >> 56)
		return NULL;
	hash_for_each_possible_rcu(bloom_devices, device, link, bloom_name_hash(start))
		if (get_unaligned_le64(device->name) == start.first &&
		    get_unaligned_le64(device->name + sizeof(u64)) == start.second)
			return device;
	return NULL;
}

#endif /* BLOOM_KERNEL_NAMES_H */
