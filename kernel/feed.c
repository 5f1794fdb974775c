// SPDX-License-Identifier: GPL-2.0
/* From a caller's memory into a stream of a device's, whose traffic is then counted. */
#include <linux/highmem.h>
#include <linux/mm.h>

#include "device.h"
#include "feed.h"

/* From here on it pays to look the caller's pages up. */
#define PAGES_FROM	SZ_16K
#define CACHE_LINE	64

/*
 * Copy up to @size bytes straight from the caller's pages, in the pass that marks
 * the separators. That is worth up to 10% on long lines. The caller may be changing
 * them, but each byte is read once, and only the copy is used after that.
 * Returns 0 for memory that has no pages.
 *
 * Like other code that reads pinned pages, this cannot recover from a new memory
 * error in one of them, as copy_from_iter() can on some machines.
 */
static u32 copy_from_pages(struct bloom_stream *stream, struct iov_iter *from, u32 size)
{
	struct page *pages[DIV_ROUND_UP(BLOOM_STREAM_CHUNK, PAGE_SIZE)];
	size_t i, at, offset, piece;
	ssize_t got = iov_iter_get_pages2(from, pages, size, ARRAY_SIZE(pages), &offset);

	if (got <= 0)
		return 0;
	for (i = 0, at = 0; at < got; i++, at += piece, offset = 0) {
		const u8 *page = kmap_local_page(pages[i]);

		piece = min_t(size_t, got - at, PAGE_SIZE - offset);
		bloom_stream_copy(stream, at, page + offset, piece,
				  at + piece < got ? page_address(pages[i + 1]) : page);
		kunmap_local(page);
		put_page(pages[i]);
	}
	return got;
}

static u32 bytes_to_cache_line(const struct iov_iter *from)
{
	struct iov_iter start = *from;

	iov_iter_truncate(&start, CACHE_LINE);
	return -iov_iter_alignment(&start) % CACHE_LINE;
}

/* Returns the bytes that it copied to @space, which is at most @size. */
static u32 copy_chunk(struct bloom_stream *stream, struct iov_iter *from, u8 *space, u32 size)
{
	u32 odd_bytes;

	if (size < PAGES_FROM || stream->format.width || !user_backed_iter(from) ||
	    iov_iter_single_seg_count(from) < PAGES_FROM)
		return copy_from_iter(space, size, from);
	/* Pages are read in whole cache lines, so any bytes before the first go by themselves. */
	odd_bytes = bytes_to_cache_line(from);
	if (odd_bytes)
		return copy_from_iter(space, odd_bytes, from);
	return copy_from_pages(stream, from, size) ?: copy_from_iter(space, size, from);
}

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
	size = copy_chunk(stream, from, space, size);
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
