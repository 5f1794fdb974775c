// SPDX-License-Identifier: GPL-2.0
/* A filter as a whole: how fast its snapshot loads, and how much memory it takes. */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "huge.h"
#include "storage.h"
#include "stores.h"

static struct held *make_filter(uint64_t n, const char *words, uint64_t items)
{
	struct order order = { .items = n };
	struct held *held;

	snprintf(order.words, sizeof(order.words), "n=%lu %s", n, words);
	held = memory_store.open(&order);
	memory_store.fill(held, 0, items);
	return held;
}

static double load(int fd, size_t size)
{
	double took = -seconds();
	struct kbloom *handle = kbloom_read(fd);

	took += seconds();
	library_check(handle);
	kbloom_close(handle);
	return took;
}

static double read_into(void *memory, int fd, size_t size)
{
	double start = seconds();

	if (read(fd, memory, size) != (ssize_t)size)
		err(1, "cannot read the snapshot");
	return seconds() - start;
}

static double read_small_pages(int fd, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	double took = read_into(memory, fd, size);

	munmap(memory, size);
	return took;
}

static double read_huge_pages(int fd, size_t size)
{
	void *memory = huge_alloc(size);
	double took = read_into(memory, fd, size);

	huge_free(memory);
	return took;
}

static void time_load(const char *setup, uint64_t n, const char *words)
{
	struct {
		const char *name;
		double (*run)(int fd, size_t size);
		double best;
	} ways[] = {
		{ "kbloom_read", load, INFINITY },
		{ "read-small-pages", read_small_pages, INFINITY },
		{ "read-huge-pages", read_huge_pages, INFINITY },
	};
	struct held *held = make_filter(scaled(n), words, scaled(n) / 4);
	int round, fd = memfd_create("snapshot", 0);
	size_t i, size;

	library_check(!kbloom_write(held->handle, fd));
	memory_store.close(held);
	size = lseek(fd, 0, SEEK_END);
	for (round = 0; round < rounds(5); round++) {
		for (i = 0; i < ARRAY_SIZE(ways); i++) {
			lseek(fd, 0, SEEK_SET);
			ways[i].best = fmin(ways[i].best, ways[i].run(fd, size));
		}
	}
	for (i = 0; i < ARRAY_SIZE(ways); i++)
		result_print(&(struct result){ setup, "-", "load", ways[i].name,
					       ways[i].best * 1e9 / size * 1024, size });
	close(fd);
}

void time_loads(void)
{
	time_load("bloom-10M", 10000000, "p=0.01");
	time_load("bloom-100M", 100000000, "p=0.01");
	time_load("fingerprint-2M", 2000000, "kind=fingerprint");
	time_load("fingerprint-20M", 20000000, "kind=fingerprint");
}

void measure_bytes(void)
{
	uint64_t n;

	for (n = 100000; n <= 100000 + scaled(10000000); n *= 3) {
		struct held *held = make_filter(n, "kind=fingerprint", n);
		char setup[32];
		struct result result = { setup, "-", "bytes", "memory.fp" };

		snprintf(setup, sizeof(setup), "n=%lu", n);
		memory_store.describe(held, &result);
		result.value = (double)result.bytes / n;
		result_print(&result);
		memory_store.close(held);
	}
}
