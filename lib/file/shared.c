// SPDX-License-Identifier: GPL-2.0
/*
 * Handles of a file that others may be using too.
 *
 * Questions go to an image that is only read, and take no lock. The first change begins
 * a session, which has an image of its own. What changes the filter as a whole is done
 * by an exclusive writer, who replaces the file. Where a file cannot be shared, such a
 * writer stays from the first change on, and all calls go to it.
 */
#include "../../filter/stats.h"
#include "../error.h"
#include "../items.h"
#include "../local.h"
#include "../stats.h"
#include "disk.h"
#include "inode.h"
#include "locks.h"
#include "session.h"

/* In place of KB_LOOK_NS, where each look is a question to a server. */
#define REMOTE_LOOK_NS	(NSEC_PER_SEC / 2)
/* A file that is broken again and again under a question is given up on. */
#define TRIES		4

/**
 * struct shared - a handle of a file
 * @handle: what the caller has
 * @own: an exclusive writer that has taken over, or NULL
 * @image: for questions
 * @is_remote: its file cannot be shared
 * @lock: for changing those
 * @turn: held by the thread that uses @session. A fork does not wait for it.
 * @holder: that thread, between kbloom_begin_turn() and kbloom_end_turn(); or 0
 * @session: for changes
 * @session_look: when the session is to look at the path again
 * @changed: this handle has written to the file in place
 * @uncommitted: it has done so in this session, since the last commit
 * @commits: held for a commit, and to change the next two
 * @joined: the session has begun. It changes under @turn too.
 * @lost: 0, or why changes have not reached the disk: -ESTALE, or the disk's own error
 * @flags: as it was opened with
 * @path: where the file is, whatever the working directory
 * @name: what messages call it
 */
struct shared {
	struct kbloom handle;
	struct kbloom *own;
	struct kb_image image;
	bool is_remote;
	struct mutex lock;	/* see above */

	struct mutex turn;	/* see above */
	pthread_t holder;
	struct kb_session session;
	u64 session_look;
	bool changed;
	bool uncommitted;

	struct mutex commits;	/* see above */
	bool joined;
	int lost;

	unsigned int flags;
	char *path;
	char name[];
};

static struct shared *shared_of(struct kbloom *handle)
{
	return container_of(handle, struct shared, handle);
}

static struct kbloom *own_of(struct kbloom *handle)
{
	/* Pairs with take_over(). */
	return smp_load_acquire(&shared_of(handle)->own);
}

/* The coarse clock is read with no system call, whatever the clock source. */
static u64 coarse_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

/* ---- Questions ---- */

static int open_image(struct shared *shared, bool was_wrong)
{
	struct stat status;
	int err, fd;

	/* A live filter's node would wait for ever for answers to read. */
	if (stat(shared->path, &status))
		return kb_fail_system(-errno, "cannot open %s", shared->name);
	if (S_ISCHR(status.st_mode))
		return kb_fail(-EINVAL, "%s is a device, and not a snapshot", shared->name);
	/* So would a pipe that has taken the place of a file, for a writer. */
	if (shared->image.fd >= 0 && !S_ISREG(status.st_mode))
		return kb_fail_stale(shared->name);
	fd = kb_open(shared->path, O_RDONLY);
	if (fd < 0)
		return kb_fail_system(fd, "cannot open %s", shared->name);
	err = kb_image_read(&shared->image, fd, was_wrong);
	if (err) {
		close(fd);
		return err;
	}
	shared->is_remote = !kb_can_share(fd);
	/* Changes must go to the same file as questions do. */
	WRITE_ONCE(shared->session_look, 0);
	return 0;
}

/* Catch up with the file that is at the path. One that has only been removed is kept. */
static int look(struct shared *shared)
{
	struct kb_image *image = &shared->image;
	int result;

	kbloom_catch_faults();
	result = kb_compare_with_path(image->fd, shared->path);
	if (result == KB_MOVED)
		return open_image(shared, false);
	/* Its successor, which has the items that were added since, is out of reach. */
	if (result == -ESTALE && kb_is_mount_point(image->fd))
		return kb_fail_stale(shared->name);
	result = kb_image_update(image);
	return result == KB_IMAGE_REOPEN ? open_image(shared, true) : result;
}

/* The time counts from the @start of a look, as kb_await_looks() relies on. */
static void plan_look(struct shared *shared, u64 start)
{
	WRITE_ONCE(shared->image.next_look,
		   shared->is_remote ? coarse_now() + REMOTE_LOOK_NS : start + KB_LOOK_NS);
}

/* Look if that is due, or @now. */
static noinline int follow(struct shared *shared, bool now)
{
	struct kb_image *image = &shared->image;
	int err = 0;
	u64 start;

	mutex_lock(&shared->lock);
	start = coarse_now();
	if (now || start >= image->next_look || kb_image_is_stale(image) ||
	    kb_image_was_cut(image)) {
		if (S_ISREG(image->status.st_mode))
			err = look(shared);
		if (err) {
			WRITE_ONCE(image->next_look, 0);
		} else {
			plan_look(shared, start);
			kb_image_expect(image, 0, 1);
		}
	}
	mutex_unlock(&shared->lock);
	return err;
}

static __always_inline int begin_reading(struct shared *shared, u32 *breaks)
{
	struct kb_image *image = &shared->image;
	int err = 0;

	if (unlikely(coarse_now() >= READ_ONCE(image->next_look) || kb_image_is_stale(image)))
		err = follow(shared, false);
	/* Pairs with publish(): with a new count comes the new table. */
	*breaks = smp_load_acquire(&image->breaks);
	return err;
}

/* Whether what was read since then has to be read again. If not, *@result may become an error. */
static __always_inline bool reads_again(struct shared *shared, u32 breaks, int *tries, int *result)
{
	struct kb_image *image = &shared->image;
	int err = 0;

	if (kb_image_was_cut(image) || kb_image_is_stale(image))
		err = follow(shared, false);
	if (likely(!err && breaks == READ_ONCE(image->breaks)))
		return false;
	if (!err && ++*tries < TRIES)
		return true;
	*result = err ?: kb_fail(-EIO, "%s cannot be read, or keeps being overwritten",
				 shared->name);
	return false;
}

static int shared_ask(struct kbloom *handle, const void *item, u32 size)
{
	struct shared *shared = shared_of(handle);
	int result, tries = 0;
	u32 breaks;

	if (unlikely(own_of(handle)))
		return shared->own->ops->ask(shared->own, item, size);
	do {
		result = begin_reading(shared, &breaks);
		if (result)
			break;
		result = bloom_filter_ask(&shared->image.filter, item, size);
	} while (reads_again(shared, breaks, &tries, &result));
	return result;
}

/* Many items: either @batch or @items, and the other is NULL. */
struct work {
	int op;
	struct kbloom_batch *batch;
	struct kb_items *items;
};

static size_t count_of(const struct work *work)
{
	const struct kbloom_batch *batch = work->batch;

	if (!batch)
		return work->items->count - work->items->done;
	if (batch->width || batch->done_size)
		return batch->width ? batch->size / batch->width : 1;
	return 1 + kbloom_find_lines(batch->text, min_t(size_t, batch->size, INT_MAX),
				     batch->separator, NULL, SIZE_MAX);
}

static int run_on(struct bloom_filter *filter, const struct work *work)
{
	return work->batch ? kb_stream_batch(filter, work->batch) :
			     kb_stream_items(filter, work->items);
}

/* Give an item's failure its sentence. The check that finds damage has left one already. */
static int explained(struct shared *shared, int op, int result)
{
	return result < 0 && result != -EBADMSG ? kb_refused(&shared->handle, op, result) : result;
}

static int ask_many(struct shared *shared, const struct work *work)
{
	struct kbloom_batch batch = work->batch ? *work->batch : (struct kbloom_batch){ };
	size_t done = work->items ? work->items->done : 0;
	int result, answered, tries = 0;
	u32 breaks;

	do {
		if (work->batch)
			*work->batch = batch;
		else
			work->items->done = done;
		result = begin_reading(shared, &breaks);
		if (result)
			return result;
		if (READ_ONCE(shared->image.filter.fetch) && mutex_trylock(&shared->lock)) {
			kb_image_expect(&shared->image, count_of(work), 1);
			mutex_unlock(&shared->lock);
		}
		answered = explained(shared, work->op, run_on(&shared->image.filter, work));
		result = 0;
	} while (reads_again(shared, breaks, &tries, &result));
	/* The answers of a file that is broken are none. */
	if (result && work->batch)
		*work->batch = batch;
	else if (result)
		work->items->done = done;
	return result ?: answered;
}

/* ---- Changes ---- */

static bool waits(const struct shared *shared)
{
	return !(shared->flags & KBLOOM_NOWAIT);
}

static bool has_turn(const struct shared *shared)
{
	return READ_ONCE(shared->holder) == pthread_self();
}

/* Whether changes to the file @fd have gone with its name. An exclusive writer takes them along. */
static bool took_changes_away(const struct shared *shared, int fd)
{
	struct bloom_header header;
	struct stat status;

	if (fstat(fd, &status) || status.st_nlink)
		return false;
	if (kb_is_gone(shared->path))
		return true;
	/* In this order, as that writer flags the header before another can inherit its turn. */
	return !kb_were_excluded(fd) &&
	       (kb_read_header(fd, shared->name, &header, &status) ||
		!(header.use & BLOOM_REPLACED));
}

/* Put the session's changes on disk, or note why they are lost. */
static void sync_session(struct shared *shared)
{
	bool had_changes = __atomic_exchange_n(&shared->uncommitted, false, __ATOMIC_ACQUIRE);
	int fd = shared->session.image.fd;
	int err = kb_sync(fd, shared->path);

	lockdep_assert_held(&shared->commits);
	if (!err && had_changes && took_changes_away(shared, fd))
		err = -ESTALE;
	if (err && (!shared->lost || shared->lost == -ESTALE))
		shared->lost = err;
}

/* With @keeps_changes, a later commit still answers for what the session has done. */
static void end_session(struct shared *shared, bool keeps_changes)
{
	if (!shared->joined)
		return;
	mutex_lock(&shared->commits);
	if (keeps_changes && shared->uncommitted)
		sync_session(shared);
	shared->joined = false;
	mutex_unlock(&shared->commits);
	kb_session_end(&shared->session);
}

/* Fails with NULL and errno. */
static struct kbloom *open_exclusive(struct shared *shared, bool wait)
{
	return kb_local_handle(kb_local_open_to_write(shared->path, shared->name, wait));
}

/* A file of version 1 or 2 is written anew. Returns KB_SESSION_OVER, or an error. */
static int convert(struct shared *shared, bool wait)
{
	struct kbloom *writer = open_exclusive(shared, wait);
	int err;

	if (!writer)
		return -errno;
	err = kb_writer_commit(kb_writer_of(writer), true);
	kbloom_abandon(writer);
	return err ?: KB_SESSION_OVER;
}

/* A file that cannot be shared is kept to ourselves. */
static int take_over(struct shared *shared, bool wait)
{
	struct kbloom *own = open_exclusive(shared, wait);

	if (!own)
		return -errno;
	/* Pairs with own_of(). */
	smp_store_release(&shared->own, own);
	return 0;
}

/* Returns 0 with a session or with an exclusive writer, KB_SESSION_OVER, or an error. */
static noinline int begin_session(struct shared *shared, bool wait)
{
	u64 start = coarse_now();
	int result = kb_session_begin(&shared->session, shared->path, shared->name, wait);

	if (result == KB_SESSION_TOO_OLD)
		return convert(shared, wait);
	if (result == KB_SESSION_UNSHARED)
		return take_over(shared, wait);
	if (result)
		return result;
	mutex_lock(&shared->commits);
	shared->joined = true;
	mutex_unlock(&shared->commits);
	WRITE_ONCE(shared->session_look, start + KB_LOOK_NS);
	/* Questions must go to the same file as changes do. */
	mutex_lock(&shared->lock);
	WRITE_ONCE(shared->image.next_look, 0);
	mutex_unlock(&shared->lock);
	return 0;
}

/* Returns 0 if the session's file is still at the path, KB_SESSION_OVER, or an error. */
static noinline int look_at_session(struct shared *shared)
{
	WRITE_ONCE(shared->session_look, coarse_now() + KB_LOOK_NS);
	kbloom_catch_faults();
	return kb_check_path(shared->session.locks, shared->path, shared->name);
}

static int try_turn(struct shared *shared, bool wait)
{
	int result = likely(shared->joined) ? 0 : begin_session(shared, wait);

	if (result || shared->own)
		return result;
	if (unlikely(coarse_now() >= READ_ONCE(shared->session_look)))
		result = look_at_session(shared);
	result = result ?: kb_session_take_turn(&shared->session);
	if (unlikely(result) && result != -EINTR && result != -EDEADLK)
		end_session(shared, true);
	return result;
}

static int take_turn(struct shared *shared, bool wait)
{
	int moves, result = KB_SESSION_OVER;

	for (moves = 0; result == KB_SESSION_OVER && moves < KB_MOST_MOVES; moves++)
		result = try_turn(shared, wait);
	return result == KB_SESSION_OVER ? kb_fail_restless(shared->name) : result;
}

static int shared_stats(struct kbloom *handle, struct kbloom_stats *stats);

/* A file of an older version is converted for its first change, but not for one that is refused. */
static noinline int foresee_refusal(struct shared *shared, int op)
{
	struct kbloom_stats stats;
	int err = shared_stats(&shared->handle, &stats);

	if (err)
		return err;
	if (op == KBLOOM_DELETE && !stats.can_delete)
		err = -EOPNOTSUPP;
	else if (stats.sealed)
		err = -EROFS;
	else if (op == KBLOOM_CLAIM && !stats.room)
		err = -ENOSPC;
	else if (op == KBLOOM_ADD && stats.full && stats.strict)
		err = -ENOSPC;
	return explained(shared, op, err);
}

static bool is_old(const struct shared *shared)
{
	return unlikely(READ_ONCE(shared->image.version) < BLOOM_SNAPSHOT_VERSION);
}

/*
 * Begin the operation @op, or with 0 something else. Returns 0 with the turn, 1 if an exclusive
 * writer has taken over, or an error.
 */
static int begin_change(struct shared *shared, int op, bool wait)
{
	int err;

	if (unlikely(!(shared->flags & KBLOOM_SHARED)))
		return kb_fail(-EBADF, "%s is open for questions only", shared->name);
	if (has_turn(shared))
		return 0;
	if (op && is_old(shared) && !own_of(&shared->handle)) {
		err = foresee_refusal(shared, op);
		if (err)
			return err;
	}
	if (unlikely(!mutex_trylock(&shared->turn))) {
		/* The thread that has this lock may be waiting for us. */
		err = own_of(&shared->handle) ? 0 :
		      kb_check_deadlock(READ_ONCE(shared->image.fd), shared->name);
		if (err)
			return err;
		mutex_lock(&shared->turn);
	}
	err = shared->own ? 0 : take_turn(shared, wait);
	if (likely(!err && !shared->own))
		return 0;
	mutex_unlock(&shared->turn);
	return err ?: 1;
}

/* After a failure the state may be in doubt, and the turn is left for the next writer to inherit. */
static int end_change(struct shared *shared, int op, int result)
{
	int err = kb_session_result(&shared->session);

	if (!has_turn(shared)) {
		if (likely(!shared->session.broken))
			kb_session_give_turn(&shared->session);
		else
			end_session(shared, true);
		mutex_unlock(&shared->turn);
	}
	return err ?: explained(shared, op, result);
}

static void note_change(struct shared *shared)
{
	WRITE_ONCE(shared->changed, true);
	/* Pairs with sync_session(). */
	smp_store_release(&shared->uncommitted, true);
}

static int shared_change(struct kbloom *handle, int op, const void *item, size_t size)
{
	struct shared *shared = shared_of(handle);
	int result = begin_change(shared, op, waits(shared));

	if (result)
		return result < 0 ? result : shared->own->ops->change(shared->own, op, item, size);
	kb_session_expect(&shared->session, 1);
	result = bloom_filter_one(&shared->session.image.filter, bloom_op(op), item, size);
	note_change(shared);
	return end_change(shared, op, result);
}

/* During its turn, a thread asks the session's image, which it is about to change. */
static int run(struct shared *shared, const struct work *work)
{
	bool asks = work->op == KBLOOM_ASK;
	int result = asks ? !!own_of(&shared->handle) :
			    begin_change(shared, work->op, waits(shared));
	struct kbloom *own = shared->own;

	if (result < 0)
		return result;
	if (result)
		return work->batch ? own->ops->run(own, work->batch) :
				     own->ops->run_items(own, work->items);
	if (asks && !has_turn(shared))
		return ask_many(shared, work);
	if (!asks && !shared->session.image.map->swept)
		kb_session_expect(&shared->session, count_of(work));
	result = run_on(&shared->session.image.filter, work);
	if (!asks)
		note_change(shared);
	return end_change(shared, work->op, result);
}

static int shared_run(struct kbloom *handle, struct kbloom_batch *batch)
{
	return run(shared_of(handle), &(struct work){ batch->op, batch });
}

static int shared_run_items(struct kbloom *handle, struct kb_items *items)
{
	return run(shared_of(handle), &(struct work){ items->op, NULL, items });
}

static int shared_begin_turn(struct kbloom *handle, bool wait, u64 *room)
{
	struct shared *shared = shared_of(handle);
	struct kbloom_stats stats;
	int result;

	/* Nothing can be done in this turn, so it is not worth converting the file. */
	if (is_old(shared) && (shared->flags & KBLOOM_SHARED) && !own_of(handle) &&
	    !shared_stats(handle, &stats) && stats.sealed)
		return 0;
	result = begin_change(shared, 0, wait && waits(shared));
	if (result)
		return result < 0 ? result : shared->own->ops->begin_turn(shared->own, wait, room);
	*room = bloom_filter_room(&shared->session.image.filter);
	result = kb_session_result(&shared->session);
	if (result)
		return end_change(shared, KBLOOM_CLAIM, 0) ?: result;
	WRITE_ONCE(shared->holder, pthread_self());
	kb_set_holder(shared->session.locks, true);
	return 0;
}

static int shared_end_turn(struct kbloom *handle)
{
	struct shared *shared = shared_of(handle);

	if (!has_turn(shared))
		return own_of(handle) ? kbloom_end_turn(shared->own) : 0;
	WRITE_ONCE(shared->holder, 0);
	kb_set_holder(shared->session.locks, false);
	return end_change(shared, KBLOOM_CLAIM, 0);
}

static int shared_seal(struct kbloom *handle, bool sealed)
{
	struct shared *shared = shared_of(handle);
	int result = begin_change(shared, 0, waits(shared));

	if (result)
		return result < 0 ? result : kbloom_seal(shared->own, sealed);
	kb_session_seal(&shared->session, sealed);
	note_change(shared);
	return end_change(shared, KBLOOM_ADD, 0);
}

/* ---- The filter as a whole ---- */

/* The exclusive writer that is to do a change, until end_whole(); or ERR_PTR(). */
static struct kbloom *begin_whole(struct shared *shared)
{
	struct kbloom *writer;

	if (!(shared->flags & KBLOOM_SHARED))
		return ERR_PTR(kb_fail(-EBADF, "%s is open for questions only", shared->name));
	if (has_turn(shared))
		return ERR_PTR(kb_fail(-EDEADLK, "this thread has the turn of %s", shared->name));
	writer = own_of(&shared->handle) ?: open_exclusive(shared, waits(shared));
	return writer ?: ERR_PTR(-errno);
}

static int end_whole(struct shared *shared, struct kbloom *writer, int err)
{
	if (writer == own_of(&shared->handle))
		return err;
	err = err ?: kbloom_commit(writer);
	kbloom_abandon(writer);
	WRITE_ONCE(shared->changed, shared->changed || !err);
	return err ?: follow(shared, true);
}

static int shared_clear(struct kbloom *handle)
{
	struct kbloom *writer = begin_whole(shared_of(handle));

	return IS_ERR(writer) ? PTR_ERR(writer) :
				end_whole(shared_of(handle), writer, kbloom_clear(writer));
}

static int shared_load(struct kbloom *handle, int fd)
{
	struct kbloom *writer = begin_whole(shared_of(handle));

	return IS_ERR(writer) ? PTR_ERR(writer) :
				end_whole(shared_of(handle), writer, kbloom_load(writer, fd));
}

static int shared_merge(struct kbloom *handle, struct kbloom *other, bool force)
{
	struct kbloom *writer = begin_whole(shared_of(handle));

	return IS_ERR(writer) ? PTR_ERR(writer) :
	       end_whole(shared_of(handle), writer, writer->ops->merge(writer, other, force));
}

/* Reads and checks the file anew, into @alloc. A pipe cannot be read twice, so its table is lent. */
static struct bloom_table *shared_pin(struct kbloom *handle, struct bloom_allocator *alloc)
{
	struct shared *shared = shared_of(handle);
	struct bloom_table *table;
	int fd, err;

	if (own_of(handle))
		return shared->own->ops->pin(shared->own, alloc);
	if (!S_ISREG(shared->image.status.st_mode))
		return bloom_filter_pin(&shared->image.filter);
	err = follow(shared, true);
	if (err)
		return ERR_PTR(err);
	fd = kb_open_for_locks(AT_FDCWD, shared->path, O_RDONLY);
	/* It has been removed, so nobody else will need this descriptor's offset. */
	if (fd == -ENOENT && !lseek(shared->image.fd, 0, SEEK_SET))
		fd = kb_duplicate(shared->image.fd);
	if (fd < 0)
		return ERR_PTR(kb_fail_system(fd, "cannot open %s", shared->name));
	table = kb_input_table(&(struct kb_input){ .fd = fd, .name = shared->name }, alloc);
	kb_close_locks(fd);
	return table;
}

static int shared_write(struct kbloom *handle, struct kb_output *output)
{
	struct bloom_filter filter;
	struct bloom_table *table;
	struct kb_memory memory;
	int err;

	if (own_of(handle))
		return own_of(handle)->ops->write(own_of(handle), output);
	kb_memory_init(&memory);
	table = shared_pin(handle, &memory.alloc);
	err = PTR_ERR_OR_ZERO(table);
	if (!err) {
		bloom_filter_init(&filter, handle->name, table);
		err = kb_output_filter(output, &filter);
		bloom_filter_destroy(&filter);
	}
	kb_memory_destroy(&memory);
	return err;
}

/* The image's own table does not know the loads, so a copy of it is given them. */
static void read_stats(struct shared *shared, struct bloom_stats *stats)
{
	struct bloom_table table = *bloom_locked_table(&shared->image.filter);
	struct bloom_header header;
	u32 i;

	if (shared->image.map) {
		header = shared->image.map->header;
		if ((header.use & BLOOM_IN_USE) && !kb_read_writers_state(shared->image.fd, &header))
			kb_map_count(shared->image.map, &header.state);
		atomic64_set(&header.state.changes, header.changes);
		table.state = &header.state;
		for (i = 0; i < table.count; i++)
			table.layers[i].record = &header.state.layers[i];
	}
	bloom_table_stats(&table, bloom_table_now(&table), stats);
}

static int shared_stats(struct kbloom *handle, struct kbloom_stats *stats)
{
	struct shared *shared = shared_of(handle);
	struct bloom_stats found;
	int err;

	if (own_of(handle))
		return kbloom_stats(shared->own, stats);
	err = follow(shared, false);
	if (err)
		return err;
	mutex_lock(&shared->lock);
	read_stats(shared, &found);
	mutex_unlock(&shared->lock);
	kb_convert_stats(stats, &found);
	stats->in_place = true;
	stats->outdated = is_old(shared);
	return 0;
}

/* Children that wrote through this handle may have ended without a commit. */
static int sync_for_others(struct shared *shared)
{
	int err, fd;

	if (follow(shared, false))
		return 0;
	mutex_lock(&shared->lock);
	if (!shared->image.map || !(shared->image.map->header.use & BLOOM_IN_USE)) {
		mutex_unlock(&shared->lock);
		return 0;
	}
	fd = kb_duplicate(shared->image.fd);
	mutex_unlock(&shared->lock);
	if (fd < 0)
		return fd;
	err = kb_sync(fd, shared->path);
	close(fd);
	/* A file system that is read-only by nature has no sync. */
	return err == -EINVAL || err == -EROFS ? 0 : err;
}

/* Pages that the disk has refused may have left the cache since, so no later commit can succeed. */
static int shared_commit(struct kbloom *handle)
{
	struct shared *shared = shared_of(handle);
	int err = 0;

	if (!(shared->flags & KBLOOM_SHARED))
		return 0;
	mutex_lock(&shared->commits);
	if (shared->joined)
		sync_session(shared);
	else if (!own_of(handle))
		err = sync_for_others(shared);
	err = shared->lost ?: err;
	/* Once that has been told, the handle goes on with the file that is there now. */
	if (shared->lost == -ESTALE && !kb_is_gone(shared->path))
		shared->lost = 0;
	if (err == -ESTALE) {
		WRITE_ONCE(shared->session_look, 0);
		WRITE_ONCE(shared->image.next_look, 0);
	}
	mutex_unlock(&shared->commits);
	if (err == -ESTALE)
		return kb_fail(err, "%s was removed or replaced while it was open, and changes to it are lost",
			       shared->name);
	if (err)
		return kb_fail_system(err, "cannot write to %s", shared->name);
	return own_of(handle) ? kbloom_commit(shared->own) : 0;
}

/* The parent's session is not the child's. Its memory is left, as a thread may have been in it. */
static void shared_forked(struct kbloom *handle)
{
	struct shared *shared = shared_of(handle);

	shared->joined = false;
	shared->holder = 0;
	shared->changed = false;
	shared->uncommitted = false;
	shared->lost = 0;
	mutex_init(&shared->turn);
	mutex_init(&shared->commits);
}

static void shared_exiting(struct kbloom *handle)
{
	struct shared *shared = shared_of(handle);

	if (mutex_trylock(&shared->turn)) {
		end_session(shared, false);
		mutex_unlock(&shared->turn);
	}
}

/* Children that wrote through this handle may have ended without closing it. */
static bool is_left_in_use(struct shared *shared)
{
	struct bloom_header header;
	struct stat status;

	return shared->image.map && !shared->is_remote &&
	       kb_byte_holder(shared->image.fd, KB_WRITERS) == F_UNLCK &&
	       !kb_read_header(shared->image.fd, shared->name, &header, &status) &&
	       (header.use & BLOOM_IN_USE) && header.version == BLOOM_SNAPSHOT_VERSION &&
	       header.identity == kb_identity(shared->image.fd);
}

static void tidy_up(struct shared *shared)
{
	if (!shared->joined && (shared->flags & KBLOOM_SHARED) && !shared->own &&
	    is_left_in_use(shared))
		begin_session(shared, false);
	end_session(shared, false);
}

static int shared_destroy(struct kbloom *handle)
{
	struct shared *shared = shared_of(handle);
	bool changed = shared->changed;

	shared_end_turn(handle);
	tidy_up(shared);
	kbloom_abandon(shared->own);
	kb_image_destroy(&shared->image);
	free(shared->path);
	free(shared);
	return changed;
}

static const struct kb_ops shared_ops = {
	.ask = shared_ask,
	.change = shared_change,
	.run = shared_run,
	.run_items = shared_run_items,
	.begin_turn = shared_begin_turn,
	.end_turn = shared_end_turn,
	.stats = shared_stats,
	.clear = shared_clear,
	.seal = shared_seal,
	.load = shared_load,
	.merge = shared_merge,
	.commit = shared_commit,
	.write = shared_write,
	.pin = shared_pin,
	.forked = shared_forked,
	.exiting = shared_exiting,
	.destroy = shared_destroy,
};

/* The exclusive writer that has taken over from @handle, or else that itself. */
struct kbloom *kb_shared_inner(struct kbloom *handle)
{
	return handle->ops == &shared_ops ? own_of(handle) ?: handle : handle;
}

/* Links stay as they are, so that one which is turned to another file is followed. */
static char *from_root(const char *path)
{
	char *whole, *directory = *path == '/' || !*path ? NULL : getcwd(NULL, 0);

	if (asprintf(&whole, "%s%s%s", directory ?: "", directory ? "/" : "", path) < 0)
		whole = NULL;
	/* A process may be in a directory whose path it cannot search. */
	if (whole && directory && access(directory, X_OK))
		memmove(whole, path, strlen(path) + 1);
	free(directory);
	return whole;
}

struct kbloom *kb_shared_open(const char *path, unsigned int flags)
{
	struct shared *shared = calloc(1, sizeof(*shared) + strlen(path) + 1);
	u64 start = coarse_now();
	int err;

	if (!shared)
		return kb_null(kb_no_memory());
	memcpy(shared->name, path, strlen(path));
	shared->path = from_root(path);
	shared->flags = flags;
	shared->handle = (struct kbloom){ &shared_ops, shared->name, &shared->lock, shared->path };
	mutex_init(&shared->lock);
	mutex_init(&shared->turn);
	mutex_init(&shared->commits);
	kb_image_init(&shared->image, shared->name, false);
	err = shared->path ? open_image(shared, false) : kb_no_memory();
	if (err) {
		shared_destroy(&shared->handle);
		return kb_null(err);
	}
	plan_look(shared, start);
	kb_enlist(&shared->handle);
	return &shared->handle;
}
