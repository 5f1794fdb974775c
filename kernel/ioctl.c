// SPDX-License-Identifier: GPL-2.0
/*
 * The ioctls that describe and manage filters.
 *
 * Snapshots travel through a file descriptor of their own, so userspace moves
 * them with read() and write(), to or from anything, and closing it early
 * abandons the work.
 */
#include <linux/anon_inodes.h>
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/module.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "../filter/words.h"
#include "atomic.h"
#include "column.h"
#include "ioctl.h"
#include "items.h"
#include "memory.h"
#include "registry.h"

/* One call that manages filters. It is allocated, being too large for the stack. */
struct call {
	struct bloom_control_args args;
	struct bloom_control_args __user *user;
	struct bloom_why why;
};

static u64 known_flags(unsigned int command)
{
	if (command == BLOOM_IOC_MERGE)
		return BLOOM_MERGE_FORCE;
	return command == BLOOM_IOC_SUSPEND ? BLOOM_SUSPEND_DISCARD : 0;
}

/* Whether the caller may do @command to @device. No capability in a user namespace counts. */
static bool is_allowed(struct bloom_device *device, unsigned int command)
{
	bool changes_registry = command == BLOOM_IOC_CREATE || command == BLOOM_IOC_CREATE_FROM ||
				command == BLOOM_IOC_REMOVE;

	return (!changes_registry && uid_eq(current_euid(), READ_ONCE(device->owner))) ||
	       capable(CAP_SYS_ADMIN);
}

static struct call *begin_call(unsigned int command, struct bloom_control_args __user *user)
{
	struct bloom_control_args *args;
	struct call *call;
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

static int end_call(struct call *call, int result)
{
	static_assert(sizeof(call->why.text) == sizeof(call->args.why));

	if (result < 0 && copy_to_user(call->user->why, call->why.text, strlen(call->why.text) + 1))
		result = -EFAULT;
	kfree(call);
	return result;
}

struct transfer {
	struct bloom_device *device;
	unsigned int command;		/* the ioctl that began the transfer */
	bool force;
	char name[BLOOM_MAX_NAME + 1];

	struct mutex lock;		/* for the loader, the saver and what is unread */
	struct bloom_loader *loader;
	struct bloom_saver *saver;
	const void *unread;		/* of the saver's last piece */
	size_t unread_size;
};

/* This and load_piece() return the bytes moved, 0 at the end, or an error. */
static ssize_t save_piece(struct transfer *transfer, struct iov_iter *to)
{
	size_t size;

	if (!transfer->unread_size)
		transfer->unread = bloom_saver_next(transfer->saver, &transfer->unread_size);
	if (!transfer->unread_size)
		return 0;
	size = copy_to_iter(transfer->unread, transfer->unread_size, to);
	transfer->unread += size;
	transfer->unread_size -= size;
	return size ? size : -EFAULT;
}

static ssize_t load_piece(struct transfer *transfer, struct iov_iter *from)
{
	size_t size;
	void *space = bloom_loader_space(transfer->loader, &size);
	int err;

	size = copy_from_iter(space, size, from);
	err = bloom_loader_take(transfer->loader, size);
	if (err)
		return err;
	return size ? size : -EFAULT;
}

static ssize_t transfer_io(struct kiocb *iocb, struct iov_iter *iter)
{
	struct transfer *transfer = iocb->ki_filp->private_data;
	ssize_t moved = 0, done = 0;

	if (mutex_lock_interruptible(&transfer->lock))
		return -ERESTARTSYS;
	while (iov_iter_count(iter) && !(done && signal_pending(current))) {
		moved = transfer->saver ? save_piece(transfer, iter) : load_piece(transfer, iter);
		if (moved <= 0)
			break;
		done += moved;
		cond_resched();
	}
	mutex_unlock(&transfer->lock);
	/* A fault only makes the call short. Any other error refuses the whole snapshot. */
	if (moved == -EFAULT && done)
		return done;
	return moved < 0 ? moved : done;
}

/* Takes over @table. */
static int replace(struct bloom_filter *filter, struct bloom_table *table, struct bloom_why *why)
{
	if (!bloom_filter_replace(filter, table))
		return 0;
	return bloom_refuse(why, -ENOMEM, BLOOM_NO_SPARE);
}

static int commit(struct transfer *transfer, struct bloom_why *why)
{
	struct bloom_filter *filter = &transfer->device->filter;
	struct bloom_table *table;
	int err;

	/* The wait must be interruptible, as a write holds the lock across its page faults. */
	if (mutex_lock_interruptible(&transfer->lock))
		return -ERESTARTSYS;
	table = bloom_loader_finish(transfer->loader, why);
	mutex_unlock(&transfer->lock);
	if (IS_ERR(table))
		return PTR_ERR(table);

	switch (transfer->command) {
	case BLOOM_IOC_LOAD:
		return replace(filter, table, why);
	case BLOOM_IOC_MERGE:
		err = bloom_filter_merge(filter, table, transfer->force, why);
		bloom_table_put(table);
		return err;
	default:
		return PTR_ERR_OR_ZERO(bloom_registry_add(transfer->name, table, why));
	}
}

static long transfer_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct transfer *transfer = file->private_data;
	struct call *call;

	if (command != BLOOM_IOC_COMMIT || transfer->command == BLOOM_IOC_SAVE)
		return -ENOTTY;
	if (!is_allowed(transfer->device, transfer->command))
		return -EPERM;
	call = begin_call(command, (void __user *)argument);
	return IS_ERR(call) ? PTR_ERR(call) : end_call(call, commit(transfer, &call->why));
}

static void end_transfer(struct transfer *transfer)
{
	if (transfer->loader)
		bloom_loader_destroy(transfer->loader);
	if (transfer->saver) {
		bloom_saver_destroy(transfer->saver);
		atomic_inc_return(&transfer->device->saves_ended);
		wake_up_all(&transfer->device->saved);
	}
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

/* Returns the new descriptor. */
static int begin_transfer(struct bloom_device *device, unsigned int command, struct call *call)
{
	struct transfer *transfer = kzalloc(sizeof(*transfer), GFP_KERNEL_ACCOUNT);
	bool saving = command == BLOOM_IOC_SAVE;
	int fd;

	if (!transfer)
		return -ENOMEM;
	/* This cannot fail, as the caller's own file holds the device already. */
	bloom_device_hold(device);
	transfer->device = device;
	transfer->command = command;
	transfer->force = call->args.flags & BLOOM_MERGE_FORCE;
	strscpy(transfer->name, call->args.name, sizeof(transfer->name));
	mutex_init(&transfer->lock);
	if (saving)
		transfer->saver = bloom_filter_save(&device->filter);
	else
		transfer->loader = bloom_loader_create(&bloom_kernel_allocator, call->args.size);
	if (!transfer->saver && !transfer->loader)
		fd = -ENOMEM;
	else if (saving && put_user(transfer->saver->header.size, &call->user->size))
		fd = -EFAULT;
	else
		fd = anon_inode_getfd("[bloom snapshot]", &transfer_operations, transfer,
				      O_CLOEXEC | (saving ? O_RDONLY : O_WRONLY));
	if (fd < 0)
		end_transfer(transfer);
	return fd;
}

/* @sizing is passed as a copy, since making a table resolves it. */
static struct bloom_table *new_table(struct bloom_sizing sizing, struct bloom_why *why)
{
	return bloom_table_create(&bloom_kernel_allocator, &sizing, bloom_now(), why);
}

static int create(struct call *call)
{
	struct bloom_sizing sizing = { };
	struct bloom_table *table;
	int err = bloom_registry_check_name(call->args.name, &call->why) ?:
		  bloom_sizing_parse(&sizing, call->args.words, &call->why);

	if (err)
		return err;
	table = new_table(sizing, &call->why);
	if (IS_ERR(table))
		return PTR_ERR(table);
	return PTR_ERR_OR_ZERO(bloom_registry_add(call->args.name, table, &call->why));
}

static int replace_by_empty(struct bloom_filter *filter, const struct bloom_sizing *sizing,
			    bool suspended, struct bloom_why *why)
{
	struct bloom_table *table = new_table(*sizing, why);

	if (IS_ERR(table))
		return PTR_ERR(table);
	table->state->suspended = suspended;
	return replace(filter, table, why);
}

/* Suspend @filter, and free its items by putting a table of one page in their place. */
static int discard(struct bloom_filter *filter, struct bloom_why *why)
{
	struct bloom_sizing smallest = { };
	char words[] = "n=1 p=1e-6";

	bloom_filter_suspend(filter, true);
	return bloom_sizing_parse(&smallest, words, why) ?:
	       replace_by_empty(filter, &smallest, true, why);
}

/* Whether a table of @sizing would fit once @device's has been discarded. */
static bool fits_after_discard(struct bloom_device *device, struct bloom_sizing sizing)
{
	struct bloom_allocator *alloc = &bloom_kernel_allocator;
	struct bloom_stats old;
	u64 bytes;

	if (bloom_sizing_resolve(&sizing, NULL))
		return false;
	bloom_device_stats(device, &old);
	bytes = alloc->size(bloom_sizing_shape(&sizing)) * bloom_sizing_layers(&sizing);
	/* The discard itself takes a page, before it frees anything. */
	return !alloc->check(alloc, PAGE_SIZE + bytes - min(bytes, old.bytes), NULL, NULL);
}

static int resize(struct bloom_device *device, struct call *call)
{
	struct bloom_filter *filter = &device->filter;
	struct bloom_sizing sizing = { };
	int err = bloom_sizing_parse(&sizing, call->args.words, &call->why) ?:
		  replace_by_empty(filter, &sizing, false, &call->why);

	if (err != -ENOMEM || !fits_after_discard(device, sizing))
		return err;
	return discard(filter, &call->why) ?: replace_by_empty(filter, &sizing, false, &call->why);
}

/* The blocks are wiped in place, so saves must first be done with them. */
static int clear(struct bloom_device *device, struct bloom_why *why)
{
	for (;;) {
		int ended = atomic_read_acquire(&device->saves_ended);
		int err = bloom_filter_clear(&device->filter, why);

		if (err != -EBUSY)
			return err;
		if (wait_event_interruptible(device->saved,
					     atomic_read(&device->saves_ended) != ended))
			return -ERESTARTSYS;
	}
}

static int dispatch(struct bloom_device *device, unsigned int command, struct call *call)
{
	switch (command) {
	case BLOOM_IOC_CREATE:
		return create(call);
	case BLOOM_IOC_REMOVE:
		return bloom_registry_remove(call->args.name, &call->why);
	case BLOOM_IOC_CLEAR:
		return clear(device, &call->why);
	case BLOOM_IOC_RESIZE:
		return resize(device, call);
	case BLOOM_IOC_SEAL:
	case BLOOM_IOC_UNSEAL:
		bloom_filter_seal(&device->filter, command == BLOOM_IOC_SEAL);
		return 0;
	case BLOOM_IOC_SUSPEND:
	case BLOOM_IOC_RESUME:
		if (call->args.flags & BLOOM_SUSPEND_DISCARD)
			return discard(&device->filter, &call->why);
		bloom_filter_suspend(&device->filter, command == BLOOM_IOC_SUSPEND);
		return 0;
	case BLOOM_IOC_CREATE_FROM:
		return bloom_registry_check_name(call->args.name, &call->why) ?:
		       begin_transfer(device, command, call);
	case BLOOM_IOC_SAVE:
	case BLOOM_IOC_LOAD:
	case BLOOM_IOC_MERGE:
		return begin_transfer(device, command, call);
	default:
		return -ENOTTY;
	}
}

static int control(struct bloom_device *device, unsigned int command,
		   struct bloom_control_args __user *user)
{
	struct call *call;

	if (command != BLOOM_IOC_CONTROL(_IOC_NR(command)))
		return -ENOTTY;
	if (!is_allowed(device, command))
		return -EPERM;
	call = begin_call(command, user);
	if (IS_ERR(call))
		return PTR_ERR(call);
	return end_call(call, dispatch(device, command, call));
}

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

static int set_bpf(struct bloom_device *device, const u32 __user *user)
{
	u32 allowed;
	int err;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (get_user(allowed, user))
		return -EFAULT;
	if (allowed > 1)
		return -EINVAL;
	err = bloom_atomic_allow(device, allowed);
	return err == -EDQUOT ? -ENOMEM : err;
}

static int set_checkpoint(struct bloom_device *device, const u64 __user *user)
{
	u64 seconds;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (copy_from_user(&seconds, user, sizeof(seconds)))
		return -EFAULT;
	atomic64_set(&device->checkpoint, seconds);
	return 0;
}

long bloom_ioctl(struct bloom_device *device, fmode_t mode, unsigned int command,
		 void __user *argument)
{
	switch (command) {
	case BLOOM_IOC_BATCH:
		return bloom_ioctl_batch(device, mode, argument);
	case BLOOM_IOC_COLUMN:
		return bloom_ioctl_column(device, mode, argument);
	case BLOOM_IOC_STATS:
		return get_stats(device, argument);
	case BLOOM_IOC_LAYOUT:
		return get_layout(device, mode, argument);
	case BLOOM_IOC_SET_OWNER:
		return set_owner(device, argument);
	case BLOOM_IOC_SET_BPF:
		return set_bpf(device, argument);
	case BLOOM_IOC_SET_CHECKPOINT:
		return set_checkpoint(device, argument);
	default:
		return control(device, command, argument);
	}
}
