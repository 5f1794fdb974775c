/* SPDX-License-Identifier: GPL-2.0 */
/* The statistics as files, and the sizing words as module parameters. */
#ifndef BLOOM_KERNEL_SYSFS_H
#define BLOOM_KERNEL_SYSFS_H

#include <linux/moduleparam.h>

#include "device.h"

extern const struct attribute_group *bloom_sysfs_groups[];
/* The sizing words that insmod gave for the default filter. */
extern struct bloom_sizing bloom_parameters;
extern bool bloom_default_allows_bpf;

int bloom_sysfs_set_nothing(const char *text, const struct kernel_param *parameter);
void bloom_sysfs_set_default(struct bloom_device *device);

#endif /* BLOOM_KERNEL_SYSFS_H */
