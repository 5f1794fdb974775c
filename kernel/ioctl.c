// SPDX-License-Identifier: GPL-2.0
/* Every ioctl of a device: the small ones, and the way to the others. */
#include <linux/capability.h>
#include <linux/cred.h>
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

static int get_layout(struct bloom_device *device, fmode_t mode, struct bloom_layout __user *user)
{
	struct bloom_layout *layout;
	int err;

	if (!(mode & FMODE_READ))
		return -EBADF;
	layout = kzalloc(sizeof(*layout), GFP_KERNEL);
	if (!layout)
		return -ENOMEM;
	err = bloom_map_layout(device->map, layout);
	if (!err && copy_to_user(user, layout, sizeof(*layout)))
		err = -EFAULT;
	kfree(layout);
	return err;
}

static int set_owner(struct bloom_device *device, const u32 __user *user)
{
	u32 owner;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (get_user(owner, user))
		return -EFAULT;
	/* BLOOM_NO_OWNER is the one number that gives INVALID_UID. */
	WRITE_ONCE(device->owner, make_kuid(&init_user_ns, owner));
	return 0;
}

long bloom_ioctl(struct bloom_device *device, fmode_t mode, unsigned int command,
		 void __user *argument)
{
	switch (command) {
	case BLOOM_IOC_BATCH:
		return bloom_ioctl_batch(device, mode, argument);
	case BLOOM_IOC_STATS:
		return get_stats(device, argument);
	case BLOOM_IOC_LAYOUT:
		return get_layout(device, mode, argument);
	case BLOOM_IOC_SET_OWNER:
		return set_owner(device, argument);
	default:
		return bloom_control(device, command, argument);
	}
}
