// SPDX-License-Identifier: GPL-2.0
/* The functions that kernel.h declares, and stand-ins for the files that are not built here. */
#include "kernel/batch.h"
#include "kernel/ioctl.h"
#include "kernel/memory.h"
#include "kernel/parcel.h"

void iov_iter_revert(struct iov_iter *iter, size_t size)
{
	iter->at -= size;
	iter->count += size;
}

static void *step(struct iov_iter *iter, size_t *size)
{
	*size = min(*size, iter->count);
	if (!*size)
		return iter;
	iter->count -= *size;
	return (iter->at += *size) - *size;
}

size_t copy_from_iter(void *to, size_t size, struct iov_iter *from)
{
	const void *at = step(from, &size);

	memcpy(to, at, size);
	return size;
}

size_t copy_to_iter(const void *from, size_t size, struct iov_iter *to)
{
	void *at = step(to, &size);

	memcpy(at, from, size);
	return size;
}

size_t iov_iter_zero(size_t size, struct iov_iter *to)
{
	void *at = step(to, &size);

	memset(at, 0, size);
	return size;
}

/* Layers come from lib/shim_memory.c, which has a limit of its own. */
atomic64_t bloom_max_bytes;

u64 bloom_memory_used(void)
{
	return 0;
}

long bloom_ioctl(struct bloom_device *device, fmode_t mode, unsigned int command, void *argument)
{
	return command == BLOOM_IOC_BATCH ? bloom_ioctl_batch(device, mode, argument) : -ENOTTY;
}

/* With one process there is nobody to leave answers to, so only read-write files open. */
struct bloom_parcel *bloom_parcel_create(const struct bloom_filter *filter)
{
	return NULL;
}

struct bloom_parcel *bloom_parcel_collect(const struct bloom_filter *filter, int *err)
{
	return ERR_PTR(-ENODATA);
}

struct bloom_answers *bloom_parcel_answers(struct bloom_parcel *parcel)
{
	return NULL;
}

void bloom_parcel_leave(struct bloom_parcel *parcel, int err)
{
}

void bloom_parcel_destroy(struct bloom_parcel *parcel)
{
}
