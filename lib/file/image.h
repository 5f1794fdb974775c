/* SPDX-License-Identifier: GPL-2.0 */
/* An image: a file, mapped as a filter, each part of which is checked before its first use. */
#ifndef KB_IMAGE_H
#define KB_IMAGE_H

#include <sys/stat.h>

#include "../../filter/filter.h"
#include "../memory.h"
#include "../snapshots.h"

#define PART_BLOCKS	(BLOOM_PART / BLOOM_BLOCK_BYTES)
#define KB_CANARY	0x5bd1c9a7e3f08d26ULL

/**
 * struct kb_map - one mapping of a file; and the allocator of its table
 * @alloc: gives that table its layers from the mapping
 * @image: whose it is
 * @base: the file's first byte
 * @canary: a word that is %KB_CANARY until the file is cut short
 * @checked: a bit for each part of the file
 * @checks: how many of those are set
 * @parts: those with blocks, when it was mapped
 * @expected: the items that have come in batches
 * @swept: all parts have been checked, whether or not they were sound
 * @attached: the layers that its table has been given
 * @older: a smaller mapping of the same file, which layers still lie in; or NULL
 * @header: the file's
 */
struct kb_map {
	struct bloom_allocator alloc;
	struct kb_image *image;
	u8 *base;
	const u64 *canary;
	u32 *checked;
	u32 checks;
	u32 parts;
	u64 expected;
	bool swept;
	u32 attached;
	struct kb_map *older;
	struct bloom_header header;
};

/**
 * struct kb_image - a file as a filter
 * @seq: the header's checksum, where it lies in the mapping, and as it was read
 * @canary: that of @map
 * @breaks: rises when a mapping is given up that may have shown wrong bytes
 * @fold: that of its table
 * @is_static: that table's kind is
 * @next_look: when its owner is to catch up with the file, and to call kb_image_expect()
 * @filter: has no table before the first kb_image_read()
 * @map: that of its table, or NULL if that was read whole
 * @memory: for both
 * @fd: the file, or -1
 * @status: the file's, when its header was last read
 * @version: of the file's format, or 0 for a pipe
 * @writable: it is mapped so
 *
 * Questions take no lock. Its owner makes all other calls one at a time.
 */
struct kb_image {
	struct bloom_seq seq;
	const u64 *canary;
	u32 breaks;
	u8 fold;
	bool is_static;
	u64 next_look;
	struct bloom_filter filter;
	struct kb_map *map;
	struct kb_memory memory;
	int fd;
	struct stat status;
	u32 version;
	bool writable;
};

/* The mapping is not of the file that the descriptor now reads: open the path again. */
#define KB_IMAGE_REOPEN	1

/* All of these explain their failures. */
void kb_image_init(struct kb_image *image, const char *name, bool writable);
void kb_image_destroy(struct kb_image *image);
int kb_image_read(struct kb_image *image, int fd, bool was_wrong);
int kb_image_update(struct kb_image *image);
int kb_read_header(int fd, const char *name, struct bloom_header *header, struct stat *status);
int kb_read_tail(int fd, struct bloom_header *header, struct bloom_why *why);
bool kb_image_expect(struct kb_image *image, size_t items, u64 per_part);
int kb_image_write(struct kb_image *image, struct kb_output *output);
int kb_image_enlarge(struct kb_image *image, u64 size);
int kb_map_check(struct kb_map *map, u32 layer, u64 part);
void kb_map_count(const struct kb_map *map, struct bloom_state *state);
int kb_map_failed(int err, const char *name);
int kb_check_disk(int fd, u64 bytes);

/* Whether the header has changed since it was read. */
static inline bool kb_image_is_stale(const struct kb_image *image)
{
	struct bloom_seq seq;

	/* Pairs with set_seq(). The counter of one header with the value of another is stale. */
	seq.counter = smp_load_acquire(&image->seq.counter);
	/* Pairs with set_seq(). */
	seq.value = smp_load_acquire(&image->seq.value);
	return bloom_is_stale(seq);
}

/* Whether the file has been cut short since it was mapped, even if it is whole again. */
static inline bool kb_image_was_cut(const struct kb_image *image)
{
	/* After what has been read so far. */
	smp_rmb();
	/* Pairs with publish(). */
	return unlikely(READ_ONCE(*smp_load_acquire(&image->canary)) != KB_CANARY);
}

static inline __le64 *kb_map_sums(const struct kb_map *map, u32 layer)
{
	return (__le64 *)(map->base + map->header.sums[layer]);
}

static inline __le64 kb_map_sum_now(const struct kb_map *map, u32 layer, u64 part)
{
	u64 offset = map->header.offsets[layer] + part * BLOOM_PART;

	return bloom_part_sum(map->header.version, map->header.seed, offset, map->base + offset);
}

static inline __le64 kb_map_mark(const struct kb_map *map, u32 layer, u64 part)
{
	return bloom_part_mark(map->header.version, map->header.seed,
			       map->header.offsets[layer] + part * BLOOM_PART);
}

#endif /* KB_IMAGE_H */
