// SPDX-License-Identifier: GPL-2.0
/* Each allocation and each user copy of each operation fails in turn. kmemleak then looks on. */
#include "harness.h"

static struct blob before, other;
static int fd, knob;

/* Make the @nth thing that can fail do so. Returns whether the last such order was carried out. */
static bool fail_at(int nth)
{
	int error = errno;
	char text[16] = "";

	/* Either of these may be the thing that fails. */
	while (pread(knob, text, sizeof(text) - 1, 0) < 0)
		*text = '1';
	while (dprintf(knob, "%d", nth) < 0)
		;
	errno = error;
	return *text == '0';
}

static void begin(const char *parameters)
{
	static const char *const settings[] = {
		"failslab/verbose", "failslab/ignore-gfp-wait", "fail_page_alloc/verbose",
		"fail_page_alloc/ignore-gfp-wait", "fail_page_alloc/ignore-gfp-highmem",
		"fail_page_alloc/min-order", "fail_usercopy/verbose",
	};
	size_t i;

	EQUAL(chdir("/sys/kernel/debug"), 0);
	for (i = 0; i < ARRAY_SIZE(settings); i++)
		EQUAL(try_write_file(settings[i], "0"), 0);
	knob = open("/proc/thread-self/fail-nth", O_RDWR);
	if (!parameters)
		return;
	insmod(parameters);
	fd = device(O_RDWR | O_NONBLOCK);
	items(fd, '+', NULL, 1000, 100);
	other = save(fd);
	EQUAL(control(fd, BLOOM_IOC_CLEAR, "", ""), 0);
	items(fd, '+', NULL, 0, 100);
	before = save(fd);
}

/* @operation returns a negative number if it failed. If it did not, @undo takes it back. */
static void fail_some(int (*operation)(void), void (*undo)(void), int nth, int stride)
{
	bool injected = true;
	int failures = 0;

	for (; injected; nth += stride) {
		int result;

		CONTEXT("fault %d", nth);
		fail_at(nth);
		result = operation();
		injected = fail_at(0);
		CHECK(injected || result >= 0 || errno == EFAULT);
		failures += result < 0;
		if (result >= 0 && undo)
			undo();
		FAILS(access("/sys/class/misc/bloom-new", F_OK), ENOENT);
		if (fd)
			CHECK(same(save(fd), before));
		else
			FAILS(access("/sys/class/misc/bloom", F_OK), ENOENT);
	}
	AT_MOST(1, failures);
}

static void fail_each(int (*operation)(void), void (*undo)(void))
{
	fail_some(operation, undo, 1, 1);
}

/* How many things that can fail @operation does. */
static int count_chances(int (*operation)(void))
{
	fail_at(1000000);
	EQUAL(operation(), 0);
	return 1000000 - read_number("/proc/thread-self/fail-nth");
}

static int load_module(void)
{
	static struct blob image;
	int file = image.data ? -1 : open("/bloom.ko", O_RDONLY);

	if (file >= 0) {
		image.data = malloc(16 * MIB);
		image.size = read(file, image.data, 16 * MIB);
	}
	return syscall(SYS_init_module, image.data, image.size, "n=1000 window=1h");
}

static void unload_module(void)
{
	EQUAL(rmmod(), 0);
}

static int create(void)
{
	return control(fd, BLOOM_IOC_CREATE, "new", "n=1000 window=1h");
}

static int create_fingerprints(void)
{
	return control(fd, BLOOM_IOC_CREATE, "new", "n=1000 kind=fingerprint");
}

static int create_from(void)
{
	return send_blob(fd, BLOOM_IOC_CREATE_FROM, "new", other);
}

static void remove_new(void)
{
	EQUAL(control(fd, BLOOM_IOC_REMOVE, "new", ""), 0);
}

/*
 * Loading is slow here, and most of it is the kernel's own work. The module's
 * comes last, and is that of a create. Of that, every $STRIDE-th fault is tried.
 */
TEST(into_init)
{
	int ours, all;

	begin("n=1000");
	ours = count_chances(create);
	CHECK(!close(fd) && !rmmod() && !load_module() && !rmmod());
	fd = 0;
	all = count_chances(load_module);
	unload_module();
	printf("the last %d of %d\n", 2 * ours, all);
	fail_some(load_module, unload_module, all - 2 * ours, atoi(getenv("STRIDE") ?: "17"));
}

TEST(into_create)
{
	begin("n=1000");
	fail_each(create, remove_new);
	fail_each(create_fingerprints, remove_new);
	fail_each(create_from, remove_new);
}

static int load(void)
{
	return send_blob(fd, BLOOM_IOC_LOAD, "", other);
}

static int merge(void)
{
	return send_blob(fd, BLOOM_IOC_MERGE, "", other);
}

static int clear(void)
{
	return control(fd, BLOOM_IOC_CLEAR, "", "");
}

static int save_and_compare(void)
{
	struct blob blob;

	return try_save(fd, &blob) ?: (CHECK(same(blob, before)), 0);
}

static void restore(void)
{
	CHECK(!same(save(fd), before));
	EQUAL(send_blob(fd, BLOOM_IOC_LOAD, "", before), 0);
}

TEST(into_snapshots_and_clear)
{
	begin("n=1000");
	fail_each(load, restore);
	fail_each(merge, restore);
	fail_each(clear, restore);
	fail_each(save_and_compare, NULL);
}

TEST(into_a_merge_of_fingerprints)
{
	begin("n=1000 kind=fingerprint");
	fail_each(merge, restore);
}

static int ask_then_cat(void)
{
	int file = open("/dev/bloom", O_WRONLY), done = file < 0 ? -1 : put(file, "?a\n?b");
	char text[8];

	close(file);
	file = open("/dev/bloom", O_RDONLY);
	done = read(file, text, sizeof(text)) < 4 ? -1 : done;
	close(file);
	return done;
}

static int get_layout_and_statistics(void)
{
	struct bloom_layout layout;
	struct bloom_stats stats;

	return ioctl(fd, BLOOM_IOC_LAYOUT, &layout) ?: ioctl(fd, BLOOM_IOC_STATS, &stats);
}

static int map_and_read(void)
{
	uint8_t *bytes = mmap(NULL, MIB, PROT_READ, MAP_SHARED, fd, 0);

	if (bytes == MAP_FAILED)
		return -1;
	CHECK(!memcmp(bytes + 4096, before.data + 2 * 4096, 1024));
	return munmap(bytes, MIB);
}

TEST(into_questions)
{
	begin("n=1000");
	fail_each(ask_then_cat, NULL);
	fail_each(get_layout_and_statistics, NULL);
	fail_each(map_and_read, NULL);
}

TEST(into_a_shared_file)
{
	/* Empty lines make the write need memory for a batch. A copy that fails is tried again. */
	char *text = memcpy(repeat("\n", 200), "?c", 2);
	bool injected = true;
	int nth, failures = 0;

	begin("n=1000");
	PUT(fd, "+a\n+c\n");
	for (nth = 1; injected; nth++) {
		int file = device(O_RDWR | O_NONBLOCK);
		ssize_t done;

		CONTEXT("fault %d", nth);
		BY_CHILD(PUT(file, "?a\n?b\n"));
		fail_at(nth);
		done = put(file, text);
		injected = fail_at(0);
		failures += done < 0;
		CHECK(done == 200 || errno == ENOMEM || errno == EFAULT);
		if (done < 0)
			PUT(file, "?c\n");
		BY_CHILD(GOT(file, "1\n0\n1\n"));
		close(file);
	}
	AT_MOST(1, failures);
}

/* Whatever fails, a write counts the lines that it did, and each of those has its answer. */
static void fail_claims(const char *parameters)
{
	static char text[5000 * 7 + 1], answers[5000 * 2];
	bool injected = true;
	int nth, i, cut = 0;

	begin(parameters);
	for (i = 0; i < 5000; i++)
		sprintf(text + 7 * i, "@%05d\n", i);
	for (nth = 1; injected; nth++) {
		int file = device(O_RDWR | O_NONBLOCK);
		ssize_t done;

		CONTEXT("fault %d", nth);
		fail_at(nth);
		done = put(file, text);
		injected = fail_at(0);
		CHECK(done > 0 || errno == ENOMEM || errno == EFAULT);
		done = done < 0 ? 0 : done / 7;
		cut += done < 5000;
		/* An allocation that failed once says nothing about the next. */
		EQUAL(statistic("full"), 0);
		EQUAL(read(file, answers, sizeof(answers)), done * 2 ?: -1);
		CHECK(!memchr(answers, '1', done * 2));
		EQUAL(items(fd, '?', "%05lu", 0, 5000), done);
		EQUAL(items(fd, '@', "%05lu", 0, 5000), done);
		close(file);
		restore();
	}
	AT_MOST(1, cut);
}

TEST(into_claims_and_growth)
{
	fail_claims("n=1000 p=1e-9");
}

TEST(into_claims_and_growth_of_fingerprints)
{
	fail_claims("n=1000 kind=fingerprint");
}
