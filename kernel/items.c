// SPDX-License-Identifier: GPL-2.0
/* Items from a caller's memory: those of a write, and the batch ioctl. */
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "answers.h"
#include "compat.h"
#include "device.h"
#include "items.h"
#include "turn.h"

/* From this many bytes on, it pays to pin the caller's pages and read them directly. */
#define PAGES_FROM	SZ_16K
#define CACHE_LINE	64
/* A batch of one item up to this size needs no stream, and so no allocation. */
#define LONE_BYTES	256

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
		u8 *page = kmap_local_page(pages[i]), *to_prefetch;

		piece = min_t(size_t, got - at, PAGE_SIZE - offset);
		to_prefetch = at + piece < got ? page_address(pages[i + 1]) : page;
		bloom_stream_copy(stream, at, page + offset, piece, to_prefetch);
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
	u32 odd_bytes, copied;

	if (size < PAGES_FROM || stream->format.width || !user_backed_iter(from) ||
	    iov_iter_single_seg_count(from) < PAGES_FROM)
		return copy_from_iter(space, size, from);
	/* Pages are read in whole cache lines, so any bytes before the first go by themselves. */
	odd_bytes = bytes_to_cache_line(from);
	if (odd_bytes)
		return copy_from_iter(space, odd_bytes, from);
	copied = copy_from_pages(stream, from, size);
	return copied ? copied : copy_from_iter(space, size, from);
}

/* Add @stream's traffic to its device's counts, and pass @err on. */
static int counted(struct bloom_stream *stream, int err)
{
	bloom_device_count(bloom_device_of(stream->filter), &stream->traffic);
	return err;
}

/* Copy the next chunk of @from into @stream. Returns its size, -ENOMEM or -EFAULT. */
int bloom_chunk_copy(struct bloom_stream *stream, struct iov_iter *from)
{
	u32 size = min_t(size_t, iov_iter_count(from), BLOOM_STREAM_CHUNK);
	u8 *space = bloom_stream_space(stream, size);

	if (!space)
		return -ENOMEM;
	size = copy_chunk(stream, from, space, size);
	return size ? size : -EFAULT;
}

/* Copy all of a short @from as one chunk, with no page fault. Returns its size, 0 or -ENOMEM. */
int bloom_chunk_try_copy(struct bloom_stream *stream, struct iov_iter *from)
{
	size_t copied, size = iov_iter_count(from);
	u8 *space;

	if (size >= PAGES_FROM)
		return 0;
	space = bloom_stream_space(stream, size);
	if (!space)
		return -ENOMEM;
	pagefault_disable();
	copied = copy_from_iter(space, size, from);
	pagefault_enable();
	if (likely(copied == size))
		return size;
	iov_iter_revert(from, copied);
	return 0;
}

/* Give a chunk that was copied back to @from. */
void bloom_chunk_drop(struct bloom_stream *stream, struct iov_iter *from, u32 size)
{
	stream->has_bitmap = false;
	iov_iter_revert(from, size);
}

/* Do a chunk that was copied, as bloom_stream_take() does. @from is left at what was not taken. */
int bloom_chunk_take(struct bloom_stream *stream, struct iov_iter *from, u32 size)
{
	u32 refused;
	int err = bloom_stream_take(stream, size, &refused);

	if (refused)
		iov_iter_revert(from, refused);
	return counted(stream, err);
}

/* Do a last line that has no separator, as bloom_stream_finish() does. */
int bloom_chunk_finish(struct bloom_stream *stream)
{
	return counted(stream, bloom_stream_finish(stream));
}

/* Do the next chunk, or else the last item. If it was @out_of_turn before, wait for that turn. */
static int run_chunk(struct bloom_stream *stream, struct iov_iter *from, bool out_of_turn)
{
	struct bloom_device *device = bloom_device_of(stream->filter);
	int size = iov_iter_count(from) ? bloom_chunk_copy(stream, from) : 0;
	struct bloom_waiter waiter = { };
	int err;

	if (size < 0)
		return size;
	err = out_of_turn ? bloom_turn_await(device, &waiter, TASK_KILLABLE) : 0;
	if (err)
		bloom_chunk_drop(stream, from, size);
	else if (size)
		err = bloom_chunk_take(stream, from, size);
	else
		err = bloom_chunk_finish(stream);
	bloom_turn_dequeue(device, &waiter);
	return err;
}

/* Returns why it stopped, if early. *@lost gets an error if answers could not be handed over. */
static int run_items(struct bloom_stream *stream, struct bloom_answers *answers,
		     struct iov_iter *from, struct iov_iter *to, int *lost)
{
	int err = 0;

	while ((!err || err == BLOOM_OUT_OF_TURN) && !*lost &&
	       (iov_iter_count(from) || stream->held)) {
		err = bloom_answers_expect(answers, stream->format.op, to, BLOOM_STREAM_CHUNK) ?:
		      run_chunk(stream, from, err == BLOOM_OUT_OF_TURN);
		*lost = bloom_answers_get_bits(answers, to, false);
		if (!err && iov_iter_count(from) && signal_pending(current))
			err = -ERESTARTSYS;
	}
	if (!*lost)
		*lost = bloom_answers_get_bits(answers, to, true);
	return err == -EAGAIN ? -ENOBUFS : err;
}

/* This and the next fill in what is done, and return why that is not all. */
static int run_batch(struct bloom_device *device, struct bloom_format format,
		     struct bloom_batch_args *args, int *lost)
{
	struct bloom_answers answers;
	struct bloom_stream stream;
	struct iov_iter from, to;
	int err;

	iov_iter_ubuf(&from, ITER_SOURCE, u64_to_user_ptr(args->items), args->items_size);
	iov_iter_ubuf(&to, ITER_DEST, u64_to_user_ptr(args->answers), args->answers_size);
	bloom_answers_init(&answers, 0);
	bloom_stream_init(&stream, &device->filter, &answers.sink, format);
	err = run_items(&stream, &answers, &from, &to, lost);
	args->done = stream.items;
	args->done_size = args->items_size - iov_iter_count(&from) - stream.held;
	bloom_stream_destroy(&stream);
	bloom_answers_destroy(&answers);
	return err;
}

/* The library's single changes come this way. */
static noinline int run_lone_item(struct bloom_device *device, u8 op, struct bloom_batch_args *args,
				  int *lost)
{
	u8 __user *answer = u64_to_user_ptr(args->answers);
	u8 item[LONE_BYTES];
	int result;

	if (copy_from_user(item, u64_to_user_ptr(args->items), args->width))
		return -EFAULT;
	if ((op & BLOOM_ANSWERS) && !args->answers_size)
		return -ENOBUFS;
	/* A claim cannot be repeated, so the room for its answer is tried first. */
	if ((op & BLOOM_ANSWERS) && put_user(0, answer))
		return -EFAULT;
	result = bloom_turn_do_one(device, op, item, args->width);
	if (result < 0)
		return result;
	if (result && put_user(1, answer))
		*lost = -EFAULT;
	args->done = 1;
	args->done_size = args->width;
	return 0;
}

int bloom_ioctl_batch(struct bloom_device *device, fmode_t mode,
		      struct bloom_batch_args __user *user)
{
	struct bloom_batch_args args;
	struct bloom_format format;
	int err, lost = 0;

	if (copy_from_user(&args, user, sizeof(args)) ||
	    clear_user(&user->done, sizeof(user->done) + sizeof(user->done_size)))
		return -EFAULT;
	err = bloom_format_init(&format, &args);
	if (err)
		return err;
	if ((format.op & BLOOM_WRITES) && !(mode & FMODE_WRITE))
		return -EBADF;
	if (!(format.op & BLOOM_ANSWERS)) {
		args.answers = 0;
		args.answers_size = 0;
	}
	if (!bloom_is_user_range(args.items, args.items_size) ||
	    !bloom_is_user_range(args.answers, args.answers_size))
		return -EFAULT;

	args.done = 0;
	args.done_size = 0;
	if (args.width && args.width == args.items_size && args.width <= LONE_BYTES)
		err = run_lone_item(device, format.op, &args, &lost);
	else
		err = run_batch(device, format, &args, &lost);
	if (lost || put_user(args.done, &user->done) || put_user(args.done_size, &user->done_size))
		return -EFAULT;
	return args.done_size ? 0 : err;
}
