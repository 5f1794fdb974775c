// SPDX-License-Identifier: GPL-2.0
/* Every ioctl of a device: the small ones, and the way to the others. */
#include <linux/uaccess.h>

#include "batch.h"
#include "control.h"
#include "ioctl.h"

static int get_stats(struct bloom_device *device, struct bloom_stats __user *user)
{
	struct bloom_stats stats;

	bloom_device_stats(device, &stats);
	return copy_to_user(user, &stats, sizeof(stats)) ? -EFAULT : 0;
}

long bloom_ioctl(struct bloom_device *device, fmode_t mode, unsigned int command,
		 void __user *argument)
{
	switch (command) {
	case BLOOM_IOC_BATCH:
		return bloom_ioctl_batch(device, mode, argument);
	case BLOOM_IOC_STATS:
		return get_stats(device, argument);
	default:
		return bloom_control(device, command, argument);
	}
}
