// SPDX-License-Identifier: GPL-2.0
/*
 * A stream's buffer, and how each chunk gets into it: behind whatever the last
 * one left of an unfinished line, and with its separators marked.
 */
#include <linux/highmem.h>
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "bloom_path.h"
#include "bloom_stream.h"

/* Less text than this repays neither marking it nor saving the vector registers. */
#define SCAN_FROM	128
/* From here on it pays to look the caller's pages up, and to copy and mark in one pass. */
#define PAGES_FROM	SZ_16K
/* A scan works in these steps, and is fastest where they are cache lines. */
#define STEP		64
/* One step that a scan or a split may go back, and two to line the text up. */
#define TEXT_LEAD	(3 * STEP)
/* What an item takes in all of a batch's arrays. */
#define SLOT_BYTES	((4 + BLOOM_BATCH_SPARE) * sizeof(u32) + sizeof(u16) + 4)

/* Move the unfinished @line to the front, so that the next chunk starts a cache line. */
void bloom_intake_hold(struct bloom_stream *stream, const u8 *line)
{
	stream->text = stream->base + -stream->held % STEP;
	stream->batch.text = stream->text;
	if (stream->held)
		memmove(stream->text, line, stream->held);
	/* A split would take a carriage return here for part of an empty first line. */
	stream->text[-1] = 0;
}

static void *carve(void **memory, size_t bytes)
{
	return (*memory += bytes) - bytes;
}

/* Have a buffer for @bytes of text, and not a far larger one. */
static int fit_buffer(struct bloom_stream *stream, u32 bytes)
{
	struct bloom_batch *batch = &stream->batch;
	u32 size, slots, marks;
	void *memory, *at;

	if (bytes <= stream->size &&
	    (stream->size <= 2 * BLOOM_STREAM_CHUNK || bytes > stream->size / 8))
		return 0;
	/* The part beyond a power of two holds a short line, or a chunk after the longest. */
	size = max(bytes, 128U);
	size = roundup_pow_of_two(size - size / 9 - 7);
	size += size / 8 + 8;
	slots = min_t(u32, size / 128 * 16, BLOOM_BATCH_ITEMS) + BLOOM_BATCH_SLACK;
	/* A chunk can begin and end within a step. */
	marks = (min_t(u32, size, BLOOM_STREAM_CHUNK) / STEP + 2 + BLOOM_MARKS_SLACK) * sizeof(u64);
	memory = kvzalloc(marks + slots * SLOT_BYTES + TEXT_LEAD + size + BLOOM_TEXT_SLACK(size),
			  GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!memory)
		return bytes <= stream->size ? 0 : -ENOMEM;

	at = memory;
	stream->marks = carve(&at, marks);
	batch->spare = carve(&at, slots * sizeof(u32[BLOOM_BATCH_SPARE]));
	batch->hash[0] = carve(&at, slots * sizeof(u32));
	batch->hash[1] = carve(&at, slots * sizeof(u32));
	batch->start = carve(&at, slots * sizeof(*batch->start));
	batch->length = carve(&at, slots * sizeof(*batch->length));
	batch->list = carve(&at, slots * sizeof(*batch->list));
	batch->ops = carve(&at, slots);
	batch->answer = carve(&at, slots);
	batch->age = carve(&at, slots);
	batch->in = carve(&at, slots);
	batch->capacity = slots - BLOOM_BATCH_SLACK;
	batch->padded = true;
	stream->base = PTR_ALIGN(at + STEP, STEP);
	stream->size = size;
	bloom_intake_hold(stream, stream->text);

	kvfree(stream->memory);
	stream->memory = memory;
	return 0;
}

static void scan(struct bloom_stream *stream, const struct bloom_piece *piece)
{
	bloom_run_stage(&stream->batch, scan, piece, stream->format.separator);
}

/*
 * Scan up to @size bytes straight from the caller's pages. Returns false for
 * memory that has none. The caller may be changing them, but each byte is read
 * once, and only the copy is used after that.
 */
static bool scan_pages(struct bloom_stream *stream, struct iov_iter *from, u32 size,
		       struct bloom_cursor *cursor)
{
	struct page *pages[DIV_ROUND_UP(BLOOM_STREAM_CHUNK, PAGE_SIZE)];
	struct bloom_piece piece = { .marks = stream->marks };
	u8 before[STEP], *to = stream->text + stream->held;
	size_t i, offset, early, left;
	ssize_t got = iov_iter_get_pages2(from, pages, size, ARRAY_SIZE(pages), &offset);

	if (got <= 0)
		return false;
	/* Start early so that no step crosses a page, and afterwards undo what that overwrote. */
	early = offset % STEP;
	offset -= early;
	piece.to = to - early;
	memcpy(before, to - STEP, STEP);
	for (i = 0, left = early + got; left; i++, offset = 0) {
		const u8 *page = kmap_local_page(pages[i]);

		piece.size = min_t(size_t, left, PAGE_SIZE - offset);
		left -= piece.size;
		piece.from = page + offset;
		piece.next = left ? page_address(pages[i + 1]) : page;
		scan(stream, &piece);
		kunmap_local(page);
		put_page(pages[i]);
		piece.to += piece.size;
		piece.marks += piece.size / STEP;
	}
	memcpy(to - STEP, before, STEP);
	cursor->marked -= early;
	cursor->end += got;
	return true;
}

/* Take a chunk from @from, and set @cursor up for it. The buffer has room for one byte more. */
int bloom_intake_chunk(struct bloom_stream *stream, struct iov_iter *from,
		       struct bloom_cursor *cursor)
{
	u32 size = min_t(size_t, iov_iter_count(from), BLOOM_STREAM_CHUNK), held = stream->held;
	int err = fit_buffer(stream, held + size + 1);
	u8 *to;

	if (err)
		return err;
	*cursor = (struct bloom_cursor){ .scanned = held, .end = held, .marked = held };
	stream->batch.vector = bloom_avx2_on && size >= SCAN_FROM;
	if (size >= SCAN_FROM && !stream->format.width) {
		cursor->marks = stream->marks;
		if (user_backed_iter(from) && iov_iter_single_seg_count(from) >= PAGES_FROM &&
		    scan_pages(stream, from, size, cursor))
			return 0;
	}
	to = stream->text + held;
	size = copy_from_iter(to, size, from);
	cursor->end += size;
	if (cursor->marks)
		scan(stream, &(struct bloom_piece){ to, to, to, cursor->marks, size });
	return size ? 0 : -EFAULT;
}
