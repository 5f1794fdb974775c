/* SPDX-License-Identifier: GPL-2.0 */
/* Devices by name, each with its node. */
#ifndef BLOOM_KERNEL_REGISTRY_H
#define BLOOM_KERNEL_REGISTRY_H

#include <linux/fs.h>
#include <linux/miscdevice.h>

#include "device.h"

void bloom_registry_exit(void);
int bloom_registry_check_name(const char *name, struct bloom_why *why);
struct bloom_device *bloom_registry_add(const char *name, struct bloom_table *table,
					struct bloom_why *why);
struct bloom_device *bloom_registry_find(const char *name, size_t size);
struct bloom_device *bloom_registry_open(struct inode *inode, struct file *file);
int bloom_registry_remove(const char *name, struct bloom_why *why);

int bloom_node_init(const struct file_operations *fops, const struct attribute_group **groups);
void bloom_node_exit(void);

/* Only if compat.h has set CONFIG_BLOOM_BPF. */
int bloom_bpf_init(void);

#endif /* BLOOM_KERNEL_REGISTRY_H */
