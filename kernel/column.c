// SPDX-License-Identifier: GPL-2.0
/*
 * The column ioctl: items by their offsets and lengths in a caller's memory.
 *
 * That memory may change at any time, so all is copied before it is checked or used. First come
 * the offsets and lengths of a slice of the column. Then its items are gathered into a buffer,
 * as many at a time as fit, and their offsets are changed to match:
 *
 *	the caller's data	..ab.cd...................ef.....
 *	the buffer		ab.cdef
 *
 * Items that follow each other closely take one copy, and the long gaps are left out. Items that
 * overlap are each copied, so that the buffer's size also bounds the time that a signal waits.
 */
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "answers.h"
#include "column.h"
#include "compat.h"
#include "items.h"
#include "turn.h"

#define SLICE_ITEMS	4096
/* The buffer has this much room for each item of a slice, up to a limit. One item may need more. */
#define ITEM_BYTES	256
#define BUFFER_BYTES	(BLOOM_STREAM_CHUNK - BLOOM_TEXT_SLACK(BLOOM_STREAM_CHUNK))
/* A gap of up to this many bytes is copied with its neighbours, which spares a call. */
#define MAX_GAP		128

/**
 * struct slice - the kernel's copy of consecutive items of a column
 * @offsets: in the caller's data, or in @buffer once the item has been gathered
 * @lengths: the items' sizes
 * @count: how many items there are
 * @buffer: holds the items that were gathered last, and then the slack that hashing reads
 * @room: for items in @buffer
 * @used: of that room
 */
struct slice {
	u32 *offsets;
	u32 *lengths;
	u32 count;
	u8 *buffer;
	u32 room;
	u32 used;
};

static size_t buffer_size(u32 room)
{
	return room + BLOOM_TEXT_SLACK(room);
}

/* Make the buffer large enough for an item of @length, and for a good part of the slice. */
static int fit_buffer(struct slice *slice, u32 length, u64 data_size)
{
	u32 room = min_t(u32, slice->count * ITEM_BYTES, BUFFER_BYTES);

	room = max_t(u32, min_t(u64, room, data_size), length);
	if (slice->buffer && room <= slice->room)
		return 0;
	kvfree(slice->buffer);
	slice->buffer = kvzalloc(buffer_size(room), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	slice->room = room;
	return slice->buffer ? 0 : -ENOMEM;
}

/* Copy @count numbers of the caller's @array, from @first on. Returns how many could be read. */
static u32 copy_numbers(u32 *to, u64 array, u64 first, u32 count)
{
	const u32 __user *from = u64_to_user_ptr(array);
	size_t size = count * sizeof(*to);

	return (size - copy_from_user(to, from + first, size)) / sizeof(*to);
}

/* Copy the offsets and lengths that come after args->done. Returns how many items have both. */
static u32 copy_positions(struct slice *slice, const struct bloom_column_args *args)
{
	u32 count = min_t(u64, args->count - args->done, SLICE_ITEMS);
	u32 *offsets = slice->offsets, *lengths = slice->lengths;
	size_t i;

	if (args->lengths) {
		count = copy_numbers(offsets, args->offsets, args->done, count);
		return copy_numbers(lengths, args->lengths, args->done, count);
	}
	count = copy_numbers(offsets, args->offsets, args->done, count + 1);
	for (i = 0; i + 1 < count; i++)
		lengths[i] = offsets[i + 1] - offsets[i];
	return i;
}

/* After a copy has failed, end @slice at the first item from @first on that it left incomplete. */
static u32 cut_at_fault(struct slice *slice, u32 first)
{
	u32 i = first;

	while (slice->offsets[i] + slice->lengths[i] <= slice->used)
		i++;
	slice->count = i;
	return i;
}

/*
 * With one copy, gather item @first and those that follow it closely, as far as they lie within
 * the caller's data and fit in the buffer. Returns the number of the next item.
 */
static u32 gather_neighbours(struct slice *slice, const struct bloom_column_args *args, u32 first)
{
	const u8 __user *data = u64_to_user_ptr(args->data);
	u32 *offsets = slice->offsets, *lengths = slice->lengths;
	u32 used = slice->used, start = offsets[first], missing;
	u64 end = start, limit = min_t(u64, end + slice->room - used, args->data_size);
	size_t i, count = slice->count;

	for (i = first; i < count; i++) {
		u64 offset = offsets[i], item_end = offset + lengths[i];

		if (offset < end || offset > end + MAX_GAP || item_end > limit)
			break;
		end = item_end;
		offsets[i] = offset - start + used;
	}
	missing = copy_from_user(slice->buffer + used, data + start, end - start);
	slice->used += end - start - missing;
	return missing ? cut_at_fault(slice, first) : i;
}

/*
 * Fill the buffer anew, with the items from @first on. Returns the number of the next item,
 * or the error of item @first. A later item that is bad only ends the gathering.
 */
static int gather(struct slice *slice, const struct bloom_column_args *args, u32 first)
{
	u32 length = slice->lengths[first], next = first;
	int err;

	if ((u64)slice->offsets[first] + length > args->data_size)
		return -EINVAL;
	if (length > BLOOM_MAX_ITEM)
		return -EMSGSIZE;
	err = fit_buffer(slice, length, args->data_size);
	if (err)
		return err;
	slice->used = 0;
	while (next < slice->count) {
		u32 after = gather_neighbours(slice, args, next);

		if (after == next)
			break;
		next = after;
	}
	/* The buffer has room for the first item, so only a fault can have kept that out. */
	if (next == first)
		return -EFAULT;
	return next;
}

/* Gather and do the items of @slice from stream->items on, as many as its buffer takes. */
static int run_some(struct bloom_stream *stream, struct slice *slice,
		    const struct bloom_column_args *args)
{
	struct bloom_device *device = bloom_device_of(stream->filter);
	int end = gather(slice, args, stream->items);
	struct bloom_column column = {
		.data = slice->buffer,
		.size = buffer_size(slice->room),
		.offsets = slice->offsets,
		.lengths = slice->lengths,
		.count = end,
	};
	struct bloom_waiter waiter = { };
	int err;

	if (end < 0)
		return end;
	err = bloom_stream_run_column(stream, &column);
	while (err == BLOOM_OUT_OF_TURN)
		err = bloom_turn_await(device, &waiter, TASK_KILLABLE) ?:
		      bloom_stream_run_column(stream, &column);
	bloom_turn_dequeue(device, &waiter);
	bloom_device_count(device, &stream->traffic);
	return err;
}

/*
 * Do the items, and count them in args->done. Returns why it stopped, if early.
 * *@lost is set to an error if answers could not be handed over.
 */
static int run_column(struct bloom_stream *stream, struct bloom_answers *answers,
		      struct slice *slice, struct bloom_column_args *args, int *lost)
{
	struct iov_iter to;
	int err = 0;

	iov_iter_ubuf(&to, ITER_DEST, u64_to_user_ptr(args->answers), args->answers_size);
	while (!err && !*lost && args->done < args->count) {
		u64 before;

		if (stream->items == slice->count) {
			stream->items = 0;
			slice->count = copy_positions(slice, args);
		}
		if (!slice->count) {
			err = -EFAULT;
			break;
		}
		before = stream->items;
		err = bloom_answers_expect(answers, stream->format.op, &to, slice->count) ?:
		      run_some(stream, slice, args);
		args->done += stream->items - before;
		*lost = bloom_answers_get_bits(answers, &to, false);
		if (!err && signal_pending(current))
			err = -ERESTARTSYS;
	}
	if (!*lost)
		*lost = bloom_answers_get_bits(answers, &to, true);
	return err == -EAGAIN ? -ENOBUFS : err;
}

static bool has_user_ranges(const struct bloom_column_args *args)
{
	u64 offset_count = args->lengths ? args->count : args->count + 1;

	return args->count < LONG_MAX / sizeof(u32) &&
	       bloom_is_user_range(args->data, args->data_size) &&
	       bloom_is_user_range(args->offsets, offset_count * sizeof(u32)) &&
	       (!args->lengths || bloom_is_user_range(args->lengths, args->count * sizeof(u32))) &&
	       bloom_is_user_range(args->answers, args->answers_size);
}

int bloom_ioctl_column(struct bloom_device *device, fmode_t mode,
		       struct bloom_column_args __user *user)
{
	struct bloom_format format = { };
	struct bloom_column_args args;
	struct bloom_answers answers;
	struct bloom_stream stream;
	struct slice slice = { };
	int err, lost = 0;
	u32 most;

	if (copy_from_user(&args, user, sizeof(args)) || put_user(0, &user->done))
		return -EFAULT;
	args.done = 0;
	format.op = bloom_op(args.op);
	if (!format.op || args.flags)
		return -EINVAL;
	if ((format.op & BLOOM_WRITES) && !(mode & FMODE_WRITE))
		return -EBADF;
	if (!(format.op & BLOOM_ANSWERS)) {
		args.answers = 0;
		args.answers_size = 0;
	}
	if (!has_user_ranges(&args))
		return -EFAULT;

	/* One allocation holds the offsets, of which there may be one more, and the lengths. */
	most = min_t(u64, args.count, SLICE_ITEMS);
	slice.offsets = kvmalloc((2 * most + 1) * sizeof(u32), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!slice.offsets)
		return -ENOMEM;
	slice.lengths = slice.offsets + most + 1;
	bloom_answers_init(&answers, 0);
	bloom_stream_init(&stream, &device->filter, &answers.sink, format);
	err = run_column(&stream, &answers, &slice, &args, &lost);
	bloom_stream_destroy(&stream);
	bloom_answers_destroy(&answers);
	kvfree(slice.buffer);
	kvfree(slice.offsets);

	if (lost || put_user(args.done, &user->done))
		return -EFAULT;
	return args.done ? 0 : err;
}
