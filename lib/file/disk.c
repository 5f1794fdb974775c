// SPDX-License-Identifier: GPL-2.0
/*
 * Getting a file that is changed in place onto its disk, also after that has failed.
 *
 * The kernel takes a page for clean once it has tried to write it, and tells of a failure
 * only once. A later writer would then find its item in that page, change nothing, and
 * commit with success. So whoever hears of a failure makes the cached pages dirty again.
 */
#include <sys/mman.h>

#include "../descriptor.h"
#include "../faults.h"
#include "disk.h"

#define WINDOW_PAGES	4096

static void dirty_window(int fd, u64 offset, size_t size, size_t page_size)
{
	u8 *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
	unsigned char cached[WINDOW_PAGES];
	struct kb_watch *watch;
	u32 faults = 0;
	size_t page;

	if (base == MAP_FAILED)
		return;
	watch = mincore(base, size, cached) ? NULL : kb_watch_faults(base, size, &faults);
	for (page = 0; watch && page * page_size < size && !READ_ONCE(faults); page++) {
		u32 *word = (u32 *)(base + page * page_size), value;

		if (!(cached[page] & 1))
			continue;
		/* If this fails, another writer has stored there, which does as well. */
		value = READ_ONCE(*word);
		__atomic_compare_exchange_n(word, &value, value, false, __ATOMIC_RELAXED,
					    __ATOMIC_RELAXED);
	}
	kb_unwatch_faults(watch);
	munmap(base, size);
}

static void dirty_cached_pages(const char *path)
{
	size_t page_size = sysconf(_SC_PAGESIZE), window = WINDOW_PAGES * page_size;
	int fd = kb_open(path, O_RDWR | O_NONBLOCK);
	u64 offset, size;

	if (fd < 0)
		return;
	size = kb_bytes_left(fd);
	for (offset = 0; offset < size; offset += window)
		dirty_window(fd, offset, min_t(u64, window, size - offset), page_size);
	close(fd);
}

int kb_sync(int fd, const char *path)
{
	int err;

	if (!fdatasync(fd))
		return 0;
	err = -errno;
	dirty_cached_pages(path);
	return err;
}
