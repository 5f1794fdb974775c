// SPDX-License-Identifier: GPL-2.0
/* Which file a handle has, where links, mounts, mv and rm come between it and its path. */
#include <linux/magic.h>
#include <sys/mount.h>

#include "common.h"

#define SIZING	"kind=fingerprint n=5000 seed=1"
/* A file begins with the items below this. A change brings as many more. */
#define ITEMS	100

/* ---- What the library does to a file ---- */

static void add(struct kbloom *file)
{
	EQUAL(singly(file, KBLOOM_ADD, ITEMS, ITEMS), 0);
}

static void merge(struct kbloom *file)
{
	struct kbloom *more = share("more");

	EQUAL(kbloom_merge(file, more, 0), 0);
	kbloom_close(more);
}

static void load(struct kbloom *file)
{
	int fd = open("more", O_RDONLY);

	EQUAL(kbloom_load(file, fd), 0);
	close(fd);
}

static void save_over(struct kbloom *file)
{
	make_file("here/f", SIZING, 2 * ITEMS);
}

static void clear(struct kbloom *file)
{
	EQUAL(kbloom_clear(file), 0);
}

static const struct change {
	const char *name;
	void (*make)(struct kbloom *file);
	long items_after;
	const char *sample;	/* that the file begins as, or NULL */
} changes[] = {
	{ "an add", add, 2 * ITEMS },
	{ "a merge", merge, 2 * ITEMS },
	{ "a load", load, 2 * ITEMS },
	{ "a save", save_over, 2 * ITEMS },
	{ "a clear", clear, 0 },
	{ "an add to version 3", add, ITEMS, "v3-fingerprint" },
	{ "an add to version 3 in use", add, ITEMS, "v3-in-use" },
	{ "an add to version 2", add, ITEMS, "v2-fingerprint" },
	{ "an add to version 1", add, ITEMS, "v1-grown" },
};

static void make_before(const struct change *change, const char *path)
{
	if (change->sample)
		copy_sample(change->sample, path);
	else
		make_file(path, SIZING, ITEMS);
}

static void change_and_ask(const struct change *change, struct kbloom *file)
{
	change->make(file);
	EQUAL(singly(file, KBLOOM_ASK, 0, 2 * ITEMS), change->items_after);
}

static void check_seen_at_once(const struct change *change, bool by_child)
{
	struct kbloom *reader = opened(kbloom_open_file("here/f", 0));
	struct kbloom *writer = share("here/f"), *bystander = share("here/f");
	long before = change->sample ? 0 : ITEMS;

	EQUAL(singly(reader, KBLOOM_ASK, 0, 2 * ITEMS), before);
	EQUAL(singly(bystander, KBLOOM_ASK, 0, 2 * ITEMS), before);
	if (by_child)
		BY_CHILD(change_and_ask(change, writer));
	else
		change_and_ask(change, writer);
	EQUAL(singly(reader, KBLOOM_ASK, 0, 2 * ITEMS), change->items_after);
	EQUAL(together(bystander, KBLOOM_ASK, 0, 2 * ITEMS), change->items_after);
	EQUAL(singly(bystander, KBLOOM_ADD, 1000, 1), 0);
	EQUAL(singly(reader, KBLOOM_ASK, 1000, 1), 1);
	EQUAL(kbloom_commit(writer), 0);
	kbloom_close(reader);
	kbloom_close(writer);
	kbloom_close(bystander);
	EQUAL(unchecked_in("here/f"), 0);
}

/* @prepare makes "here/f". On a disk, a change could outlast the time between a handle's looks. */
static void check_all_changes(void (*prepare)(const struct change *change))
{
	avoid_the_disk();
	make_file("more", SIZING, 2 * ITEMS);
	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		for (int by_child = 0; by_child <= 1; by_child++) {
			char directory[] = "XXXXXX";

			CONTEXT("%s by %s process", changes[i].name, by_child ? "another" : "this");
			CHECK(mkdtemp(directory) && !chdir(directory));
			CHECK(!symlink("../more", "more") && !mkdir("here", 0700));
			prepare(&changes[i]);
			check_seen_at_once(&changes[i], by_child);
			EQUAL(chdir(".."), 0);
		}
	}
}

static void prepare_plain(const struct change *change)
{
	make_before(change, "here/f");
}

TEST(changes_are_seen_at_once)
{
	check_all_changes(prepare_plain);
}

static void prepare_linked(const struct change *change)
{
	make_before(change, "here/f");
	EQUAL(link("here/f", "link"), 0);
}

TEST(changes_are_seen_at_once_with_a_second_link)
{
	check_all_changes(prepare_linked);
}

static void mount_overlay(void)
{
	CHECK(!mkdir("upper", 0700) && !mkdir("work", 0700));
	if (mount("overlay", "here", "overlay", 0, "lowerdir=lower,upperdir=upper,workdir=work"))
		skip("this needs to mount an overlay");
}

static void prepare_overlay(const struct change *change)
{
	EQUAL(mkdir("lower", 0700), 0);
	make_before(change, "lower/f");
	mount_overlay();
}

TEST(changes_are_seen_at_once_on_an_overlay)
{
	need_mounts();
	check_all_changes(prepare_overlay);
}

static void prepare_overlay_in_use(const struct change *change)
{
	EQUAL(mkdir("lower", 0700), 0);
	make_before(change, "lower/f");
	add_and_die("lower/f", 2000, 10);
	mount_overlay();
}

TEST(changes_are_seen_at_once_on_an_overlay_of_a_file_in_use)
{
	need_mounts();
	check_all_changes(prepare_overlay_in_use);
}

TEST(a_second_link_keeps_the_old_file_and_its_handles)
{
	struct kbloom *merger, *by_name, *by_link;

	make_file("f", SIZING, ITEMS);
	make_file("more", SIZING, 2 * ITEMS);
	EQUAL(link("f", "link"), 0);
	merger = share("f");
	by_name = share("f");
	by_link = share("link");
	EQUAL(singly(by_name, KBLOOM_ADD, 1000, 10), 0);
	merge(merger);
	EQUAL(singly(by_name, KBLOOM_ASK, 0, 2 * ITEMS), 2 * ITEMS);
	EQUAL(singly(by_name, KBLOOM_ADD, 1010, 10), 0);
	EQUAL(singly(by_link, KBLOOM_ASK, 0, 2 * ITEMS), ITEMS);
	EQUAL(singly(by_link, KBLOOM_ADD, 2000, 10), 0);
	EQUAL(kbloom_commit(by_name), 0);
	EQUAL(kbloom_commit(by_link), 0);
	kbloom_close(merger);
	kbloom_close(by_name);
	kbloom_close(by_link);
	EQUAL(found_in("f", 0, 3000), 2 * ITEMS + 20);
	EQUAL(found_in("link", 0, 3000), ITEMS + 20);
	EQUAL(unchecked_in("link"), 0);
}

TEST(a_replacement_by_the_library_fails_no_commit)
{
	EQUAL(mkdir("here", 0700), 0);
	make_file("more", SIZING, 2 * ITEMS);
	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		struct kbloom *file, *other;

		CONTEXT("%s", changes[i].name);
		make_before(&changes[i], "here/f");
		file = share("here/f");
		other = share("here/f");
		EQUAL(singly(file, KBLOOM_ADD, 1000, 10), 0);
		changes[i].make(other);
		EQUAL(kbloom_commit(file), 0);
		kbloom_close(file);
		kbloom_close(other);
	}
}

/* ---- What others do to it ---- */

/* A handle with a change that is not committed. */
static struct kbloom *changing(const char *path)
{
	struct kbloom *file = share(path);

	EQUAL(singly(file, KBLOOM_ADD, 1000, 1), 0);
	return file;
}

TEST(a_removed_file_answers_but_takes_nothing)
{
	struct kbloom *committer, *adder, *idle;

	make_file("f", SIZING, ITEMS);
	committer = changing("f");
	adder = changing("f");
	idle = share("f");
	EQUAL(unlink("f"), 0);
	EQUAL(kbloom_commit(committer), -ESTALE);
	let_handles_look();
	EQUAL(kbloom_add(adder, "a", 1), -ESTALE);
	EQUAL(together(idle, KBLOOM_CLAIM, 2000, 10), -ESTALE);
	EQUAL(singly(adder, KBLOOM_ASK, 0, ITEMS), ITEMS);
	EQUAL(together(idle, KBLOOM_ASK, 0, ITEMS), ITEMS);
	kbloom_close(committer);
	kbloom_close(adder);
	kbloom_close(idle);
	EQUAL(entries_in("."), 0);
}

static void move_over(const char *path)
{
	make_file("other", SIZING, 2 * ITEMS);
	EQUAL(rename("other", path), 0);
}

TEST(changes_that_a_move_has_dropped_fail_one_commit)
{
	struct kbloom *prompt, *late, *committed;

	make_file("f", SIZING, ITEMS);
	committed = changing("f");
	EQUAL(kbloom_commit(committed), 0);
	prompt = share("f");
	late = share("f");
	EQUAL(singly(prompt, KBLOOM_ADD, 1001, 1), 0);
	EQUAL(singly(late, KBLOOM_ADD, 1002, 1), 0);
	move_over("f");
	EQUAL(kbloom_commit(prompt), -ESTALE);
	EQUAL(singly(prompt, KBLOOM_CLAIM, 0, 3 * ITEMS), 2 * ITEMS);
	EQUAL(kbloom_commit(prompt), 0);

	/* This one has gone on to the new file by the time that it commits. */
	let_handles_look();
	EQUAL(singly(late, KBLOOM_CLAIM, 0, 4 * ITEMS), 3 * ITEMS);
	EQUAL(kbloom_commit(late), -ESTALE);
	EQUAL(kbloom_commit(late), 0);
	EQUAL(kbloom_commit(committed), 0);
	kbloom_close(prompt);
	kbloom_close(late);
	kbloom_close(committed);
	EQUAL(found_in("f", 0, 2000), 4 * ITEMS);
}

/* As a container is given one file of its host. */
static void bind_file(const char *host, const char *inside)
{
	close(creat(inside, 0600));
	EQUAL(mount(host, inside, NULL, MS_BIND, NULL), 0);
}

static void check_dead_mount(void (*end_file)(const char *path))
{
	struct kbloom *committer, *adder, *idle, *reader;

	need_mounts();
	make_file("host", SIZING, ITEMS);
	bind_file("host", "inside");
	committer = changing("inside");
	adder = changing("inside");
	idle = share("inside");
	reader = opened(kbloom_open_file("inside", 0));
	EQUAL(singly(reader, KBLOOM_ASK, 0, 2000), ITEMS + 1);
	end_file("host");
	EQUAL(kbloom_commit(committer), -ESTALE);
	let_handles_look();
	EQUAL(kbloom_add(adder, "a", 1), -ESTALE);
	EQUAL(kbloom_add(idle, "a", 1), -ESTALE);
	EQUAL(singly(reader, KBLOOM_ASK, 0, 1), -ESTALE);
	EQUAL(together(reader, KBLOOM_ASK, 0, 2000), -ESTALE);
	kbloom_close(committer);
	kbloom_close(adder);
	kbloom_close(idle);
	kbloom_close(reader);
}

TEST(a_bind_mount_is_stale_after_a_move_on_the_host)
{
	check_dead_mount(move_over);
}

static void remove_file(const char *path)
{
	EQUAL(unlink(path), 0);
}

TEST(a_bind_mount_is_stale_after_a_removal_on_the_host)
{
	check_dead_mount(remove_file);
}

static void save_another(const char *path)
{
	make_file(path, SIZING, 2 * ITEMS);
}

TEST(a_bind_mount_is_stale_after_a_save_on_the_host)
{
	check_dead_mount(save_another);
}

TEST(version_3_is_converted_through_a_bind_mount)
{
	need_mounts();
	copy_sample("v3-fingerprint", "host");
	bind_file("host", "inside");
	add_and_close("inside", 0, ITEMS);
	EQUAL(found_in("host", 0, ITEMS), ITEMS);
	EQUAL(version_of("host"), FORMAT_VERSION);
}

/* ---- File systems ---- */

static bool is_changed_in_place(const char *path)
{
	struct kbloom *file;
	bool in_place;

	make_file(path, SIZING, 0);
	file = changing(path);
	in_place = stats_of(file).in_place;
	kbloom_close(file);
	EQUAL(found_in(path, 0, 2000), 1);
	return in_place;
}

TEST(only_known_file_systems_are_shared_in_place)
{
	static const uint32_t local[] = {
		EXT4_SUPER_MAGIC, 0x58465342 /* XFS */, BTRFS_SUPER_MAGIC, TMPFS_MAGIC,
	};
	static const uint32_t others[] = {
		NFS_SUPER_MAGIC, V9FS_MAGIC, AFS_SUPER_MAGIC, CODA_SUPER_MAGIC,
		0x20030528 /* OrangeFS */, 0xaad7aaea /* PanFS */, 0x12345678 /* a future one */,
	};

	for (size_t i = 0; i < ARRAY_SIZE(local); i++) {
		CONTEXT("type %#x", local[i]);
		pretended_file_system = local[i];
		CHECK(is_changed_in_place("f"));
	}
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		CONTEXT("type %#x", others[i]);
		pretended_file_system = others[i];
		CHECK(!is_changed_in_place("f"));
	}
}

/* Have this process's list of mounts say that the tmpfs of need_tmpfs() is 9p. */
static void list_tmpfs_as_9p(void)
{
	FILE *mounts = fopen("/proc/self/mountinfo", "r"), *copy = fopen("mountinfo", "w");
	char line[8192];

	while (fgets(line, sizeof(line), mounts)) {
		char *type = strstr(line, " - tmpfs scratch ");

		if (type)
			sprintf(type, " - 9p host rw,trans=virtio\n");
		fputs(line, copy);
	}
	fclose(mounts);
	fclose(copy);
	if (mount("mountinfo", "/proc/self/mountinfo", NULL, MS_BIND, NULL))
		skip("this needs to mount over a file in /proc");
}

/* Like 9p, a tmpfs is on an anonymous device. */
TEST(a_9p_mount_is_not_taken_for_its_servers_file_system)
{
	need_tmpfs("remote", NULL);
	list_tmpfs_as_9p();
	pretended_file_system = EXT4_SUPER_MAGIC;
	CHECK(!is_changed_in_place("remote/f"));
}
