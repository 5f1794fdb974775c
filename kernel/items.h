/* SPDX-License-Identifier: GPL-2.0 */
/* Items from a caller's memory: those of a write, and the batch ioctl. */
#ifndef BLOOM_KERNEL_ITEMS_H
#define BLOOM_KERNEL_ITEMS_H

#include <linux/uio.h>

#include "../filter/stream.h"
#include "device.h"

int bloom_feed(struct bloom_stream *stream, struct iov_iter *from);
int bloom_feed_finish(struct bloom_stream *stream);

int bloom_ioctl_batch(struct bloom_device *device, fmode_t mode,
		      struct bloom_batch_args __user *user);

#endif /* BLOOM_KERNEL_ITEMS_H */
