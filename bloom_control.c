// SPDX-License-Identifier: GPL-2.0
/*
 * The ioctls that manage filters. Snapshots travel through a file descriptor
 * of their own, so userspace moves them with read() and write(), to or from
 * anything, and closing it early abandons the work.
 */
#include <linux/anon_inodes.h>
#include <linux/capability.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "bloom_snapshot.h"
#include "bloom_stream.h"

struct transfer {
	struct bloom_device *device;
	unsigned int command;		/* that began it */
	bool force;
	char name[BLOOM_MAX_NAME + 1];
	struct mutex lock;		/* for the snapshot */
	struct bloom_snapshot *snapshot;
};

/* One call's arguments, which are too large for the stack. */
struct call {
	struct bloom_control_args args;
	struct bloom_control_args __user *user;
	struct bloom_why why;
};

static struct call *begin_call(unsigned int command, struct bloom_control_args __user *user)
{
	u64 known_flags = command == BLOOM_IOC_MERGE ? BLOOM_MERGE_FORCE : 0;
	struct bloom_control_args *args;
	struct call *call;
	int err = 0;

	if (!capable(CAP_SYS_ADMIN))
		return ERR_PTR(-EPERM);
	call = kzalloc(sizeof(*call), GFP_KERNEL);
	if (!call)
		return ERR_PTR(-ENOMEM);
	call->user = user;
	args = &call->args;
	if (copy_from_user(args, user, sizeof(*args)))
		err = -EFAULT;
	else if (!memchr(args->name, 0, sizeof(args->name)) ||
		 !memchr(args->words, 0, sizeof(args->words)) || (args->flags & ~known_flags))
		err = -EINVAL;
	if (!err)
		return call;
	kfree(call);
	return ERR_PTR(err);
}

static int end_call(struct call *call, int result)
{
	static_assert(sizeof(call->why.text) == sizeof(call->args.why));

	if (result < 0 && copy_to_user(call->user->why, call->why.text, strlen(call->why.text) + 1))
		result = -EFAULT;
	kfree(call);
	return result;
}

static ssize_t transfer_io(struct kiocb *iocb, struct iov_iter *iter)
{
	struct transfer *transfer = iocb->ki_filp->private_data;
	ssize_t done;

	if (mutex_lock_interruptible(&transfer->lock))
		return -ERESTARTSYS;
	done = transfer->command == BLOOM_IOC_SAVE ? bloom_snapshot_read(transfer->snapshot, iter) :
						     bloom_snapshot_write(transfer->snapshot, iter);
	mutex_unlock(&transfer->lock);
	return done;
}

static int commit(struct transfer *transfer, struct bloom_why *why)
{
	struct bloom_filter *filter = &transfer->device->filter;
	struct bloom_table *table;
	bool sealed;
	int err;

	mutex_lock(&transfer->lock);
	table = bloom_snapshot_take(transfer->snapshot, why);
	sealed = transfer->snapshot->sealed;
	mutex_unlock(&transfer->lock);
	if (IS_ERR(table))
		return PTR_ERR(table);

	switch (transfer->command) {
	case BLOOM_IOC_LOAD:
		bloom_filter_replace(filter, table, sealed);
		return 0;
	case BLOOM_IOC_MERGE:
		err = bloom_filter_merge(filter, table, transfer->force, why);
		bloom_table_put(table);
		return err;
	default:
		return PTR_ERR_OR_ZERO(bloom_device_create(transfer->name, table, sealed, why));
	}
}

static long transfer_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct transfer *transfer = file->private_data;
	struct call *call;

	if (command != BLOOM_IOC_COMMIT || transfer->command == BLOOM_IOC_SAVE)
		return -ENOTTY;
	call = begin_call(command, (void __user *)argument);
	return IS_ERR(call) ? PTR_ERR(call) : end_call(call, commit(transfer, &call->why));
}

static void end_transfer(struct transfer *transfer)
{
	if (transfer->snapshot)
		bloom_snapshot_destroy(transfer->snapshot);
	bloom_device_release(transfer->device);
	mutex_destroy(&transfer->lock);
	kfree(transfer);
}

static int transfer_release(struct inode *inode, struct file *file)
{
	end_transfer(file->private_data);
	return 0;
}

static const struct file_operations transfer_operations = {
	.owner = THIS_MODULE,
	.read_iter = transfer_io,
	.write_iter = transfer_io,
	.splice_write = iter_file_splice_write,
	.unlocked_ioctl = transfer_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.release = transfer_release,
};

static int begin_transfer(struct bloom_device *device, unsigned int command, struct call *call)
{
	struct transfer *transfer = kzalloc(sizeof(*transfer), GFP_KERNEL_ACCOUNT);
	bool saving = command == BLOOM_IOC_SAVE;
	int fd;

	if (!transfer)
		return -ENOMEM;
	/* This cannot fail, as the caller's own file holds it. */
	bloom_device_hold(device);
	transfer->device = device;
	transfer->command = command;
	transfer->force = call->args.flags & BLOOM_MERGE_FORCE;
	strscpy(transfer->name, call->args.name, sizeof(transfer->name));
	mutex_init(&transfer->lock);
	transfer->snapshot = saving ? bloom_snapshot_save(&device->filter) :
				      bloom_snapshot_load(call->args.size);
	if (!transfer->snapshot)
		fd = -ENOMEM;
	else if (put_user(transfer->snapshot->size, &call->user->size))
		fd = -EFAULT;
	else
		fd = anon_inode_getfd("[bloom snapshot]", &transfer_operations, transfer,
				      O_CLOEXEC | (saving ? O_RDONLY : O_WRONLY));
	if (fd < 0)
		end_transfer(transfer);
	return fd;
}

static int create(struct call *call)
{
	struct bloom_sizing sizing = { };
	struct bloom_table *table;
	int err = bloom_device_check_name(call->args.name, &call->why) ?:
		  bloom_sizing_parse(&sizing, call->args.words, &call->why);

	if (err)
		return err;
	table = bloom_table_create(&sizing, bloom_now(), &call->why);
	if (IS_ERR(table))
		return PTR_ERR(table);
	return PTR_ERR_OR_ZERO(bloom_device_create(call->args.name, table, false, &call->why));
}

static int dispatch(struct bloom_device *device, unsigned int command, struct call *call)
{
	switch (command) {
	case BLOOM_IOC_CREATE:
		return create(call);
	case BLOOM_IOC_REMOVE:
		return bloom_device_remove(call->args.name, &call->why);
	case BLOOM_IOC_CLEAR:
		return bloom_filter_clear(&device->filter, &call->why);
	case BLOOM_IOC_SEAL:
	case BLOOM_IOC_UNSEAL:
		bloom_filter_seal(&device->filter, command == BLOOM_IOC_SEAL);
		return 0;
	case BLOOM_IOC_CREATE_FROM:
		return bloom_device_check_name(call->args.name, &call->why) ?:
		       begin_transfer(device, command, call);
	case BLOOM_IOC_SAVE:
	case BLOOM_IOC_LOAD:
	case BLOOM_IOC_MERGE:
		return begin_transfer(device, command, call);
	default:
		return -ENOTTY;
	}
}

int bloom_control(struct bloom_device *device, unsigned int command,
		  struct bloom_control_args __user *user)
{
	struct call *call;

	if (command != BLOOM_IOC_CONTROL(_IOC_NR(command)))
		return -ENOTTY;
	call = begin_call(command, user);
	return IS_ERR(call) ? PTR_ERR(call) : end_call(call, dispatch(device, command, call));
}
