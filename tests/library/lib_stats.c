// SPDX-License-Identifier: GPL-2.0
/* What an open handle knows of a file whose writers come and go. */
#include "common.h"

#define SIZING	"kind=fingerprint n=5000 seed=1"

TEST(items_follow_writers_that_have_closed)
{
	struct kbloom *reader, *idle;

	make_file("f", SIZING, 10);
	reader = opened(kbloom_open_file("f", 0));
	idle = share("f");
	for (int items = 10; items < 300; items += 100) {
		EQUAL(stats_of(reader).items, items);
		EQUAL(stats_of(idle).items, items);
		BY_CHILD(add_and_close("f", items, 100));
	}
	kbloom_close(reader);
	kbloom_close(idle);
}

enum change { ADD, BATCH, CLAIM, DELETE, MERGE, CLEAR, LOAD, CHANGES };

static int make_change(struct kbloom *file, enum change change)
{
	struct kbloom *other;
	int fd, err;

	switch (change) {
	case ADD:
		return singly(file, KBLOOM_ADD, 1000, 1);
	case BATCH:
		return together(file, KBLOOM_ADD, 2000, 500);
	case CLAIM:
		return singly(file, KBLOOM_CLAIM, 1001, 1);
	case DELETE:
		return singly(file, KBLOOM_DELETE, 1000, 1);
	case MERGE:
		other = share("other");
		err = kbloom_merge(file, other, 0);
		kbloom_close(other);
		return err;
	case CLEAR:
		return kbloom_clear(file);
	default:
		fd = open("other", O_RDONLY);
		err = kbloom_load(file, fd);
		close(fd);
		return err;
	}
}

static uint64_t changes_of(const char *path)
{
	struct kbloom *file = opened(kbloom_open_file(path, 0));
	uint64_t changes = stats_of(file).changes;

	kbloom_close(file);
	return changes;
}

static void check_changes_rise(bool closes_between)
{
	struct kbloom *reader, *writer;

	make_file("f", SIZING, 0);
	make_file("other", SIZING, 100);
	reader = opened(kbloom_open_file("f", 0));
	writer = share("f");
	for (enum change change = 0; change < CHANGES; change++) {
		uint64_t before = stats_of(reader).changes;

		CONTEXT("change %d", change);
		EQUAL(make_change(writer, change), 0);
		COMPARE(stats_of(writer).changes, >, before);
		if (closes_between) {
			kbloom_close(writer);
			writer = share("f");
		}
		COMPARE(stats_of(reader).changes, >, before);
		EQUAL(changes_of("f"), stats_of(reader).changes);
	}
	kbloom_close(reader);
	kbloom_close(writer);
}

TEST(changes_rise_with_each_change)
{
	check_changes_rise(false);
}

TEST(changes_rise_across_closes)
{
	check_changes_rise(true);
}

#define QUESTIONS	100000
#define WRITERS		5

static long faults_in_asking(struct kbloom *reader)
{
	struct rusage before, after;

	getrusage(RUSAGE_THREAD, &before);
	EQUAL(singly(reader, KBLOOM_ASK, 1000, QUESTIONS), 0);
	getrusage(RUSAGE_THREAD, &after);
	return after.ru_minflt + after.ru_majflt - before.ru_minflt - before.ru_majflt;
}

/* A reader that mapped the file anew would take hundreds of faults in each pass. */
TEST(short_writers_cost_a_reader_no_page_faults)
{
	struct kbloom *reader;
	long faults = 0;

	make_file("f", "kind=fingerprint n=5M seed=1", 0);
	reader = opened(kbloom_open_file("f", 0));
	COMPARE(faults_in_asking(reader), >, 0);
	for (uint64_t item = 0; item < WRITERS; item++) {
		struct kbloom *writer = share("f");

		EQUAL(singly(writer, KBLOOM_ADD, item, 1), 0);
		faults += faults_in_asking(reader);
		kbloom_close(writer);
		let_handles_look();
		faults += faults_in_asking(reader);
	}
	EQUAL(singly(reader, KBLOOM_ASK, 0, WRITERS), WRITERS);
	AT_MOST(faults, 40 * WRITERS);
	kbloom_close(reader);
}
