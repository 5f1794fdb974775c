// SPDX-License-Identifier: GPL-2.0
/* The batch ioctl: items of any bytes in, and answers out as bits, in one system call. */
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "bloom_stream.h"

static int check_batch(const struct bloom_batch_args *args, fmode_t mode)
{
	u32 rest = 0;

	if (args->op != BLOOM_ADD && args->op != BLOOM_ASK && args->op != BLOOM_CLAIM)
		return args->op == '-' ? -EOPNOTSUPP : -EINVAL;
	if (args->op != BLOOM_ASK && !(mode & FMODE_WRITE))
		return -EBADF;
	if (args->width > BLOOM_MAX_ITEM)
		return -EMSGSIZE;
	if (args->width)
		div_u64_rem(args->items_size, args->width, &rest);
	if (rest || (args->flags & ~BLOOM_BATCH_LINES) || args->separator > U8_MAX ||
	    (args->width && (args->flags || args->separator)))
		return -EINVAL;
	return 0;
}

static int import(struct iov_iter *iter, int direction, u64 address, u64 size)
{
	if (address > ULONG_MAX || size > LONG_MAX || !access_ok(u64_to_user_ptr(address), size))
		return -EFAULT;
	iov_iter_ubuf(iter, direction, u64_to_user_ptr(address), size);
	return 0;
}

/* Allow the answers that @to has room for. Claims cannot be repeated, so try the room first. */
static int expect_answers(struct bloom_stream *stream, struct iov_iter *to)
{
	size_t room = min_t(size_t, iov_iter_count(to), BLOOM_STREAM_CHUNK / 8 + 2), zeroed;

	stream->answers->limit = room * 8;
	if (stream->format.op != BLOOM_CLAIM)
		return 0;
	zeroed = iov_iter_zero(room, to);
	iov_iter_revert(to, zeroed);
	return zeroed < room ? -EFAULT : 0;
}

/* Returns why it stopped, if early. *@lost is an error that no count can make up for. */
static int run_items(struct bloom_stream *stream, struct iov_iter *from, struct iov_iter *to,
		     int *lost)
{
	int err = 0;

	while (!err && !*lost && (iov_iter_count(from) || stream->held)) {
		err = expect_answers(stream, to);
		err = err ?: iov_iter_count(from) ? bloom_stream_feed(stream, from) :
						    bloom_stream_finish(stream);
		*lost = bloom_answers_get_bits(stream->answers, to, false);
		if (!err && iov_iter_count(from) && signal_pending(current))
			err = -ERESTARTSYS;
	}
	*lost = *lost ?: bloom_answers_get_bits(stream->answers, to, true);
	return err == -EAGAIN ? -ENOBUFS : err;
}

int bloom_ioctl_batch(struct bloom_filter *filter, fmode_t mode,
		      struct bloom_batch_args __user *user)
{
	struct bloom_batch_args args;
	struct bloom_answers answers;
	struct bloom_stream stream;
	struct iov_iter from, to;
	int err, lost = 0;

	if (copy_from_user(&args, user, sizeof(args)) ||
	    clear_user(&user->done, sizeof(user->done) + sizeof(user->done_size)))
		return -EFAULT;
	if (args.op == BLOOM_ADD) {
		args.answers = 0;
		args.answers_size = 0;
	}
	err = check_batch(&args, mode) ?:
	      import(&from, ITER_SOURCE, args.items, args.items_size) ?:
	      import(&to, ITER_DEST, args.answers, args.answers_size);
	if (err)
		return err;

	bloom_answers_init(&answers, 0);
	bloom_stream_init(&stream, filter, &answers, (struct bloom_format){
		.op = args.op,
		.separator = args.separator,
		.lines = args.flags & BLOOM_BATCH_LINES,
		.width = args.width,
	});
	err = run_items(&stream, &from, &to, &lost);
	args.done = stream.items;
	args.done_size = args.items_size - iov_iter_count(&from) - stream.held;
	bloom_stream_destroy(&stream);
	bloom_answers_destroy(&answers);

	if (lost || put_user(args.done, &user->done) || put_user(args.done_size, &user->done_size))
		return -EFAULT;
	return args.done_size ? 0 : err;
}
