// SPDX-License-Identifier: GPL-2.0
/* Readers that map a live filter: through the library, and by hand. */
#include <sched.h>
#include <sys/uio.h>

#include "harness.h"
#include "include/kbloom.h"

#define PAGE	((size_t)getpagesize())

static const char *const kinds[] = { "p=1e-9", "kind=fingerprint" };
static struct kbloom *reader;
static int fd;

static void begin(const char *words, const char *more)
{
	CONTEXT("%s %s", words, more);
	if (reader) {
		kbloom_close(reader);
		CHECK(!close(fd) && !rmmod());
	}
	fd = duplex(context);
	reader = kbloom_open("");
	CHECK(reader);
}

/* How many of these numbers the reader finds, one at a time. */
static uint64_t found(uint64_t first, uint64_t count)
{
	uint64_t hits = 0;

	for (; count--; first++) {
		int answer = kbloom_ask(reader, &first, sizeof(first));

		AT_MOST(0, answer);
		hits += answer;
	}
	return hits;
}

static struct bloom_layout layout(void)
{
	struct bloom_layout layout;

	EQUAL(ioctl(fd, BLOOM_IOC_LAYOUT, &layout), 0);
	return layout;
}

static uint8_t *map(int from, size_t size)
{
	uint8_t *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, from, 0);

	CHECK(bytes != MAP_FAILED);
	return bytes;
}

static bool all_zero(const uint8_t *bytes, size_t size)
{
	return !*bytes && !memcmp(bytes, bytes + 1, size - 1);
}

TEST(follows_every_change_without_asking_the_module)
{
	struct blob first;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(kinds); i++) {
		begin("n=100", kinds[i]);
		items(fd, '+', NULL, 0, 50);
		first = save(fd);
		EQUAL(found(0, 5000), 50);
		items(fd, '+', NULL, 0, 5000);
		AT_MOST(3, statistic("layers"));
		EQUAL(found(0, 10000), 5000);
		EQUAL(control(fd, BLOOM_IOC_CLEAR, "", ""), 0);
		EQUAL(found(0, 5000), 0);
		EQUAL(send_blob(fd, BLOOM_IOC_MERGE, "", first), 0);
		EQUAL(found(0, 5000), 50);
		items(fd, '+', NULL, 5000, 5000);
		BY_CHILD(EQUAL(send_blob(fd, BLOOM_IOC_LOAD, "", first), 0);
			 EQUAL(found(0, 10000), 50));
		EQUAL(found(0, 10000), 50);

		EQUAL(control(fd, BLOOM_IOC_SUSPEND, "", ""), 0);
		EQUAL(kbloom_ask(reader, "a", 1), -ENOMEDIUM);
		EQUAL(control(fd, BLOOM_IOC_RESUME, "", ""), 0);
		EQUAL(found(0, 100), 50);
		EQUAL(statistic("queries"), 0);
	}
	items(fd, '-', NULL, 0, 20);
	EQUAL(found(0, 100), 30);
}

static void keep_finding(_Atomic long *added, _Atomic long *rounds)
{
	while (++*rounds > 0) {
		long last = *added;

		EQUAL(found(last - 50, 50) + found(0, 50), 100);
		EQUAL(found(-100, 50), 0);
	}
}

TEST(gives_no_wrong_answer_during_growth_and_loads)
{
	_Atomic long *added = shared(2 * sizeof(*added)), *rounds = added + 1;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(kinds); i++) {
		begin("n=10", kinds[i]);
		items(fd, '+', NULL, 0, 100);
		*added = 100;
		*rounds = 0;
		EQUAL(found(0, 1), 1);
		IN_CHILD(keep_finding(added, rounds));
		IN_CHILD(keep_finding(added, rounds));
		while (*added < 30000) {
			long before = *rounds, more = *added / 4;

			items(fd, '+', NULL, *added, more);
			*added += more;
			EQUAL(send_blob(fd, BLOOM_IOC_LOAD, "", save(fd)), 0);
			while (*rounds == before && !waitpid(-1, NULL, WNOHANG))
				sched_yield();
			AT_MOST(before + 1, *rounds);
		}
		*rounds = -1000;
		reap_all();
	}
}

/* Each look is timed, so a slow guest makes fewer checks and no false ones. */
static void watch_a_window(void)
{
	double before = seconds(), after, now;
	uint64_t item;

	items(fd, '+', NULL, 0, 1);
	after = seconds();
	/* For the first epochs others are added. In the last, only the timer tells the reader. */
	for (item = 1; (now = seconds()) < after + 1.7; item++) {
		CHECK(found(0, 1) || seconds() > before + 1);
		if (now < after + 0.7) {
			items(fd, '+', NULL, item, 1);
			CHECK(found(item, 1) || seconds() > now + 1);
		}
		usleep(50000);
	}
	EQUAL(found(0, 1), 0);
}

TEST(forgets_as_its_window_moves_on)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(kinds); i++) {
		begin("n=1000 window=1s", kinds[i]);
		watch_a_window();
	}
}

TEST(is_not_misled_by_a_time_namespace)
{
	begin("n=1000 window=1s", kinds[0]);
	if (unshare(CLONE_NEWTIME))
		skip("this kernel has no time namespaces");
	EQUAL(try_write_file("/proc/self/timens_offsets", "boottime 100000 0"), 0);
	BY_CHILD(AT_MOST(100000, seconds()); watch_a_window());
}

TEST(shows_only_the_filters_own_bytes)
{
	struct bloom_layout told;
	struct blob saved;
	uint8_t *bytes;

	begin("m=1024 k=3", "");
	items(fd, '+', NULL, 0, 20);
	saved = save(fd);
	EQUAL(send_blob(fd, BLOOM_IOC_LOAD, "", saved), 0);
	told = layout();
	CHECK(told.count == 1 && told.size == 2 * PAGE && told.layers[0].offset == PAGE);
	bytes = map(fd, MIB);
	EQUAL(*(uint32_t *)bytes, told.generation);
	CHECK(all_zero(bytes + 4, PAGE - 4));
	CHECK(!memcmp(bytes + PAGE, saved.data + 8192, 128) && !all_zero(bytes + PAGE, 128));
	CHECK(all_zero(bytes + PAGE + 128, MIB - PAGE - 128));
}

TEST(never_shows_a_siphash_filter)
{
	struct bloom_layout told;
	struct blob secret;
	uint8_t *bytes;

	begin("n=100 hash=siphash", "");
	items(fd, '+', NULL, 0, 100);
	secret = save(fd);
	FAILS(ioctl(fd, BLOOM_IOC_LAYOUT, &told), EOPNOTSUPP);

	begin("n=100", "");
	items(fd, '+', NULL, 100, 100);
	bytes = map(fd, MIB);
	CHECK(!all_zero(bytes + PAGE, MIB - PAGE) && found(100, 1));
	EQUAL(send_blob(fd, BLOOM_IOC_LOAD, "", secret), 0);
	items(fd, '+', NULL, 0, 2000);
	CHECK(all_zero(bytes + PAGE, MIB - PAGE));
	EQUAL(found(0, 100), 100);
	EQUAL(statistic("queries"), 100);
}

TEST(needs_read_permission_and_gives_no_more)
{
	struct bloom_layout told;
	int memory, pipes[2];
	uint8_t *bytes;

	begin("n=100", "");
	FAILS(ioctl(device(O_WRONLY), BLOOM_IOC_LAYOUT, &told), EBADF);
	FAILS((long)mmap(NULL, PAGE, PROT_READ, MAP_SHARED, device(O_WRONLY), 0), EACCES);
	FAILS((long)mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, fd, 0), EACCES);
	FAILS((long)mmap(NULL, PAGE, PROT_WRITE, MAP_PRIVATE, fd, 0), EACCES);
	bytes = map(fd, 2 * PAGE);
	CHECK(all_zero(bytes + PAGE, PAGE));
	FAILS(mprotect(bytes, PAGE, PROT_READ | PROT_WRITE), EACCES);
	memory = open("/proc/self/mem", O_RDWR);
	FAILS(pwrite(memory, "x", 1, (uintptr_t)bytes + PAGE), EIO);
	/* A pipe would keep the page after the filter has let go of it. */
	EQUAL(pipe(pipes), 0);
	FAILS(vmsplice(pipes[1], &(struct iovec){ bytes + PAGE, PAGE }, 1, 0), EFAULT);
}

TEST(keeps_no_old_layer_by_any_node)
{
	struct blob small;
	struct stat node;
	uint8_t *bytes;
	size_t size;

	begin("n=100", "");
	small = save(fd);
	items(fd, '+', NULL, 0, 50000);
	size = layout().size;
	CHECK(!fstat(fd, &node) && !mknod("/dev/bloom.other", node.st_mode, node.st_rdev));
	bytes = map(open("/dev/bloom.other", O_RDONLY), size);
	CHECK(!all_zero(bytes + PAGE, PAGE) && !all_zero(bytes + 2 * PAGE, size - 2 * PAGE));
	BY_CHILD(EQUAL(send_blob(fd, BLOOM_IOC_LOAD, "", small), 0);
		 CHECK(all_zero(bytes + PAGE, size - PAGE)));
	CHECK(all_zero(bytes + PAGE, size - PAGE));
	EQUAL(statistic("used_bytes"), PAGE);
}

TEST(holds_its_filter_and_the_module)
{
	struct bloom_layout told;
	uint8_t *bytes;
	int named;

	fd = duplex("n=100");
	EQUAL(control(fd, BLOOM_IOC_CREATE, "named", "n=100 window=1s"), 0);
	named = open("/dev/bloom-named", O_RDONLY);
	EQUAL(ioctl(named, BLOOM_IOC_LAYOUT, &told), 0);
	bytes = map(named, told.size);
	close(named);
	FAILS(control(fd, BLOOM_IOC_REMOVE, "named", ""), EBUSY);
	close(fd);
	CHECK(rmmod() < 0 && all_zero(bytes + PAGE, told.size - PAGE));
	munmap(bytes, told.size);
	EQUAL(rmmod(), 0);
	/* The window's timer would fire by now, had it been left behind. */
	usleep(600000);
}
