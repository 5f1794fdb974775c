/* SPDX-License-Identifier: GPL-2.0 */
/* The batch ioctl. */
#ifndef BLOOM_KERNEL_BATCH_H
#define BLOOM_KERNEL_BATCH_H

#include "device.h"

int bloom_ioctl_batch(struct bloom_device *device, fmode_t mode,
		      struct bloom_batch_args __user *user);

#endif /* BLOOM_KERNEL_BATCH_H */
