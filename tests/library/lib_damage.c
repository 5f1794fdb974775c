// SPDX-License-Identifier: GPL-2.0
/* A file that is damaged or overwritten gives errors, and never a wrong "no". */
#include <stdatomic.h>

#include "common.h"

#define ITEMS	90000
#define SIZING	"kind=fingerprint n=100k grow=0 seed=1"

/* In a file of one layer. */
static off_t offset_of_sums(const char *path)
{
	struct kbloom *file = opened(kbloom_open_file(path, 0));
	uint64_t parts = (stats_of(file).m / 8 + PART - 1) / PART;

	kbloom_close(file);
	return FIRST_PART + parts * PART;
}

/* Wipe the last two parts and all sums, as a disk that has lost an extent does. */
static void wipe_end(const char *path)
{
	static const uint8_t zeros[3 * PART];
	off_t start = offset_of_sums(path) - 2 * PART;
	int fd = open(path, O_WRONLY);

	EQUAL(pwrite(fd, zeros, sizeof(zeros), start), sizeof(zeros));
	close(fd);
}

static void check_is_damaged(const char *path)
{
	struct kbloom *file = kbloom_open_file(path, 0);

	if (file)
		EQUAL(kbloom_save(file, "saved", 0), -EBADMSG);
	kbloom_close(file);
	EQUAL(found_in(path, 0, ITEMS), -EBADMSG);
	EQUAL(version_of(path), -EBADMSG);
}

/* It may be refused, or miss the damage. */
static void let_a_writer_try(const char *path, uint64_t items)
{
	struct kbloom *file = kbloom_open_file(path, KBLOOM_SHARED);
	long err;

	if (!file) {
		EQUAL(errno, EBADMSG);
		return;
	}
	err = kbloom_begin_turn(file, 0, NULL) ?: together(file, KBLOOM_ADD, 0, items);
	CHECK(!err || err == -EBADMSG);
	kbloom_close(file);
}

static void check_stays_damaged(const char *path)
{
	static const uint64_t batches[] = { 0, 1, ITEMS };

	check_is_damaged(path);
	for (size_t i = 0; i < ARRAY_SIZE(batches); i++) {
		CONTEXT("after a writer of %d items", (int)batches[i]);
		let_a_writer_try(path, batches[i]);
		check_is_damaged(path);
	}
}

TEST(zeros_are_damage_at_rest)
{
	make_file("f", SIZING, ITEMS);
	wipe_end("f");
	check_stays_damaged("f");
}

TEST(zeros_are_damage_in_use)
{
	struct kbloom *writer;

	make_file("f", SIZING, ITEMS);
	writer = share("f");
	EQUAL(singly(writer, KBLOOM_ADD, ITEMS, 1), 0);
	wipe_end("f");
	check_is_damaged("f");
	kbloom_close(writer);
	check_stays_damaged("f");
}

TEST(zeros_are_damage_after_a_kill)
{
	make_file("f", SIZING, ITEMS);
	add_and_die("f", ITEMS, 1);
	wipe_end("f");
	check_stays_damaged("f");
}

/* A copy of a file in use cannot be told from what a power cut leaves. */
TEST(zeros_are_damage_after_a_power_cut)
{
	make_file("f", SIZING, ITEMS);
	add_and_die("f", ITEMS, 1);
	put_bytes("copy", file_bytes("f"));
	wipe_end("copy");
	check_stays_damaged("copy");
}

#define KILLED_ITEMS	2000

/* Make "f" by a writer that is killed after long work, and damage a part that it left alone. */
static void damage_after_a_kill(void)
{
	static const uint8_t zeros[PART];
	off_t part = FIRST_PART;
	struct blob bytes;

	make_file("f", "kind=fingerprint n=3M seed=1", 0);
	add_and_die("f", 0, KILLED_ITEMS);
	bytes = file_bytes("f");
	while (memcmp(bytes.data + part, zeros, PART))
		part += PART;
	CHECK(part < offset_of_sums("f"));
	flip("f", part);
}

TEST(a_wrong_sum_is_damage_after_a_kill)
{
	damage_after_a_kill();
	check_stays_damaged("f");
}

TEST(a_wrong_sum_passes_after_a_power_cut)
{
	damage_after_a_kill();
	put_bytes("copy", file_bytes("f"));
	EQUAL(version_of("copy"), FORMAT_VERSION);
	EQUAL(found_in("copy", 0, ITEMS), KILLED_ITEMS);
	add_and_close("copy", KILLED_ITEMS, 1);
	EQUAL(unchecked_in("copy"), 0);
}

#define ASKERS		4
#define COPIES		3000
#define COPIED_ITEMS	4000

static atomic_bool copies_are_done;

static void *ask_throughout(void *file)
{
	for (uint64_t item = 0; !copies_are_done; item = (item + 1) % COPIED_ITEMS) {
		long one = singly(file, KBLOOM_ASK, item, 1);
		long all = together(file, KBLOOM_ASK, 0, COPIED_ITEMS);

		if (one >= 0)
			EQUAL(one, 1);
		if (all >= 0)
			EQUAL(all, COPIED_ITEMS);
	}
	return NULL;
}

/* Hold a thread up wherever it is, so that the file changes in the middle of its question. */
static void stall(int signal)
{
	int saved = errno;

	nanosleep(&(struct timespec){ .tv_nsec = 20000 }, NULL);
	errno = saved;
}

TEST(a_copy_of_the_same_bytes_over_it_gives_errors_or_right_answers)
{
	pthread_t askers[ASKERS];
	struct kbloom *file;
	struct blob bytes;

	fail_after(60);
	avoid_the_disk();
	signal(SIGUSR1, stall);
	make_file("f", "kind=fingerprint n=5000 seed=1", COPIED_ITEMS);
	bytes = file_bytes("f");
	file = opened(kbloom_open_file("f", 0));
	for (int i = 0; i < ASKERS; i++)
		askers[i] = start(ask_throughout, file);
	for (int i = 0; i < COPIES; i++) {
		pthread_kill(askers[i % ASKERS], SIGUSR1);
		put_bytes("f", bytes);
		usleep(random() % 20);
	}
	copies_are_done = true;
	for (int i = 0; i < ASKERS; i++)
		finish(askers[i]);
	let_handles_look();
	EQUAL(together(file, KBLOOM_ASK, 0, COPIED_ITEMS), COPIED_ITEMS);
	kbloom_close(file);
}
