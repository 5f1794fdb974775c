// SPDX-License-Identifier: GPL-2.0
/*
 * The writers that change a file in place.
 *
 * They run the same core as the module does, on a state that lies in the file, and take
 * turns at it. Bits only rise and fingerprints never move, so any mixture of old and new
 * pages is a sound filter. All that needs an order on disk is here:
 *
 *	the first writer	says in the header that the file is in use
 *	before a part changes	its sum is made 0, and that mark is on disk
 *	a new layer, or a wipe	is on disk before the header tells of it
 *	the last writer		has the parts on disk, then their sums, and then the header
 *
 * The state itself is never trusted after its writers have gone, but worked out again.
 */
#include <sys/file.h>
#include <sys/mman.h>

#include "error.h"
#include "faults.h"
#include "locks.h"
#include "replace.h"
#include "session.h"
#include "snapshots.h"

/* Once marks have waited so long for the disk, the header says that they no longer do. */
#define MARKING_NS	(NSEC_PER_SEC / 50)
/* After so many items for each part, all parts are marked, and batches take the vector path. */
#define ITEMS_A_PART	2
#define COMMON_FORM	(0xb1000000 | sizeof(struct common))

/* The part after the header. It is all zeros while the file is at rest. */
struct common {
	u32 turn;
	u32 form;		/* tells builds apart whose states differ */
	u64 marking_ns;
	struct bloom_state state;
};

static_assert(sizeof(struct common) <= BLOOM_PART);

static struct kb_session *session_of(struct bloom_host *host)
{
	struct kb_map *map = container_of(host, struct kb_map, host);

	return container_of(map->image, struct kb_session, image);
}

static struct bloom_table *table_of(struct kb_session *session)
{
	return bloom_locked_table(&session->image.filter);
}

/* Note the first failure of a turn. @result is that of a system call. */
static int note(struct kb_session *session, int result)
{
	const char *name = session->image.filter.name;

	if (result && !session->err)
		session->err = kb_fail_system(-errno, "cannot write to %s", name);
	return session->err;
}

static int put_bytes(struct kb_session *session, const void *bytes, size_t size, u64 offset)
{
	errno = ENOSPC;
	return note(session, pwrite(session->image.fd, bytes, size, offset) != size);
}

static int sync_all(struct kb_session *session)
{
	session->marked_end = 0;
	return note(session, fdatasync(session->image.fd));
}

/* Describe the table as it is now. Other handles then read the header again. */
static int write_header(struct kb_session *session, u32 use)
{
	struct kb_image *image = &session->image;
	struct bloom_header *header = &image->map->header;
	u8 bytes[BLOOM_PART];

	bloom_header_take(header, table_of(session));
	header->use = use;
	bloom_header_write(header, bytes);
	if (session->err || put_bytes(session, bytes, sizeof(bytes), 0))
		return session->err;
	image->guard.counter = (u32 *)(image->map->base + header->sum_offset);
	image->guard.value = load_as(u32, bytes + header->sum_offset);
	return 0;
}

static int sync_range(struct kb_session *session, u64 start, u64 end)
{
	start -= start % sysconf(_SC_PAGESIZE);
	return note(session, msync(session->image.map->base + start, end - start, MS_SYNC));
}

/* ---- Marks ---- */

static void mark(struct kb_session *session, u32 layer, u64 part)
{
	struct kb_map *map = session->image.map;
	__le64 *sum = kb_map_sums(map, layer) + part;
	u64 offset = (u8 *)sum - map->base;
	int err;

	if (likely(!READ_ONCE(*sum)))
		return;
	/* A part that is damaged must stay so. */
	err = kb_map_check(map, layer, part);
	session->err = session->err ?: err;
	if (err)
		return;
	WRITE_ONCE(*sum, 0);
	session->marked = session->marked_end ? min(session->marked, offset) : offset;
	session->marked_end = max(session->marked_end, offset + sizeof(*sum));
}

/* The parts that are marked may change once this has returned. */
static void settle_marks(struct kb_session *session)
{
	u32 use = session->image.map->header.use;
	u64 start;

	if (likely(!session->marked_end))
		return;
	if (!(use & BLOOM_UNMARKED) && session->common->marking_ns > MARKING_NS) {
		if (!write_header(session, use | BLOOM_UNMARKED))
			sync_range(session, 0, BLOOM_PART);
	} else if (!(use & BLOOM_UNMARKED)) {
		start = bloom_now();
		sync_range(session, session->marked, session->marked_end);
		session->common->marking_ns += bloom_now() - start;
	}
	session->marked_end = 0;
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

static void touch(struct bloom_host *host, const struct bloom_layer *layer, u8 op, u64 hash,
		  bool soon)
{
	struct kb_session *session = session_of(host);
	const struct bloom_table *table = table_of(session);
	struct marker marker = { { mark_block }, session, layer - table->layers };

	if (!op)
		mark_layer(session, marker.layer);
	else if (table->kind->has(layer, hash) == !!(op & BLOOM_DELETES))
		table->kind->walk(layer, hash, op, &marker.visitor);
	if (!soon)
		settle_marks(session);
}

void kb_session_expect(struct kb_session *session, size_t items)
{
	struct kb_map *map = session->image.map;
	u32 layer;

	if (likely(!kb_image_expect(&session->image, items, ITEMS_A_PART)))
		return;
	for (layer = 0; layer < table_of(session)->count; layer++)
		mark_layer(session, layer);
	settle_marks(session);
	map->host.touch = NULL;
}

/* ---- Growth and turns ---- */

/* Its sums are 0, so it starts out marked. What a writer that died has left there goes first. */
static void *add_layer(struct bloom_host *host, struct bloom_shape shape)
{
	struct kb_session *session = session_of(host);
	struct kb_map *map = session->image.map;
	struct bloom_header *header = &map->header;
	u64 start = header->tail_offset, blocks = kb_blocks_size(shape);
	u64 size = blocks + bloom_sums_size(shape);
	u32 index = table_of(session)->count;
	int fd = session->image.fd;

	if (ftruncate(fd, start) || posix_fallocate(fd, start, size))
		return ERR_PTR(-EDQUOT);
	if (!kb_map_enlarge(map, start + size))
		return ERR_PTR(-ENOMEM);
	header->offsets[index] = start;
	header->sums[index] = start + blocks;
	header->tail_offset = start + size;
	return map->base + start;
}

static void relaid(struct bloom_filter *filter)
{
	struct kb_session *session = container_of(filter, struct kb_session, image.filter);

	if (!sync_all(session))
		write_header(session, session->image.map->header.use);
}

/* ---- The state ---- */

/* Read the file anew, and have its table run on the common state. */
static int attach(struct kb_session *session, int fd)
{
	struct kb_image *image = &session->image;
	struct bloom_table *table;
	int err;
	u32 i;

	image->filter.relaid = NULL;
	/* What is replaced must not touch the common state. */
	if (image->map)
		table_of(session)->state = &image->map->header.state;
	err = kb_image_read(image, fd);
	if (err || !image->map || image->map->header.version < BLOOM_SNAPSHOT_VERSION)
		return err ?: -EOPNOTSUPP;
	table = table_of(session);
	table->host->put(table->host, table->state);
	table->state = &session->common->state;
	for (i = 0; i < table->count; i++)
		table->layers[i].record = &table->state->layers[i];
	table->host->get_blocks = add_layer;
	table->host->touch = touch;
	image->filter.relaid = relaid;
	session->breaks = READ_ONCE(image->breaks);
	return 0;
}

/* The header of a file that is in use has no loads, so give it those of the writers' state. */
void kb_read_loads(int fd, struct bloom_header *header)
{
	u32 i, places = bloom_kinds[header->state.sizing.kind]->places;
	struct common common = { };

	if (header->use & BLOOM_IN_USE)
		kb_read_at(fd, &common, sizeof(common), BLOOM_PART);
	for (i = 0; common.form == COMMON_FORM && i < header->state.count; i++) {
		const struct bloom_record *theirs = &common.state.layers[i];
		struct bloom_record *record = &header->state.layers[i];

		atomic64_set(&record->load, min_t(u64, atomic64_read(&theirs->load),
						  (u64)record->shape.blocks * places));
		memcpy(record->renewed, theirs->renewed, sizeof(record->renewed));
	}
}

/* After a writer has died, count what the layers hold. After a power cut, also mend the marks. */
static void recount(struct kb_session *session, struct bloom_state *state, bool mends)
{
	const struct bloom_table *table = table_of(session);
	struct kb_map *map = session->image.map;
	u64 part;
	u32 i;

	madvise(map->base, map->header.size, MADV_SEQUENTIAL);
	for (i = 0; i < table->count; i++) {
		struct bloom_shape shape = table->layers[i].shape;
		__le64 *sums = kb_map_sums(map, i);
		u64 load = 0;

		for (part = 0; part < bloom_shape_parts(shape); part++) {
			load += table->kind->count(table->layers[i].blocks + part * BLOOM_PART,
						   PART_BLOCKS);
			if (mends && sums[part] && sums[part] != kb_map_sum_now(map, i, part))
				sums[part] = 0;
		}
		atomic64_set(&state->layers[i].load, load);
	}
	madvise(map->base, map->header.size, MADV_RANDOM);
}

/* Work the state out from the file. Marks that a dead writer made are on disk afterwards. */
static int restore_state(struct kb_session *session, bool alone)
{
	struct kb_map *map = session->image.map;
	struct bloom_header *header = &map->header;
	struct bloom_state state = header->state;
	u32 use = header->use;
	int err;

	if (use & BLOOM_IN_USE) {
		recount(session, &state, alone && (use & BLOOM_UNMARKED));
		if (sync_all(session))
			return session->err;
	}
	state.open = BLOOM_NO_LAYER;
	if (alone) {
		/* At rest the common part is zeros, so the header has to change before it does. */
		table_of(session)->state = &state;
		err = write_header(session, BLOOM_IN_USE) ?: sync_range(session, 0, BLOOM_PART);
		table_of(session)->state = &session->common->state;
		if (err)
			return err;
		*session->common = (struct common){ .form = COMMON_FORM };
	}
	session->common->state = state;
	return 0;
}

/* ---- Coming and going ---- */

static int map_common(struct kb_session *session, int fd)
{
	u8 *start = kb_memory_map_file(&session->image.memory, fd, 2 * BLOOM_PART, true);

	if (!start)
		return -EOPNOTSUPP;
	session->common = (struct common *)(start + BLOOM_PART);
	session->watch = kb_watch_faults(start, 2 * BLOOM_PART, &session->image.breaks);
	return session->watch ? 0 : kb_no_memory();
}

/* A copy may have holes, and a store into one would find no room on a full disk. */
static int fill_holes(struct kb_session *session)
{
	struct stat status;

	if (fstat(session->image.fd, &status) || status.st_blocks >= status.st_size / 512 ||
	    !fallocate(session->image.fd, 0, 0, status.st_size))
		return 0;
	return note(session, errno == ENOSPC || errno == EDQUOT);
}

/* Become one of the writers of @fd. The caller has locked KB_DOOR. */
static int join(struct kb_session *session, int fd)
{
	bool alone = !kb_lock_byte(session->locks, KB_WRITERS, F_WRLCK, false);
	int err = map_common(session, fd) ?: attach(session, fd);

	/* Those who were writers of a file that has been overwritten do not count. */
	if (!err && (alone || !(session->image.map->header.use & BLOOM_IN_USE)))
		err = fill_holes(session) ?: restore_state(session, true);
	if (err)
		return err;
	if (session->common->form != COMMON_FORM)
		return kb_fail(-EBUSY, "%s is being changed by a build of bloom that cannot share it with this one",
			       session->image.filter.name);
	session->name = kb_turn_name(session->locks, false);
	if (!session->name || kb_lock_byte(session->locks, KB_WRITERS, F_RDLCK, false))
		return kb_fail_system(-errno, "cannot lock %s", session->image.filter.name);
	return 0;
}

static void release(struct kb_session *session)
{
	kb_unwatch_faults(session->watch);
	kb_image_destroy(&session->image);
	close(session->locks);
	session->locks = -1;
}

/*
 * The caller has opened session->locks, which this takes over. Returns 0, KB_SESSION_OVER,
 * a bare -EOPNOTSUPP if the file cannot be changed in place as it is, or an error.
 */
int kb_session_begin(struct kb_session *session, const char *path, const char *name, bool wait)
{
	int fd = -1, locks = session->locks, err;

	*session = (struct kb_session){ .locks = locks };
	kb_image_init(&session->image, name, true);
	/* An exclusive writer holds this for as long as it has the file. */
	err = kb_flock(locks, name, wait);
	if (!err && kb_lock_byte(locks, KB_DOOR, F_WRLCK, true))
		err = -EOPNOTSUPP;
	/* Whoever held either lock may have replaced the file. */
	if (!err)
		fd = kb_open(path, O_RDWR);
	if (!err && (!kb_is_at(locks, path) || !kb_is_at(fd, path)))
		err = KB_SESSION_OVER;
	err = err ?: join(session, fd);
	if (fd >= 0 && fd != session->image.fd)
		close(fd);
	if (err) {
		release(session);
		return err;
	}
	kb_lock_byte(locks, KB_DOOR, F_UNLCK, false);
	flock(locks, LOCK_UN);
	return 0;
}

/* The last writer makes the file a snapshot again. If that fails, it stays in use. */
static void bring_to_rest(struct kb_session *session)
{
	struct bloom_table *table = table_of(session);
	struct kb_map *map = session->image.map;
	struct bloom_state state = *table->state;
	size_t size = (table->count + 1) * sizeof(__le64);
	u64 part, loads[BLOOM_MAX_LAYERS];
	u8 tail[BLOOM_MAX_TAIL];
	u32 i;

	if (sync_all(session))
		return;
	for (i = 0; i < table->count; i++) {
		__le64 *sums = kb_map_sums(map, i);

		for (part = 0; part < bloom_shape_parts(table->layers[i].shape); part++)
			if (!sums[part])
				sums[part] = kb_map_sum_now(map, i, part);
		loads[i] = bloom_layer_load(&table->layers[i]);
	}
	bloom_tail_write(&map->header, loads, tail);
	table->state = &state;
	memset(session->common, 0, BLOOM_PART);
	if (!kb_session_result(session) &&
	    !put_bytes(session, tail, size, map->header.tail_offset) &&
	    !note(session, ftruncate(session->image.fd, map->header.tail_offset + size)) &&
	    !sync_all(session))
		write_header(session, 0);
}

void kb_session_end(struct kb_session *session)
{
	struct stat status;

	if (!kb_lock_byte(session->locks, KB_DOOR, F_WRLCK, true) &&
	    !kb_lock_byte(session->locks, KB_WRITERS, F_WRLCK, false) &&
	    !fstat(session->locks, &status) && status.st_nlink &&
	    !kb_session_take_turn(session, NULL))
		bring_to_rest(session);
	release(session);
}

/* ---- Taking turns ---- */

/* With the turn: follow what other writers have done to the header. */
static int catch_up(struct kb_session *session, bool inherited, const char *path)
{
	struct kb_image *image = &session->image;
	struct common *common = session->common;
	int err;

	if (session->breaks != READ_ONCE(image->breaks) || common->form != COMMON_FORM ||
	    (inherited && path && !kb_is_at(image->fd, path)))
		return KB_SESSION_OVER;
	if (bloom_is_stale(image->guard)) {
		u32 breaks = session->breaks;

		err = attach(session, image->fd);
		if (err || session->breaks != breaks || !(image->map->header.use & BLOOM_IN_USE)) {
			session->breaks = breaks - 1;
			return KB_SESSION_OVER;
		}
	}
	return inherited ? restore_state(session, false) : 0;
}

/* Returns 0 with the turn, or else KB_SESSION_OVER or an error. @path may be NULL. */
int kb_session_take_turn(struct kb_session *session, const char *path)
{
	int result;

	/* A file that has been copied over this one must stay as it is. */
	if (unlikely(READ_ONCE(session->common->form) != COMMON_FORM))
		return KB_SESSION_OVER;
	result = kb_turn_take(&session->common->turn, session->name, session->locks);
	if (unlikely(result == -EINTR))
		return kb_fail(result, "a signal ended the wait for another writer of %s",
			       session->image.filter.name);
	if (unlikely(result < 0))
		return KB_SESSION_OVER;
	session->err = 0;
	/* If this fails, the session has to end, and the next writer inherits the turn. */
	return catch_up(session, result, path);
}

/* What has gone wrong since the turn was taken, or 0. */
int kb_session_result(struct kb_session *session)
{
	const char *name = session->image.filter.name;
	struct stat status;

	kb_image_feel_end(&session->image);
	if (likely(session->breaks == READ_ONCE(session->image.breaks) &&
		   !bloom_is_stale(session->image.guard)) || session->err)
		return session->err;
	if (!fstat(session->image.fd, &status) &&
	    status.st_size >= session->image.map->header.size &&
	    kb_check_disk(session->image.fd, SZ_2M))
		return kb_fail_system(-ENOSPC, "cannot write to %s", name);
	return kb_fail(-EBADMSG, "%s was cut short or overwritten while it was open", name);
}

void kb_session_give_turn(struct kb_session *session)
{
	kb_turn_give(&session->common->turn);
}

int kb_session_seal(struct kb_session *session, bool sealed)
{
	bloom_filter_seal(&session->image.filter, sealed);
	return write_header(session, session->image.map->header.use);
}
