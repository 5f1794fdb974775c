// SPDX-License-Identifier: GPL-2.0
/*
 * Power cuts and stops in a shared file. The system calls that write and sync are replaced,
 * so as to keep a model of the disk, on which any dirty page may or may not have arrived.
 */
#include <pthread.h>
#include <sys/param.h>

#include "common.h"

#define MOST	(4 * MIB)
#define ROUNDS	12
#define STEP	400

static bool models_disk;
static long calls_left = -1;
static uint8_t *disk;
static size_t disk_size;
/* Items below the first number are committed. Those below the second may be deleted. */
static uint64_t *safe;

static void check_recovery(const char *path)
{
	struct kbloom *file = opened(kbloom_open_file(path, KBLOOM_SHARED));
	uint64_t unchecked, count = safe[0] - safe[1];
	int fd = open(path, O_RDONLY);

	EQUAL(kbloom_verify(fd), 3);
	EQUAL(together(file, KBLOOM_ASK, safe[1], count), count);
	EQUAL(together(file, KBLOOM_CLAIM, 1000000, 100), 0);
	kbloom_close(file);
	lseek(fd, 0, SEEK_SET);
	CHECK(kbloom_verify_parts(fd, &unchecked) == 3 && !unchecked);
	close(fd);
}

/* Each dirty page from @start to @end arrives with one chance in @odds. So may the size. */
static void write_back(uint8_t *to, size_t *size, size_t start, size_t end, int odds)
{
	struct blob now = file_bytes("f");

	if (random() % odds == 0 && (end == MOST || now.size > *size)) {
		memset(to + MIN(now.size, *size), 0, MOST - MIN(now.size, *size));
		*size = now.size;
	}
	for (; start < MIN(MIN(end, now.size), *size); start += PART)
		if (random() % odds == 0)
			memcpy(to + start, now.data + start, MIN(PART, now.size - start));
}

static void *check_what_is_left(void *unused)
{
	check_recovery("left");
	return NULL;
}

static void cut_power(void)
{
	struct blob left = { memcpy(malloc(MOST), disk, MOST), disk_size };
	pthread_t checker;

	models_disk = false;
	write_back(left.data, &left.size, 0, MOST, 1 + random() % 3);
	put_bytes("left", left);
	/* This thread is in the middle of a call of the library. */
	CHECK(!pthread_create(&checker, NULL, check_what_is_left, NULL) &&
	      !pthread_join(checker, NULL));
	free(left.data);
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

/* With @returned, whatever has returned is safe, and otherwise what was committed. */
static void work(bool returned)
{
	struct kbloom *file = opened(kbloom_open_file("f", KBLOOM_SHARED));
	uint64_t next = 0, count;

	for (int round = 0; round < ROUNDS; round++, next += count) {
		count = round % 3 ? round % 3 * 2 : STEP;
		EQUAL((round % 3 == 1 ? singly : together)(file, KBLOOM_CLAIM, next, count), 0);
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
	kbloom_close(file);
}

static const char *const workloads[] = {
	"kind=fingerprint n=100", "n=100 p=1e-9", "kind=fingerprint n=200k", "n=100k p=1e-9 window=1h",
};

static void begin(const char *sizing)
{
	CONTEXT("%s", sizing);
	make_file("f", sizing, 0);
	safe = shared(2 * sizeof(*safe));
}

TEST(a_cut_keeps_what_was_committed)
{
	disk = malloc(MOST);
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++) {
		begin(workloads[i]);
		write_back(disk, &disk_size, 0, MOST, 1);
		models_disk = true;
		work(false);
		models_disk = false;
	}
}

TEST(a_stop_at_any_call_keeps_what_had_returned)
{
	disk = malloc(1);
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++) {
		bool *finished = shared(sizeof(*finished));

		for (long calls = 0; !*finished; calls++) {
			begin(workloads[i]);
			CONTEXT("%s, call %ld", workloads[i], calls);
			BY_CHILD(calls_left = calls; work(true); *finished = true);
			check_recovery("f");
		}
	}
}
