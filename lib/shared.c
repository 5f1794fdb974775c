// SPDX-License-Identifier: GPL-2.0
/*
 * Handles of a file that others may be using too.
 *
 * Questions go to an image that is only read, and take no lock. The first change begins
 * a session, which has an image of its own. What changes the filter as a whole is done
 * by an exclusive writer, who replaces the file. Where a file cannot be shared, such a
 * writer stays from the first change on, and all calls go to it.
 */
#include "../filter/stats.h"
#include "error.h"
#include "items.h"
#include "local.h"
#include "locks.h"
#include "session.h"
#include "stats.h"

/* How often a handle looks whether its file has been replaced. */
#define LOOK_NS		(NSEC_PER_SEC / 2)
/* A file that is broken again and again under a question is given up on. */
#define TRIES		4

/**
 * struct shared - a handle of a file
 * @handle: what the caller has
 * @own: an exclusive writer that has taken over, or NULL
 * @image: for questions
 * @status: the file's, when @image last read it
 * @lock: for changing those, and session.locks
 * @turn: held by the thread that uses @session. A fork does not wait for it.
 * @holder: that thread, between kbloom_begin_turn() and kbloom_end_turn(); or 0
 * @session: has begun if its locks are open
 * @session_look: when the session is to look at the path again
 * @changed: this handle has written to the file in place
 * @flags: as it was opened with
 * @path: where the file is, whatever the working directory
 * @name: what messages call it
 */
struct shared {
	struct kbloom handle;
	struct kbloom *own;
	struct kb_image image;
	struct stat status;
	struct mutex lock;	/* see above */

	struct mutex turn;	/* see above */
	pthread_t holder;
	struct kb_session session;
	u64 session_look;
	bool changed;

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

static int open_image(struct shared *shared)
{
	int err, fd;

	/* A live filter's node would wait for ever for answers to read. */
	if (!stat(shared->path, &shared->status) && S_ISCHR(shared->status.st_mode))
		return kb_fail(-EINVAL, "%s is a device, and not a snapshot", shared->name);
	fd = kb_open(shared->path, O_RDONLY);
	if (fd < 0)
		return kb_fail_system(fd, "cannot open %s", shared->name);
	fstat(fd, &shared->status);
	err = kb_image_read(&shared->image, fd);
	if (err)
		close(fd);
	return err;
}

/* Writers change a file's time too, but they say so in its header first. */
static bool is_rewritten(const struct shared *shared, const struct stat *now)
{
	const struct kb_map *map = shared->image.map;

	return !(map && (map->header.use & BLOOM_IN_USE)) &&
	       (now->st_size != shared->status.st_size ||
		memcmp(&now->st_mtim, &shared->status.st_mtim, sizeof(now->st_mtim)));
}

/* Catch up with the file that is at the path. One that has only been removed is kept. */
static noinline int follow(struct shared *shared, bool now)
{
	struct kb_image *image = &shared->image;
	struct stat status;
	int err = 0;

	mutex_lock(&shared->lock);
	if (S_ISREG(shared->status.st_mode) &&
	    (now || coarse_now() >= shared->image.next_look || bloom_is_stale(image->guard))) {
		if (!stat(shared->path, &status) && !kb_is_at(image->fd, shared->path)) {
			err = open_image(shared);
		} else if (!fstat(image->fd, &status) &&
			   (bloom_is_stale(image->guard) || is_rewritten(shared, &status))) {
			err = kb_image_read(image, image->fd);
			shared->status = err ? shared->status : status;
		}
	}
	WRITE_ONCE(shared->image.next_look, err ? 0 : coarse_now() + LOOK_NS);
	if (!err)
		kb_image_expect(image, 0, 1);
	mutex_unlock(&shared->lock);
	return err;
}

static __always_inline int begin_reading(struct shared *shared, u32 *breaks)
{
	int err = 0;

	if (unlikely(coarse_now() >= READ_ONCE(shared->image.next_look) ||
		     bloom_is_stale(kb_image_guard(&shared->image))))
		err = follow(shared, false);
	*breaks = READ_ONCE(shared->image.breaks);
	return err;
}

/* Whether what was read since then has to be read again. If not, *@result may become an error. */
static __always_inline bool reads_again(struct shared *shared, u32 breaks, int *tries, int *result)
{
	bool again;
	int err;

	kb_image_feel_end(&shared->image);
	err = bloom_is_stale(kb_image_guard(&shared->image)) ? follow(shared, false) : 0;
	again = !err && unlikely(breaks != READ_ONCE(shared->image.breaks));
	if (again && ++*tries < TRIES)
		return true;
	if (again)
		err = kb_fail(-EIO, "%s cannot be read, or keeps being overwritten", shared->name);
	*result = err ?: *result;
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
	int result, tries = 0;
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
		result = explained(shared, work->op, run_on(&shared->image.filter, work));
	} while (reads_again(shared, breaks, &tries, &result));
	/* The answers of a file that is broken are none. */
	if (breaks != READ_ONCE(shared->image.breaks) && work->batch)
		*work->batch = batch;
	else if (breaks != READ_ONCE(shared->image.breaks))
		work->items->done = done;
	return result;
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

static void end_session(struct shared *shared)
{
	if (shared->session.locks >= 0)
		kb_session_end(&shared->session);
}

static struct kbloom *open_exclusive(struct shared *shared, bool wait)
{
	struct kb_local *local = kb_local_open_to_write(shared->path, shared->name, wait);

	return IS_ERR(local) ? (void *)local : kb_local_handle(local);
}

/* A file of an older version is written anew. One that cannot be shared is kept to ourselves. */
static int take_over(struct shared *shared, bool converts, bool wait)
{
	struct kbloom *own = open_exclusive(shared, wait);
	int err;

	if (IS_ERR(own))
		return PTR_ERR(own);
	if (!converts) {
		/* Pairs with own_of(). */
		smp_store_release(&shared->own, own);
		return 0;
	}
	err = kb_writer_commit(kb_writer_of(own), true);
	kbloom_abandon(own);
	return err ?: KB_SESSION_OVER;
}

/* Returns 0 with a session or with an exclusive writer, KB_SESSION_OVER, or an error. */
static noinline int begin_session(struct shared *shared, bool wait)
{
	struct kb_session *session = &shared->session;
	struct bloom_header header;
	int fd, err;

	mutex_lock(&shared->lock);
	fd = kb_open(shared->path, O_RDWR | O_NONBLOCK);
	session->locks = max(fd, -1);
	mutex_unlock(&shared->lock);
	if (fd < 0)
		return kb_fail_system(fd, "cannot open %s for writing", shared->name);
	header.version = BLOOM_SNAPSHOT_VERSION;
	err = kb_can_share(fd) ? kb_image_read_header(fd, shared->name, &header) : -EOPNOTSUPP;
	if (err || header.version < BLOOM_SNAPSHOT_VERSION) {
		session->locks = -1;
		close(fd);
		return err && err != -EOPNOTSUPP ? err : take_over(shared, !err, wait);
	}
	err = kb_session_begin(session, shared->path, shared->name, wait);
	if (err == -EOPNOTSUPP)
		return take_over(shared, false, wait);
	shared->session_look = coarse_now() + LOOK_NS;
	/* Questions must go to the same file as changes do. */
	WRITE_ONCE(shared->image.next_look, 0);
	return err;
}

static int take_turn(struct shared *shared, bool wait)
{
	struct kb_session *session = &shared->session;
	int result;

	do {
		result = likely(session->locks >= 0) ? 0 : begin_session(shared, wait);
		if (result || shared->own)
			continue;
		if (unlikely(coarse_now() >= shared->session_look)) {
			shared->session_look = coarse_now() + LOOK_NS;
			result = kb_is_at(session->image.fd, shared->path) ? 0 : KB_SESSION_OVER;
		}
		result = result ?: kb_session_take_turn(session, shared->path);
		if (unlikely(result) && result != -EINTR)
			end_session(shared);
	} while (result == KB_SESSION_OVER);
	return result;
}

/* Returns 0 with the turn, 1 if an exclusive writer has taken over, or an error. */
static int begin_change(struct shared *shared, bool wait)
{
	int err;

	if (unlikely(!(shared->flags & KBLOOM_SHARED)))
		return kb_fail(-EBADF, "%s is open for questions only", shared->name);
	if (has_turn(shared))
		return 0;
	mutex_lock(&shared->turn);
	err = shared->own ? 0 : take_turn(shared, wait);
	if (likely(!err && !shared->own))
		return 0;
	mutex_unlock(&shared->turn);
	return err ?: 1;
}

/* After a failure the state is in doubt, so the turn is left for the next writer to inherit. */
static int end_change(struct shared *shared, int op, int result)
{
	int err = kb_session_result(&shared->session);

	if (!has_turn(shared)) {
		if (likely(!err))
			kb_session_give_turn(&shared->session);
		else
			end_session(shared);
		mutex_unlock(&shared->turn);
	}
	return err ?: explained(shared, op, result);
}

static int shared_change(struct kbloom *handle, int op, const void *item, size_t size)
{
	struct shared *shared = shared_of(handle);
	int result = begin_change(shared, waits(shared));

	if (result)
		return result < 0 ? result : shared->own->ops->change(shared->own, op, item, size);
	shared->changed = true;
	kb_session_expect(&shared->session, 1);
	result = bloom_filter_one(&shared->session.image.filter, bloom_op(op), item, size);
	return end_change(shared, op, result);
}

/* During its turn, a thread asks the session's image, which it is about to change. */
static int run(struct shared *shared, const struct work *work)
{
	bool asks = work->op == KBLOOM_ASK;
	int result = asks ? !!own_of(&shared->handle) : begin_change(shared, waits(shared));
	struct kbloom *own = shared->own;

	if (result < 0)
		return result;
	if (result)
		return work->batch ? own->ops->run(own, work->batch) :
				     own->ops->run_items(own, work->items);
	if (asks && !has_turn(shared))
		return ask_many(shared, work);
	shared->changed |= !asks;
	if (!asks && !shared->session.image.map->swept)
		kb_session_expect(&shared->session, count_of(work));
	return end_change(shared, work->op, run_on(&shared->session.image.filter, work));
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
	int result = begin_change(shared, wait && waits(shared));

	if (result)
		return result < 0 ? result : shared->own->ops->begin_turn(shared->own, wait, room);
	*room = bloom_filter_room(&shared->session.image.filter);
	if (kb_session_result(&shared->session))
		return end_change(shared, KBLOOM_CLAIM, 0);
	WRITE_ONCE(shared->holder, pthread_self());
	return 0;
}

static int shared_end_turn(struct kbloom *handle)
{
	struct shared *shared = shared_of(handle);

	if (!has_turn(shared))
		return own_of(handle) ? kbloom_end_turn(shared->own) : 0;
	WRITE_ONCE(shared->holder, 0);
	return end_change(shared, KBLOOM_CLAIM, 0);
}

static int shared_seal(struct kbloom *handle, bool sealed)
{
	struct shared *shared = shared_of(handle);
	int result = begin_change(shared, waits(shared));

	if (result)
		return result < 0 ? result : kbloom_seal(shared->own, sealed);
	shared->changed = true;
	kb_session_seal(&shared->session, sealed);
	return end_change(shared, KBLOOM_ADD, 0);
}

/* ---- The filter as a whole ---- */

/* The exclusive writer that is to do a change, until end_whole(); or ERR_PTR(). */
static struct kbloom *begin_whole(struct shared *shared)
{
	if (!(shared->flags & KBLOOM_SHARED))
		return ERR_PTR(kb_fail(-EBADF, "%s is open for questions only", shared->name));
	if (has_turn(shared))
		return ERR_PTR(kb_fail(-EDEADLK, "this thread has the turn of %s", shared->name));
	return own_of(&shared->handle) ?: open_exclusive(shared, waits(shared));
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

/* Reads and checks the file anew, into @host. A pipe cannot be read twice, so its table is lent. */
static struct bloom_table *shared_pin(struct kbloom *handle, struct bloom_host *host)
{
	struct shared *shared = shared_of(handle);
	struct bloom_table *table;
	int fd;

	if (own_of(handle))
		return shared->own->ops->pin(shared->own, host);
	if (!S_ISREG(shared->status.st_mode))
		return bloom_filter_pin(&shared->image.filter);
	fd = kb_open(shared->path, O_RDONLY);
	/* It has been removed, so nobody else will need this descriptor's offset. */
	if (fd == -ENOENT && !lseek(shared->image.fd, 0, SEEK_SET))
		fd = fcntl(shared->image.fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (fd < 0)
		return ERR_PTR(kb_fail_system(fd, "cannot open %s", shared->name));
	table = kb_input_table(&(struct kb_input){ .fd = fd, .name = shared->name }, host);
	close(fd);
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
	table = shared_pin(handle, &memory.host);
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
		kb_read_loads(shared->image.fd, &header);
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
	return 0;
}

/* Syncs by the reader's descriptor, as the session may be over, or busy in another thread. */
static int shared_commit(struct kbloom *handle)
{
	struct shared *shared = shared_of(handle);
	int fd, err = 0;
	bool syncs;

	if (own_of(handle))
		return kbloom_commit(shared->own);
	if (!(shared->flags & KBLOOM_SHARED))
		return 0;
	follow(shared, false);
	mutex_lock(&shared->lock);
	syncs = READ_ONCE(shared->changed) ||
		(shared->image.map && (shared->image.map->header.use & BLOOM_IN_USE));
	fd = syncs ? fcntl(shared->image.fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
	mutex_unlock(&shared->lock);
	if (syncs && (fd < 0 || fdatasync(fd)))
		err = kb_fail_system(-errno, "cannot write to %s", shared->name);
	if (fd >= 0)
		close(fd);
	return err;
}

/* The parent's session is not the child's. Its memory is left, as a thread may have been in it. */
static void shared_forked(struct kbloom *handle)
{
	struct shared *shared = shared_of(handle);

	if (shared->session.locks >= 0)
		close(shared->session.locks);
	shared->session.locks = -1;
	shared->holder = 0;
	shared->changed = false;
	mutex_init(&shared->turn);
}

static void shared_exiting(struct kbloom *handle)
{
	struct shared *shared = shared_of(handle);

	if (mutex_trylock(&shared->turn)) {
		end_session(shared);
		mutex_unlock(&shared->turn);
	}
}

/* Children that wrote through this handle may have ended without closing it. */
static void tidy_up(struct shared *shared)
{
	struct bloom_header header;

	if (shared->session.locks < 0 && (shared->flags & KBLOOM_SHARED) && !shared->own &&
	    shared->image.map && kb_can_share(shared->image.fd) &&
	    kb_byte_holder(shared->image.fd, KB_WRITERS) == F_UNLCK &&
	    !kb_image_read_header(shared->image.fd, shared->name, &header) &&
	    (header.use & BLOOM_IN_USE))
		begin_session(shared, false);
	end_session(shared);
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
	int err;

	if (!shared)
		return kb_null(kb_no_memory());
	memcpy(shared->name, path, strlen(path));
	shared->path = from_root(path);
	shared->flags = flags;
	shared->session.locks = -1;
	shared->handle = (struct kbloom){ &shared_ops, shared->name, &shared->lock, shared->path };
	mutex_init(&shared->lock);
	mutex_init(&shared->turn);
	kb_image_init(&shared->image, shared->name, false);
	shared->image.next_look = coarse_now() + LOOK_NS;
	err = shared->path ? open_image(shared) : kb_no_memory();
	if (err) {
		shared_destroy(&shared->handle);
		return kb_null(err);
	}
	kb_enlist(&shared->handle);
	return &shared->handle;
}
