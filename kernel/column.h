/* SPDX-License-Identifier: GPL-2.0 */
/* The column ioctl. */
#ifndef BLOOM_KERNEL_COLUMN_H
#define BLOOM_KERNEL_COLUMN_H

#include "device.h"

int bloom_ioctl_column(struct bloom_device *device, fmode_t mode,
		       struct bloom_column_args __user *user);

#endif /* BLOOM_KERNEL_COLUMN_H */
