// SPDX-License-Identifier: GPL-2.0
/* A file that several processes change in place. */
#include <linux/magic.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mount.h>

#include "common.h"

#define WORKERS	3
#define ITEMS	20000

TEST(at_rest_it_is_what_a_save_would_be)
{
	size_t i;

	for (i = 0; i < 2 * ARRAY_SIZE(sizings); i++) {
		const char *sizing = sizings[i / 2];
		struct kbloom *file, *model = opened(kbloom_new(sizing));
		struct blob saved;

		CONTEXT("%s", sizing);
		make_file("f", sizing, 0);
		file = share("f");
		if (i % 2)
			EQUAL(singly(file, KBLOOM_CLAIM, 0, ITEMS), 0);
		else
			EQUAL(together(file, KBLOOM_CLAIM, 0, ITEMS), 0);
		EQUAL(together(model, KBLOOM_CLAIM, 0, ITEMS), 0);
		EQUAL(stats_of(file).items, stats_of(model).items);
		CHECK(unchecked_in("f"));
		kbloom_close(file);
		EQUAL(unchecked_in("f"), 0);
		saved = bytes_of(model);
		/* The header also has the file's count of changes, and its identity. */
		memcpy(saved.data, file_bytes("f").data, 512);
		CHECK(stats_of(model).window || same(file_bytes("f"), saved));
		free(saved.data);
		kbloom_close(model);
	}
}

/* What the workers have been told, in memory that outlives them. */
struct ledger {
	atomic_int wins[ITEMS];
	atomic_bool known[ITEMS];	/* some claim of it has returned */
	atomic_int finished;
};

static void claim_at_random(struct kbloom *file, struct ledger *ledger, unsigned int seed)
{
	static uint64_t numbers[300];
	struct kbloom_item items[ARRAY_SIZE(numbers)];
	unsigned char answers[ARRAY_SIZE(numbers) / 8 + 1];
	size_t i, next, count, done;

	for (next = 0; next < ITEMS; next += count) {
		count = rand_r(&seed) % 2 ? 1 : rand_r(&seed) % ARRAY_SIZE(numbers);
		count = count < ITEMS - next ? count : ITEMS - next;
		for (i = 0; i < count; i++) {
			numbers[i] = next + i;
			items[i] = (struct kbloom_item){ &numbers[i], sizeof(*numbers) };
		}
		EQUAL(kbloom_run_items(file, KBLOOM_CLAIM, items, count, answers, &done), 0);
		for (i = 0; i < count; i++) {
			ledger->wins[next + i] += !(answers[i / 8] >> i % 8 & 1);
			ledger->known[next + i] = true;
		}
		if (rand_r(&seed) % 40 == 0) {
			kbloom_close(file);
			file = share("f");
		}
	}
	kbloom_close(file);
	ledger->finished++;
}

static void ask_throughout(struct ledger *ledger)
{
	struct kbloom *file = opened(kbloom_open_file("f", 0));

	while (!ledger->finished) {
		uint64_t item = random() % ITEMS;
		bool known = ledger->known[item];

		AT_MOST(known, singly(file, KBLOOM_ASK, item, 1));
		EQUAL(together(file, KBLOOM_ASK, ITEMS + item, 3), 0);
		if (item % 64 == 0)
			unchecked_in("f");
	}
}

static void run_workers(const char *sizing, int kills)
{
	struct ledger *ledger = shared(sizeof(*ledger));
	struct kbloom *inherited;
	pid_t workers[WORKERS];
	int i, lost = 0;

	CONTEXT("%s", sizing);
	make_file("f", sizing, 0);
	inherited = share("f");
	IN_CHILD(ask_throughout(ledger));
	for (i = 0; i < WORKERS + kills; i++) {
		if (i >= WORKERS) {
			usleep(random() % 3000);
			kill(workers[i % WORKERS], SIGKILL);
			CHECK(status_of(workers[i % WORKERS]) % SIGKILL == 0);
		}
		workers[i % WORKERS] = IN_CHILD(claim_at_random(inherited, ledger, i));
	}
	reap_all();
	for (i = 0; i < ITEMS; i++) {
		AT_MOST(ledger->wins[i], 1);
		lost += !ledger->wins[i];
	}
	/* Only a worker that was killed can have won without saying so. */
	AT_MOST(lost, 300 * kills);
	EQUAL(together(inherited, KBLOOM_ASK, 0, 2 * ITEMS), ITEMS);
	kbloom_close(inherited);
	EQUAL(unchecked_in("f"), 0);
}

TEST(each_item_has_one_winner)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(sizings); i++)
		run_workers(sizings[i], 0);
}

TEST(writers_may_be_killed_at_any_moment)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(sizings); i++)
		run_workers(sizings[i], 20);
}

static pid_t stopped_writer;

static void let_the_writer_end(uint64_t done, uint64_t total)
{
	kbloom_watch(NULL);
	kill(stopped_writer, SIGCONT);
	EQUAL(status_of(stopped_writer), SIGKILL);
}

static void grow_and_die_when_told(void)
{
	struct kbloom *file = share("f");

	EQUAL(singly(file, KBLOOM_ADD, 0, 1), 0);
	raise(SIGSTOP);
	EQUAL(together(file, KBLOOM_ADD, 1, ITEMS), 0);
	raise(SIGKILL);
}

TEST(is_whole_though_its_writer_grows_it_and_dies_during_the_read)
{
	make_file("f", "n=500 kind=fingerprint", 0);
	stopped_writer = IN_CHILD(grow_and_die_when_told());
	EQUAL(waitpid(stopped_writer, NULL, WUNTRACED), stopped_writer);
	kbloom_watch(let_the_writer_end);
	CHECK(unchecked_in("f"));
}

#define ERAS		5
#define ERA_ITEMS	3000
#define LOADED		100

/* An era lasts from one clear or load to the next. Its number is odd while one is under way. */
struct history {
	_Atomic double began;
	atomic_int era;
	atomic_int claimed[2 * ERAS][ERA_ITEMS];
	atomic_int wins[2 * ERAS][ERA_ITEMS];
	atomic_long checks;
};

/* The shortest window keeps its items for a second. */
static bool is_still(struct history *history, int era)
{
	return seconds() - history->began < 0.9 && history->era == era && era % 2 == 0;
}

static void live_through_eras(struct history *history, uint64_t own, unsigned int seed)
{
	struct kbloom *file = share("f"), *reader = opened(kbloom_open_file("f", 0));
	int era, own_era = -1;

	while ((era = history->era) < 2 * ERAS) {
		int i = rand_r(&seed) % ERA_ITEMS, was_claimed = history->claimed[era][i];
		uint64_t item = LOADED + era * ERA_ITEMS + i;
		long found = singly(reader, KBLOOM_ASK, item, 1);
		long had = singly(file, KBLOOM_CLAIM, item, 1);
		long loaded = together(reader, KBLOOM_ASK, 0, LOADED);
		long had_own = singly(file, KBLOOM_CLAIM, own, 1);

		CHECK(found >= 0 && had >= 0 && loaded >= 0 && had_own >= 0);
		/* Slowly enough for a window to take each new item. */
		usleep(500);
		if (!is_still(history, era)) {
			own++;
			own_era = -1;
			continue;
		}
		CHECK(!was_claimed || (found && had));
		AT_MOST(history->wins[era][i] += !had, 1);
		EQUAL(loaded, era % 4 ? LOADED : 0);
		EQUAL(had_own, own_era == era);
		history->claimed[era][i] = true;
		history->checks++;
		own_era = era;
	}
	kbloom_close(file);
	kbloom_close(reader);
}

static void run_eras(const char *sizing, double length)
{
	struct history *history = shared(sizeof(*history));
	pid_t workers[WORKERS] = { };
	struct kbloom *file;
	uint64_t born = 0;

	CONTEXT("%s", sizing);
	make_file("f", sizing, 0);
	file = share("f");
	history->began = seconds();
	while (history->era < 2 * ERAS) {
		int fd;

		do {
			pid_t *worker = &workers[born++ % WORKERS];

			if (*worker && !kill(*worker, SIGKILL))
				EQUAL(status_of(*worker), SIGKILL);
			*worker = IN_CHILD(live_through_eras(history, born << 32, born));
			usleep(random() % 20000);
		} while (seconds() - history->began < length);
		history->era++;
		history->began = seconds();
		make_file("g", sizing, LOADED);
		fd = open("g", O_RDONLY);
		EQUAL(history->era % 4 == 1 ? kbloom_load(file, fd) : kbloom_clear(file), 0);
		close(fd);
		history->era++;
	}
	reap_all();
	CHECK(history->checks);
	kbloom_close(file);
	EQUAL(unchecked_in("f"), 0);
}

TEST(killed_writers_go_through_growth_epochs_clears_and_loads)
{
	run_eras("n=100 p=1e-9", 0.15);
	run_eras("n=100 kind=fingerprint", 0.15);
	run_eras("n=20k p=1e-9 window=1s", 0.6);
	run_eras("n=20k kind=fingerprint window=1s", 0.6);
}

TEST(a_window_moves_on_for_all)
{
	struct kbloom *first, *second, *reader;

	make_file("f", "n=1000 p=1e-9 window=1s", 0);
	first = share("f");
	second = share("f");
	reader = opened(kbloom_open_file("f", 0));
	for (int round = 0; round < 3; round++) {
		double start = seconds();
		long seen;

		EQUAL(together(first, KBLOOM_CLAIM, 0, 500), 0);
		seen = singly(second, KBLOOM_CLAIM, 0, 500) + singly(reader, KBLOOM_ASK, 0, 500);
		CHECK(seen == 1000 || seconds() - start > 1);
		usleep(1600000);
		EQUAL(together(reader, KBLOOM_ASK, 0, 500), 0);
	}
	kbloom_close(first);
	kbloom_close(second);
	EQUAL(unchecked_in("f"), 0);
}

TEST(whole_changes_are_seen_at_once)
{
	struct kbloom *writer, *other, *reader, *more;

	make_file("f", "kind=fingerprint n=5000 seed=1", 0);
	make_file("g", "kind=fingerprint n=5000 seed=1", 100);
	writer = share("f");
	other = share("f");
	reader = opened(kbloom_open_file("f", 0));
	more = opened(kbloom_open_file("g", 0));
	EQUAL(singly(writer, KBLOOM_ADD, 1000, 10), 0);
	EQUAL(kbloom_merge(other, more, 0), 0);
	EQUAL(together(reader, KBLOOM_ASK, 0, 2000), 110);
	EQUAL(singly(writer, KBLOOM_DELETE, 0, 50), 0);
	EQUAL(stats_of(reader).items, 60);
	EQUAL(kbloom_seal(other, true), 0);
	REFUSED(kbloom_add(writer, "a", 1), EROFS, "sealed");
	CHECK(stats_of(reader).sealed && !kbloom_seal(writer, false) && !stats_of(reader).sealed);
	EQUAL(kbloom_clear(other), 0);
	EQUAL(together(reader, KBLOOM_ASK, 0, 2000), 0);
	EQUAL(kbloom_load(other, open("g", O_RDONLY)), 0);
	EQUAL(singly(writer, KBLOOM_CLAIM, 0, 200), 100);
	EQUAL(singly(reader, KBLOOM_ASK, 0, 2000), 200);
	REFUSED(kbloom_abandon(writer), EOPNOTSUPP, "cannot be abandoned");
	EQUAL(kbloom_abandon(reader), 0);
	kbloom_close(other);
	kbloom_close(more);
}

TEST(a_file_that_is_moved_there_is_followed)
{
	struct kbloom *writer, *reader;

	make_file("f", sizings[0], 10);
	make_file("g", sizings[5], 20);
	writer = share("f");
	reader = opened(kbloom_open_file("f", 0));
	EQUAL(singly(writer, KBLOOM_CLAIM, 0, 10), 10);
	CHECK(!rename("g", "f"));
	usleep(1000000);
	EQUAL(singly(writer, KBLOOM_CLAIM, 0, 30), 20);
	EQUAL(singly(reader, KBLOOM_ASK, 0, 40), 30);
}

TEST(an_exclusive_writer_has_it_alone)
{
	struct kbloom *alone, *writer, *hasty;
	pid_t waiter;

	make_file("f", sizings[0], 0);
	writer = share("f");
	hasty = opened(kbloom_open_file("f", KBLOOM_SHARED | KBLOOM_NOWAIT));
	EQUAL(singly(writer, KBLOOM_ADD, 0, 10) + singly(hasty, KBLOOM_ADD, 10, 10), 0);
	alone = opened(kbloom_open_file("f", KBLOOM_WRITE));
	EQUAL(singly(alone, KBLOOM_CLAIM, 0, 30), 20);
	REFUSED(kbloom_add(hasty, "a", 1), EWOULDBLOCK, "another writer");
	waiter = IN_CHILD(EQUAL(singly(writer, KBLOOM_CLAIM, 0, 40), 30));
	wait_until_asleep(waiter);
	EQUAL(singly(writer, KBLOOM_ASK, 0, 40), 20);
	kbloom_close(alone);
	EQUAL(status_of(waiter), 0);
	EQUAL(singly(writer, KBLOOM_CLAIM, 0, 50), 40);
}

TEST(on_a_network_each_writer_has_it_alone)
{
	struct kbloom *first, *second;

	pretended_file_system = NFS_SUPER_MAGIC;
	make_file("f", sizings[0], 10);
	first = share("f");
	second = opened(kbloom_open_file("f", KBLOOM_SHARED | KBLOOM_NOWAIT));
	EQUAL(singly(first, KBLOOM_CLAIM, 0, 20), 10);
	CHECK(!stats_of(first).in_place && !unchecked_in("f"));
	REFUSED(kbloom_add(second, "a", 1), EWOULDBLOCK, "another writer");
	kbloom_close(first);
	EQUAL(together(second, KBLOOM_CLAIM, 0, 30), 20);
	EQUAL(kbloom_abandon(second), 0);
	first = share("f");
	EQUAL(together(first, KBLOOM_CLAIM, 0, 30), 20);
	/* A save must not report changes as kept that it has dropped. */
	make_file("g", sizings[0], 0);
	CHECK(!rename("g", "f"));
	REFUSED(kbloom_save(first, "f", 0), ESTALE, "replaced");
	kbloom_close(first);
}

static atomic_long threads_won;

static void *claim_all(void *file)
{
	for (uint64_t item = 0; item < ITEMS; item += 10) {
		if (item % 20)
			threads_won += 10 - singly(file, KBLOOM_CLAIM, item, 10);
		else
			threads_won += 10 - together(file, KBLOOM_CLAIM, item, 10);
		EQUAL(singly(file, KBLOOM_ASK, item, 10), 10);
	}
	return NULL;
}

TEST(threads_share_one_handle_through_growth)
{
	pthread_t threads[WORKERS];
	struct kbloom *file;
	int i;

	make_file("f", sizings[5], 0);
	file = share("f");
	for (i = 0; i < WORKERS; i++)
		CHECK(!pthread_create(&threads[i], NULL, claim_all, file));
	for (i = 0; i < WORKERS; i++)
		CHECK(!pthread_join(threads[i], NULL));
	EQUAL(threads_won, ITEMS);
	kbloom_close(file);
	EQUAL(unchecked_in("f"), 0);
}

TEST(a_turn_keeps_writers_waiting_until_its_holder_dies)
{
	atomic_int *step = shared(sizeof(*step));
	pid_t holder, waiter;
	struct kbloom *file;

	make_file("f", sizings[0], 0);
	file = share("f");
	holder = IN_CHILD(EQUAL(kbloom_begin_turn(file, 0, NULL), 0);
			  EQUAL(singly(file, KBLOOM_ADD, 0, 10), 0); *step = 1; pause());
	while (!*step)
		usleep(1000);
	/* In a PID namespace of its own, where it can be had. */
	waiter = IN_CHILD(unshare(CLONE_NEWUSER | CLONE_NEWPID);
			  BY_CHILD(EQUAL(singly(file, KBLOOM_CLAIM, 0, 20), 10); *step = 2));
	usleep(200000);
	CHECK(*step == 1 && singly(file, KBLOOM_ASK, 0, 20) == 10);
	kill(holder, SIGKILL);
	EQUAL(status_of(holder), SIGKILL);
	EQUAL(status_of(waiter), 0);
	EQUAL(singly(file, KBLOOM_ASK, 0, 20), 20);
}

TEST(cost_follows_the_work_and_damage_is_still_found)
{
	struct kbloom *file;
	long memory;

	make_file("f", "kind=fingerprint n=10M seed=1", 0);
	memory = process_figure("status", "RssAnon:");
	BY_CHILD(EQUAL(together(share("f"), KBLOOM_CLAIM, 0, 300), 0));
	CHECK(unchecked_in("f") > 250 && unchecked_in("f") <= 310);
	file = share("f");
	EQUAL(singly(file, KBLOOM_ASK, 0, 300000), 300);
#ifndef __SANITIZE_ADDRESS__
	AT_MOST(process_figure("status", "RssAnon:"), memory + 4000);
#endif
	flip("f", 2 * PART);
	REFUSED(kbloom_verify(open("f", O_RDONLY)), EBADMSG, "damaged");
	REFUSED(together(file, KBLOOM_ADD, 1000, 300000), EBADMSG, "damaged");
	kbloom_close(file);
	REFUSED(kbloom_verify(open("f", O_RDONLY)), EBADMSG, "damaged");
}

/* Only a power cut can leave a wrong sum, and no writer lives through one. */
TEST(no_damage_is_hidden_while_a_writer_lives)
{
	struct kbloom *file, *reader;
	int fd;

	make_file("f", "kind=fingerprint n=1M seed=1", 0);
	fd = open("f", O_RDWR);
	file = share("f");
	EQUAL(singly(file, KBLOOM_ADD, 0, 2), 0);
	EQUAL(unchecked_in("f"), 2);
	flip("f", 2 * PART);
	reader = opened(kbloom_open_file("f", 0));
	REFUSED(kbloom_verify(fd), EBADMSG, "damaged");
	REFUSED(kbloom_save(reader, "copy", 0), EBADMSG, "damaged");
	NO_HANDLE(kbloom_open_file("f", KBLOOM_WRITE), EBADMSG, "damaged");
	kbloom_close(reader);
	kbloom_close(file);
	REFUSED(kbloom_verify(open("f", O_RDONLY)), EBADMSG, "damaged");
}

TEST(closing_leaves_the_last_error_alone)
{
	struct kbloom *file;

	make_file("f", "n=1000 p=1e-9", 0);
	file = share("f");
	EQUAL(kbloom_add(file, "a", 1), 0);
	REFUSED(kbloom_delete(file, "a", 1), EOPNOTSUPP, "cannot delete");
	kbloom_close(file);
	CHECK(strstr(kbloom_error(), "cannot delete"));
}

/* On an NFS server, a client's flock() is a lock on all the file's bytes. */
TEST(a_writer_that_waited_for_a_client_finds_the_new_file)
{
	struct kbloom *file;
	pid_t waiter;
	int fd;

	make_file("f", sizings[0], 0);
	make_file("g", sizings[0], 10);
	fd = open("f", O_RDWR);
	CHECK(!lockf(fd, F_LOCK, 0));
	waiter = IN_CHILD(file = share("f"); EQUAL(singly(file, KBLOOM_ADD, 10, 10), 0);
			  kbloom_close(file));
	wait_until_asleep(waiter);
	CHECK(!rename("g", "f") && !close(fd));
	EQUAL(status_of(waiter), 0);
	file = share("f");
	EQUAL(singly(file, KBLOOM_ASK, 0, 20), 20);
	kbloom_close(file);
}

static void overwrite(const char *path, struct blob blob, size_t size)
{
	int fd = open(path, O_WRONLY | O_TRUNC);

	EQUAL(write(fd, blob.data, size), size);
	close(fd);
}

TEST(a_file_that_is_cut_or_overwritten_gives_errors_or_its_new_answers)
{
	struct kbloom *model = opened(kbloom_new("kind=fingerprint n=50k seed=1"));
	struct kbloom *writer, *reader;
	struct blob other;

	/* It has the same header, and the same loads. */
	EQUAL(together(model, KBLOOM_ADD, 5000, 1000), 0);
	other = bytes_of(model);
	make_file("f", "kind=fingerprint n=50k seed=1", 1000);
	writer = share("f");
	reader = opened(kbloom_open_file("f", 0));
	EQUAL(singly(reader, KBLOOM_ASK, 0, 20), 20);
	overwrite("f", other, other.size);
	EQUAL(together(reader, KBLOOM_ASK, 0, 1000), 0);
	EQUAL(together(reader, KBLOOM_ASK, 5000, 1000), 1000);

	EQUAL(singly(writer, KBLOOM_ADD, 0, 10), 0);
	CHECK(!truncate("f", 3 * PART));
	REFUSED(together(reader, KBLOOM_ASK, 0, 1000), EBADMSG, "cut short");
	REFUSED(singly(writer, KBLOOM_ADD, 0, 1000), EBADMSG, "cut short");
	overwrite("f", other, other.size);
	EQUAL(singly(writer, KBLOOM_CLAIM, 4990, 20), 10);
	overwrite("f", other, other.size);
	kbloom_close(writer);
	CHECK(same(file_bytes("f"), other));
	overwrite("f", other, 0);
	REFUSED(singly(reader, KBLOOM_ASK, 0, 1), EBADMSG, "cut short");
	kbloom_close(reader);
	kbloom_close(model);
	free(other.data);
}

static void use_whatever_comes(atomic_bool *stop)
{
	struct kbloom *file = share("f");

	stop[1] = true;
	while (!*stop) {
		together(file, KBLOOM_ASK, 0, 300);
		together(file, "+@-"[random() % 3], random() % 10000, 1 + random() % 300);
		kbloom_stats(file, &(struct kbloom_stats){ });
	}
	kbloom_close(file);
}

TEST(nothing_that_happens_to_the_file_crashes_a_writer)
{
	atomic_bool *stop = shared(2 * sizeof(*stop));
	static struct blob blobs[ARRAY_SIZE(sizings)];
	int i, fd;

	for (i = 0; i < ARRAY_SIZE(sizings); i++) {
		make_file("f", sizings[i], 1000);
		blobs[i] = bytes_of(opened(kbloom_open_file("f", 0)));
	}
	IN_CHILD(use_whatever_comes(stop));
	while (!stop[1])
		usleep(1000);
	fd = open("f", O_RDWR);
	for (i = 0; i < 3000; i++) {
		struct blob blob = blobs[random() % ARRAY_SIZE(blobs)];
		uint64_t junk = (uint64_t)random() << random() % 40;

		if (i % 30 == 0)
			overwrite("f", blob, i % 90 ? blob.size : random() % blob.size);
		/* Anywhere in the writers' state but the turn, which would only be waited for. */
		EQUAL(pwrite(fd, &junk, sizeof(junk), PART + 8 + random() % 400), sizeof(junk));
		usleep(200);
	}
	*stop = true;
	reap_all();
}

TEST(a_full_disk_loses_nothing)
{
	static uint8_t ballast[800000];
	struct kbloom *file;
	long err;

	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mkdir("small", 0700) || mount("none", "small", "tmpfs", 0, "size=1m"))
		skip("this needs to mount a tmpfs");
	make_file("small/f", "kind=fingerprint n=1000", 0);
	put_bytes("small/ballast", (struct blob){ ballast, sizeof(ballast) });
	file = share("small/f");
	err = together(file, KBLOOM_CLAIM, 0, 100000);
	REFUSED(err, ENOSPC, "disk");
	err = together(file, KBLOOM_ASK, 0, 100000);
	CHECK(err > 10000 && !unlink("small/ballast"));
	EQUAL(together(file, KBLOOM_CLAIM, 0, 60000), err);
	kbloom_close(file);
	EQUAL(unchecked_in("small/f"), 0);
}

TEST(other_faults_are_still_fatal)
{
	int fd = open("short", O_RDWR | O_CREAT, 0600);

	make_file("f", sizings[0], 0);
	kbloom_close(share("f"));
#ifndef __SANITIZE_ADDRESS__
	EQUAL(status_of(IN_CHILD(*(char *)mmap(NULL, 1, PROT_WRITE, MAP_SHARED, fd, 0) = 1)) & 0x7f,
	      SIGBUS);
#endif
	close(fd);
}
