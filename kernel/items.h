/* SPDX-License-Identifier: GPL-2.0 */
/* Items from a caller's memory: those of a write, and the batch ioctl. */
#ifndef BLOOM_KERNEL_ITEMS_H
#define BLOOM_KERNEL_ITEMS_H

#include <linux/uio.h>

#include "../filter/stream.h"
#include "device.h"

int bloom_chunk_copy(struct bloom_stream *stream, struct iov_iter *from);
int bloom_chunk_try_copy(struct bloom_stream *stream, struct iov_iter *from);
void bloom_chunk_drop(struct bloom_stream *stream, struct iov_iter *from, u32 size);
int bloom_chunk_take(struct bloom_stream *stream, struct iov_iter *from, u32 size);
int bloom_chunk_finish(struct bloom_stream *stream);

int bloom_ioctl_batch(struct bloom_device *device, fmode_t mode,
		      struct bloom_batch_args __user *user);

#endif /* BLOOM_KERNEL_ITEMS_H */
