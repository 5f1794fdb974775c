/* SPDX-License-Identifier: GPL-2.0 */
/* Every ioctl of a device. */
#ifndef BLOOM_KERNEL_IOCTL_H
#define BLOOM_KERNEL_IOCTL_H

#include "device.h"

long bloom_ioctl(struct bloom_device *device, fmode_t mode, unsigned int command,
		 void __user *argument);

#endif /* BLOOM_KERNEL_IOCTL_H */
