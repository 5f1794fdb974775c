// SPDX-License-Identifier: GPL-2.0
/* From a caller's memory into a stream of a device's, whose traffic is then counted. */
#include "device.h"
#include "feed.h"

static int counted(struct bloom_stream *stream, int err)
{
	bloom_device_count(bloom_device_of(stream->filter), &stream->traffic);
	return err;
}

/* Do one chunk, as bloom_stream_take() does. @from is left at what was not taken. */
int bloom_feed(struct bloom_stream *stream, struct iov_iter *from)
{
	u32 refused, size = min_t(size_t, iov_iter_count(from), BLOOM_STREAM_CHUNK);
	u8 *space = bloom_stream_space(stream, size);
	int err;

	if (!space)
		return -ENOMEM;
	size = copy_from_iter(space, size, from);
	if (!size)
		return -EFAULT;
	err = bloom_stream_take(stream, size, &refused);
	if (refused)
		iov_iter_revert(from, refused);
	return counted(stream, err);
}

int bloom_feed_finish(struct bloom_stream *stream)
{
	return counted(stream, bloom_stream_finish(stream));
}
