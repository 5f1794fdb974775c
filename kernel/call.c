// SPDX-License-Identifier: GPL-2.0
/* One call of an ioctl that manages filters: its permission, its arguments and its sentence. */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/uaccess.h>

#include "call.h"

static u64 known_flags(unsigned int command)
{
	if (command == BLOOM_IOC_MERGE)
		return BLOOM_MERGE_FORCE;
	return command == BLOOM_IOC_SUSPEND ? BLOOM_SUSPEND_DISCARD : 0;
}

/* Whether the caller may do @command to @device. No capability in a user namespace counts. */
bool bloom_call_allowed(struct bloom_device *device, unsigned int command)
{
	bool changes_registry = command == BLOOM_IOC_CREATE || command == BLOOM_IOC_CREATE_FROM ||
				command == BLOOM_IOC_REMOVE;

	return (!changes_registry && uid_eq(current_euid(), READ_ONCE(device->owner))) ||
	       capable(CAP_SYS_ADMIN);
}

struct bloom_call *bloom_call_begin(unsigned int command, struct bloom_control_args __user *user)
{
	struct bloom_control_args *args;
	struct bloom_call *call;
	int err = 0;

	call = kzalloc(sizeof(*call), GFP_KERNEL);
	if (!call)
		return ERR_PTR(-ENOMEM);
	call->user = user;
	args = &call->args;
	if (copy_from_user(args, user, sizeof(*args)))
		err = -EFAULT;
	else if (!memchr(args->name, 0, sizeof(args->name)) ||
		 !memchr(args->words, 0, sizeof(args->words)) ||
		 (args->flags & ~known_flags(command)))
		err = -EINVAL;
	if (!err)
		return call;
	kfree(call);
	return ERR_PTR(err);
}

int bloom_call_end(struct bloom_call *call, int result)
{
	static_assert(sizeof(call->why.text) == sizeof(call->args.why));

	if (result < 0 && copy_to_user(call->user->why, call->why.text, strlen(call->why.text) + 1))
		result = -EFAULT;
	kfree(call);
	return result;
}
