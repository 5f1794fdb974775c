// SPDX-License-Identifier: GPL-2.0
/*
 * Tables to snapshots and back. A snapshot is a row of parts, and saving and
 * loading both walk that row. Nothing in a header is believed before its own
 * checksum has passed, and a loaded table is not used before the last one has.
 */
#include <linux/bitmap.h>
#include <linux/ktime.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "bloom_snapshot.h"

/* Small enough to be in the cache still when it is summed. */
#define PIECE		SZ_64K
#define MAX_AGE		(1ULL << 62)

/* After these come each layer's bits, and then the last checksum. */
enum { HEAD, LAYERS, HEAD_SUM, BITS };

static u32 layer_count(const struct bloom_snapshot *snapshot)
{
	return le32_to_cpu(snapshot->head.layers);
}

static u32 last_part(const struct bloom_snapshot *snapshot)
{
	return BITS + layer_count(snapshot);
}

static struct bloom_shape shape_of(const struct bloom_snapshot_layer *layer)
{
	return (struct bloom_shape){ le32_to_cpu(layer->blocks), le32_to_cpu(layer->k) };
}

static u64 part_size(const struct bloom_snapshot *snapshot, u32 part)
{
	if (part == HEAD)
		return sizeof(snapshot->head);
	if (part == LAYERS)
		return layer_count(snapshot) * sizeof(snapshot->layers[0]);
	if (part == HEAD_SUM || part == last_part(snapshot))
		return sizeof(__le64);
	return bloom_shape_bits(shape_of(&snapshot->layers[part - BITS])) / 8;
}

static u64 whole_size(const struct bloom_snapshot *snapshot)
{
	u64 size = 0;
	u32 part;

	for (part = HEAD; part <= last_part(snapshot); part++)
		size += part_size(snapshot, part);
	return size;
}

/* The layer whose bits are being passed, if any's are. */
static struct bloom_layer *current_layer(const struct bloom_snapshot *snapshot)
{
	if (snapshot->part < BITS || snapshot->part == last_part(snapshot))
		return NULL;
	return snapshot->table->layers[snapshot->part - BITS];
}

/* Where the next bytes belong, and through @size how many of them, at most. */
static void *next_piece(struct bloom_snapshot *snapshot, size_t *size)
{
	void *const fixed[] = { &snapshot->head, snapshot->layers, &snapshot->head_sum };
	const struct bloom_layer *layer = current_layer(snapshot);

	*size = min_t(u64, min_t(size_t, *size, PIECE),
		      part_size(snapshot, snapshot->part) - snapshot->offset);
	if (snapshot->part < BITS)
		return fixed[snapshot->part] + snapshot->offset;
	return (layer ? layer->array.words : (void *)&snapshot->last_sum) + snapshot->offset;
}

/* Sum and pass @size bytes. Returns true if they ended their part. */
static bool advance(struct bloom_snapshot *snapshot, const void *bytes, size_t size)
{
	if (snapshot->part != HEAD_SUM && snapshot->part != last_part(snapshot))
		xxh64_update(&snapshot->sum, bytes, size);
	snapshot->done += size;
	snapshot->offset += size;
	if (snapshot->offset < part_size(snapshot, snapshot->part))
		return false;
	snapshot->offset = 0;
	snapshot->part++;
	return true;
}

static __le64 sum_so_far(const struct bloom_snapshot *snapshot)
{
	return cpu_to_le64(xxh64_digest(&snapshot->sum));
}

/* Between pieces. Returns false if the caller should come back for the rest. */
static bool may_go_on(const struct iov_iter *iter)
{
	cond_resched();
	return iov_iter_count(iter) && !signal_pending(current);
}

/* An empty snapshot to be written to. @size is what will come, or 0 if that is not known. */
struct bloom_snapshot *bloom_snapshot_load(u64 size)
{
	struct bloom_snapshot *snapshot = kzalloc(sizeof(*snapshot), GFP_KERNEL_ACCOUNT);

	if (snapshot) {
		xxh64_reset(&snapshot->sum, 0);
		snapshot->size = size;
	}
	return snapshot;
}

void bloom_snapshot_destroy(struct bloom_snapshot *snapshot)
{
	if (snapshot->table)
		bloom_table_put(snapshot->table);
	if (snapshot->saving && atomic_dec_and_test(&snapshot->saving->saves))
		wake_up_all(&snapshot->saving->saved);
	kvfree(snapshot->copy);
	kfree(snapshot);
}

/* ---- Saving ---- */

static void describe(struct bloom_snapshot *snapshot, const struct bloom_table *table, bool sealed)
{
	const struct bloom_sizing *sizing = &table->sizing;
	u32 i, j;

	snapshot->head = (struct bloom_snapshot_head){
		.version = cpu_to_le32(BLOOM_SNAPSHOT_VERSION),
		.layers = cpu_to_le32(table->count),
		.flags = cpu_to_le32((sizing->grow ? BLOOM_SNAPSHOT_GROW : 0) |
				     (sealed ? BLOOM_SNAPSHOT_SEALED : 0)),
		.hash = cpu_to_le32(sizing->key.hash),
		.seed = cpu_to_le64(sizing->key.seed),
		.p = cpu_to_le64(sizing->p),
		.window = cpu_to_le64(sizing->window),
		.age = cpu_to_le64(sizing->window ? bloom_now() - table->origin : 0),
		.saved_at = cpu_to_le64(sizing->window ? ktime_get_real_ns() : 0),
	};
	memcpy(snapshot->head.magic, BLOOM_SNAPSHOT_MAGIC, sizeof(snapshot->head.magic));
	for (i = 0; i < table->count; i++) {
		const struct bloom_layer *layer = table->layers[i];
		struct bloom_snapshot_layer *saved = &snapshot->layers[i];

		saved->blocks = cpu_to_le32(layer->array.shape.blocks);
		saved->k = cpu_to_le32(layer->array.shape.k);
		saved->n = cpu_to_le64(layer->n);
		saved->turn = cpu_to_le64(atomic64_read(&layer->turn));
		for (j = 0; j < ARRAY_SIZE(saved->renewed); j++)
			saved->renewed[j] = cpu_to_le64(atomic64_read(&layer->renewed[j]));
	}
}

/*
 * A snapshot of @filter, to be read. It pins the layers that there are now,
 * and writers carry on: the bits that it finds can only be more than now.
 */
struct bloom_snapshot *bloom_snapshot_save(struct bloom_filter *filter)
{
	struct bloom_snapshot *snapshot = bloom_snapshot_load(0);

	if (!snapshot)
		return NULL;
	snapshot->copy = kvmalloc(PIECE + 2 * sizeof(u64), GFP_KERNEL_ACCOUNT);
	if (!snapshot->copy) {
		bloom_snapshot_destroy(snapshot);
		return NULL;
	}
	mutex_lock(&filter->lock);
	snapshot->table = bloom_locked_table(filter);
	refcount_inc(&snapshot->table->users);
	snapshot->saving = filter;
	atomic_inc(&filter->saves);
	describe(snapshot, snapshot->table, filter->sealed);
	mutex_unlock(&filter->lock);
	snapshot->size = whole_size(snapshot);
	return snapshot;
}

/* The same bytes must be summed and handed out, so take the words around them aside. */
static void *copy_bits(struct bloom_snapshot *snapshot, const void *bits, size_t size)
{
	size_t i, skip = snapshot->offset % sizeof(u64), words = DIV_ROUND_UP(skip + size, 8);
	u64 *copy = snapshot->copy;

	/* Writers only set bits, so any mix of older and newer words is right. */
	data_race(memcpy(copy, bits - skip, words * sizeof(u64)));
	for (i = 0; i < words; i++)
		cpu_to_le64s(&copy[i]);
	return snapshot->copy + skip;
}

ssize_t bloom_snapshot_read(struct bloom_snapshot *snapshot, struct iov_iter *to)
{
	u64 before = snapshot->done;

	do {
		size_t size = iov_iter_count(to), copied;
		void *piece;

		if (snapshot->done == snapshot->size)
			break;
		piece = next_piece(snapshot, &size);
		if (current_layer(snapshot))
			piece = copy_bits(snapshot, piece, size);
		else if (snapshot->part >= HEAD_SUM)
			snapshot->head_sum = snapshot->last_sum = sum_so_far(snapshot);
		copied = copy_to_iter(piece, size, to);
		advance(snapshot, piece, copied);
		if (copied < size)
			return snapshot->done - before ?: -EFAULT;
	} while (may_go_on(to));
	return snapshot->done - before;
}

/* ---- Loading ---- */

static int damaged(struct bloom_snapshot *snapshot, const char *how)
{
	return bloom_refuse(&snapshot->why, -EBADMSG, "the snapshot is damaged: %s", how);
}

static int check_magic(struct bloom_snapshot *snapshot)
{
	if (!memcmp(snapshot->head.magic, BLOOM_SNAPSHOT_MAGIC,
		    min_t(u64, snapshot->done, sizeof(snapshot->head.magic))))
		return 0;
	return bloom_refuse(&snapshot->why, -EBADMSG, "this is not a bloom snapshot");
}

static int check_head(struct bloom_snapshot *snapshot)
{
	u32 version = le32_to_cpu(snapshot->head.version);

	if (version != BLOOM_SNAPSHOT_VERSION)
		return bloom_refuse(&snapshot->why, -EPROTONOSUPPORT,
				    "the snapshot is of version %u, and this module reads version %u",
				    version, BLOOM_SNAPSHOT_VERSION);
	if (!layer_count(snapshot) || layer_count(snapshot) > BLOOM_MAX_LAYERS)
		return damaged(snapshot, "its number of layers is impossible");
	return 0;
}

/* Returns the name of a field that no filter could have saved, or NULL. */
static const char *absurd_layer(const struct bloom_snapshot *snapshot,
				const struct bloom_sizing *sizing, u32 index)
{
	const struct bloom_snapshot_layer *layer = &snapshot->layers[index];
	u64 n = le64_to_cpu(layer->n), turn = le64_to_cpu(layer->turn), latest = index;
	struct bloom_shape shape = shape_of(layer);
	u32 i, place = turn;

	if (sizing->window) {
		latest = div64_u64(le64_to_cpu(snapshot->head.age), bloom_turn_length(sizing));
		div_u64_rem(turn, BLOOM_SLICES, &place);
	}
	if (!shape.blocks || (sizing->window && layer->blocks != snapshot->layers[0].blocks))
		return "size";
	if (!shape.k || shape.k > BLOOM_MAX_K)
		return "k";
	if (!n || n > bloom_shape_bits(shape))
		return "n";
	if (place != index || turn > latest)
		return "turn";
	for (i = 0; i < ARRAY_SIZE(layer->renewed); i++)
		if (le64_to_cpu(layer->renewed[i]) > (sizing->window ? bloom_shape_bits(shape) : 0))
			return "count of renewed items";
	return NULL;
}

/* Fill in @sizing. Returns as absurd_layer() does. */
static const char *read_sizing(const struct bloom_snapshot *snapshot, struct bloom_sizing *sizing)
{
	const struct bloom_snapshot_head *head = &snapshot->head;
	u32 i, flags = le32_to_cpu(head->flags);
	const char *absurd = NULL;

	*sizing = (struct bloom_sizing){
		.k = le32_to_cpu(snapshot->layers[0].k),
		.n = le64_to_cpu(snapshot->layers[0].n),
		.p = le64_to_cpu(head->p),
		.grow = flags & BLOOM_SNAPSHOT_GROW,
		.window = le64_to_cpu(head->window),
		.key = { le64_to_cpu(head->seed), le32_to_cpu(head->hash) },
	};
	sizing->m = bloom_shape_bits(shape_of(&snapshot->layers[0])) * bloom_sizing_layers(sizing);
	if (flags & ~(BLOOM_SNAPSHOT_GROW | BLOOM_SNAPSHOT_SEALED))
		return "set of flags";
	if (le32_to_cpu(head->hash) >= BLOOM_HASHES)
		return "hash";
	if (sizing->p < BLOOM_MIN_P || sizing->p > BLOOM_MAX_P)
		return "p";
	if (le64_to_cpu(head->window) > (sizing->grow ? 0 : BLOOM_MAX_WINDOW))
		return "window";
	if (sizing->window ? le64_to_cpu(head->age) > MAX_AGE : head->age || head->saved_at)
		return "time";
	if (!sizing->grow && layer_count(snapshot) != bloom_sizing_layers(sizing))
		return "number of layers";
	for (i = 0; i < layer_count(snapshot) && !absurd; i++)
		absurd = absurd_layer(snapshot, sizing, i);
	return absurd;
}

static int refuse_size(struct bloom_snapshot *snapshot, u64 size)
{
	if (size < snapshot->size)
		return bloom_refuse(&snapshot->why, -EBADMSG,
				    "the snapshot is cut short: it has %llu of its %llu bytes",
				    size, snapshot->size);
	return damaged(snapshot, "it goes on after its end");
}

static int allocate(struct bloom_snapshot *snapshot, const struct bloom_sizing *sizing)
{
	struct bloom_table *table = bloom_table_alloc(sizing);
	u64 newest = 0;
	u32 i, j;

	snapshot->table = table;
	for (i = 0; i < layer_count(snapshot); i++) {
		const struct bloom_snapshot_layer *saved = &snapshot->layers[i];

		if (!table ||
		    bloom_table_add_layer(table, shape_of(saved), le64_to_cpu(saved->n), 0))
			return bloom_refuse(&snapshot->why, -ENOMEM,
					    "the memory for the snapshot could not be had");
		atomic64_set(&table->layers[i]->turn, le64_to_cpu(saved->turn));
		for (j = 0; j < ARRAY_SIZE(saved->renewed); j++)
			atomic64_set(&table->layers[i]->renewed[j], le64_to_cpu(saved->renewed[j]));
		newest = max(newest, le64_to_cpu(saved->turn));
	}
	table->turn = newest;
	return 0;
}

/* The header is all here: judge it, and make room for the bits. */
static int open_table(struct bloom_snapshot *snapshot)
{
	u64 coming = snapshot->size, bytes = 0;
	struct bloom_sizing sizing;
	const char *absurd;
	u32 i;

	if (snapshot->head_sum != sum_so_far(snapshot))
		return damaged(snapshot, "its header does not match its checksum");
	absurd = read_sizing(snapshot, &sizing);
	if (absurd)
		return bloom_refuse(&snapshot->why, -EBADMSG,
				    "the snapshot's header has an impossible %s", absurd);
	snapshot->sealed = le32_to_cpu(snapshot->head.flags) & BLOOM_SNAPSHOT_SEALED;
	snapshot->size = whole_size(snapshot);
	if (coming && coming != snapshot->size)
		return refuse_size(snapshot, coming);
	for (i = 0; i < layer_count(snapshot); i++)
		bytes += bloom_memory_size(shape_of(&snapshot->layers[i]));
	return bloom_memory_check(bytes, "the snapshot", &snapshot->why) ?:
	       allocate(snapshot, &sizing);
}

/* Count the bits of the words that the bytes from @start to @end have completed. */
static void count_bits(struct bloom_layer *layer, size_t start, size_t end)
{
	u64 *words = layer->array.words + start / sizeof(u64);
	size_t i, count = end / sizeof(u64) - start / sizeof(u64);

	for (i = 0; i < count; i++)
		le64_to_cpus(&words[i]);
	atomic64_add(bitmap_weight((unsigned long *)words, count * 64), &layer->bits_set);
}

static int write_piece(struct bloom_snapshot *snapshot, struct iov_iter *from)
{
	size_t size = iov_iter_count(from), start = snapshot->offset;
	u32 part = snapshot->part;
	struct bloom_layer *layer;
	void *piece;
	bool ended;

	if (part > last_part(snapshot))
		return refuse_size(snapshot, U64_MAX);
	layer = current_layer(snapshot);
	piece = next_piece(snapshot, &size);
	if (!copy_from_iter_full(piece, size, from))
		return bloom_refuse(&snapshot->why, -EFAULT, "the snapshot was at a bad address");
	ended = advance(snapshot, piece, size);

	if (layer)
		count_bits(layer, start, start + size);
	if (part == HEAD)
		return check_magic(snapshot) ?: ended ? check_head(snapshot) : 0;
	if (ended && part == HEAD_SUM)
		return open_table(snapshot);
	if (ended && part == last_part(snapshot) && snapshot->last_sum != sum_so_far(snapshot))
		return damaged(snapshot, "its bits do not match their checksum");
	return 0;
}

ssize_t bloom_snapshot_write(struct bloom_snapshot *snapshot, struct iov_iter *from)
{
	u64 before = snapshot->done;

	while (!snapshot->err && iov_iter_count(from)) {
		snapshot->err = write_piece(snapshot, from);
		if (!may_go_on(from))
			break;
	}
	return snapshot->err ?: snapshot->done - before;
}

/* Time has gone on since the save, as far as the two wall clocks tell. It never goes back. */
static u64 age_now(const struct bloom_snapshot *snapshot)
{
	u64 saved_at = le64_to_cpu(snapshot->head.saved_at), now = ktime_get_real_ns();
	u64 all_expired = BLOOM_SLICES * bloom_turn_length(&snapshot->table->sizing);

	return le64_to_cpu(snapshot->head.age) + min(now - min(now, saved_at), all_expired);
}

/* The table that was written, if it is whole, or else ERR_PTR(). It can be taken once. */
struct bloom_table *bloom_snapshot_take(struct bloom_snapshot *snapshot, struct bloom_why *why)
{
	struct bloom_table *table = snapshot->table;

	if (!snapshot->err && !table)
		snapshot->err = bloom_refuse(&snapshot->why, -EBADMSG,
					     "the snapshot is cut short in its header, after %llu bytes",
					     snapshot->done);
	if (!snapshot->err && snapshot->done < snapshot->size)
		snapshot->err = refuse_size(snapshot, snapshot->done);
	if (snapshot->err) {
		*why = snapshot->why;
		return ERR_PTR(snapshot->err);
	}
	table->origin = bloom_now() - age_now(snapshot);
	bloom_table_begin_turn(table);
	snapshot->table = NULL;
	snapshot->err = bloom_refuse(&snapshot->why, -EALREADY, "the snapshot has been used");
	return table;
}
