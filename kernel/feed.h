/* SPDX-License-Identifier: GPL-2.0 */
/* From a caller's memory into a stream. */
#ifndef BLOOM_KERNEL_FEED_H
#define BLOOM_KERNEL_FEED_H

#include <linux/uio.h>

#include "../filter/stream.h"

int bloom_feed(struct bloom_stream *stream, struct iov_iter *from);
int bloom_feed_finish(struct bloom_stream *stream);

#endif /* BLOOM_KERNEL_FEED_H */
