// SPDX-License-Identifier: GPL-2.0
/*
 * Those who write to one file, each with its own unfinished line.
 *
 * No process can continue the line of another that lives. The line of one that
 * has exited, or of another thread, is taken up by a write whose first byte
 * could not start a line. Otherwise a line ends with its writer, unless that
 * was killed or gave up: then it is half of something, and is dropped.
 */
#include "feed.h"
#include "writers.h"

void bloom_writers_init(struct bloom_writers *writers, struct bloom_filter *filter,
			struct bloom_askers *askers, struct bloom_sink *sink)
{
	*writers = (struct bloom_writers){ .filter = filter, .askers = askers, .sink = sink };
	INIT_LIST_HEAD(&writers->list);
	spin_lock_init(&writers->list_lock);
}

static struct bloom_writer *create(struct bloom_writers *writers)
{
	const struct bloom_format lines = { .separator = '\n', .lines = true };
	struct bloom_writer *writer = kzalloc(sizeof(*writer), GFP_KERNEL_ACCOUNT);

	if (!writer)
		return NULL;
	INIT_LIST_HEAD(&writer->link);
	bloom_asking_init(&writer->asking, writers->askers, &writer->caller);
	bloom_stream_init(&writer->stream, writers->filter, writers->sink ?: &writer->asking.sink,
			  lines);
	return writer;
}

static void destroy(struct bloom_writers *writers, struct bloom_writer *writer)
{
	spin_lock(&writers->list_lock);
	list_del(&writer->link);
	spin_unlock(&writers->list_lock);
	bloom_asking_end(&writer->asking);
	bloom_caller_keep(&writer->caller, (struct bloom_caller){ });
	bloom_stream_destroy(&writer->stream);
	kfree(writer);
}

static bool in_mid_line(const struct bloom_writer *writer)
{
	return writer->stream.held || writer->broken;
}

static bool is_idle(const struct bloom_writer *writer)
{
	return !in_mid_line(writer) && !writer->stopped;
}

static bool was_killed(struct bloom_writers *writers, const struct bloom_writer *writer)
{
	/* In this order, since a process has closed its files by the time that it is reaped. */
	bool killed = bloom_process_killed(writer->caller.process);

	spin_lock(&writers->list_lock);
	killed |= writer->killed;
	spin_unlock(&writers->list_lock);
	return killed;
}

/* Called by a process that a signal is ending, without the file's lock. */
void bloom_writers_note_killed(struct bloom_writers *writers)
{
	struct bloom_writer *writer;

	spin_lock(&writers->list_lock);
	list_for_each_entry(writer, &writers->list, link)
		writer->killed |= writer->caller.process == bloom_caller().process;
	spin_unlock(&writers->list_lock);
}

/* Do the last line, or return why not. */
static int finish(struct bloom_writers *writers, struct bloom_writer *writer)
{
	int err;

	if (writer->stopped)
		return writer->stopped == -ERESTARTSYS ? -ECANCELED : writer->stopped;
	if (!writer->stream.held)
		return 0;
	if (was_killed(writers, writer))
		return -ECANCELED;
	err = bloom_feed_finish(&writer->stream);
	if (!err)
		return 0;
	err = err == -EAGAIN ? -ENOBUFS : err;
	bloom_asking_fail(&writer->asking, err);
	pr_warn_ratelimited("%s: a last line with no end was refused, with error %d\n",
			    writers->filter->name, -err);
	return err;
}

/* @writer will write no more. */
static void end(struct bloom_writers *writers, struct bloom_writer *writer)
{
	int err = finish(writers, writer);

	writers->err = writers->err ?: err;
	destroy(writers, writer);
}

/* Returns the first reason why a line of the file's was not done, or 0. */
int bloom_writers_destroy(struct bloom_writers *writers)
{
	while (!list_empty(&writers->list))
		end(writers, list_last_entry(&writers->list, struct bloom_writer, link));
	return writers->err;
}

static bool has_left(const struct bloom_writer *writer, enum bloom_threads threads)
{
	struct bloom_caller me = bloom_caller();

	if (writer->caller.process != me.process)
		return bloom_process_exited(writer->caller.process);
	return !bloom_caller_acts_for(writer->caller, me, threads) &&
	       bloom_thread_exited(writer->caller.thread);
}

/* End the lines of those who have left, oldest first. Returns whether there were any. */
bool bloom_writers_settle(struct bloom_writers *writers, enum bloom_threads threads)
{
	struct bloom_writer *writer, *next;
	bool any = false;

	list_for_each_entry_safe_reverse(writer, next, &writers->list, link) {
		if (!is_idle(writer) && has_left(writer, threads)) {
			end(writers, writer);
			any = true;
		}
	}
	return any;
}

bool bloom_writers_unfinished(const struct bloom_writers *writers)
{
	const struct bloom_writer *writer;

	list_for_each_entry(writer, &writers->list, link)
		if (writer->stream.held)
			return true;
	return false;
}

/* The writer in mid-line that the current task is, or failing that acts for. */
static struct bloom_writer *find_own(struct bloom_writers *writers, enum bloom_threads threads)
{
	struct bloom_writer *writer, *found = NULL;
	struct bloom_caller me = bloom_caller();

	list_for_each_entry(writer, &writers->list, link) {
		if (in_mid_line(writer) && bloom_caller_is(writer->caller, me))
			return writer;
		if (in_mid_line(writer) && bloom_caller_acts_for(writer->caller, me, threads))
			found = found ?: writer;
	}
	return found;
}

/* Another living thread of the current process that is in mid-line. */
static struct bloom_writer *find_sibling(struct bloom_writers *writers)
{
	struct bloom_writer *writer;

	list_for_each_entry(writer, &writers->list, link)
		if (in_mid_line(writer) && writer->caller.process == bloom_caller().process &&
		    !bloom_thread_exited(writer->caller.thread))
			return writer;
	return NULL;
}

/* The latest writer to have left of its own accord in mid-line. */
static struct bloom_writer *find_leaver(struct bloom_writers *writers, enum bloom_threads threads)
{
	struct bloom_writer *writer;

	list_for_each_entry(writer, &writers->list, link)
		if (writer->stream.held && !writer->stopped && has_left(writer, threads) &&
		    !was_killed(writers, writer))
			return writer;
	return NULL;
}

static bool may_start_line(struct iov_iter *from)
{
	u8 byte;

	if (!copy_from_iter(&byte, 1, from))
		return true;
	iov_iter_revert(from, 1);
	return bloom_op(byte) || byte == (u8)BLOOM_BOM[0];
}

/* The writer whose line @from continues, NULL if it starts one, or ERR_PTR(-EBUSY). */
static struct bloom_writer *find_continued(struct bloom_writers *writers,
					   enum bloom_threads *threads, struct iov_iter *from)
{
	struct bloom_writer *writer = find_own(writers, *threads);

	if (writer)
		return writer;
	writer = *threads == BLOOM_THREADS_UNKNOWN ? find_sibling(writers) : NULL;
	if (writer) {
		if (may_start_line(from))
			return ERR_PTR(-EBUSY);
		*threads = BLOOM_THREADS_TOGETHER;
		return writer;
	}
	writer = find_leaver(writers, *threads);
	return writer && !may_start_line(from) ? writer : NULL;
}

/* A writer at the start of a line. Its buffers are passed on, and any others like it are freed. */
static struct bloom_writer *find_free(struct bloom_writers *writers)
{
	struct bloom_writer *writer, *next, *found = NULL;

	list_for_each_entry_safe(writer, next, &writers->list, link) {
		/* A write that was cut short may be taken up by any thread. */
		bool ours = writer->caller.process == bloom_caller().process;

		if (ours ? in_mid_line(writer) : !is_idle(writer))
			continue;
		if (found)
			destroy(writers, writer);
		found = found ?: writer;
	}
	return found ?: create(writers) ?: ERR_PTR(-ENOMEM);
}

static noinline struct bloom_writer *change_writer(struct bloom_writers *writers,
						   enum bloom_threads *threads,
						   struct iov_iter *from)
{
	struct bloom_writer *writer = find_continued(writers, threads, from);

	if (!writer) {
		bloom_writers_settle(writers, *threads);
		writer = find_free(writers);
	}
	if (IS_ERR(writer))
		return writer;
	if (writer->caller.process != bloom_caller().process)
		bloom_asking_end(&writer->asking);
	spin_lock(&writers->list_lock);
	list_move(&writer->link, &writers->list);
	bloom_caller_keep(&writer->caller, bloom_caller());
	writer->killed = false;
	spin_unlock(&writers->list_lock);
	return writer;
}

static struct bloom_writer *sole_writer(struct bloom_writers *writers)
{
	struct list_head *list = &writers->list;

	return list_is_singular(list) ? list_first_entry(list, struct bloom_writer, link) : NULL;
}

static const void __user *source_of(const struct iov_iter *from)
{
	return iter_is_ubuf(from) ? from->ubuf : NULL;
}

/*
 * The writer that the current task is, as it is about to write @from. Fails with
 * ERR_PTR() of -ENOMEM, or of -EBUSY if that depends on how its threads work.
 */
struct bloom_writer *bloom_writers_find(struct bloom_writers *writers, enum bloom_threads *threads,
					struct iov_iter *from)
{
	struct bloom_writer *writer = sole_writer(writers);

	if (unlikely(!writer || !bloom_caller_is(writer->caller, bloom_caller()))) {
		writer = change_writer(writers, threads, from);
		if (IS_ERR(writer))
			return writer;
	}
	writer->source = source_of(from);
	writer->stopped = 0;
	return writer;
}

/* Whether the thread that is in mid-line wrote from the same buffer as @from. */
bool bloom_writers_share_buffer(struct bloom_writers *writers, const struct iov_iter *from)
{
	struct bloom_writer *sibling = find_sibling(writers);

	return sibling && sibling->source && sibling->source == source_of(from);
}

/* A write ends early, for @err, after @done bytes. Returns what it is to return. */
ssize_t bloom_writers_stop(struct bloom_writers *writers, struct bloom_writer *writer, size_t done,
			   int err)
{
	bool refused = err != -EAGAIN && err != -ERESTARTSYS;
	u32 *held = &writer->stream.held;

	writer->stopped = err;
	/* Give the unfinished line back whole. If it began in an earlier write, it is too late. */
	if (*held <= done) {
		done -= *held;
		*held = 0;
	} else if (refused) {
		writer->broken = err;
		done = 0;
		*held = 0;
	}
	if (refused && !done)
		writers->err = writers->err ?: err;
	return done ?: err;
}

/* A write of the current task's fails with @err before it has begun. */
void bloom_writers_turn_away(struct bloom_writers *writers, enum bloom_threads threads, int err)
{
	struct bloom_writer *writer = find_own(writers, threads);

	if (writer)
		writer->stopped = err;
	if (err != -EAGAIN && err != -ERESTARTSYS)
		writers->err = writers->err ?: err;
}
