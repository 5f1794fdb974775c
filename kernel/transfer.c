// SPDX-License-Identifier: GPL-2.0
/*
 * Snapshots travel through a file descriptor of their own, so userspace moves
 * them with read() and write(), to or from anything, and closing it early
 * abandons the work.
 */
#include <linux/anon_inodes.h>
#include <linux/module.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "../filter/admin.h"
#include "../filter/loader.h"
#include "registry.h"
#include "transfer.h"

struct transfer {
	struct bloom_device *device;
	unsigned int command;		/* that began it */
	bool force;
	char name[BLOOM_MAX_NAME + 1];

	struct mutex lock;		/* for the rest */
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
	return size ?: -EFAULT;
}

static ssize_t load_piece(struct transfer *transfer, struct iov_iter *from)
{
	size_t size;
	void *space = bloom_loader_space(transfer->loader, &size);

	size = copy_from_iter(space, size, from);
	return bloom_loader_take(transfer->loader, size) ?: (ssize_t)size ?: -EFAULT;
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
	/* A refusal is about the whole snapshot, so no count goes before it. */
	return moved < 0 && !(moved == -EFAULT && done) ? moved : done;
}

static int commit(struct transfer *transfer, struct bloom_why *why)
{
	struct bloom_filter *filter = &transfer->device->filter;
	struct bloom_table *table;
	bool sealed;
	int err;

	mutex_lock(&transfer->lock);
	table = bloom_loader_finish(transfer->loader, why);
	sealed = transfer->loader->header.sealed;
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
		return PTR_ERR_OR_ZERO(bloom_registry_add(transfer->name, table, sealed, why));
	}
}

static long transfer_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct transfer *transfer = file->private_data;
	struct bloom_call *call;

	if (command != BLOOM_IOC_COMMIT || transfer->command == BLOOM_IOC_SAVE)
		return -ENOTTY;
	if (!bloom_call_allowed(transfer->device, transfer->command))
		return -EPERM;
	call = bloom_call_begin(command, (void __user *)argument);
	return IS_ERR(call) ? PTR_ERR(call) : bloom_call_end(call, commit(transfer, &call->why));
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
int bloom_transfer_begin(struct bloom_device *device, unsigned int command, struct bloom_call *call)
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
	if (saving)
		transfer->saver = bloom_filter_save(&device->filter);
	else
		transfer->loader = bloom_loader_create(call->args.size, false);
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
