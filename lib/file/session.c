// SPDX-License-Identifier: GPL-2.0
/*
 * The writers that change a file in place.
 *
 * They run the same core as the module does, on a state that lies in the file, and take
 * turns at it. Bits only rise and fingerprints never move, so any mixture of old and new
 * pages is a sound filter. All that needs an order on disk is here:
 *
 *	the first writer	says in the header that the file is in use
 *	a new layer, or a wipe	is on disk before the header tells of it
 *	the last writer		has the parts on disk, then their sums, and then the header
 *
 * Before a part changes, a mark takes the place of its sum. That need not reach the disk:
 * a kill loses no mark, and after a power cut the header's identity no longer fits.
 * The state itself is never trusted after its writers have gone, but worked out again.
 */
#include <kbloom.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "../error.h"
#include "disk.h"
#include "inode.h"
#include "locks.h"
#include "session.h"

/* After so many items for each part, all parts are marked, and batches take the vector path. */
#define ITEMS_A_PART	2
/* From Linux 5.14 on. An older kernel refuses it, and pages then come one by one. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE	23
#endif
#define COMMON_FORM	(0xb4000000 | sizeof(struct common))

/* The part after the header. It is all zeros while the file is at rest. */
struct common {
	struct kb_turn turn;
	u64 run;		/* a random number, from the first writer until the last has gone */
	struct bloom_state state;
};

static_assert(sizeof(struct common) <= BLOOM_PART);

static struct kb_session *session_of(struct bloom_allocator *alloc)
{
	struct kb_map *map = container_of(alloc, struct kb_map, alloc);

	return container_of(map->image, struct kb_session, image);
}

static struct bloom_table *table_of(struct kb_session *session)
{
	return bloom_locked_table(&session->image.filter);
}

static const char *name_of(const struct kb_session *session)
{
	return session->image.filter.name;
}

/* ---- Writing to the file. After a failure, each of these only returns that. ---- */

/* @err has been explained. */
static int give_up(struct kb_session *session, int err)
{
	session->broken = true;
	session->err = err;
	return err;
}

static int write_failed(struct kb_session *session, int err)
{
	return give_up(session, kb_fail_system(err, "cannot write to %s", name_of(session)));
}

/* Nothing may be written to a file that has become another. */
static int check_whole(struct kb_session *session)
{
	struct kb_image *image = &session->image;
	struct stat status;

	if (unlikely(session->broken))
		return session->err;
	if (likely(!kb_image_was_cut(image) && !kb_image_is_stale(image) &&
		   !READ_ONCE(image->memory.faults)))
		return 0;
	if (!READ_ONCE(image->memory.faults) || fstat(image->fd, &status) ||
	    status.st_size < image->map->header.size)
		return give_up(session, kb_fail_overwritten(name_of(session)));
	return write_failed(session, kb_check_disk(image->fd, SZ_2M) ? -ENOSPC : -EIO);
}

static int put_bytes(struct kb_session *session, const void *bytes, size_t size, u64 offset)
{
	int err = check_whole(session);

	if (err)
		return err;
	err = kb_write_at(session->image.fd, bytes, size, offset);
	return err ? write_failed(session, err) : 0;
}

/* Each descriptor hears of a failure once, so the image's is left for commits. */
static int sync_all(struct kb_session *session)
{
	int err = check_whole(session);

	if (err)
		return err;
	err = kb_sync(session->locks, session->path);
	return err ? write_failed(session, err) : 0;
}

/* Describe the table as it is now. Other handles then read the header again. */
static int write_header(struct kb_session *session, u32 use)
{
	struct bloom_table *table = table_of(session);
	struct kb_image *image = &session->image;
	struct bloom_header header = { .use = use, .identity = session->identity };
	u8 bytes[BLOOM_SECTOR];

	/* So no header comes twice, and a reader cannot miss what has happened between two. */
	bloom_state_changed(table->state);
	header.changes = atomic64_read(&table->state->changes);
	bloom_header_take(&header, table);
	bloom_header_write(&header, bytes);
	if (put_bytes(session, bytes, sizeof(bytes), 0))
		return session->err;
	image->map->header = header;
	image->seq.counter = (u32 *)(image->map->base + header.sum_offset);
	image->seq.value = load_as(u32, bytes + header.sum_offset);
	return 0;
}

/* ---- Marks ---- */

static void mark(struct kb_session *session, u32 layer, u64 part)
{
	struct kb_map *map = session->image.map;
	__le64 *sum = kb_map_sums(map, layer) + part;
	int err;

	if (likely(READ_ONCE(*sum) == kb_map_mark(map, layer, part)))
		return;
	/* A part that is damaged must stay so. */
	err = kb_map_check(map, layer, part);
	if (err) {
		session->err = session->err ?: err;
		return;
	}
	WRITE_ONCE(*sum, kb_map_mark(map, layer, part));
	/* A reader that sees a change sees its mark too. */
	smp_mb();
}

static void mark_layer(struct kb_session *session, u32 layer)
{
	u64 part;

	for (part = 0; part < bloom_shape_parts(table_of(session)->layers[layer].shape); part++)
		mark(session, layer, part);
}

struct marker {
	struct bloom_visitor visitor;
	struct kb_session *session;
	u32 layer;
};

static int mark_block(struct bloom_visitor *visitor, u32 block)
{
	struct marker *marker = container_of(visitor, struct marker, visitor);

	mark(marker->session, marker->layer, block / PART_BLOCKS);
	return 0;
}

static void touch(struct bloom_allocator *alloc, const struct bloom_layer *layer, u8 op, u64 hash)
{
	struct kb_session *session = session_of(alloc);
	const struct bloom_table *table = table_of(session);
	struct marker marker = { { mark_block }, session, layer - table->layers };
	bool deletes = op & BLOOM_DELETES;

	if (!op) {
		mark_layer(session, marker.layer);
		return;
	}
	/* A delete changes the layer only if that has the item, and an add only if it has not. */
	if (table->kind->has(layer, hash) == deletes)
		table->kind->walk(layer, hash, op, &marker.visitor);
}

/* Make all pages writable in one call. A fault for each would take most of a bulk writer's time. */
static void populate(const struct kb_map *map)
{
	madvise(map->base, map->header.tail_offset, MADV_NORMAL);
	madvise(map->base, map->header.tail_offset, MADV_POPULATE_WRITE);
}

/* So many @items are coming, which may be @written. */
void kb_session_expect(struct kb_session *session, size_t items, bool written)
{
	u32 layer;

	/* These alone will change two pages in five, and more are likely to follow. */
	if (unlikely(items > session->image.map->parts / 2) && written && !session->is_bulk) {
		session->is_bulk = true;
		populate(session->image.map);
	}
	if (likely(!kb_image_expect(&session->image, items, ITEMS_A_PART)))
		return;
	for (layer = 0; layer < table_of(session)->count; layer++)
		mark_layer(session, layer);
	session->image.map->alloc.touch = NULL;
}

/* Give each part that has gone unchecked its sum, once the parts themselves are on disk. */
static int restore_sums(struct kb_session *session)
{
	struct kb_map *map = session->image.map;
	const struct bloom_header *header = &map->header;
	u64 part;
	u32 i;

	if (sync_all(session))
		return session->err;
	for (i = 0; i < header->state.count; i++) {
		__le64 *sums = kb_map_sums(map, i), sum;

		for (part = 0; part < bloom_shape_parts(header->state.layers[i].shape); part++) {
			if (!bloom_part_is_excused(header->use, sums[part],
						   kb_map_mark(map, i, part)))
				continue;
			sum = kb_map_sum_now(map, i, part);
			/* A store would make the page dirty. */
			if (sums[part] != sum)
				WRITE_ONCE(sums[part], sum);
		}
	}
	return 0;
}

/* ---- Growth and windows ---- */

/* A new layer starts out marked. What a writer that died has left in its place goes first. */
static void *add_layer(struct bloom_allocator *alloc, struct bloom_shape shape)
{
	struct kb_session *session = session_of(alloc);
	struct kb_map *map = session->image.map;
	struct bloom_header *header = &map->header;
	u64 part, start = header->tail_offset, blocks = kb_blocks_size(shape);
	u64 size = blocks + bloom_sums_size(shape);
	u32 index = table_of(session)->count;
	int fd = session->image.fd;

	if (check_whole(session) || ftruncate(fd, start) || posix_fallocate(fd, start, size))
		return ERR_PTR(-EDQUOT);
	if (kb_image_enlarge(&session->image, start + size))
		return ERR_PTR(-ENOMEM);
	header->offsets[index] = start;
	header->sums[index] = start + blocks;
	header->tail_offset = start + size;
	if (session->is_bulk)
		populate(map);
	for (part = 0; part < bloom_shape_parts(shape); part++)
		kb_map_sums(map, index)[part] = kb_map_mark(map, index, part);
	return map->base + start;
}

static void layers_changed(struct bloom_filter *filter)
{
	struct kb_session *session = container_of(filter, struct kb_session, image.filter);

	if (!sync_all(session))
		write_header(session, BLOOM_IN_USE);
}

/* ---- The state ---- */

/* Have the image's new table run on the common state. */
static void bind_table(struct kb_session *session)
{
	struct bloom_table *table = table_of(session);
	u32 i;

	table->alloc->put(table->alloc, table->state);
	table->state = &session->common->state;
	for (i = 0; i < table->count; i++)
		table->layers[i].record = &table->state->layers[i];
	table->alloc->get_blocks = add_layer;
	/* A sweep has marked all parts, unless it found damage. */
	if (!session->image.map->swept)
		table->alloc->touch = touch;
	session->image.filter.layers_changed = layers_changed;
}

/* A table that is being replaced must not touch the common state. */
static void unbind_table(struct kb_session *session)
{
	session->image.filter.layers_changed = NULL;
	table_of(session)->state = &session->image.map->header.state;
}

/*
 * The header of a file that is in use has no loads, and an old count of changes. Give it
 * those of the writers' state. Returns false if they cannot be had without counting.
 */
bool kb_read_writers_state(int fd, struct bloom_header *header)
{
	u32 i, max_block_load = bloom_kinds[header->state.sizing.kind]->max_block_load;
	struct common common = { };
	struct kb_turn after = { };

	kb_read_at(fd, &common, sizeof(common), BLOOM_PART);
	kb_read_at(fd, &after, sizeof(after), BLOOM_PART);
	/* The first writer has not filled the page yet, or the last one has written the tail. */
	if (!common.turn.form || !after.form)
		return !kb_read_tail(fd, header, NULL);
	if (common.turn.form != COMMON_FORM)
		return false;
	for (i = 0; i < header->state.count; i++) {
		const struct bloom_record *theirs = &common.state.layers[i];
		struct bloom_record *record = &header->state.layers[i];

		atomic64_set(&record->load, min_t(u64, atomic64_read(&theirs->load),
						  (u64)record->shape.blocks * max_block_load));
		memcpy(record->renewed, theirs->renewed, sizeof(record->renewed));
	}
	if ((u64)atomic64_read(&common.state.changes) < BLOOM_MAX_CHANGES / 2)
		header->changes = max_t(u64, header->changes, atomic64_read(&common.state.changes));
	return true;
}

/* The count of changes of the file @fd, which has this @header. */
u64 kb_read_changes(int fd, const struct bloom_header *header)
{
	struct bloom_header newest = *header;

	if (header->use & BLOOM_IN_USE)
		kb_read_writers_state(fd, &newest);
	return newest.changes;
}

/* Work the state out from the file. A writer that died may have left the loads wrong. */
static struct bloom_state state_from_file(struct kb_session *session)
{
	const struct kb_map *map = session->image.map;
	struct bloom_state state = map->header.state;

	if (map->header.use & BLOOM_IN_USE)
		kb_map_count(map, &state);
	atomic64_set(&state.changes, kb_read_changes(session->image.fd, &map->header) + 1);
	state.open = BLOOM_NO_LAYER;
	return state;
}

/* ---- Coming and going ---- */

/* A copy may have holes, and a store into one would find no room on a full disk. */
static int fill_holes(struct kb_session *session)
{
	const struct stat *status = &session->image.status;

	if (status->st_blocks >= status->st_size / 512 ||
	    !fallocate(session->image.fd, 0, 0, status->st_size))
		return 0;
	return errno == ENOSPC || errno == EDQUOT ? write_failed(session, -errno) : 0;
}

/* The first writer. Version 3 differs only in its header and its marks, so this converts it. */
static int put_in_use(struct kb_session *session)
{
	static const u8 zeros[BLOOM_PART - BLOOM_SECTOR];
	struct bloom_header *header = &session->image.map->header;
	bool is_new_here = !session->identity || header->identity != session->identity;
	struct bloom_state state = state_from_file(session);
	struct common *common = session->common;
	int err = fill_holes(session);

	if (!err && (header->use & BLOOM_IN_USE))
		err = restore_sums(session) ?: sync_all(session);
	/* At rest the common part is zeros, so the header has to change before it does. */
	table_of(session)->state = &state;
	err = err ?: write_header(session, BLOOM_IN_USE) ?: sync_all(session) ?:
	      put_bytes(session, zeros, sizeof(zeros), BLOOM_SECTOR);
	table_of(session)->state = &common->state;
	if (err)
		return err;
	/* The file may just have been copied up, while other handles still map the lower one. */
	if (is_new_here && kb_is_on_overlay(session->image.fd))
		kb_await_looks();
	common->turn.owner = 0;
	common->run = get_random_u64();
	common->state = state;
	/* Pairs with kb_read_writers_state(). */
	smp_store_release(&common->turn.form, COMMON_FORM);
	return 0;
}

static int map_file(struct kb_session *session, int fd)
{
	struct kb_image *image = &session->image;
	struct bloom_header header;
	struct stat status;
	int result = kb_read_header(fd, name_of(session), &header, &status);
	u8 *start;

	if (!result)
		result = header.version < 3 ? KB_SESSION_TOO_OLD : kb_image_read(image, fd, false);
	if (result) {
		close(fd);
		return result;
	}
	/* Another program has just overwritten it. */
	if (image->version != header.version)
		return KB_SESSION_OVER;
	start = kb_memory_map_file(&image->memory, fd, 2 * BLOOM_PART, true);
	if (IS_ERR(start))
		return kb_map_failed(PTR_ERR(start), name_of(session));
	session->common = (struct common *)(start + BLOOM_PART);
	bind_table(session);
	return 0;
}

/* Become one of the writers. The caller has locked KB_MEMBERSHIP. */
static int join(struct kb_session *session)
{
	const struct bloom_header *header = &session->image.map->header;
	int err = kb_lock_byte(session->locks, KB_WRITERS, F_WRLCK, false);
	bool is_current = header->version == BLOOM_SNAPSHOT_VERSION;
	bool is_alone = !err;

	if (err && err != -EAGAIN)
		return kb_lock_failed(err, name_of(session));
	session->identity = kb_identity(session->image.fd);
	/* Those who were writers of a file that has been overwritten do not count. */
	if (is_alone || (is_current && !(header->use & BLOOM_IN_USE)))
		err = put_in_use(session);
	else if (!is_current || session->common->turn.form != COMMON_FORM)
		err = kb_fail(-EBUSY, "%s is being changed by a build of bloom that cannot share it with this one",
			      name_of(session));
	else
		err = 0;
	err = err ?: kb_turn_enrol(session->locks, name_of(session), false, &session->owner);
	if (err)
		return err;
	session->run = session->common->run;
	err = kb_lock_byte(session->locks, KB_WRITERS, F_RDLCK, false);
	return err ? kb_lock_failed(err, name_of(session)) : 0;
}

static int open_failed(const struct kb_session *session, int err)
{
	if (err == -ENOENT)
		return kb_fail_stale(name_of(session));
	return kb_fail_system(err, "cannot open %s for writing", name_of(session));
}

/* Take the locks that a writer needs to join. Returns as kb_session_begin() does. */
static int enter(struct kb_session *session, bool wait)
{
	const char *name = name_of(session);
	int result, fd = kb_open_for_locks(AT_FDCWD, session->path, O_RDWR | O_NONBLOCK);

	if (fd < 0)
		return open_failed(session, fd);
	session->locks = fd;
	result = kb_can_share(fd);
	if (result <= 0)
		return result < 0 ? open_failed(session, result) : KB_SESSION_UNSHARED;
	result = kb_flock(fd, name, wait);
	if (result)
		return result;
	result = kb_lock_byte(fd, KB_MEMBERSHIP, F_WRLCK, true);
	if (result == -EINVAL)
		return KB_SESSION_UNSHARED;
	return result ? kb_lock_failed(result, name) : 0;
}

static int let_others_enter(struct kb_session *session)
{
	int err = kb_lock_byte(session->locks, KB_MEMBERSHIP, F_UNLCK, false);

	if (!err && flock(session->locks, LOCK_UN))
		err = -errno;
	return err ? kb_lock_failed(err, name_of(session)) : 0;
}

static int open_image(struct kb_session *session)
{
	int result, fd = kb_open(session->path, O_RDWR | O_NONBLOCK);

	if (fd < 0)
		return open_failed(session, fd);
	/* Whoever held the locks before may have replaced the file. */
	result = kb_check_path(session->locks, session->path, name_of(session)) ?:
		 kb_check_path(fd, session->path, name_of(session));
	if (!result)
		result = map_file(session, fd);
	else
		close(fd);
	return result == -EOPNOTSUPP ? KB_SESSION_UNSHARED : result;
}

static void release(struct kb_session *session)
{
	kb_close_locks(session->locks);
	kb_image_destroy(&session->image);
}

static_assert(KB_MOVED == KB_SESSION_OVER);

/* Returns 0, KB_SESSION_OVER, KB_SESSION_TOO_OLD, KB_SESSION_UNSHARED or an error. */
int kb_session_begin(struct kb_session *session, const char *path, const char *name, bool wait)
{
	int result;

	*session = (struct kb_session){ .path = path, .locks = -1 };
	kb_image_init(&session->image, name, true);
	result = enter(session, wait) ?: open_image(session) ?: join(session) ?:
		 let_others_enter(session);
	if (result)
		release(session);
	return result;
}

/* The last writer makes the file a snapshot again. If that fails, it stays in use. */
static void bring_to_rest(struct kb_session *session)
{
	struct bloom_table *table = table_of(session);
	struct bloom_header *header = &session->image.map->header;
	size_t size = (table->count + 1) * sizeof(__le64);
	struct bloom_state state = *table->state;
	u64 loads[BLOOM_MAX_LAYERS];
	u8 tail[BLOOM_MAX_TAIL];
	u32 i;

	for (i = 0; i < table->count; i++)
		loads[i] = bloom_layer_load(&table->layers[i]);
	bloom_tail_write(header, loads, tail);
	/* Its first writer has mended what a power cut left, so a wrong sum is damage. */
	header->use = BLOOM_IN_USE;
	if (restore_sums(session) || put_bytes(session, tail, size, header->tail_offset) ||
	    ftruncate(session->image.fd, header->tail_offset + size))
		return;
	table->state = &state;
	WRITE_ONCE(session->common->turn.form, 0);
	/* Pairs with kb_read_writers_state(). */
	smp_mb();
	memset(session->common, 0, BLOOM_PART);
	if (!sync_all(session))
		write_header(session, 0);
}

void kb_session_end(struct kb_session *session)
{
	struct stat status;

	/* At exit, a runtime may have put back the handler that was there before its own. */
	kbloom_catch_faults();
	if (!session->broken && !kb_lock_byte(session->locks, KB_MEMBERSHIP, F_WRLCK, true) &&
	    !kb_lock_byte(session->locks, KB_WRITERS, F_WRLCK, false) &&
	    !fstat(session->locks, &status) && status.st_nlink) {
		/* A file that has been renamed is still brought to rest. */
		session->has_left = true;
		if (!kb_session_take_turn(session))
			bring_to_rest(session);
	}
	release(session);
}

/* ---- Taking turns ---- */

static int end_broken(struct kb_session *session, int result)
{
	session->broken = true;
	return result;
}

/* With the turn: follow what other writers have done to the header. */
static int follow_header(struct kb_session *session)
{
	struct kb_image *image = &session->image;
	int result;

	unbind_table(session);
	result = kb_image_update(image);
	if (result < 0 && result != -EBADMSG)
		return end_broken(session, result);
	if (result || image->breaks || image->map->header.use & BLOOM_REPLACED ||
	    !(image->map->header.use & BLOOM_IN_USE))
		return end_broken(session, KB_SESSION_OVER);
	bind_table(session);
	return 0;
}

/* Whether the file has been overwritten, so that its writers' page is no longer ours. */
static bool is_overwritten(const struct kb_session *session)
{
	return READ_ONCE(session->common->run) != session->run ||
	       kb_image_was_cut(&session->image) || READ_ONCE(session->image.memory.faults);
}

/* Whether what has just been read, with no turn, was the filter that the writers have now. */
bool kb_session_is_current(const struct kb_session *session)
{
	return !kb_image_is_stale(&session->image) && !is_overwritten(session) && !session->broken;
}

/* Returns 0 with the turn. After anything but -EINTR and -EDEADLK, the session has to end. */
int kb_session_take_turn(struct kb_session *session)
{
	int taken, err;

	if (unlikely(is_overwritten(session)))
		return end_broken(session, KB_SESSION_OVER);
	taken = kb_turn_take(&session->common->turn, session->owner, session->locks,
			     name_of(session));
	if (unlikely(taken < 0))
		return taken;
	if (unlikely(taken == KB_TURN_EXCLUDED))
		return KB_SESSION_OVER;
	/* From here on, a failure leaves the turn for the next writer to inherit. */
	session->err = 0;
	if (unlikely(is_overwritten(session)))
		return end_broken(session, KB_SESSION_OVER);
	/* An exclusive writer never gives the turn back, and has most likely replaced the file. */
	if (unlikely(taken) && !session->has_left && !kb_is_at(session->locks, session->path))
		return KB_SESSION_OVER;
	err = unlikely(kb_image_is_stale(&session->image)) ? follow_header(session) : 0;
	if (unlikely(taken) && !err)
		session->common->state = state_from_file(session);
	return err;
}

/* What has gone wrong since the turn was taken, or 0. */
int kb_session_result(struct kb_session *session)
{
	int err = check_whole(session) ?: session->err;

	if (!session->broken)
		session->err = 0;
	return err;
}

void kb_session_give_turn(struct kb_session *session)
{
	kb_turn_give(&session->common->turn);
}

int kb_session_seal(struct kb_session *session, bool sealed)
{
	bloom_filter_seal(&session->image.filter, sealed);
	return write_header(session, BLOOM_IN_USE);
}

/* The header is synced, or a power cut could leave folded items in a file that has no fold. */
int kb_session_set_fold(struct kb_session *session, u32 fold)
{
	struct bloom_table *table = table_of(session);

	table->sizing.fold = fold;
	table->state->sizing.fold = fold;
	session->image.fold = fold;
	return write_header(session, BLOOM_IN_USE) ?: sync_all(session);
}
