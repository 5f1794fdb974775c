// SPDX-License-Identifier: GPL-2.0
/*
 * Power cuts and stops in a shared file. The system calls that write and sync are replaced,
 * so as to keep a model of the disk, on which any dirty sector may or may not have arrived.
 */
#include <pthread.h>
#include <sys/param.h>

#include "common.h"

#define MOST	(4 * MIB)
#define SECTOR	512
#define ROUNDS	12
/* A header is seldom dirty, and then it is cut so many times, to tear it in each way. */
#define HEADER_CUTS	8

static bool models_disk;
static long calls_left = -1;
static uint8_t *disk;
static size_t disk_size;
/* Items below the first number are committed. Those below the second may be deleted. */
static uint64_t *safe;
/* The file began as a sample of version 3. */
static bool is_sample;

static void check_recovery(const char *path)
{
	struct kbloom *file = opened(kbloom_open_file(path, KBLOOM_SHARED));
	uint64_t count = safe[0] - safe[1];
	int version = version_of(path);

	CHECK(version == FORMAT_VERSION || (is_sample && version == 3));
	if (is_sample)
		EQUAL(sample_items_in(file), SAMPLE_ITEMS);
	EQUAL(together(file, KBLOOM_ASK, safe[1], count), count);
	EQUAL(together(file, KBLOOM_CLAIM, 1000000, 100), 0);
	kbloom_close(file);
	EQUAL(unchecked_in(path), 0);
}

/* Each dirty sector from @start to @end arrives with one chance in @odds. So may the size. */
static void write_back(uint8_t *to, size_t *size, size_t start, size_t end, int odds)
{
	struct blob now = file_bytes("f");

	if (random() % odds == 0 && (end == MOST || now.size > *size)) {
		if (now.size > *size)
			memset(to + *size, 0, now.size - *size);
		*size = now.size;
	}
	for (; start < MIN(MIN(end, now.size), *size); start += SECTOR)
		if (random() % odds == 0)
			memcpy(to + start, now.data + start, MIN(SECTOR, now.size - start));
}

static void *check_what_is_left(void *unused)
{
	check_recovery("left");
	return NULL;
}

static void check_one_cut(void)
{
	struct blob left = { memcpy(malloc(MOST), disk, disk_size), disk_size };

	write_back(left.data, &left.size, 0, MOST, 1 + random() % 3);
	put_bytes("left", left);
	/* This thread is in the middle of a call of the library. */
	finish(start(check_what_is_left, NULL));
	free(left.data);
}

static void cut_power(void)
{
	int cuts = memcmp(file_bytes("f").data, disk, PART) ? HEADER_CUTS : 1;

	models_disk = false;
	while (cuts--)
		check_one_cut();
	write_back(disk, &disk_size, 0, MOST, 20);
	models_disk = true;
}

static void before_call(void)
{
	if (!calls_left--)
		_exit(0);
	if (models_disk)
		cut_power();
}

/* The offset in the file "f" of an address in one of its mappings. */
static size_t offset_of(void *address)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	unsigned long start = 0, end = 0, offset = 0;
	char line[500];

	while (end <= (uintptr_t)address && fgets(line, sizeof(line), maps))
		EQUAL(sscanf(line, "%lx-%lx %*s %lx", &start, &end, &offset), 3);
	fclose(maps);
	return (uintptr_t)address - start + offset;
}

int fdatasync(int fd)
{
	before_call();
	if (models_disk)
		write_back(disk, &disk_size, 0, MOST, 1);
	return disk ? 0 : syscall(SYS_fdatasync, fd);
}

int msync(void *address, size_t size, int flags)
{
	before_call();
	if (models_disk)
		write_back(disk, &disk_size, offset_of(address), offset_of(address) + size, 1);
	return disk ? 0 : syscall(SYS_msync, address, size, flags);
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
	before_call();
	return syscall(SYS_pwrite64, fd, bytes, size, offset);
}

int ftruncate64(int fd, off64_t size)
{
	before_call();
	return syscall(SYS_ftruncate, fd, size);
}

struct workload {
	const char *sizing;
	uint64_t batch;		/* items in each large one */
	uint32_t layers;	/* that it reaches at least */
};

/* With @returned, whatever has returned is safe, and otherwise what was committed. */
static void work(const struct workload *workload, bool returned)
{
	struct kbloom *file = opened(kbloom_open_file("f", KBLOOM_SHARED));
	uint64_t next = 0, count;

	for (int round = 0; round < ROUNDS; round++, next += count) {
		count = round % 3 ? round % 3 * 2 : workload->batch;
		if (round % 3 == 1)
			EQUAL(singly(file, KBLOOM_CLAIM, next, count), 0);
		else
			EQUAL(together(file, KBLOOM_CLAIM, next, count), 0);
		safe[0] = returned ? next + count : safe[0];
		if (stats_of(file).can_delete && safe[0] > safe[1] + 40) {
			safe[1] += 20;
			EQUAL(together(file, KBLOOM_DELETE, safe[1] - 20, 20), 0);
		}
		before_call();
		if (round % 4 == 1)
			EQUAL(kbloom_commit(file), 0);
		if (round % 4 == 3) {
			kbloom_close(file);
			file = opened(kbloom_open_file("f", KBLOOM_SHARED));
		}
		safe[0] = round % 2 ? next + count : safe[0];
		before_call();
	}
	AT_MOST(workload->layers, stats_of(file).layers);
	kbloom_close(file);
}

static const struct workload workloads[] = {
	{ "kind=fingerprint n=100 seed=1", 400, 2 },
	{ "n=100 p=1e-9 seed=1", 400, 2 },
	{ "kind=fingerprint n=200k seed=1", 400, 1 },
	{ "n=100k p=1e-9 window=1h seed=1", 400, 3 },
	/* So low a k makes for small layers. Their header outgrows its first sector. */
	{ "n=1 k=3 p=1e-9 seed=1", 7000, 13 },
};

static void begin(const char *sizing)
{
	CONTEXT("%s", sizing);
	make_file("f", sizing, 0);
	safe = shared(2 * sizeof(*safe));
}

static void begin_modelling(void)
{
	write_back(disk, &disk_size, 0, MOST, 1);
	models_disk = true;
}

/* The last header may still be on its way. */
static void end_modelling(void)
{
	cut_power();
	models_disk = false;
}

TEST(a_cut_keeps_what_was_committed)
{
	avoid_the_disk();
	disk = malloc(MOST);
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++) {
		begin(workloads[i].sizing);
		begin_modelling();
		work(&workloads[i], false);
		end_modelling();
	}
}

TEST(a_stop_at_any_call_keeps_what_had_returned)
{
	avoid_the_disk();
	disk = malloc(1);
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++) {
		bool *finished = shared(sizeof(*finished));

		for (long calls = 0; !*finished; calls++) {
			begin(workloads[i].sizing);
			CONTEXT("%s, call %ld", workloads[i].sizing, calls);
			BY_CHILD(calls_left = calls; work(&workloads[i], true); *finished = true);
			check_recovery("f");
		}
	}
}

static const char *const samples[] = {
	"v3-fingerprint", "v3-in-use", "v3-unmarked", "v3-many-layers",
};

static void begin_with_sample(const char *name)
{
	CONTEXT("%s", name);
	copy_sample(name, "f");
	is_sample = true;
	safe = shared(2 * sizeof(*safe));
}

static void convert(void)
{
	struct kbloom *file = share("f");

	EQUAL(singly(file, KBLOOM_ADD, 0, 10), 0);
	before_call();
	EQUAL(kbloom_commit(file), 0);
	safe[0] = 10;
	kbloom_close(file);
}

TEST(a_cut_during_a_conversion_keeps_all_items)
{
	avoid_the_disk();
	disk = malloc(MOST);
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		for (int round = 0; round < 3; round++) {
			begin_with_sample(samples[i]);
			begin_modelling();
			convert();
			end_modelling();
			EQUAL(version_of("f"), FORMAT_VERSION);
		}
	}
}

TEST(a_stop_during_a_conversion_keeps_all_items)
{
	avoid_the_disk();
	disk = malloc(1);
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		bool *finished = shared(sizeof(*finished));

		for (long calls = 0; !*finished; calls++) {
			begin_with_sample(samples[i]);
			CONTEXT("%s, call %ld", samples[i], calls);
			BY_CHILD(calls_left = calls; convert(); *finished = true);
			check_recovery("f");
		}
	}
}
