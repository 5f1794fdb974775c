// SPDX-License-Identifier: GPL-2.0
/*
 * A file's writer: it changes the file in place, in one session after another, and commits.
 *
 * The first change begins a session. That ends when the file is replaced or broken, and the
 * next change begins another. Where a file cannot be shared, an exclusive writer takes the
 * handle over instead.
 */
#include "../../filter/item.h"
#include "../error.h"
#include "../items.h"
#include "../local.h"
#include "disk.h"
#include "inode.h"
#include "locks.h"
#include "writer.h"

/* The most adds that are hashed before one turn. */
#define AHEAD_ITEMS	SZ_32K

static const char *name_of(const struct kb_writer *writer)
{
	return writer->handle->name;
}

static const char *path_of(const struct kb_writer *writer)
{
	return writer->reader->path;
}

/* ---- Commits ---- */

/* Whether changes to the file @fd have gone with its name. An exclusive writer takes them along. */
static bool took_changes_away(const struct kb_writer *writer, int fd)
{
	struct bloom_header header;
	struct stat status;

	if (fstat(fd, &status) || status.st_nlink)
		return false;
	if (kb_is_gone(path_of(writer)))
		return true;
	/* In this order, as that writer flags the header before another can inherit its turn. */
	if (kb_were_excluded(fd))
		return false;
	return kb_read_header(fd, name_of(writer), &header, &status) ||
	       !(header.use & BLOOM_REPLACED);
}

/* Put the session's changes on disk, or note why they are lost. */
static void sync_session(struct kb_writer *writer)
{
	/* Pairs with note_change(). */
	bool had_changes = __atomic_exchange_n(&writer->uncommitted, false, __ATOMIC_ACQUIRE);
	int fd = writer->session.image.fd;
	int err = kb_sync(fd, path_of(writer));

	lockdep_assert_held(&writer->commits);
	if (!err && had_changes && took_changes_away(writer, fd))
		err = -ESTALE;
	if (err && (!writer->lost || writer->lost == -ESTALE))
		writer->lost = err;
}

/* Children that wrote through this handle may have ended without a commit. */
static int sync_for_children(struct kb_reader *reader)
{
	const struct kb_map *map;
	bool is_in_use;
	int err, fd;

	if (kb_reader_follow(reader, false))
		return 0;
	mutex_lock(&reader->lock);
	map = reader->image.map;
	is_in_use = map && (map->header.use & BLOOM_IN_USE);
	fd = is_in_use ? kb_duplicate(reader->image.fd) : -1;
	mutex_unlock(&reader->lock);
	if (!is_in_use)
		return 0;
	if (fd < 0)
		return fd;
	err = kb_sync(fd, reader->path);
	close(fd);
	/* A file system that is read-only by nature has no sync. */
	return err == -EINVAL || err == -EROFS ? 0 : err;
}

/* Pages that the disk has refused may have left the cache since, so no later commit can succeed. */
int kb_writer_commit(struct kb_writer *writer)
{
	int err = 0;

	mutex_lock(&writer->commits);
	if (writer->joined)
		sync_session(writer);
	else
		err = sync_for_children(writer->reader);
	if (writer->lost)
		err = writer->lost;
	/* Once that has been told, the handle goes on with the file that is there now. */
	if (writer->lost == -ESTALE && !kb_is_gone(path_of(writer)))
		writer->lost = 0;
	mutex_unlock(&writer->commits);
	if (err != -ESTALE)
		return err ? kb_fail_system(err, "cannot write to %s", name_of(writer)) : 0;
	kb_reader_look_soon(writer->reader);
	return kb_fail(err, "%s was removed or replaced while it was open, and changes to it are lost",
		       name_of(writer));
}

/* ---- Sessions ---- */

/* With @keeps_changes, a later commit still answers for what the session has done. */
static void end_session(struct kb_writer *writer, bool keeps_changes)
{
	if (!writer->joined)
		return;
	mutex_lock(&writer->commits);
	if (keeps_changes && writer->uncommitted)
		sync_session(writer);
	writer->joined = false;
	mutex_unlock(&writer->commits);
	kb_session_end(&writer->session);
}

/* A file of version 1 or 2 is written anew. Returns KB_SESSION_OVER, or an error. */
static int convert(struct kb_writer *writer, bool wait)
{
	struct kbloom *exclusive = kb_exclusive_open(path_of(writer), name_of(writer), wait);
	int err;

	if (!exclusive)
		return -errno;
	err = kb_exclusive_rewrite(exclusive);
	kbloom_abandon(exclusive);
	return err ? err : KB_SESSION_OVER;
}

/* A file that cannot be shared is kept to ourselves. Returns KB_DELEGATED, or an error. */
static int take_over(struct kb_writer *writer, bool wait)
{
	struct kbloom *exclusive = kb_exclusive_open(path_of(writer), name_of(writer), wait);

	if (!exclusive)
		return -errno;
	/* Pairs with kb_acting(). */
	smp_store_release(&writer->handle->delegate, exclusive);
	return KB_DELEGATED;
}

/* This and the next two return 0, KB_SESSION_OVER, KB_DELEGATED or an error. */
static noinline int begin_session(struct kb_writer *writer, bool wait)
{
	int result;

	/* Another thread has got there while this one waited for the turn's lock. */
	if (writer->handle->delegate)
		return KB_DELEGATED;
	result = kb_session_begin(&writer->session, path_of(writer), name_of(writer), wait);
	if (result == KB_SESSION_TOO_OLD)
		return convert(writer, wait);
	if (result == KB_SESSION_UNSHARED)
		return take_over(writer, wait);
	if (result)
		return result;
	mutex_lock(&writer->commits);
	writer->joined = true;
	mutex_unlock(&writer->commits);
	/* Questions must go to the same file as changes do. */
	kb_reader_look_soon(writer->reader);
	return 0;
}

static noinline int look_at_path(struct kb_writer *writer)
{
	int result;

	WRITE_ONCE(writer->reader->writer_look, kb_coarse_now() + KB_LOOK_NS);
	kbloom_catch_faults();
	result = kb_check_path(writer->session.locks, path_of(writer), name_of(writer));
	/* The next look is to find the same. */
	if (result)
		WRITE_ONCE(writer->reader->writer_look, 0);
	return result;
}

static int check_path(struct kb_writer *writer)
{
	if (likely(kb_coarse_now() < READ_ONCE(writer->reader->writer_look)))
		return 0;
	return look_at_path(writer);
}

static int try_turn(struct kb_writer *writer, bool wait)
{
	int result = likely(writer->joined) ? 0 : begin_session(writer, wait);

	if (result)
		return result;
	result = check_path(writer) ?: kb_session_take_turn(&writer->session);
	if (unlikely(result) && result != -EINTR && result != -EDEADLK)
		end_session(writer, true);
	return result;
}

/* ---- Changes ---- */

static bool has_turn(const struct kb_writer *writer)
{
	return kb_thread_turn_is_mine(&writer->turn);
}

/* Take the turn, first among threads and then among the file's writers. */
static int begin_change(struct kb_writer *writer, bool wait)
{
	int moves, result = KB_SESSION_OVER;

	if (has_turn(writer))
		return 0;
	if (unlikely(!mutex_trylock(&writer->turn.lock))) {
		/* The thread that has this lock may be waiting for us. */
		int err = kb_check_deadlock(READ_ONCE(writer->reader->image.fd), name_of(writer));

		if (err)
			return err;
		mutex_lock(&writer->turn.lock);
	}
	for (moves = 0; result == KB_SESSION_OVER && moves < KB_MOST_MOVES; moves++)
		result = try_turn(writer, wait);
	if (likely(!result))
		return 0;
	kb_thread_turn_unlock(&writer->turn);
	return result == KB_SESSION_OVER ? kb_fail_restless(name_of(writer)) : result;
}

/* After a failure the state may be in doubt, and the next writer inherits the turn. */
static void give_turn(struct kb_writer *writer)
{
	if (likely(!writer->session.broken))
		kb_session_give_turn(&writer->session);
	else
		end_session(writer, true);
	kb_thread_turn_unlock(&writer->turn);
}

/* Returns the session's own failure, or else the @result that the core gave for @op. */
static int end_change(struct kb_writer *writer, int op, int result)
{
	int err = kb_session_result(&writer->session);

	if (!has_turn(writer))
		give_turn(writer);
	if (err)
		return err;
	return result < 0 ? kb_refused(writer->handle, op, result) : result;
}

static void note_change(struct kb_writer *writer)
{
	WRITE_ONCE(writer->changed, true);
	/* Pairs with sync_session(). */
	smp_store_release(&writer->uncommitted, true);
}

/* The error that @op would get, if the statistics tell that; or 0. */
static noinline int foresee_refusal(struct kb_writer *writer, int op)
{
	struct kbloom_stats stats;
	int err = kb_reader_stats(writer->reader, &stats);

	if (err)
		return err;
	if (stats.is_static)
		return kb_refused(writer->handle, op, -EROFS);
	if (op == KBLOOM_DELETE && !stats.can_delete)
		return kb_refused(writer->handle, op, -EOPNOTSUPP);
	if (stats.sealed)
		return kb_refused(writer->handle, op, -EROFS);
	if ((op == KBLOOM_CLAIM && !stats.room) || (op == KBLOOM_ADD && stats.full && stats.strict))
		return kb_refused(writer->handle, op, -ENOSPC);
	return 0;
}

/* A file of an older version is converted for its first change, and a static one has none. */
static bool is_left_alone_if_refusing(const struct kb_reader *reader)
{
	return kb_reader_is_outdated(reader) || unlikely(READ_ONCE(reader->image.is_static));
}

static int begin_items(struct kb_writer *writer, int op)
{
	int err = 0;

	if (is_left_alone_if_refusing(writer->reader) && !has_turn(writer))
		err = foresee_refusal(writer, op);
	return err ?: begin_change(writer, writer->waits);
}

/* As bloom_filter_has_seen(). This waits for nobody, and writes nothing that other writers read. */
static bool has_seen(struct kb_writer *writer, u8 op, const void *item, u32 size,
		     struct bloom_hashed *hashed)
{
	struct kb_session *session = &writer->session;
	bool seen;

	if (!mutex_trylock(&writer->turn.lock))
		return false;
	seen = writer->joined && !session->image.fold && !check_path(writer) &&
	       bloom_filter_has_seen(&session->image.filter, op, item, size, hashed) &&
	       kb_session_is_current(session);
	/* A commit has to answer for an item that another writer has only put in the cache. */
	if (seen)
		note_change(writer);
	mutex_unlock(&writer->turn.lock);
	return seen;
}

/* The change has begun, and has found that the file has a fold. */
static noinline int change_folded(struct kb_writer *writer, int op, const void *item, size_t size)
{
	u32 fold = writer->session.image.fold;

	return end_change(writer, op, 0) ?: kb_run_one(writer->handle, op, item, size, fold);
}

int kb_writer_change(struct kb_writer *writer, int op, const void *item, size_t size)
{
	struct bloom_hashed hashed = BLOOM_NOT_HASHED;
	int result;

	if (has_seen(writer, bloom_op(op), item, size, &hashed))
		return bloom_answer(bloom_op(op), 1);
	result = begin_items(writer, op);
	if (result)
		return result;
	if (unlikely(writer->session.image.fold))
		return change_folded(writer, op, item, size);
	kb_session_expect(&writer->session, 1, true);
	result = bloom_filter_write(&writer->session.image.filter, bloom_op(op), item, size,
				    &hashed);
	note_change(writer);
	return end_change(writer, op, result);
}

/* Adds that have been hashed before their turn, so that other writers could go on meanwhile. */
struct ahead {
	struct bloom_hashes hashes;
	struct kbloom_batch batch;	/* as it will be once they are done */
	u32 high[AHEAD_ITEMS], low[AHEAD_ITEMS];
};

/* The next of @items, to be freed; or NULL if hashing them ahead would not pay. */
static struct ahead *hash_ahead(struct kb_writer *writer, struct kb_items items)
{
	const struct bloom_table *table = rcu_dereference(writer->reader->image.filter.table);
	struct ahead *ahead;

	if (items.batch.op != KBLOOM_ADD || !READ_ONCE(writer->is_swept) || has_turn(writer))
		return NULL;
	ahead = malloc(sizeof(*ahead));
	if (!ahead)
		return NULL;
	ahead->hashes = (struct bloom_hashes){
		table->sizing.key, ahead->high, ahead->low, .capacity = AHEAD_ITEMS,
	};
	/* An item that stops this will be the first of the next call, and get its error there. */
	kb_hash_items(&ahead->hashes, &items);
	ahead->batch = items.batch;
	return ahead;
}

static int run_with_turn(struct kb_writer *writer, struct kb_items *items, struct ahead *ahead)
{
	struct kb_session *session = &writer->session;
	struct bloom_filter *filter = &session->image.filter;
	int op = items->batch.op, result = 0;

	if (kb_match_fold(items, session->image.fold))
		return end_change(writer, op, 0) ?: KB_OTHER_FOLD;
	if (!session->image.map->swept || !session->is_bulk)
		kb_session_expect(session, kb_items_left(items), op != KBLOOM_ASK);
	WRITE_ONCE(writer->is_swept, !filter->fetch);
	if (ahead && ahead->hashes.count && kb_add_hashes(filter, &ahead->hashes))
		items->batch = ahead->batch;
	else
		result = kb_stream_items(filter, items);
	if (op != KBLOOM_ASK)
		note_change(writer);
	return end_change(writer, op, result);
}

/* It takes questions too, from the thread that has the turn. */
int kb_writer_run(struct kb_writer *writer, struct kb_items *items)
{
	struct ahead *ahead = hash_ahead(writer, *items);
	int result = begin_items(writer, items->batch.op) ?: run_with_turn(writer, items, ahead);

	free(ahead);
	return result;
}

int kb_writer_seal(struct kb_writer *writer, bool sealed)
{
	int result = begin_change(writer, writer->waits);

	if (result)
		return result;
	kb_session_seal(&writer->session, sealed);
	note_change(writer);
	return end_change(writer, KBLOOM_ADD, 0);
}

int kb_writer_set_fold(struct kb_writer *writer, u32 fold)
{
	struct kb_image *image = &writer->session.image;
	int err = begin_change(writer, writer->waits);

	if (err)
		return err;
	if (fold != image->fold) {
		err = kb_check_new_fold(writer->handle, bloom_locked_table(&image->filter), fold);
		if (!err) {
			kb_session_set_fold(&writer->session, fold);
			note_change(writer);
		}
	}
	return end_change(writer, KBLOOM_ADD, 0) ?: err;
}

static bool refuses_all_changes(struct kb_reader *reader)
{
	struct kbloom_stats stats;

	return is_left_alone_if_refusing(reader) && !kb_reader_stats(reader, &stats) &&
	       (stats.sealed || stats.is_static);
}

int kb_writer_begin_turn(struct kb_writer *writer, bool wait, u64 *room)
{
	int result;

	/* Nothing could be done in this turn, so it is not worth writing to the file. */
	if (refuses_all_changes(writer->reader))
		return 0;
	result = begin_change(writer, wait && writer->waits);
	if (result)
		return result;
	*room = bloom_filter_room(&writer->session.image.filter).claims;
	result = kb_session_result(&writer->session);
	if (has_turn(writer))
		return result;
	if (result) {
		give_turn(writer);
		return result;
	}
	kb_thread_turn_keep(&writer->turn);
	kb_set_holder(writer->session.locks, true);
	return 0;
}

int kb_writer_end_turn(struct kb_writer *writer)
{
	int err;

	if (!has_turn(writer))
		return 0;
	kb_set_holder(writer->session.locks, false);
	err = kb_session_result(&writer->session);
	give_turn(writer);
	return err;
}

/* ---- A writer's life ---- */

/* In a child, the memory of the parent's session is left, as a thread may have been in it. */
void kb_writer_init(struct kb_writer *writer, struct kbloom *handle, struct kb_reader *reader,
		    bool waits)
{
	*writer = (struct kb_writer){ .handle = handle, .reader = reader, .waits = waits };
	kb_thread_turn_init(&writer->turn);
	mutex_init(&writer->commits);
}

/* The process is ending with the handle open, and other threads may still be using that. */
void kb_writer_exit(struct kb_writer *writer)
{
	if (mutex_trylock(&writer->turn.lock)) {
		end_session(writer, false);
		mutex_unlock(&writer->turn.lock);
	}
}

/* Children that wrote through this handle may have ended without closing it. */
static bool is_left_in_use(const struct kb_reader *reader)
{
	int fd = reader->image.fd;
	struct bloom_header header;
	struct stat status;

	return reader->image.map && !reader->is_remote &&
	       kb_byte_holder(fd, KB_WRITERS) == F_UNLCK &&
	       !kb_read_header(fd, kb_reader_name(reader), &header, &status) &&
	       (header.use & BLOOM_IN_USE) && header.version == BLOOM_SNAPSHOT_VERSION &&
	       header.identity == kb_identity(fd);
}

void kb_writer_close(struct kb_writer *writer)
{
	kb_writer_end_turn(writer);
	if (!writer->joined && is_left_in_use(writer->reader))
		begin_session(writer, false);
	end_session(writer, false);
}
