// SPDX-License-Identifier: GPL-2.0
/* Live filters. These tests load the module, so they run in guests alone. */
#include <stdatomic.h>
#include <sys/mount.h>
#include <sys/sysmacros.h>

#include "common.h"

static struct kbloom *live(const char *name, const char *words)
{
	if (access("/sys/module/bloom", F_OK))
		insmod("");
	EQUAL(kbloom_create(name, words), 0);
	return opened(kbloom_open(name));
}

static void remove_live(struct kbloom *filter, const char *name)
{
	kbloom_close(filter);
	EQUAL(kbloom_remove(name), 0);
}

static int mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];
	int count = 0;

	while (fgets(line, sizeof(line), maps))
		count += !!strstr(line, "bloom");
	fclose(maps);
	return count;
}

TEST(batches_agree_with_single_items)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(sizings); i++) {
		struct kbloom *filter = live("a", sizings[i]);

		CONTEXT("%s", sizings[i]);
		check_batches(filter);
		remove_live(filter, "a");
	}
}

static struct kbloom *live_anew(const char *words)
{
	kbloom_remove("a");
	return live("a", words);
}

TEST(batches_agree_with_the_reference)
{
	check_reference(live_anew);
}

static struct kbloom *live_from(struct blob snapshot)
{
	int fd = pipe_of(snapshot);

	kbloom_remove("a");
	EQUAL(kbloom_create_from("a", fd), 0);
	close(fd);
	return opened(kbloom_open("a"));
}

TEST(batches_agree_with_the_static_reference)
{
	insmod("");
	check_static_reference(live_from);
}

TEST(a_static_filter_is_mapped_and_takes_no_change)
{
	struct kbloom *filter;
	struct blob built;

	insmod("");
	built = bytes_of(built_from("p=1e-9 seed=1", 5000));
	filter = live_from(built);
	EQUAL(calls_in_asking(filter, 5000), 0);
	EQUAL(singly(filter, KBLOOM_ASK, 5000, 5000), 0);
	check_takes_no_change(filter);
	CHECK(same(bytes_of(filter), built));
	REFUSED(kbloom_create("b", "kind=static p=0.01"), EINVAL, "build");
}

TEST(a_signal_does_not_stop_a_batch)
{
	struct kbloom *filter = live("a", "n=1M p=1e-9 seed=1");
	struct kbloom_batch batch = {
		.op = KBLOOM_ASK, .separator = '\n', .text = repeat("no\nyes\nno\n", 300000),
		.size = 3000000, .answers = malloc(900000 / 8), .answers_size = 900000 / 8,
	};
	size_t i;

	EQUAL(kbloom_add(filter, "yes", 3), 0);
	interrupt_in(2000);
	EQUAL(kbloom_run(filter, &batch), 0);
	interrupt_in(0);
	CHECK(batch.done == 900000 && stats_of(filter).queries == 900000);
	for (i = 0; i < batch.done; i++)
		CHECK((batch.answers[i / 8] >> i % 8 & 1) == (i % 3 == 1));
}

/* Items of 21 bytes fill the library's buffer in the middle of a byte of answers. */
TEST(answers_line_up_over_many_calls)
{
	enum { COUNT = 100000, SIZE = 21 };
	static struct kbloom_item array[COUNT];
	static uint32_t offsets[COUNT + 1];
	static char data[COUNT * SIZE + 1];
	static uint8_t answers[2][COUNT / 8];
	struct kbloom_column column = { data, COUNT * SIZE, offsets, NULL, COUNT };
	struct kbloom *filter = live("a", "n=1M p=1e-9 seed=1");
	size_t i, done;

	for (i = 0; i < COUNT; i++) {
		sprintf(data + i * SIZE, "%*zu", SIZE, i % 3 ? i : 0);
		array[i] = (struct kbloom_item){ data + i * SIZE, SIZE };
		offsets[i + 1] = (i + 1) * SIZE;
	}
	EQUAL(kbloom_add(filter, data, SIZE), 0);
	memset(answers, 0xff, sizeof(answers));
	interrupt_in(500);
	EQUAL(kbloom_run_items(filter, KBLOOM_ASK, array, COUNT, answers[0], &done), 0);
	EQUAL(kbloom_run_column(filter, KBLOOM_CLAIM, &column, answers[1], &done), 0);
	interrupt_in(0);
	EQUAL(stats_of(filter).queries, 2 * COUNT);
	for (i = 0; i < COUNT; i++)
		EQUAL(answers[0][i / 8] >> i % 8 & 1, !(i % 3));
	CHECK(!memcmp(answers[0], answers[1], sizeof(answers[0])));
}

TEST(a_question_makes_no_system_call)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(sizings); i++) {
		struct kbloom *filter = live("a", sizings[i]);
		bool secret = strstr(sizings[i], "siphash");

		CONTEXT("%s", sizings[i]);
		EQUAL(together(filter, KBLOOM_ADD, 0, 2000), 0);
		/* A batch needs only the first page, which tells that the fold is the same. */
		EQUAL(mappings(), 1);
		EQUAL(singly(filter, KBLOOM_ASK, 1000, 2000), 1000);
		EQUAL(stats_of(filter).queries, secret ? 2000 : 0);
		EQUAL(calls_in_asking(filter, 200), secret ? 200 : 0);
		remove_live(filter, "a");
	}
	EQUAL(mappings(), 0);
}

static void load_file(struct kbloom *filter, const char *path)
{
	int fd = open(path, O_RDONLY);

	EQUAL(kbloom_load(filter, fd), 0);
	close(fd);
}

TEST(the_mapping_follows_every_change)
{
	struct kbloom *filter = live("a", sizings[1]);
	uint64_t i;

	for (i = 0; i < 5000; i += 100)
		CHECK(!together(filter, KBLOOM_ADD, i, 100) &&
		      singly(filter, KBLOOM_ASK, i, 200) == 100);
	CHECK(stats_of(filter).layers > 2 && singly(filter, KBLOOM_ASK, 0, 5000) == 5000);
	CHECK(!kbloom_clear(filter) && !singly(filter, KBLOOM_ASK, 0, 5000));
	for (i = 0; i < ARRAY_SIZE(sizings); i++) {
		make_file("f", sizings[i], 1000 + i);
		load_file(filter, "f");
		EQUAL(singly(filter, KBLOOM_ASK, 0, 2000), 1000 + i);
	}
	EQUAL(kbloom_suspend(filter, 0), 0);
	REFUSED(kbloom_ask(filter, "a", 1), ENOMEDIUM, "suspended");
	EQUAL(kbloom_resume(filter), 0);
	EQUAL(calls_in_asking(filter, 100), 0);
	EQUAL(kbloom_suspend(filter, KBLOOM_DISCARD), 0);
	REFUSED(kbloom_ask(filter, "a", 1), ENOMEDIUM, "suspended");
	load_file(filter, "f");
	EQUAL(calls_in_asking(filter, 100), 0);
}

TEST(the_mapping_follows_a_resize)
{
	struct kbloom *filter = live("a", sizings[0]);

	CHECK(!together(filter, KBLOOM_ADD, 0, 10) && singly(filter, KBLOOM_ASK, 0, 20) == 10);
	REFUSED(kbloom_resize(filter, "n=x"), EINVAL, "n=x");
	EQUAL(kbloom_resize(filter, "n=77 p=1e-9"), 0);
	EQUAL(stats_of(filter).first_n, 77);
	CHECK(!together(filter, KBLOOM_ADD, 15, 5) && singly(filter, KBLOOM_ASK, 0, 20) == 5);
	REFUSED(kbloom_resize(opened(kbloom_new("")), ""), EOPNOTSUPP, "for live filters");
}

TEST(a_mapped_window_forgets)
{
	struct kbloom *filter = live("a", "n=1000 p=1e-9 window=1s");
	int tries = 0;

	CHECK(!kbloom_add(filter, "a", 1) && kbloom_ask(filter, "a", 1) == 1);
	while (kbloom_ask(filter, "a", 1) && tries++ < 3000)
		usleep(10000);
	EQUAL(kbloom_ask(filter, "a", 1), 0);
	EQUAL(stats_of(filter).queries, 0);
}

/* Each item is asked for while later ones are added, and so across the window's epochs. */
TEST(a_mapped_window_keeps_what_is_young)
{
	struct kbloom *filter = live("a", "n=10k p=1e-9 window=1s");
	double end = seconds() + 2;
	uint64_t i, judged = 0;

	for (i = 1; seconds() < end; i++) {
		double added = seconds();
		int answer;

		EQUAL(singly(filter, KBLOOM_ADD, i, 1), 0);
		do {
			EQUAL(singly(filter, KBLOOM_ADD, 0, 1), 0);
			answer = singly(filter, KBLOOM_ASK, i, 1);
		} while (answer == 1 && seconds() < added + 0.3);
		/* A guest that was held up for a whole window proves nothing. */
		CHECK(answer == 1 || (!answer && seconds() > added + 1));
		judged += answer;
	}
	CHECK(judged > 0);
}

/* The writer counts an item only once its add has returned. */
static void add_and_count(struct kbloom *filter, uint64_t all, atomic_ulong *added)
{
	for (; *added < all; *added += 100)
		EQUAL(together(filter, KBLOOM_ADD, *added, 100), 0);
}

TEST(a_mapped_reader_misses_nothing_while_it_grows)
{
	atomic_ulong *added = shared(sizeof(*added));
	uint64_t seen, all = 30000;
	size_t sizing;

	for (sizing = 1; sizing < ARRAY_SIZE(sizings); sizing += 4) {
		struct kbloom *filter = live("a", sizings[sizing]);

		CONTEXT("%s", sizings[sizing]);
		*added = 0;
		EQUAL(singly(filter, KBLOOM_ASK, 0, 1), 0);
		IN_CHILD(add_and_count(filter, all, added));
		do {
			seen = *added;
			if (seen)
				CHECK(singly(filter, KBLOOM_ASK, seen - 100, 100) == 100 &&
				      singly(filter, KBLOOM_ASK, 0, 10) == 10);
			sched_yield();
		} while (seen < all);
		reap_all();
		CHECK(stats_of(filter).layers > 3);
		remove_live(filter, "a");
	}
}

TEST(a_mapping_holds_the_filter_and_the_module)
{
	struct kbloom *filter = live("a", sizings[0]);

	EQUAL(together(filter, KBLOOM_ADD, 0, 10), 0);
	EQUAL(singly(filter, KBLOOM_ASK, 0, 20), 10);
	BY_CHILD(kbloom_close(filter); REFUSED(kbloom_remove("a"), EBUSY, "a"));
	CHECK(rmmod() < 0);
	EQUAL(singly(filter, KBLOOM_ASK, 0, 20), 10);
	remove_live(filter, "a");
	NO_HANDLE(kbloom_open("a"), ENOENT, "no filter named a");
	EQUAL(rmmod(), 0);
}

static atomic_bool stop;

static void *ask_for_ever(void *filter)
{
	while (!stop) {
		EQUAL(singly(filter, KBLOOM_ASK, 0, 200), 100);
		sched_yield();
	}
	return NULL;
}

TEST(threads_get_right_answers_while_it_is_replaced)
{
	struct kbloom *filter = live("a", "");
	char path[] = "0";
	pthread_t threads[3];
	size_t i;

	for (i = 0; i < ARRAY_SIZE(sizings); i++, ++*path)
		make_file(path, sizings[i], 100);
	load_file(filter, "0");
	for (i = 0; i < ARRAY_SIZE(threads); i++)
		threads[i] = start(ask_for_ever, filter);
	for (i = 0; i < 60; i++) {
		*path = '0' + i % ARRAY_SIZE(sizings);
		load_file(filter, path);
		EQUAL(together(filter, KBLOOM_ADD, 1000, 3000), 0);
		if (i % 7 == 0)
			IN_CHILD(alarm(60); EQUAL(singly(filter, KBLOOM_ASK, 0, 200), 100));
		reap_all();
	}
	stop = true;
	for (i = 0; i < ARRAY_SIZE(threads); i++)
		finish(threads[i]);
	/* One is kept for each larger size that it has met. */
	AT_MOST(mappings(), 1 + ARRAY_SIZE(sizings));
}

static void use_with_mode(mode_t mode)
{
	struct kbloom *filter;

	EQUAL(chmod("/dev/bloom-a", mode), 0);
	become(NOBODY);
	if (!(mode & 0007)) {
		NO_HANDLE(kbloom_open("a"), EACCES, "no permission to read /dev/bloom-a");
		return;
	}
	filter = opened(kbloom_open("a"));
	EQUAL(singly(filter, KBLOOM_ASK, 0, 20), 10);
	EQUAL(together(filter, KBLOOM_ASK, 0, 20), 10);
	EQUAL(stats_of(filter).items, 10);
	REFUSED(kbloom_clear(filter), EPERM, "root");
	REFUSED(kbloom_set_owner(filter, NOBODY), EPERM, "root");
	if (mode & 0002)
		EQUAL(singly(filter, KBLOOM_CLAIM, 0, 10), 10);
	else
		REFUSED(kbloom_add(filter, "a", 1), EBADF, "no permission to write to /dev/bloom-a");
}

TEST(a_handle_has_the_access_that_its_node_allows)
{
	struct kbloom *filter = live("a", sizings[0]);
	mode_t mode;

	EQUAL(together(filter, KBLOOM_ADD, 0, 10), 0);
	for (mode = 0600; mode <= 0606; mode += 2) {
		CONTEXT("mode %o", mode);
		IN_CHILD(use_with_mode(mode));
		reap_all();
	}
	REFUSED(kbloom_set_owner(filter, 1LL << 32), EINVAL, "not a user");
	EQUAL(kbloom_set_owner(filter, NOBODY), 0);
	EQUAL(stats_of(filter).owner, NOBODY);
	IN_CHILD(become(NOBODY); EQUAL(kbloom_clear(opened(kbloom_open("a"))), 0));
	reap_all();
	CHECK(!kbloom_set_owner(filter, -1) && stats_of(filter).owner == -1);
}

TEST(what_is_missing_is_named)
{
	struct kbloom_stats stats;
	char advice[64];
	dev_t number;

	NO_HANDLE(kbloom_open(""), ENOENT, "modprobe bloom");
	REFUSED(kbloom_list(&stats, 1), ENOENT, "modprobe bloom");
	REFUSED(kbloom_create("a", ""), ENOENT, "modprobe bloom");
	kbloom_close(live("a", ""));
	NO_HANDLE(kbloom_open("b"), ENOENT, "no filter named b");
	NO_HANDLE(kbloom_open("No"), EINVAL, "not a name");
	NO_HANDLE(kbloom_open("/dev/null"), ENODEV, "not a live filter's node");
	NO_HANDLE(kbloom_open_file("/dev/bloom", 0), EINVAL, "a device");
	REFUSED(kbloom_create("a", ""), EEXIST, "a");
	REFUSED(kbloom_create("b", "n=x"), EINVAL, "n=x");
	REFUSED(kbloom_create("b", repeat("n=1 ", 100)), EINVAL, "longer than");

	number = inode_of("/dev/bloom-a").st_rdev;
	EQUAL(unlink("/dev/bloom-a"), 0);
	sprintf(advice, "mknod -m 600 /dev/bloom-a c %u %u'", major(number), minor(number));
	NO_HANDLE(kbloom_open("a"), ENOENT, advice);
	close(creat("/dev/bloom-a", 0600));
	NO_HANDLE(kbloom_open("a"), ENOENT, "is a plain file");
	EQUAL(mknod("/dev/bloom-c", S_IFCHR | 0600, inode_of("/dev/null").st_rdev), 0);
	NO_HANDLE(kbloom_open("c"), ENOENT, "another driver's device");

	/* As in a container: a node by another name, and no sysfs. */
	EQUAL(mknod("/dev/bloom-d", S_IFCHR | 0600, number), 0);
	CHECK(!strcmp(stats_of(opened(kbloom_open("/dev/bloom-d"))).name, "a"));
	CHECK(!chroot("/dev") && !strcmp(stats_of(opened(kbloom_open("/bloom-d"))).name, "a"));
}

static void look_from_a_container(void)
{
	struct kbloom_stats stats;

	EQUAL(chroot("/dev"), 0);
	NO_HANDLE(kbloom_open("/bloom.kept"), ENOENT, "behind /bloom.kept is gone");
	NO_HANDLE(kbloom_open("a"), ENOENT, "there is no /dev/bloom-a, and no /sys");
	REFUSED(kbloom_list(&stats, 1), ENOENT, "no /sys");
}

TEST(a_removed_filter_is_not_taken_for_a_missing_module)
{
	kbloom_close(live("a", ""));
	EQUAL(mknod("/dev/bloom.kept", S_IFCHR | 0600, inode_of("/dev/bloom-a").st_rdev), 0);
	EQUAL(kbloom_remove("a"), 0);
	BY_CHILD(look_from_a_container());
	EQUAL(rename("/dev/bloom.kept", "/dev/bloom-a"), 0);
	NO_HANDLE(kbloom_open("a"), ENOENT, "behind /dev/bloom-a is gone");
}

TEST(the_list_agrees_with_each_filter)
{
	static struct kbloom_stats all[KBLOOM_MAX_FILTERS];
	struct kbloom *b = live("b", sizings[5]), *a = live("a", sizings[3]);
	struct kbloom *filters[] = { opened(kbloom_open("")), a, b };
	size_t i;

	CHECK(!together(b, KBLOOM_CLAIM, 0, 2000) && !together(b, KBLOOM_DELETE, 0, 5));
	CHECK(!kbloom_seal(a, true) && !kbloom_suspend(a, 0) && !kbloom_set_owner(a, NOBODY));
	become(NOBODY + 1);
	EQUAL(kbloom_list(all, 2), 2);
	EQUAL(kbloom_list(all, KBLOOM_MAX_FILTERS), 3);
	for (i = 0; i < 3; i++) {
		struct kbloom_stats one = stats_of(filters[i]);
		size_t at;

		for (at = 0; at < sizeof(one); at++) {
			CONTEXT("filter %zu, byte %zu", i, at);
			EQUAL(((char *)&one)[at], ((char *)&all[i])[at]);
		}
	}
	CHECK(!strcmp(all[2].name, "b") && all[2].live && all[2].deletes == 5);
}

TEST(snapshots_move_between_all_sorts)
{
	struct kbloom *a = live("a", sizings[0]), *b, *memory = opened(kbloom_new(sizings[0]));
	struct blob blob;

	CHECK(!together(a, KBLOOM_ADD, 0, 100) && !together(memory, KBLOOM_ADD, 100, 100));
	CHECK(!kbloom_save(a, "f", 0) && !kbloom_create_from("b", open("f", O_RDONLY)));
	b = opened(kbloom_open("b"));
	CHECK(!kbloom_merge(b, memory, 0) && !kbloom_merge(a, b, 0) && !kbloom_merge(a, a, 0));
	CHECK(!kbloom_merge(memory, a, 0) && singly(memory, KBLOOM_ASK, 0, 300) == 200);
	CHECK(same(bytes_of(a), bytes_of(memory)));
	REFUSED(kbloom_merge(a, opened(kbloom_new("")), 0), EINVAL, "same sizing");
	REFUSED(kbloom_remove("b"), EBUSY, "b");

	blob = file_bytes("f");
	CHECK(!kbloom_load(b, pipe_of(blob)) && singly(b, KBLOOM_ASK, 0, 300) == 100);
	blob.data[2 * PART] ^= 1;
	put_bytes("f", blob);
	REFUSED(kbloom_load(a, open("f", O_RDONLY)), EBADMSG, "damaged");
	REFUSED(kbloom_merge(a, opened(kbloom_open_file("f", 0)), 0), EBADMSG, "f: the snapshot");
	REFUSED(kbloom_load(a, pipe_of((struct blob){ (uint8_t *)"hello", 5 })), EBADMSG, "not a");
	REFUSED(kbloom_load(a, open(".", O_RDONLY)), EISDIR, "cannot read");
	EQUAL(singly(a, KBLOOM_ASK, 0, 300), 200);
}

TEST(a_full_disk_leaves_the_old_file)
{
	struct kbloom *file, *filter = live("a", sizings[0]);
	struct stat inode;

	CHECK(!mkdir("small", 0700) && !mount("none", "small", "tmpfs", 0, "size=160k"));
	EQUAL(kbloom_save(filter, "small/f", 0), 0);
	EQUAL(kbloom_add(filter, "a", 1), 0);
	REFUSED(kbloom_save(filter, "small/f", 0), ENOSPC, "cannot write to small/f");
	CHECK(entries_in("small") == 1 && version_of("small/f") == FORMAT_VERSION);

	/* A commit can be tried again once there is room. */
	CHECK(!chown("small/f", NOBODY, NOBODY) && !chmod("small/f", 0640));
	EQUAL(symlink("small/f", "link"), 0);
	file = opened(kbloom_open_file("link", KBLOOM_WRITE));
	EQUAL(singly(file, KBLOOM_ADD, 0, 10), 0);
	REFUSED(kbloom_commit(file), ENOSPC, "cannot write to link");
	EQUAL(singly(opened(kbloom_open_file("link", 0)), KBLOOM_ASK, 0, 10), 0);
	EQUAL(mount("none", "small", "tmpfs", MS_REMOUNT, "size=1m"), 0);
	EQUAL(kbloom_commit(file), 0);
	EQUAL(singly(opened(kbloom_open_file("link", 0)), KBLOOM_ASK, 0, 10), 10);
	inode = inode_of("small/f");
	CHECK(inode.st_uid == NOBODY && inode.st_gid == NOBODY && (inode.st_mode & 07777) == 0640);
	CHECK(S_ISLNK(inode_of("link").st_mode) && entries_in("small") == 1);
	EQUAL(umount2("small", MNT_DETACH), 0);
}

TEST(every_call_folds_and_the_device_does_not)
{
	struct kbloom *filter = live("a", "n=1k kind=fingerprint fold=unicode");
	struct kbloom_stats stats;
	int fd = open("/dev/bloom-a", O_RDWR);

	check_folding(filter);
	PUT(fd, "?Cy\n?cy\n");
	GOT(fd, "0\n1\n");
	CHECK(!kbloom_find("a", &stats) && !strcmp(stats.fold, "unicode"));
	REFUSED(kbloom_set_fold(filter, KBLOOM_FOLD_LOWER), EOPNOTSUPP, "is live");
	check_folding(live("b", "n=1k kind=fingerprint fold=unicode hash=siphash"));
}

TEST(a_handle_follows_the_fold_of_a_load)
{
	struct kbloom *filter = live("a", "n=1k p=1e-9"), *other = opened(kbloom_open("a"));

	CHECK(!kbloom_add(filter, "A", 1) && !kbloom_ask(filter, "a", 1));
	make_file("lower", "n=1k p=1e-9 fold=lower", 100);
	EQUAL(kbloom_load(other, open("lower", O_RDONLY)), 0);
	CHECK(!kbloom_add(filter, "\377B", 2) && kbloom_ask(filter, "\377b", 2) == 1);
	EQUAL(calls_in_asking(filter, 100), 0);

	/* One who may only write cannot map the filter, and still folds. */
	EQUAL(chmod("/dev/bloom-a", 0602), 0);
	BY_CHILD(become(NOBODY); EQUAL(kbloom_add(opened(kbloom_open("a")), "\377C", 2), 0);
		 REFUSED(kbloom_set_checkpoint(filter, 1), EPERM, "checkpoint"));
	EQUAL(kbloom_ask(filter, "\377c", 2), 1);

	EQUAL(kbloom_resize(other, "n=1k p=1e-9"), 0);
	CHECK(!kbloom_add(filter, "D", 1) && !kbloom_ask(filter, "d", 1));
}
