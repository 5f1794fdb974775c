/* SPDX-License-Identifier: GPL-2.0 */
/* The ioctls that manage filters. */
#ifndef BLOOM_KERNEL_CONTROL_H
#define BLOOM_KERNEL_CONTROL_H

#include "device.h"

int bloom_control(struct bloom_device *device, unsigned int command,
		  struct bloom_control_args __user *user);

#endif /* BLOOM_KERNEL_CONTROL_H */
