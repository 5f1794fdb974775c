/* SPDX-License-Identifier: GPL-2.0 */
/* An image: a file, mapped as a filter, each part of which is checked before its first use. */
#ifndef KB_IMAGE_H
#define KB_IMAGE_H

#include "../filter/filter.h"
#include "memory.h"

#define PART_BLOCKS	(BLOOM_PART / BLOOM_BLOCK_BYTES)

/**
 * struct kb_map - one mapping of a file, under one header; and the host of its table
 * @host: the host
 * @image: whose it is
 * @base: the file's first byte
 * @checked: a bit for each part of the file
 * @checks: how many of those are set
 * @parts: those with blocks, when it was mapped
 * @expected: the items that have come in batches
 * @swept: all parts have been checked, whether or not they were sound
 * @attached: the layers that its table has been given
 * @watch: for faults in it
 * @older: a smaller mapping of the same file, which layers still lie in; or NULL
 * @header: the file's
 */
struct kb_map {
	struct bloom_host host;
	struct kb_image *image;
	u8 *base;
	u32 *checked;
	u32 checks;
	u32 parts;
	u64 expected;
	bool swept;
	u32 attached;
	struct kb_watch *watch;
	struct kb_map *older;
	struct bloom_header header;
};

/**
 * struct kb_image - a file as a filter
 * @guard: the header's checksum, where it lies in the mapping, and as it was read
 * @end: a byte of the mapping that lies after all blocks, and which no writer cuts off
 * @breaks: rises when the file was cut or overwritten, so that what was read may be wrong
 * @next_look: when its owner is to catch up with the file, and to call kb_image_expect()
 * @filter: has no table before the first kb_image_read()
 * @map: that of its table, or NULL if that was read whole
 * @memory: for both
 * @fd: the file, or -1
 * @writable: it is mapped so
 *
 * Questions take no lock. Its owner makes all other calls one at a time.
 */
struct kb_image {
	struct bloom_guard guard;
	const u8 *end;
	u32 breaks;
	u64 next_look;
	struct bloom_filter filter;
	struct kb_map *map;
	struct kb_memory memory;
	int fd;
	bool writable;
};

/* All of these explain their failures. */
void kb_image_init(struct kb_image *image, const char *name, bool writable);
void kb_image_destroy(struct kb_image *image);
int kb_image_read(struct kb_image *image, int fd);
int kb_image_read_header(int fd, const char *name, struct bloom_header *header);
bool kb_image_expect(struct kb_image *image, size_t items, u64 per_part);
int kb_map_check(struct kb_map *map, u32 layer, u64 part);
struct kb_map *kb_map_enlarge(struct kb_map *map, u64 size);
int kb_check_disk(int fd, u64 bytes);

static inline struct bloom_guard kb_image_guard(const struct kb_image *image)
{
	/* Both pair with kb_image_read(). A mixed pair is stale. */
	const u32 *counter = smp_load_acquire(&image->guard.counter);

	/* As above. */
	return (struct bloom_guard){ counter, smp_load_acquire(&image->guard.value) };
}

/* A page that is cut in its middle reads as zeros there. Only the pages after it give a fault. */
static inline void kb_image_feel_end(const struct kb_image *image)
{
	/* After what has been read so far. */
	smp_rmb();
	(void)READ_ONCE(*READ_ONCE(image->end));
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

#endif /* KB_IMAGE_H */
