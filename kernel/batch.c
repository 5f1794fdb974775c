// SPDX-License-Identifier: GPL-2.0
/* The batch ioctl: items of any bytes in, and answers out as bits, in one system call. */
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "answers.h"
#include "batch.h"
#include "compat.h"
#include "feed.h"

static int import(struct iov_iter *iter, int direction, u64 address, u64 size)
{
	if (address > ULONG_MAX || size > LONG_MAX || !access_ok(u64_to_user_ptr(address), size))
		return -EFAULT;
	iov_iter_ubuf(iter, direction, u64_to_user_ptr(address), size);
	return 0;
}

/* Allow the answers that @to has room for. Claims cannot be repeated, so try the room first. */
static int expect_answers(struct bloom_answers *answers, u8 op, struct iov_iter *to)
{
	size_t room = min_t(size_t, iov_iter_count(to), BLOOM_STREAM_CHUNK / 8 + 2), zeroed;

	answers->limit = room * 8;
	if (!(op & BLOOM_CLAIMS))
		return 0;
	zeroed = iov_iter_zero(room, to);
	iov_iter_revert(to, zeroed);
	return zeroed < room ? -EFAULT : 0;
}

/* Returns why it stopped, if early. *@lost is an error that no count can make up for. */
static int run_items(struct bloom_stream *stream, struct bloom_answers *answers,
		     struct iov_iter *from, struct iov_iter *to, int *lost)
{
	int err = 0;

	while (!err && !*lost && (iov_iter_count(from) || stream->held)) {
		err = expect_answers(answers, stream->format.op, to);
		if (!err && iov_iter_count(from))
			err = bloom_feed(stream, from);
		else if (!err)
			err = bloom_feed_finish(stream);
		*lost = bloom_answers_get_bits(answers, to, false);
		if (!err && iov_iter_count(from) && signal_pending(current))
			err = -ERESTARTSYS;
	}
	*lost = *lost ?: bloom_answers_get_bits(answers, to, true);
	return err == -EAGAIN ? -ENOBUFS : err;
}

int bloom_ioctl_batch(struct bloom_device *device, fmode_t mode,
		      struct bloom_batch_args __user *user)
{
	struct bloom_batch_args args;
	struct bloom_answers answers;
	struct bloom_format format;
	struct bloom_stream stream;
	struct iov_iter from, to;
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
	err = import(&from, ITER_SOURCE, args.items, args.items_size) ?:
	      import(&to, ITER_DEST, args.answers, args.answers_size);
	if (err)
		return err;

	bloom_answers_init(&answers, 0);
	bloom_stream_init(&stream, &device->filter, &answers.sink, format);
	err = run_items(&stream, &answers, &from, &to, &lost);
	args.done = stream.items;
	args.done_size = args.items_size - iov_iter_count(&from) - stream.held;
	bloom_stream_destroy(&stream);
	bloom_answers_destroy(&answers);

	if (lost || put_user(args.done, &user->done) || put_user(args.done_size, &user->done_size))
		return -EFAULT;
	return args.done_size ? 0 : err;
}
