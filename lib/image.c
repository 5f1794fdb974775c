// SPDX-License-Identifier: GPL-2.0
/*
 * An image: a file, mapped as a filter, each part of which is checked before its first use.
 *
 * The header says where all else lies, and its checksum changes whenever it does. So
 * that word in the mapping is a guard, as a live filter's generation is. As with all of
 * a handle's memory, a late reader finds zeros where an old mapping was.
 */
#include <sys/mman.h>
#include <sys/statvfs.h>

#include "error.h"
#include "faults.h"
#include "image.h"
#include "locks.h"
#include "snapshots.h"

/* A writer rewrites the header in one call, but a read can come in the middle of that. */
#define HEADER_TRIES	5

/* The guard of a table that was read whole. With another value, it is always stale. */
static const u32 steady;

/* The tail has the loads, and so gives the statistics. */
static int read_tail(int fd, struct bloom_header *header, struct bloom_why *why)
{
	u64 loads[BLOOM_MAX_LAYERS];
	u8 tail[BLOOM_MAX_TAIL] = { };
	int err;
	u32 i;

	if (header->size == header->tail_offset)
		return 0;
	kb_read_at(fd, tail, sizeof(tail), header->tail_offset);
	err = bloom_tail_read(header, tail, loads, why);
	for (i = 0; !err && i < header->state.count; i++)
		atomic64_set(&header->state.layers[i].load, loads[i]);
	return err;
}

int kb_image_read_header(int fd, const char *name, struct bloom_header *header)
{
	u8 bytes[BLOOM_PART];
	struct bloom_why why;
	struct stat status;
	int tries = 0, result;

	do {
		ssize_t got = kb_read_at(fd, bytes, sizeof(bytes), 0);

		if (got < 0 || fstat(fd, &status))
			return kb_read_failed(got < 0 ? got : -errno, name);
		result = bloom_header_read(header, bytes, got, &why);
		if (result > 0)
			result = bloom_header_cut_short(got, &why);
		result = result ?: bloom_header_check_size(header, status.st_size, &why) ?:
			 read_tail(fd, header, &why);
	} while (result == -EBADMSG && ++tries < HEADER_TRIES && !usleep(100));
	return result ? kb_fail_why(result, name, &why) : 0;
}

/* ---- Checking parts ---- */

/* What a check needs of a map, which a reader has to copy before it can trust it. */
struct checker {
	struct kb_map *map;
	u8 *base;
	u32 *checked;
	u64 offset, sums;
};

static struct checker checker_for(struct kb_map *map, u32 layer)
{
	return (struct checker){
		.map = map,
		.base = map->base,
		.checked = map->checked,
		.offset = map->header.offsets[layer],
		.sums = map->header.sums[layer],
	};
}

/*
 * A writer marks a part, by making its sum 0, before it changes it. A power cut may keep
 * the change and lose the mark, if the header warns of that. The next writer mends it.
 */
static noinline int check_new_part(const struct checker *checker, u64 part, struct kb_image *image)
{
	const __le64 *sum = (const __le64 *)(checker->base + checker->sums) + part;
	const struct bloom_header *header = &checker->map->header;
	u64 offset = checker->offset + part * BLOOM_PART;
	__le64 stated = READ_ONCE(*sum);
	struct bloom_why why;

	if (stated ? stated == bloom_part_sum(header->version, header->seed, offset,
					      checker->base + offset) : header->use & BLOOM_IN_USE)
		return 0;
	/* The part was read before its sum is read again. */
	smp_rmb();
	if (READ_ONCE(*sum) != stated || bloom_is_stale(kb_image_guard(image)))
		return 0;
	if ((header->use & BLOOM_UNMARKED) && !kb_has_writers(image->fd))
		return 0;
	return kb_fail_why(bloom_snapshot_damaged(&why, "a part does not match its checksum"),
			   image->filter.name, &why);
}

static u32 nearly_all(const struct kb_map *map)
{
	return map->parts - map->parts / 8;
}

static int check_part(const struct checker *checker, u64 part, struct kb_image *image)
{
	u64 number = checker->offset / BLOOM_PART + part;
	u32 *word = &checker->checked[number / 32], bit = 1U << number % 32;
	struct kb_map *map = checker->map;
	int err;

	if (likely(READ_ONCE(*word) & bit))
		return 0;
	err = check_new_part(checker, part, image);
	if (!err && !(__atomic_fetch_or(word, bit, __ATOMIC_RELAXED) & bit) &&
	    __atomic_add_fetch(&map->checks, 1, __ATOMIC_RELAXED) == nearly_all(map))
		WRITE_ONCE(image->next_look, 0);
	return err;
}

int kb_map_check(struct kb_map *map, u32 layer, u64 part)
{
	struct checker checker = checker_for(map, layer);

	return check_part(&checker, part, map->image);
}

struct walker {
	struct bloom_visitor visitor;
	struct checker checker;
	struct kb_image *image;
};

static int check_block(struct bloom_visitor *visitor, u32 block)
{
	struct walker *walker = container_of(visitor, struct walker, visitor);

	return check_part(&walker->checker, block / PART_BLOCKS, walker->image);
}

/* Check all that a question will read, which ends at the first layer that has the item. */
static int check_item(struct bloom_filter *filter, u64 hash)
{
	struct walker walker = { { check_block } };
	struct bloom_guard guard = bloom_filter_guard(filter);
	const struct bloom_table *table = rcu_dereference(filter->table);
	struct kb_map *map = container_of(table->host, struct kb_map, host);
	struct bloom_view view = bloom_guarded_view(table, guard);
	struct bloom_layer layer;
	int err = 0;
	u32 age;

	walker.image = container_of(filter, struct kb_image, filter);
	if (table->host == &walker.image->memory.host)
		return 0;
	for (age = 0; age < view.count && !err; age++) {
		walker.checker = checker_for(map, bloom_view_index(&view, age));
		if (!bloom_view_searches(&view, age, BLOOM_NO_LAYER, &layer))
			continue;
		err = view.kind->walk(&layer, hash, BLOOM_OP_ASK, &walker.visitor);
		if (!err && age + 1 < view.count && view.kind->has(&layer, hash))
			break;
	}
	return bloom_is_stale(guard) ? 0 : err;
}

/*
 * So many more @items are coming. Once there have been @per_part for each part, or nearly all
 * parts are checked, check the rest in order. Returns true then, unless some are damaged.
 */
bool kb_image_expect(struct kb_image *image, size_t items, u64 per_part)
{
	struct kb_map *map = image->map;
	bool sound = true;
	u64 part, parts;
	u32 layer;

	if (!map || map->swept)
		return false;
	map->expected += items;
	if (map->expected < map->parts * per_part &&
	    (items || READ_ONCE(map->checks) < nearly_all(map)))
		return false;
	map->swept = true;
	madvise(map->base, map->header.size, MADV_NORMAL);
	for (layer = 0; layer < map->header.state.count; layer++) {
		parts = bloom_shape_parts(map->header.state.layers[layer].shape);
		for (part = 0; part < parts; part++)
			sound &= !kb_map_check(map, layer, part);
	}
	if (sound)
		/* Pairs with the filter's fetch(). */
		smp_store_release(&image->filter.fetch, NULL);
	return sound;
}

/* ---- Maps ---- */

static struct kb_map *map_of(struct bloom_host *host)
{
	return container_of(host, struct kb_map, host);
}

int kb_check_disk(int fd, u64 bytes)
{
	struct statvfs disk;

	if (!bytes || fstatvfs(fd, &disk) || !disk.f_blocks)
		return 0;
	return bytes + bytes / 256 + BLOOM_PART > (u64)disk.f_bavail * disk.f_frsize ? -EDQUOT : 0;
}

static int check_disk(struct bloom_host *host, u64 bytes, const char *what, struct bloom_why *why)
{
	return kb_check_disk(map_of(host)->image->fd, bytes);
}

static void *next_layer(struct bloom_host *host, struct bloom_shape shape)
{
	struct kb_map *map = map_of(host);

	return map->base + map->header.offsets[map->attached++];
}

static void keep_layer(struct bloom_host *host, void *blocks, struct bloom_shape shape)
{
}

static void *get(struct bloom_host *host, size_t size)
{
	struct bloom_host *memory = &map_of(host)->image->memory.host;

	return memory->get(memory, size);
}

static void put(struct bloom_host *host, void *records)
{
	struct bloom_host *memory = &map_of(host)->image->memory.host;

	memory->put(memory, records);
}

static void free_map(struct kb_map *map)
{
	while (map) {
		struct kb_map *older = map->older;

		put(&map->host, map->base);
		kb_unwatch_faults(map->watch);
		put(&map->host, map->checked);
		put(&map->host, map);
		map = older;
	}
}

/* Give @map the first @size bytes of @fd. Returns false if that cannot be done. */
static bool map_file(struct kb_map *map, int fd, u64 size)
{
	struct kb_image *image = map->image;
	struct bloom_host *memory = &image->memory.host;
	u64 blocks = size / BLOOM_PART / BLOOM_BLOCK_BITS + 1;
	void *checked = memory->get_blocks(memory, (struct bloom_shape){ blocks });

	map->checked = IS_ERR(checked) ? NULL : checked;
	map->checks = 0;
	map->base = kb_memory_map_file(&image->memory, fd, size, image->writable);
	map->watch = map->base ? kb_watch_faults(map->base, size, &image->breaks) : NULL;
	/* Reading ahead would make large folios, all of which one store makes dirty. */
	if (map->watch && !map->swept)
		madvise(map->base, size, MADV_RANDOM);
	return map->checked && map->watch;
}

/* For a writer whose file has grown to @size. The layers that there are stay where they are. */
struct kb_map *kb_map_enlarge(struct kb_map *map, u64 size)
{
	struct kb_map *older = get(&map->host, sizeof(*older));

	if (!older)
		return NULL;
	*older = *map;
	if (map_file(map, map->image->fd, size)) {
		map->older = older;
		return map;
	}
	swap(*map, *older);
	older->older = NULL;
	free_map(older);
	return NULL;
}

/* Returns NULL if @fd cannot be mapped. */
static struct bloom_table *map_table(struct kb_image *image, int fd,
				     const struct bloom_header *header)
{
	struct bloom_host *memory = &image->memory.host;
	struct kb_map *map = memory->get(memory, sizeof(*map));
	struct bloom_table *table = NULL;
	u32 i;

	if (!map)
		return NULL;
	map->host = (struct bloom_host){
		kb_blocks_size, check_disk, next_layer, keep_layer, get, put
	};
	map->image = image;
	map->header = *header;
	if (map_file(map, fd, header->size))
		table = bloom_table_like(&map->host, &header->state, NULL, NULL);
	if (!table || IS_ERR(table)) {
		free_map(map);
		return NULL;
	}
	/* Questions skip a layer whose load is 0, but others may add to it at any moment. */
	for (i = 0; i < table->count; i++) {
		atomic64_set(&table->state->layers[i].load, 1);
		map->parts += bloom_shape_parts(table->layers[i].shape);
	}
	return table;
}

/* Whether a file can have gone from one header to the other by the work of its writers. */
static bool follows(const struct bloom_header *new, const struct bloom_header *old)
{
	return new->version == old->version && new->seed == old->seed &&
	       new->state.sizing.kind == old->state.sizing.kind &&
	       new->state.count >= old->state.count &&
	       !memcmp(new->sums, old->sums, old->state.count * sizeof(*old->sums));
}

static void publish(struct kb_image *image, struct bloom_table *table, struct kb_map *map, int fd)
{
	__le64 sum = cpu_to_le64(map ? map->header.sum : 0);
	struct kb_map *old = image->map;
	const u32 *counter = map ? (u32 *)(map->base + map->header.sum_offset) : &steady;

	if (old && fd == image->fd && !(map && follows(&map->header, &old->header)))
		__atomic_add_fetch(&image->breaks, 1, __ATOMIC_SEQ_CST);
	WRITE_ONCE(image->filter.fetch, map ? check_item : NULL);
	if (rcu_dereference_protected(image->filter.table, true)) {
		/* The header alone says whether it is sealed. */
		bloom_locked_table(&image->filter)->state->sealed = false;
		bloom_filter_replace(&image->filter, table);
	} else {
		rcu_assign_pointer(image->filter.table, table);
	}
	image->map = map;
	WRITE_ONCE(image->end, map ? map->base + map->header.tail_offset - 1 : (u8 *)&steady);
	/* Both pair with kb_image_guard(). */
	smp_store_release(&image->guard.value, load_as(u32, &sum));
	/* As above. */
	smp_store_release(&image->guard.counter, counter);
	free_map(old);
	if (fd != image->fd && image->fd >= 0)
		close(image->fd);
	image->fd = fd;
}

/*
 * Become the file @fd as it is now, which may be the one that it has, and take that over.
 * A pipe, a snapshot of version 1, and what cannot be mapped are read whole.
 */
int kb_image_read(struct kb_image *image, int fd)
{
	struct kb_input input = { .fd = fd, .name = image->filter.name };
	struct bloom_table *table = NULL;
	struct bloom_header header;
	struct stat status;

	if (!fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_size) {
		int err = kb_image_read_header(fd, input.name, &header);

		if (err)
			return err;
		table = header.version > 1 ? map_table(image, fd, &header) : NULL;
	}
	if (table) {
		publish(image, table, map_of(table->host), fd);
		return 0;
	}
	lseek(fd, 0, SEEK_SET);
	table = kb_input_table(&input, &image->memory.host);
	if (!IS_ERR(table))
		publish(image, table, NULL, fd);
	return PTR_ERR_OR_ZERO(table);
}

void kb_image_init(struct kb_image *image, const char *name, bool writable)
{
	*image = (struct kb_image){ { &steady, 1 }, (u8 *)&steady, .fd = -1, .writable = writable };
	bloom_filter_init(&image->filter, name, NULL);
	kb_memory_init(&image->memory);
}

void kb_image_destroy(struct kb_image *image)
{
	struct kb_map *map;

	for (map = image->map; map; map = map->older)
		kb_unwatch_faults(map->watch);
	kb_memory_destroy(&image->memory);
	if (image->fd >= 0)
		close(image->fd);
}
