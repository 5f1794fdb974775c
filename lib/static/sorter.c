// SPDX-License-Identifier: GPL-2.0
/*
 * A sorter: it takes any number of hashes, and gives them back in order and without repeats.
 *
 * Each range of hashes fills a page in memory. A full page goes to the end of an unnamed file, and
 * tells where the range's page before it is. So the memory is 32 MiB, however long the list.
 * Hashes are spread evenly, which makes a range small enough to be sorted in memory.
 */
#include "../descriptor.h"
#include "sorter.h"

#define PAGE_HASHES	(SZ_16K / sizeof(u64) - 1)
#define IN_RANGE	(U64_MAX >> KB_RANGE_BITS)
/* A set starts with room for a range's hashes, but no more than this: they may be repeats. */
#define FIRST_ROOM	(SZ_2M / 4)
/* This is above the part of any hash that a set holds. */
#define EMPTY		U64_MAX

struct page {
	u64 before;		/* 1 more than the number of a page in the file, or 0 */
	u64 hashes[PAGE_HASHES];
};

struct kb_sorter {
	const char *directory;
	int fd;
	u64 written;		/* the pages in the file */
	u64 counts[KB_RANGES];	/* of all that each range has been given */
	struct page pages[KB_RANGES];
};

/* NULL for want of memory. The pages take memory only as they fill. */
struct kb_sorter *kb_sorter_create(const char *directory)
{
	struct kb_sorter *sorter = calloc(1, sizeof(*sorter));

	if (sorter) {
		sorter->directory = directory;
		sorter->fd = -1;
	}
	return sorter;
}

void kb_sorter_destroy(struct kb_sorter *sorter)
{
	if (sorter && sorter->fd >= 0)
		close(sorter->fd);
	free(sorter);
}

/* For a file system that has no O_TMPFILE. */
static int open_and_unlink(const char *directory)
{
	char *path;
	int fd;

	if (asprintf(&path, "%s/.bloom-XXXXXX", directory) < 0)
		return -ENOMEM;
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		fd = -errno;
	else
		unlink(path);
	free(path);
	return fd < 0 ? fd : kb_above_stdio(fd);
}

/* The first full page does this too. */
int kb_sorter_open_file(struct kb_sorter *sorter)
{
	int fd;

	if (sorter->fd >= 0)
		return 0;
	fd = kb_open(sorter->directory, O_TMPFILE | O_RDWR | O_EXCL);
	if (fd == -EOPNOTSUPP)
		fd = open_and_unlink(sorter->directory);
	if (fd < 0)
		return fd;
	sorter->fd = fd;
	return 0;
}

static noinline int write_page(struct kb_sorter *sorter, struct page *page)
{
	int err = kb_sorter_open_file(sorter) ?:
		  kb_write_at(sorter->fd, page, sizeof(*page), sorter->written * sizeof(*page));

	if (!err)
		page->before = ++sorter->written;
	return err;
}

int kb_sorter_add(struct kb_sorter *sorter, u64 hash)
{
	u32 range = hash >> (64 - KB_RANGE_BITS);
	struct page *page = &sorter->pages[range];
	size_t place = sorter->counts[range]++ % PAGE_HASHES;

	page->hashes[place] = hash & IN_RANGE;
	return unlikely(place == PAGE_HASHES - 1) ? write_page(sorter, page) : 0;
}

/* ---- Reading a range ---- */

/*
 * A hash table that keeps its hashes in order, and so sorts them and drops the repeats at once.
 * It has two homes for each hash that it has room for, and as many slots after those as hashes.
 */
struct set {
	u64 *slots;
	size_t room;
	size_t count;
};

static size_t slots_of(const struct set *set)
{
	return 3 * set->room;
}

static void insert(struct set *set, u64 hash)
{
	u64 *slot = set->slots + mul_u64_u64_shr(hash << KB_RANGE_BITS, 2 * set->room, 64);

	while (*slot < hash)
		slot++;
	if (*slot == hash)
		return;
	for (; hash != EMPTY; slot++)
		swap(*slot, hash);
	set->count++;
}

static int enlarge(struct set *set, size_t room)
{
	struct set larger = { .room = room };
	size_t i;

	larger.slots = reallocarray(NULL, slots_of(&larger), sizeof(*larger.slots));
	if (!larger.slots)
		return -ENOMEM;
	memset(larger.slots, 0xff, slots_of(&larger) * sizeof(*larger.slots));
	for (i = 0; i < slots_of(set); i++)
		if (set->slots[i] != EMPTY)
			insert(&larger, set->slots[i]);
	free(set->slots);
	*set = larger;
	return 0;
}

static int insert_page(struct set *set, const struct page *page, size_t count)
{
	size_t i;

	if (set->count + count > set->room && enlarge(set, 2 * set->room))
		return -ENOMEM;
	for (i = 0; i < count; i++)
		insert(set, page->hashes[i]);
	return 0;
}

static int insert_range(struct set *set, const struct kb_sorter *sorter, u32 range)
{
	const struct page *newest = &sorter->pages[range];
	int err = insert_page(set, newest, sorter->counts[range] % PAGE_HASHES);
	u64 number = newest->before;
	struct page page;

	while (!err && number) {
		ssize_t got = kb_read_at(sorter->fd, &page, sizeof(page),
					 (number - 1) * sizeof(page));

		if (got < 0)
			return got;
		if (got != sizeof(page) || page.before >= number)
			return -EIO;
		err = insert_page(set, &page, PAGE_HASHES);
		number = page.before;
	}
	return err;
}

static int append(struct kb_sorted *sorted, const struct set *set, u32 range)
{
	size_t i, count = sorted->count, needed = count + set->count + 1;
	u64 *hashes = sorted->hashes;

	if (needed > sorted->room) {
		needed += needed / 4;
		hashes = reallocarray(hashes, needed, sizeof(*hashes));
		if (!hashes)
			return -ENOMEM;
		sorted->hashes = hashes;
		sorted->room = needed;
	}
	/* Each slot is copied, and the count then moves past it or does not, with no branch. */
	for (i = 0; i < slots_of(set); i++) {
		hashes[count] = (u64)range << (64 - KB_RANGE_BITS) | set->slots[i];
		count += set->slots[i] != EMPTY;
	}
	sorted->count = count;
	return 0;
}

int kb_sorter_read(const struct kb_sorter *sorter, u32 range, struct kb_sorted *sorted)
{
	struct set set = { };
	int err;

	if (!sorter->counts[range])
		return 0;
	err = enlarge(&set, min_t(u64, sorter->counts[range], FIRST_ROOM)) ?:
	      insert_range(&set, sorter, range) ?: append(sorted, &set, range);
	free(set.slots);
	return err;
}
