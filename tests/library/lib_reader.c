// SPDX-License-Identifier: GPL-2.0
/* Files that are only asked. */
#include "common.h"

static void check_like(struct kbloom *file, struct kbloom *memory)
{
	struct kbloom_stats a = stats_of(file), b = stats_of(memory);

	CHECK(a.items == b.items && a.bits_set == b.bits_set && a.fpr == b.fpr && a.m == b.m &&
	      a.layers == b.layers && a.full == b.full && a.kind == b.kind);
}

TEST(answers_are_those_of_the_whole_file)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(sizings); i++) {
		struct kbloom *whole, *file;

		CONTEXT("%s", sizings[i]);
		make_file("f", sizings[i], 20000);
		whole = opened(kbloom_read(open("f", O_RDONLY)));
		file = opened(kbloom_open_file("f", 0));
		check_like(file, whole);
		EQUAL(together(file, KBLOOM_ASK, 19999, 2), 1);
		EQUAL(singly(file, KBLOOM_ASK, 0, 40000), 20000);
		kbloom_close(file);
		file = opened(kbloom_open_file("f", 0));
		EQUAL(together(file, KBLOOM_ASK, 0, 40000), 20000);
		kbloom_close(file);
		kbloom_close(whole);
	}
}

/* With one part in, a walk that leaves its bucket's part is likeliest to be caught out. */
TEST(a_first_question_finds_an_overflow_entry_in_another_part)
{
	uint64_t i;

	make_file("f", "n=2000 kind=fingerprint grow=0 seed=1", 2000);
	for (i = 0; i < 2000; i++) {
		struct kbloom *file = opened(kbloom_open_file("f", 0));

		EQUAL(singly(file, KBLOOM_ASK, i, 1), 1);
		kbloom_close(file);
	}
}

TEST(a_question_costs_what_it_touches)
{
	long before, memory;
	struct kbloom *file;

	if (access("/proc/self/io", F_OK)) {
		puts("this kernel does not count a process's reads");
		exit(77);
	}
	make_file("f", "m=256Mi k=16 seed=1", 100);
	memory = process_figure("status", "RssAnon:");
	before = process_figure("io", "rchar:");
	file = opened(kbloom_open_file("f", 0));
	EQUAL(stats_of(file).items, 100);
	EQUAL(singly(file, KBLOOM_ASK, 0, 5), 5);
	EQUAL(together(file, KBLOOM_ASK, 5, 5), 5);
	AT_MOST(process_figure("io", "rchar:") - before, 25 * PART);
	AT_MOST(process_figure("status", "RssAnon:") - memory, 4096);

	/* Its 8192 parts are read in far fewer calls. */
	before = process_figure("io", "syscr:");
	EQUAL(together(file, KBLOOM_ASK, 0, 20000), 100);
	AT_MOST(process_figure("io", "syscr:") - before, 1000);
	kbloom_close(file);
}

TEST(a_save_takes_little_memory)
{
	struct kbloom *file;
	long before;

	BY_CHILD(make_file("f", "m=512Mi k=8 seed=1", 100000));
	file = opened(kbloom_open_file("f", 0));
	before = process_figure("status", "VmHWM:");
	EQUAL(kbloom_save(file, "copy", 0), 0);
	/* In KiB, of the file's 64 MiB. */
	AT_MOST(process_figure("status", "VmHWM:") - before, 16000);
	kbloom_close(file);
	file = opened(kbloom_open_file("copy", 0));
	EQUAL(together(file, KBLOOM_ASK, 0, 100000), 100000);
	EQUAL(unchecked_in("copy"), 0);
	kbloom_close(file);
}

TEST(a_part_is_read_once)
{
	struct kbloom *file;

	make_file("f", "m=32M seed=1", 1000);
	file = opened(kbloom_open_file("f", 0));
	/* A look at the path takes a few, once in 10 ms. */
	AT_MOST(calls_in_asking(file, 1000), 100);
	kbloom_close(file);
}

TEST(damage_fails_only_the_questions_that_touch_it)
{
	long i, failed = 0, first = -1;
	struct kbloom *file;
	struct blob blob;
	size_t size;

	make_file("f", "m=2Mi k=8 seed=1", 6400);
	blob = file_bytes("f");
	memset(blob.data + 5 * PART, 0, PART);
	put_bytes("f", blob);
	file = opened(kbloom_open_file("f", 0));
	REFUSED(together(file, KBLOOM_ASK, 0, 6400), EBADMSG, "f: the snapshot is damaged");
	for (i = 0; i < 6400; i++) {
		int result = singly(file, KBLOOM_ASK, i, 1);

		CHECK(result == 1 || result == -EBADMSG);
		if (result < 0 && !failed++)
			first = i;
	}
	AS_EXPECTED(failed, 100, 0);
	EQUAL(together(file, KBLOOM_ASK, 0, first), first);
	NO_HANDLE(kbloom_to_bytes(file, &size), EBADMSG, "damaged");
	NO_HANDLE(kbloom_open_file("f", KBLOOM_WRITE), EBADMSG, "f: the snapshot is damaged");
	kbloom_close(file);
}

TEST(a_reader_changes_nothing_but_can_be_copied)
{
	struct kbloom *file, *memory = opened(kbloom_new(sizings[0]));
	struct blob blob;

	make_file("f", sizings[0], 100);
	file = opened(kbloom_open_file("f", 0));
	REFUSED(kbloom_claim(file, "a", 1), EBADF, "f is open for questions only");
	REFUSED(together(file, KBLOOM_ADD, 0, 0), EBADF, "questions only");
	REFUSED(kbloom_clear(file), EBADF, "questions only");
	REFUSED(kbloom_seal(file, true), EBADF, "questions only");
	REFUSED(kbloom_load(file, open("f", O_RDONLY)), EBADF, "questions only");
	REFUSED(kbloom_merge(file, memory, 0), EBADF, "questions only");
	EQUAL(kbloom_merge(memory, file, 0), 0);
	EQUAL(singly(memory, KBLOOM_ASK, 0, 200), 100);
	kbloom_close(file);

	file = opened(kbloom_open_file("f", 0));
	blob = bytes_of(file);
	CHECK(same(blob, file_bytes("f")));
	free(blob.data);
	kbloom_close(file);
	kbloom_close(memory);
}

TEST(what_is_no_snapshot_is_named)
{
	int fds = entries_in("/proc/self/fd");
	struct blob blob;

	NO_HANDLE(kbloom_open_file("nothing", 0), ENOENT, "cannot open nothing");
	NO_HANDLE(kbloom_open_file("nothing", KBLOOM_WRITE), ENOENT, "cannot open nothing");
	NO_HANDLE(kbloom_open_file(".", 0), EISDIR, "directory");
	NO_HANDLE(kbloom_open_file(".", KBLOOM_WRITE), EISDIR, "directory");
	NO_HANDLE(kbloom_open_file("/dev/null", 0), EINVAL, "a device");
	NO_HANDLE(kbloom_open_file("f", KBLOOM_FORCE), EINVAL, "flags");
	make_file("f", sizings[0], 1);
	blob = file_bytes("f");
	blob.data[blob.size - 1] ^= 1;
	put_bytes("f", blob);
	NO_HANDLE(kbloom_open_file("f", 0), EBADMSG, "its tail");
	EQUAL(truncate("f", blob.size + 1), 0);
	NO_HANDLE(kbloom_open_file("f", 0), EBADMSG, "after its end");
	EQUAL(truncate("f", 100), 0);
	NO_HANDLE(kbloom_open_file("f", 0), EBADMSG, "f: the snapshot is cut short");
	EQUAL(truncate("f", 0), 0);
	NO_HANDLE(kbloom_open_file("f", 0), EBADMSG, "f: the snapshot is cut short");
	EQUAL(entries_in("/proc/self/fd"), fds);
}

TEST(a_pipe_is_read_whole)
{
	struct kbloom *file;
	char path[32];

	make_file("f", sizings[0], 100);
	sprintf(path, "/proc/self/fd/%d", pipe_of(file_bytes("f")));
	file = opened(kbloom_open_file(path, 0));
	EQUAL(singly(file, KBLOOM_ASK, 0, 200), 100);
	kbloom_close(file);
}

TEST(version_1_is_checked_whole)
{
	struct kbloom *file;
	struct blob blob;
	char path[4096];

	snprintf(path, sizeof(path), "%s/tests/data/v1-grown.bloom", getenv("top") ?: "");
	blob = file_bytes(path);
	put_bytes("f", blob);
	EQUAL(kbloom_verify(open("f", O_RDONLY)), 1);
	file = opened(kbloom_open_file("f", 0));
	CHECK(stats_of(file).layers > 1 && stats_of(file).items);
	REFUSED(kbloom_add(file, "a", 1), EBADF, "questions only");
	kbloom_close(file);
	blob.data[blob.size / 2] ^= 1;
	put_bytes("f", blob);
	NO_HANDLE(kbloom_open_file("f", 0), EBADMSG, "damaged");
}
