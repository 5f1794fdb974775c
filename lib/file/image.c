// SPDX-License-Identifier: GPL-2.0
/*
 * An image: a file, mapped as a filter, each part of which is checked before its first use.
 *
 * The header says where all else lies, and its checksum changes whenever it does. So
 * that word in the mapping is a sequence count, as a live filter's generation is. As
 * with all of a handle's memory, a late reader finds zeros where an old mapping was.
 *
 * Parts stay checked while the header only moves on as writers move it. But cp(1) empties
 * a file and fills it again, perhaps with the same header. So each mapping has a canary:
 * a private copy of the file's last page, which the kernel drops when the file is cut.
 */
#include <sys/mman.h>
#include <sys/statvfs.h>

#include "../error.h"
#include "image.h"
#include "inode.h"
#include "locks.h"

/* A writer rewrites the header in one call, but a read can come in the middle of that. */
#define HEADER_TRIES	5
/* The same while writers are there, one of whom may have lost its CPU at that point. */
#define BUSY_TRIES	100
/* A check fails by chance if a writer marks the part, or closes the file, in the middle of it. */
#define CHECK_TRIES	3
/* A save unmaps what it has read after so many bytes. */
#define RELEASE_BYTES	(2 * SZ_2M)

/* A table that was read whole never changes, so it has these for its sequence count and canary. */
static const u32 steady;
static const u64 no_canary = KB_CANARY;

/* The tail has the loads, and so gives the statistics. */
int kb_read_tail(int fd, struct bloom_header *header, struct bloom_why *why)
{
	u64 loads[BLOOM_MAX_LAYERS];
	u8 tail[BLOOM_MAX_TAIL] = { };
	ssize_t got = kb_read_at(fd, tail, sizeof(tail), header->tail_offset);
	int err;
	u32 i;

	if (got < 0)
		return bloom_refuse(why, got, "cannot read its tail: %s", strerror(-got));
	err = bloom_tail_read(header, tail, loads, why);
	for (i = 0; !err && i < header->state.count; i++)
		atomic64_set(&header->state.layers[i].load, loads[i]);
	return err;
}

static int read_header_once(int fd, const char *name, struct bloom_header *header,
			    struct stat *status)
{
	u8 bytes[BLOOM_PART];
	ssize_t got = kb_read_at(fd, bytes, sizeof(bytes), 0);
	struct bloom_why why;
	int result;

	if (got < 0)
		return kb_read_failed(got, name);
	if (fstat(fd, status))
		return kb_read_failed(-errno, name);
	result = bloom_header_read(header, bytes, got, &why);
	if (result > 0)
		result = bloom_header_cut_short(got, &why);
	result = result ?: bloom_header_check_size(header, status->st_size, &why);
	if (!result && header->size > header->tail_offset)
		result = kb_read_tail(fd, header, &why);
	return result ? kb_fail_why(result, name, &why) : 0;
}

/* Also returns the file's @status, from just after the read. */
int kb_read_header(int fd, const char *name, struct bloom_header *header, struct stat *status)
{
	int tries, err;

	for (tries = 1; (err = read_header_once(fd, name, header, status)) == -EBADMSG; tries++) {
		bool is_busy = kb_byte_holder(fd, KB_WRITERS) != F_UNLCK;

		if (tries >= (is_busy ? BUSY_TRIES : HEADER_TRIES))
			break;
		usleep(100);
	}
	if (!err && kb_marks_are_whole(fd, header))
		header->use &= ~BLOOM_UNMARKED;
	return err;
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

/* How the file is being used at this moment, as far as the checks go. */
static u32 use_now(const struct checker *checker, struct kb_image *image)
{
	u32 use = READ_ONCE(checker->base[BLOOM_FLAGS_OFFSET]) & BLOOM_IN_USE;

	/* The first writer after a power cut gives each part its right sum. */
	if ((READ_ONCE(checker->map->header.use) & BLOOM_UNMARKED) && !kb_has_writers(image->fd))
		use |= BLOOM_UNMARKED;
	return use;
}

static bool part_passes(const struct checker *checker, u64 part, u32 use)
{
	const __le64 *sum = (const __le64 *)(checker->base + checker->sums) + part;
	const struct bloom_header *header = &checker->map->header;
	u64 offset = checker->offset + part * BLOOM_PART;
	__le64 stated = READ_ONCE(*sum);

	if (bloom_part_is_excused(use, stated,
				  bloom_part_mark(header->version, header->seed, offset)))
		return true;
	return stated == bloom_part_sum(header->version, header->seed, offset,
					checker->base + offset);
}

static noinline int check_new_part(const struct checker *checker, u64 part, struct kb_image *image)
{
	struct bloom_why why;
	int tries;

	if (part_passes(checker, part, READ_ONCE(checker->base[BLOOM_FLAGS_OFFSET]) & BLOOM_IN_USE))
		return 0;
	for (tries = 0; tries < CHECK_TRIES; tries++) {
		/* The part has been read before the flags and its sum are read again. */
		smp_rmb();
		if (part_passes(checker, part, use_now(checker, image)))
			return 0;
	}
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
	if (err)
		return err;
	/* Another thread may have checked it meanwhile. */
	if (__atomic_fetch_or(word, bit, __ATOMIC_RELAXED) & bit)
		return 0;
	/* The owner's next look checks the rest, after which questions need no checks at all. */
	if (__atomic_add_fetch(&map->checks, 1, __ATOMIC_RELAXED) == nearly_all(map))
		WRITE_ONCE(image->next_look, 0);
	return 0;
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
	struct bloom_seq seq = bloom_filter_seq(filter);
	const struct bloom_table *table = rcu_dereference(filter->table);
	struct kb_map *map = container_of(table->alloc, struct kb_map, alloc);
	struct bloom_view view = bloom_lockless_view(table, seq);
	struct bloom_layer layer;
	int err = 0;
	u32 age;

	walker.image = container_of(filter, struct kb_image, filter);
	/* The file has just been read whole, and so has been checked. */
	if (table->alloc == &walker.image->memory.alloc)
		return 0;
	for (age = 0; age < view.count && !err; age++) {
		walker.checker = checker_for(map, bloom_view_index(&view, age));
		if (!bloom_view_searches(&view, age, BLOOM_NO_LAYER, &layer))
			continue;
		err = view.kind->walk(&layer, hash, BLOOM_OP_ASK, &walker.visitor);
		if (!err && age + 1 < view.count && view.kind->has(&layer, hash))
			break;
	}
	return bloom_is_stale(seq) ? 0 : err;
}

/*
 * So many more @items are coming. Once there have been @per_part for each part, or nearly all
 * parts are checked, check the rest in order. Returns true then, unless some are damaged.
 */
bool kb_image_expect(struct kb_image *image, size_t items, u64 per_part)
{
	struct kb_map *map = image->map;
	bool is_due, sound = true;
	u64 part, parts;
	u32 layer;

	if (!map || map->swept)
		return false;
	map->expected += items;
	is_due = map->expected >= map->parts * per_part;
	/* Single questions are not counted, so their owner calls with no items now and then. */
	if (!items && READ_ONCE(map->checks) >= nearly_all(map))
		is_due = true;
	if (!is_due)
		return false;
	map->swept = true;
	madvise(map->base, map->header.size, MADV_NORMAL);
	for (layer = 0; layer < map->header.state.count; layer++) {
		parts = bloom_shape_parts(map->header.state.layers[layer].shape);
		for (part = 0; part < parts; part++)
			if (kb_map_check(map, layer, part))
				sound = false;
	}
	if (sound)
		/* Pairs with the filter's fetch(). */
		smp_store_release(&image->filter.fetch, NULL);
	return sound;
}

/* Give @state the loads of the map's layers, by reading all their blocks. */
void kb_map_count(const struct kb_map *map, struct bloom_state *state)
{
	const struct bloom_header *header = &map->header;
	const struct bloom_kind *kind = bloom_kinds[header->state.sizing.kind];
	u32 i;

	madvise(map->base, header->size, MADV_SEQUENTIAL);
	for (i = 0; i < header->state.count; i++) {
		u64 part, load = 0;

		for (part = 0; part < bloom_shape_parts(header->state.layers[i].shape); part++)
			load += kind->count(map->base + header->offsets[i] + part * BLOOM_PART,
					    PART_BLOCKS);
		atomic64_set(&state->layers[i].load, load);
	}
	madvise(map->base, header->size, map->swept ? MADV_NORMAL : MADV_RANDOM);
}

/* ---- Maps ---- */

static struct kb_map *map_of(struct bloom_allocator *alloc)
{
	return container_of(alloc, struct kb_map, alloc);
}

/* Whether the disk has room for so many @bytes of blocks: 0, or -EDQUOT. */
int kb_check_disk(int fd, u64 bytes)
{
	/* Their checksums take a 512th, and as much again is left for the file system. */
	u64 needed = bytes + bytes / 256 + BLOOM_PART;
	struct statvfs disk;

	/* ramfs, for one, has no size. */
	if (!bytes || fstatvfs(fd, &disk) || !disk.f_blocks)
		return 0;
	return needed > (u64)disk.f_bavail * disk.f_frsize ? -EDQUOT : 0;
}

static int check_disk(struct bloom_allocator *alloc, u64 bytes, const char *what,
		      struct bloom_why *why)
{
	return kb_check_disk(map_of(alloc)->image->fd, bytes);
}

static void *next_layer(struct bloom_allocator *alloc, struct bloom_shape shape)
{
	struct kb_map *map = map_of(alloc);

	return map->base + map->header.offsets[map->attached++];
}

static void keep_layer(struct bloom_allocator *alloc, void *blocks, struct bloom_shape shape)
{
}

static void *get(struct bloom_allocator *alloc, size_t size)
{
	struct bloom_allocator *memory = &map_of(alloc)->image->memory.alloc;

	return memory->get(memory, size);
}

static void put(struct bloom_allocator *alloc, void *records)
{
	struct bloom_allocator *memory = &map_of(alloc)->image->memory.alloc;

	memory->put(memory, records);
}

static void free_map(struct kb_map *map)
{
	while (map) {
		struct kb_map *older = map->older;

		put(&map->alloc, map->base);
		put(&map->alloc, map->checked);
		put(&map->alloc, map);
		map = older;
	}
}

/* A bare -EOPNOTSUPP tells that this file cannot be mapped at all. Any other @err is explained. */
int kb_map_failed(int err, const char *name)
{
	if (err == -ENODEV || err == -EINVAL || err == -EOPNOTSUPP)
		return -EOPNOTSUPP;
	return kb_fail_system(err, "cannot map %s", name);
}

/* Put a private copy of the page of @fd that has the byte @offset at @page, and write to it. */
static int place_canary(u64 *page, size_t page_size, int fd, u64 offset)
{
	if (mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, fd,
		 offset - offset % page_size) != page)
		return -errno;
	WRITE_ONCE(*page, KB_CANARY);
	return 0;
}

/* Give @map the file @fd up to the @end of its last checksums. Fails with a bare errno. */
static int map_file(struct kb_map *map, int fd, u64 end)
{
	struct kb_image *image = map->image;
	struct bloom_allocator *memory = &image->memory.alloc;
	struct bloom_shape bit_a_part = { end / BLOOM_PART / BLOOM_BLOCK_BITS + 1 };
	u64 page_size = sysconf(_SC_PAGESIZE), size = ALIGN(end, page_size);
	void *checked = memory->get_blocks(memory, bit_a_part), *base;
	u32 faults;
	int err;

	map->checks = 0;
	map->checked = IS_ERR(checked) ? NULL : checked;
	map->base = NULL;
	if (IS_ERR(checked))
		return PTR_ERR(checked);
	base = kb_memory_map_file(&image->memory, fd, size + page_size, image->writable);
	if (IS_ERR(base))
		return PTR_ERR(base);
	map->base = base;
	map->canary = base + size;
	/* Reading ahead would make large folios, all of which one store makes dirty. */
	if (!map->swept)
		madvise(base, size, MADV_RANDOM);
	faults = READ_ONCE(image->memory.faults);
	err = place_canary(base + size, page_size, fd, end - 1);
	/* If the file is too short by now, that store has gone into a page of zeros. */
	if (READ_ONCE(image->memory.faults) != faults)
		WRITE_ONCE(*(u64 *)map->canary, 0);
	return err;
}

/* For a writer whose file has grown to @size. The layers that there are stay where they are. */
int kb_image_enlarge(struct kb_image *image, u64 size)
{
	struct kb_map *map = image->map, *older = get(&map->alloc, sizeof(*older));

	if (!older)
		return -ENOMEM;
	*older = *map;
	if (map_file(map, image->fd, size) || kb_image_was_cut(image)) {
		swap(*map, *older);
		older->older = NULL;
		free_map(older);
		return -ENOMEM;
	}
	map->older = older;
	image->canary = map->canary;
	return 0;
}

/* A table on the layers of @map, as @header describes them; or NULL. */
static struct bloom_table *table_on(struct kb_map *map, const struct bloom_header *header)
{
	struct bloom_table *table;
	u32 i;

	map->alloc.get_blocks = next_layer;
	map->attached = 0;
	table = bloom_table_like(&map->alloc, &header->state, NULL, NULL);
	if (IS_ERR(table))
		return NULL;
	/* Questions skip a layer whose load is 0, but others may add to it at any moment. */
	for (i = 0; i < table->count; i++)
		atomic64_set(&table->state->layers[i].load, 1);
	return table;
}

/* Fails with ERR_PTR(), as kb_map_failed() does. */
static struct bloom_table *map_table(struct kb_image *image, int fd,
				     const struct bloom_header *header)
{
	struct bloom_allocator *memory = &image->memory.alloc;
	struct kb_map *map = memory->get(memory, sizeof(*map));
	struct bloom_table *table;
	int err;
	u32 i;

	if (!map)
		return ERR_PTR(kb_no_memory());
	map->alloc = (struct bloom_allocator){
		kb_blocks_size, check_disk, next_layer, keep_layer, get, put
	};
	map->image = image;
	map->header = *header;
	for (i = 0; i < header->state.count; i++)
		map->parts += bloom_shape_parts(header->state.layers[i].shape);
	err = map_file(map, fd, header->tail_offset);
	if (!err) {
		table = table_on(map, header);
		if (table)
			return table;
		err = -ENOMEM;
	}
	free_map(map);
	return ERR_PTR(kb_map_failed(err, image->filter.name));
}

/* ---- Following the file ---- */

static void set_table(struct kb_image *image, struct bloom_table *table)
{
	WRITE_ONCE(image->fold, table->sizing.fold);
	WRITE_ONCE(image->is_static, bloom_kind_is_static(table->kind));
	if (!rcu_dereference_protected(image->filter.table, true)) {
		rcu_assign_pointer(image->filter.table, table);
		return;
	}
	/* The header alone says whether it is sealed. */
	bloom_locked_table(&image->filter)->state->sealed = false;
	bloom_filter_replace(&image->filter, table);
}

static void set_seq(struct kb_image *image)
{
	const struct kb_map *map = image->map;
	__le64 sum = cpu_to_le64(map ? map->header.sum : 0);

	/* Pairs with kb_image_is_stale(). */
	smp_store_release(&image->seq.value, load_as(u32, &sum));
	/* Pairs with kb_image_is_stale(). */
	smp_store_release(&image->seq.counter,
			  map ? (u32 *)(map->base + map->header.sum_offset) : &steady);
}

static void publish(struct kb_image *image, struct bloom_table *table, struct kb_map *map,
		    bool was_wrong)
{
	struct kb_map *old = image->map;

	if (map)
		WRITE_ONCE(image->filter.fetch, check_item);
	set_table(image, table);
	if (!map)
		WRITE_ONCE(image->filter.fetch, NULL);
	/* No question can end on the old table now, and none has yet seen the new canary. */
	if (was_wrong || kb_image_was_cut(image))
		__atomic_add_fetch(&image->breaks, 1, __ATOMIC_SEQ_CST);
	image->map = map;
	/* Pairs with kb_image_was_cut(). */
	smp_store_release(&image->canary, map ? map->canary : &no_canary);
	set_seq(image);
	free_map(old);
}

/* A pipe, a snapshot of version 1, and what cannot be mapped are read whole. */
static struct bloom_table *read_table(struct kb_image *image, int fd, struct stat *status,
				      u32 *version)
{
	struct kb_input input = { .fd = fd, .name = image->filter.name };
	struct bloom_table *table = ERR_PTR(-EOPNOTSUPP);
	struct bloom_header header = { };
	int err;

	if (fstat(fd, status))
		return ERR_PTR(kb_read_failed(-errno, input.name));
	if (S_ISREG(status->st_mode) && status->st_size) {
		err = kb_read_header(fd, input.name, &header, status);
		if (err)
			return ERR_PTR(err);
	}
	*version = header.version;
	if (header.version > 1)
		table = map_table(image, fd, &header);
	if (table != ERR_PTR(-EOPNOTSUPP) || image->writable)
		return table;
	lseek(fd, 0, SEEK_SET);
	return kb_input_table(&input, &image->memory.alloc);
}

/*
 * Become the file @fd as it is now, and take that over. It may be the one that the image has.
 * If the old mapping @was_wrong, questions that are under way will be asked again. A writable
 * image fails with a bare -EOPNOTSUPP if the file cannot be mapped.
 */
int kb_image_read(struct kb_image *image, int fd, bool was_wrong)
{
	struct stat status;
	u32 version;
	struct bloom_table *table = read_table(image, fd, &status, &version);

	if (IS_ERR(table))
		return PTR_ERR(table);
	publish(image, table, table->alloc == &image->memory.alloc ? NULL : map_of(table->alloc),
		was_wrong);
	if (fd != image->fd && image->fd >= 0)
		close(image->fd);
	WRITE_ONCE(image->fd, fd);
	WRITE_ONCE(image->version, version);
	image->status = status;
	return 0;
}

/* Whether a file can have gone from one header to the other by the work of its writers. */
static bool follows(const struct bloom_header *new, const struct bloom_header *old)
{
	return new->version == old->version && new->seed == old->seed &&
	       new->changes >= old->changes && new->state.sizing.kind == old->state.sizing.kind &&
	       new->state.count >= old->state.count &&
	       !memcmp(new->sums, old->sums, old->state.count * sizeof(*old->sums));
}

static bool was_written(const struct stat *now, const struct stat *before)
{
	return now->st_size != before->st_size ||
	       memcmp(&now->st_mtim, &before->st_mtim, sizeof(now->st_mtim));
}

/* Take a new @header of the same layers, and keep the mapping with all that is checked. */
static int renew_table(struct kb_image *image, const struct bloom_header *header)
{
	struct bloom_table *table = table_on(image->map, header);

	if (!table)
		return kb_no_memory();
	image->map->header = *header;
	set_table(image, table);
	set_seq(image);
	return 0;
}

static int update_copy(struct kb_image *image)
{
	struct stat status;

	if (fstat(image->fd, &status))
		return kb_read_failed(-errno, image->filter.name);
	return was_written(&status, &image->status) ? kb_image_read(image, image->fd, false) : 0;
}

/* Catch up with what has been done to a regular file. Returns 0, KB_IMAGE_REOPEN or an error. */
int kb_image_update(struct kb_image *image)
{
	bool was_stale = kb_image_is_stale(image);
	const struct bloom_header *old;
	struct bloom_header header;
	struct stat status;
	int err;

	if (!image->map)
		return update_copy(image);
	old = &image->map->header;
	err = kb_read_header(image->fd, image->filter.name, &header, &status);
	if (err)
		return err;
	if (kb_image_was_cut(image))
		return kb_image_read(image, image->fd, true);
	/* Once overlayfs has copied a file up, reads go to the copy, and mappings do not. */
	if ((header.sum == old->sum && was_stale) ||
	    (header.sum != old->sum && !kb_image_is_stale(image)))
		return KB_IMAGE_REOPEN;
	if (header.sum == old->sum) {
		/* Writers say so in the header first, so this was another program. */
		if (!(header.use & BLOOM_IN_USE) && was_written(&status, &image->status) &&
		    !kb_image_is_stale(image))
			return kb_image_read(image, image->fd, true);
		return 0;
	}
	if (!follows(&header, old))
		return kb_image_read(image, image->fd, true);
	if (header.state.count > old->state.count)
		return kb_image_read(image, image->fd, false);
	image->status = status;
	return renew_table(image, &header);
}

/* ---- Saving ---- */

/* Check the parts that @saver will copy next, if it is within a layer's blocks. */
static int check_next_piece(struct kb_map *map, const struct bloom_saver *saver)
{
	const struct bloom_header *header = &saver->header;
	u32 layer = saver->layer;
	u64 at, end;
	int err = 0;

	if (layer == header->state.count || saver->done < header->offsets[layer])
		return 0;
	end = min_t(u64, saver->done + BLOOM_PIECE, header->sums[layer]);
	for (at = saver->done; at < end && !err; at += BLOOM_PART)
		err = kb_map_check(map, layer, (at - header->offsets[layer]) / BLOOM_PART);
	return err;
}

/* Whether all that has been read of the mapping was one filter, as its writers changed it. */
static int check_unbroken(struct kb_image *image)
{
	const char *name = image->filter.name;
	struct bloom_header header;
	struct stat status;
	int err = kb_read_header(image->fd, name, &header, &status);

	if (!err && (kb_image_was_cut(image) || !follows(&header, &image->map->header)))
		return kb_fail_overwritten(name);
	return err;
}

/* A snapshot is no good without its tail, so that goes out only if all before it was sound. */
static int write_piece(struct kb_image *image, struct bloom_saver *saver, struct kb_output *output)
{
	int err = check_next_piece(image->map, saver);
	const void *piece;
	size_t size;

	if (kb_image_was_cut(image))
		return kb_fail_overwritten(image->filter.name);
	if (!err && saver->done == saver->header.tail_offset)
		err = check_unbroken(image);
	if (err)
		return err;
	piece = bloom_saver_next(saver, &size);
	return kb_output_put(output, piece, size);
}

/* Hand out a snapshot, while writers go on. Nobody else may use @image meanwhile. */
int kb_image_write(struct kb_image *image, struct kb_output *output)
{
	struct kb_map *map = image->map;
	struct bloom_saver *saver;
	u64 next_release = RELEASE_BYTES;
	int err;

	if (!map)
		return kb_output_filter(output, &image->filter);
	saver = bloom_filter_save(&image->filter);
	if (!saver)
		return kb_no_memory();
	madvise(map->base, map->header.tail_offset, MADV_SEQUENTIAL);
	err = kb_output_begin(output, saver->header.size);
	while (!err && output->done < output->size) {
		err = write_piece(image, saver, output);
		/* The pages stay in the kernel's cache, but no longer count as this process's. */
		if (output->done >= next_release) {
			madvise(map->base, map->header.tail_offset, MADV_DONTNEED);
			next_release += RELEASE_BYTES;
		}
	}
	bloom_saver_destroy(saver);
	return err;
}

void kb_image_init(struct kb_image *image, const char *name, bool writable)
{
	*image = (struct kb_image){
		.seq = { &steady }, .canary = &no_canary, .fd = -1, .writable = writable,
	};
	bloom_filter_init(&image->filter, name, NULL);
	kb_memory_init(&image->memory);
}

void kb_image_destroy(struct kb_image *image)
{
	kb_memory_destroy(&image->memory);
	if (image->fd >= 0)
		close(image->fd);
}
