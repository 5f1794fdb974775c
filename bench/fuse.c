// SPDX-License-Identifier: GPL-2.0
/* The static kind beside binary fuse filters of 8 and 16 bits, on keys that are 64-bit numbers. */
#include "fuse.h"

#ifdef HAVE_FUSE
#include <binaryfusefilter.h>
#include <err.h>

#include "answers.h"
#include "huge.h"
#include "stores.h"

#define ROUNDS		5

struct lists {
	uint64_t *keys;		/* those that the filters hold */
	size_t count;
	size_t piece;		/* the questions of one round */
	char setup[24];
	char width[16];
};

/* Each width has its own type and functions. */
struct fuse {
	int bits;
	binary_fuse8_t narrow;
	binary_fuse16_t wide;
};

static uint64_t key_of(uint64_t number)
{
	return number * 0x9e3779b97f4a7c15;
}

static void report(const struct lists *lists, const char *work, const char *door, double value)
{
	result_print(&(struct result){ lists->setup, lists->width, work, door, value });
}

static struct work work_of(char op, const uint64_t *keys, size_t count)
{
	return (struct work){ op, count, .bare = (char *)keys, .bare_size = count * sizeof(*keys) };
}

static struct kbloom *build_ours(const struct lists *lists, int bits)
{
	struct work all = work_of(KBLOOM_ADD, lists->keys, lists->count);
	struct kbloom_batch batch = {
		.op = all.op, .width = sizeof(*lists->keys),
		.text = all.bare, .size = all.bare_size,
	};
	double start = seconds();
	struct kbloom *list = kbloom_gather(bits == 8 ? "p=0.004" : "p=0.00002", "."), *filter;
	struct kbloom_stats stats;

	library_check(list && !kbloom_run(list, &batch));
	filter = kbloom_build(list);
	kbloom_close(list);
	report(lists, "build", "static", (seconds() - start) * 1e9 / lists->count);
	library_check(filter && !kbloom_stats(filter, &stats) && stats.k == bits);
	report(lists, "bits", "static", (double)stats.m / lists->count);
	return filter;
}

/* Like ours, it is then asked on huge pages. */
static void *move_to_huge_pages(void *slots, size_t size)
{
	void *copy = memcpy(huge_alloc(size), slots, size);

	free(slots);
	return copy;
}

static struct fuse build_fuse(const struct lists *lists, int bits)
{
	struct fuse fuse = { bits };
	double start = seconds();
	size_t size;

	if (bits == 8 ? !binary_fuse8_allocate(lists->count, &fuse.narrow) ||
			!binary_fuse8_populate(lists->keys, lists->count, &fuse.narrow) :
			!binary_fuse16_allocate(lists->count, &fuse.wide) ||
			!binary_fuse16_populate(lists->keys, lists->count, &fuse.wide))
		errx(1, "cannot build a binary fuse filter");
	report(lists, "build", "fuse", (seconds() - start) * 1e9 / lists->count);
	if (bits == 8) {
		size = fuse.narrow.ArrayLength;
		fuse.narrow.Fingerprints = move_to_huge_pages(fuse.narrow.Fingerprints, size);
	} else {
		size = 2 * (size_t)fuse.wide.ArrayLength;
		fuse.wide.Fingerprints = move_to_huge_pages(fuse.wide.Fingerprints, size);
	}
	report(lists, "bits", "fuse", 8.0 * size / lists->count);
	return fuse;
}

static struct timing ask_fuse(const struct fuse *fuse, const uint64_t *keys, size_t count)
{
	double start = seconds();
	size_t i, hits = 0;

	if (fuse->bits == 8)
		for (i = 0; i < count; i++)
			hits += binary_fuse8_contain(keys[i], &fuse->narrow);
	else
		for (i = 0; i < count; i++)
			hits += binary_fuse16_contain(keys[i], &fuse->wide);
	return (struct timing){ start, seconds(), hits };
}

static void time_questions(const struct lists *lists, struct kbloom *ours, const struct fuse *fuse,
			   bool present)
{
	static const char *const doors[] = { "static", "fuse" };
	const char *name = present ? "ask-present" : "ask-absent";
	uint64_t *keys = malloc(lists->piece * sizeof(*keys));
	struct work work = work_of(KBLOOM_ASK, keys, lists->piece);
	double best[] = { INFINITY, INFINITY };

	for (size_t round = 0; round < ROUNDS; round++) {
		for (size_t i = 0; i < lists->piece; i++)
			keys[i] = key_of(round * lists->piece + i + (present ? 0 : lists->count));
		for (int i = 0; i < 2; i++) {
			struct timing timing = i ? ask_fuse(fuse, keys, lists->piece) :
						   library_batch(ours, &work, sizeof(*keys));

			if (present ? timing.hits != lists->piece :
				      timing.hits > lists->piece / 100)
				errx(1, "%s: %s found %zu", name, doors[i], timing.hits);
			best[i] = fmin(best[i], timing.end - timing.start);
		}
	}
	for (int i = 0; i < 2; i++)
		report(lists, name, doors[i], best[i] * 1e9 / lists->piece);
	free(keys);
}

static void race_lists(const char *setup, size_t count, int bits)
{
	struct lists lists = { malloc(count * sizeof(uint64_t)), count, scaled(MOST_LINES) };
	struct kbloom *ours;
	struct fuse fuse;

	if (!lists.keys)
		err(1, "%zu keys", count);
	snprintf(lists.setup, sizeof(lists.setup), "%s", setup);
	snprintf(lists.width, sizeof(lists.width), "%d-bits", bits);
	for (size_t i = 0; i < count; i++)
		lists.keys[i] = key_of(i);
	ours = build_ours(&lists, bits);
	fuse = build_fuse(&lists, bits);
	time_questions(&lists, ours, &fuse, true);
	time_questions(&lists, ours, &fuse, false);
	huge_free(bits == 8 ? (void *)fuse.narrow.Fingerprints : fuse.wide.Fingerprints);
	kbloom_close(ours);
	free(lists.keys);
}

void time_static(void)
{
	for (int bits = 8; bits <= 16; bits += 8) {
		race_lists("1M", scaled(1000000), bits);
		race_lists("100M", scaled(100000000), bits);
	}
}
#else
void time_static(void)
{
}
#endif
