/* SPDX-License-Identifier: GPL-2.0 */
/* Items from a caller's memory: those of a write, and the batch ioctl. */
#ifndef BLOOM_KERNEL_ITEMS_H
#define BLOOM_KERNEL_ITEMS_H

#include <linux/uaccess.h>
#include <linux/uio.h>

#include "../filter/stream.h"
#include "device.h"

static inline bool bloom_is_user_range(u64 address, u64 size)
{
	return address <= ULONG_MAX && size <= LONG_MAX &&
	       access_ok(u64_to_user_ptr(address), size);
}

int bloom_chunk_copy(struct bloom_stream *stream, struct iov_iter *from);
int bloom_chunk_try_copy(struct bloom_stream *stream, struct iov_iter *from);
void bloom_chunk_drop(struct bloom_stream *stream, struct iov_iter *from, u32 size);
int bloom_chunk_take(struct bloom_stream *stream, struct iov_iter *from, u32 size);
int bloom_chunk_finish(struct bloom_stream *stream);

int bloom_ioctl_batch(struct bloom_device *device, fmode_t mode,
		      struct bloom_batch_args __user *user);

#endif /* BLOOM_KERNEL_ITEMS_H */
