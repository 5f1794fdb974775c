// SPDX-License-Identifier: GPL-2.0
/* Files that are written: commits, the lock, and what a new file keeps of the old. */
#include <linux/fs.h>
#include <sys/xattr.h>

#include "common.h"

static struct kbloom *writer(const char *path)
{
	return opened(kbloom_open_file(path, KBLOOM_WRITE));
}

/* How many of the first 1000 items the file has. */
static long items_in(const char *path)
{
	struct kbloom *file = opened(kbloom_open_file(path, 0));
	long count = together(file, KBLOOM_ASK, 0, 1000);

	kbloom_close(file);
	return count;
}

static bool is_locked(const char *path)
{
	struct kbloom *file = kbloom_open_file(path, KBLOOM_WRITE | KBLOOM_NOWAIT);

	CHECK(file || errno == EWOULDBLOCK);
	kbloom_close(file);
	return !file;
}

/* A guest's /tmp may have other things in it. */
static void enter_empty_directory(void)
{
	CHECK(!mkdir("d", 0755) && !chdir("d"));
}

TEST(commits_keep_the_lock)
{
	struct kbloom *file;

	enter_empty_directory();
	make_file("f", sizings[1], 0);
	file = writer("f");
	check_batches(file);
	EQUAL(singly(file, KBLOOM_ADD, 0, 10), 0);
	EQUAL(items_in("f"), 0);
	EQUAL(kbloom_commit(file), 0);
	CHECK(items_in("f") == 10 && is_locked("f"));
	REFUSED(kbloom_save(file, "f", KBLOOM_EXCLUSIVE), EEXIST, "f exists");
	EQUAL(singly(file, KBLOOM_ADD, 0, 20), 0);
	EQUAL(kbloom_save(file, "./f", 0), 0);
	CHECK(items_in("f") == 20 && is_locked("f"));
	EQUAL(singly(file, KBLOOM_ADD, 0, 30), 0);
	EQUAL(chdir(".."), 0);
	kbloom_close(file);
	CHECK(items_in("d/f") == 30 && !is_locked("d/f"));

	file = writer("d/f");
	EQUAL(singly(file, KBLOOM_ADD, 0, 40), 0);
	kbloom_abandon(file);
	CHECK(items_in("d/f") == 30 && entries_in("d") == 1);
}

/* The old file is held open, so that the new one cannot get its number. */
static bool commit_writes(struct kbloom *file)
{
	int fd = open("f", O_RDONLY);
	ino_t before = inode_of("f").st_ino;

	EQUAL(kbloom_commit(file), 0);
	close(fd);
	return inode_of("f").st_ino != before;
}

TEST(only_a_change_is_written)
{
	struct kbloom *file;

	make_file("f", sizings[4], 10);
	make_file("same-load", sizings[4], 10);
	file = writer("f");
	EQUAL(singly(file, KBLOOM_DELETE, 500, 10), 0);
	CHECK(!commit_writes(file));
	EQUAL(together(file, KBLOOM_CLAIM, 0, 10), 10);
	CHECK(!commit_writes(file));

	/* These leave the count of items as it was. */
	CHECK(!singly(file, KBLOOM_DELETE, 0, 1) && !singly(file, KBLOOM_ADD, 5000, 1));
	CHECK(commit_writes(file) && items_in("f") == 9 && !commit_writes(file));
	CHECK(!together(file, KBLOOM_DELETE, 1, 1) && !together(file, KBLOOM_ADD, 5001, 1));
	CHECK(commit_writes(file) && items_in("f") == 8);
	CHECK(!kbloom_clear(file) && !singly(file, KBLOOM_ADD, 5000, 10));
	CHECK(commit_writes(file) && items_in("f") == 0);
	EQUAL(kbloom_load(file, open("same-load", O_RDONLY)), 0);
	CHECK(commit_writes(file) && items_in("f") == 10);
	EQUAL(kbloom_seal(file, true), 0);
	CHECK(commit_writes(file) && !commit_writes(file));
	kbloom_close(file);
}

static void claim_in_turns(long *won)
{
	uint64_t i;

	for (i = 0; i < 10; i++) {
		struct kbloom *file = writer("f");

		*won += 50 - singly(file, KBLOOM_CLAIM, i * 100, 50);
		EQUAL(kbloom_commit(file), 0);
		*won += 50 - singly(file, KBLOOM_CLAIM, i * 100 + 50, 50);
		kbloom_close(file);
	}
}

TEST(writers_take_turns)
{
	long *won = shared(4 * sizeof(*won));
	int i;

	make_file("f", sizings[0], 0);
	for (i = 0; i < 4; i++)
		IN_CHILD(claim_in_turns(won + i));
	reap_all();
	EQUAL(won[0] + won[1] + won[2] + won[3], 1000);
	EQUAL(items_in("f"), 1000);
}

static void *open_to_write(void *file)
{
	*(struct kbloom **)file = writer("f");
	return NULL;
}

TEST(a_wait_can_be_declined_or_interrupted)
{
	struct kbloom *file, *other = opened(kbloom_new(""));

	make_file("f", sizings[0], 5);
	finish(start(open_to_write, &file));
	REFUSED(kbloom_save(other, "f", KBLOOM_NOWAIT), EWOULDBLOCK, "f is locked");
	interrupt_in(10000);
	NO_HANDLE(kbloom_open_file("f", KBLOOM_WRITE), EINTR, "a signal ended the wait");
	interrupt_in(0);
	EQUAL(items_in("f"), 5);
	kbloom_close(file);
	kbloom_close(other);
}

TEST(a_file_that_was_moved_in_is_not_overwritten)
{
	struct kbloom *file;

	make_file("f", sizings[0], 5);
	make_file("g", sizings[0], 7);
	file = writer("f");
	CHECK(!singly(file, KBLOOM_ADD, 0, 100) && !rename("g", "f"));
	REFUSED(kbloom_commit(file), ESTALE, "f was removed or replaced");
	EQUAL(kbloom_save(file, "rescued", 0), 0);
	kbloom_close(file);
	CHECK(items_in("f") == 7 && items_in("rescued") == 100);
}

static void die_halfway(uint64_t done, uint64_t total)
{
	if (done > total / 2)
		raise(SIGKILL);
}

TEST(a_failed_or_killed_commit_leaves_the_old_file)
{
	struct rlimit limit, small;
	struct kbloom *file;
	int status;

	enter_empty_directory();
	make_file("f", sizings[0], 5);
	IN_CHILD(file = writer("f");
		 singly(file, KBLOOM_ADD, 0, 100);
		 kbloom_watch(die_halfway);
		 kbloom_close(file));
	CHECK(wait(&status) > 0 && WIFSIGNALED(status));
	CHECK(items_in("f") == 5 && entries_in(".") == 1);

	file = writer("f");
	EQUAL(singly(file, KBLOOM_ADD, 0, 100), 0);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &limit);
	small = (struct rlimit){ 10 * PART, limit.rlim_max };
	EQUAL(setrlimit(RLIMIT_FSIZE, &small), 0);
	REFUSED(kbloom_commit(file), EFBIG, "cannot write to f");
	CHECK(items_in("f") == 5 && entries_in(".") == 1 && is_locked("f"));
	EQUAL(setrlimit(RLIMIT_FSIZE, &limit), 0);
	kbloom_close(file);
	EQUAL(items_in("f"), 100);
}

TEST(links_and_modes_stay)
{
	struct kbloom *file;

	enter_empty_directory();
	make_file("f", sizings[0], 5);
	EQUAL(inode_of("f").st_mode & 07777, 0600);
	CHECK(!chmod("f", 0664) && !symlink("f", "link") && !symlink("nothing", "dangling"));
	file = writer("link");
	CHECK(is_locked("f") && !singly(file, KBLOOM_ADD, 0, 10));
	REFUSED(kbloom_save(file, "dangling", 0), ENOENT, "dangling is a symbolic link");
	REFUSED(kbloom_save(file, "dangling", KBLOOM_EXCLUSIVE), EEXIST, "dangling exists");
	REFUSED(kbloom_save(file, "no/such", 0), ENOENT, "cannot create no/such");
	REFUSED(kbloom_save(file, ".", 0), EISDIR, "directory");
	kbloom_close(file);
	EQUAL(items_in("f"), 10);
	make_file("link", sizings[0], 20);
	CHECK(S_ISLNK(inode_of("link").st_mode) && S_ISLNK(inode_of("dangling").st_mode));
	CHECK((inode_of("f").st_mode & 07777) == 0664 && items_in("f") == 20);
	EQUAL(entries_in("."), 3);
}

TEST(a_named_pipe_is_written_through)
{
	EQUAL(mkfifo("pipe", 0600), 0);
	IN_CHILD(make_file("pipe", sizings[0], 5));
	EQUAL(items_in("pipe"), 5);
	CHECK(S_ISFIFO(inode_of("pipe").st_mode));
	NO_HANDLE(kbloom_open_file("pipe", KBLOOM_WRITE), EINVAL, "not a regular file");
}

TEST(the_owner_stays_or_the_file_is_refused)
{
	need_root();
	enter_empty_directory();
	make_file("own", sizings[0], 5);
	make_file("roots", sizings[0], 5);
	CHECK(!chown("own", NOBODY, 1234) && !chmod("roots", 0666));
	make_file("own", sizings[0], 10);
	CHECK(inode_of("own").st_uid == NOBODY && inode_of("own").st_gid == 1234);

	IN_CHILD(become(NOBODY);
		 NO_HANDLE(kbloom_open_file("own", KBLOOM_WRITE), EACCES, "a file beside own"));
	reap_all();
	EQUAL(chmod(".", 0777), 0);
	/* A group that has no rights of its own may change. */
	IN_CHILD(become(NOBODY);
		 NO_HANDLE(kbloom_open_file("roots", KBLOOM_WRITE), EPERM, "keep its owner");
		 make_file("own", sizings[0], 20));
	reap_all();
	CHECK(items_in("own") == 20 && entries_in(".") == 2);
}

/* Without its list, the mode's group bits would open the file to the whole group. */
TEST(an_access_control_list_stays)
{
	static const char name[] = "system.posix_acl_access";
	static const char acl[] = "\2\0\0\0"			/* the version */
				  "\1\0\6\0\377\377\377\377"	/* user::rw- */
				  "\2\0\4\0\351\3\0\0"		/* user:1001:r-- */
				  "\4\0\0\0\377\377\377\377"	/* group::--- */
				  "\20\0\4\0\377\377\377\377"	/* mask::r-- */
				  "\40\0\0\0\377\377\377\377";	/* other::--- */
	char got[sizeof(acl)] = "";

	make_file("f", sizings[0], 5);
	if (setxattr("f", name, acl, sizeof(acl) - 1, 0)) {
		puts("this file system has no access control lists");
		exit(77);
	}
	make_file("f", sizings[0], 10);
	EQUAL(getxattr("f", name, got, sizeof(got)), sizeof(acl) - 1);
	CHECK(!memcmp(got, acl, sizeof(acl)));
}

TEST(extended_attributes_stay)
{
	struct kbloom *file;
	char got[8] = "";

	make_file("f", sizings[0], 5);
	if (setxattr("f", "user.origin", "crawl", 5, 0))
		skip("this file system has no extended attributes");
	CHECK(!setxattr("f", "user.empty", "", 0, 0) && !setxattr("f", "user.old", "1", 1, 0));
	file = writer("f");
	/* What counts is what the file has when it is replaced. */
	CHECK(!singly(file, KBLOOM_ADD, 0, 10) && !removexattr("f", "user.old"));
	CHECK(!kbloom_commit(file) && !chmod("f", 0400));
	kbloom_close(file);
	make_file("f", sizings[0], 20);
	CHECK(getxattr("f", "user.origin", got, sizeof(got)) == 5 && !strcmp(got, "crawl"));
	EQUAL(getxattr("f", "user.empty", got, sizeof(got)), 0);
	FAILS(getxattr("f", "user.old", got, sizeof(got)), ENODATA);
	CHECK(items_in("f") == 20 && (inode_of("f").st_mode & 0777) == 0400);
}

TEST(a_security_label_stays)
{
	static const char label[] = "system_u:object_r:var_t:s0";
	char got[sizeof(label)] = "";

	make_file("f", sizings[0], 5);
	if (setxattr("f", "security.selinux", label, sizeof(label), 0))
		skip("no label can be set here");
	make_file("f", sizings[0], 10);
	EQUAL(getxattr("f", "security.selinux", got, sizeof(got)), sizeof(label));
	CHECK(!strcmp(got, label));
}

TEST(a_file_stays_out_of_backups)
{
	int fd, flags = 0;

	make_file("f", sizings[0], 5);
	fd = open("f", O_RDONLY);
	if (ioctl(fd, FS_IOC_GETFLAGS, &flags) ||
	    ioctl(fd, FS_IOC_SETFLAGS, &(int){ flags | FS_NODUMP_FL }))
		skip("this file system has no flags");
	make_file("f", sizings[0], 10);
	CHECK(!ioctl(open("f", O_RDONLY), FS_IOC_GETFLAGS, &flags) && (flags & FS_NODUMP_FL));
}

static void make_private(uint64_t done, uint64_t total)
{
	EQUAL(chmod("f", 0600), 0);
}

TEST(access_that_ends_during_a_save_stays_ended)
{
	make_file("f", sizings[0], 5);
	EQUAL(chmod("f", 0644), 0);
	kbloom_watch(make_private);
	make_file("f", sizings[0], 10);
	EQUAL(inode_of("f").st_mode & 0777, 0600);
}

TEST(saving_a_file_over_itself_erases_no_later_commit)
{
	struct kbloom *reader, *file;

	enter_empty_directory();
	make_file("f", sizings[0], 5);
	reader = opened(kbloom_open_file("f", 0));
	file = writer("f");
	EQUAL(singly(file, KBLOOM_ADD, 0, 10), 0);
	kbloom_close(file);
	CHECK(!symlink("f", "link") && !chdir(".."));
	CHECK(!kbloom_save(reader, "d/link", 0) && items_in("d/f") == 10);
	CHECK(!kbloom_save(reader, "d/old", 0) && items_in("d/old") == 10);
	make_file("d/old", sizings[0], 5);

	file = writer("d/f");
	EQUAL(rename("d/old", "d/f"), 0);
	REFUSED(kbloom_save(file, "d/f", 0), ESTALE, "removed or replaced");
	CHECK(items_in("d/f") == 5 && !unlink("d/f"));
	CHECK(!kbloom_save(file, "d/f", 0) && items_in("d/f") == 10);
	kbloom_close(file);
	kbloom_close(reader);
}

static void write_without_proc(void)
{
	struct kbloom *file;

	EQUAL(chroot("."), 0);
	make_file("f", sizings[0], 5);
	file = writer("f");
	CHECK(!singly(file, KBLOOM_ADD, 0, 10) && !kbloom_commit(file) && is_locked("f"));
	CHECK(items_in("f") == 10 && entries_in(".") == 1);
	kbloom_watch(die_halfway);
	kbloom_save(file, "f", 0);
}

/* As on NFS, the new file then has a name from the start. */
TEST(the_next_writer_clears_away_a_named_draft)
{
	int status;

	need_root();
	enter_empty_directory();
	IN_CHILD(write_without_proc());
	CHECK(wait(&status) > 0 && WIFSIGNALED(status));
	CHECK(items_in("f") == 10 && entries_in(".") == 2);
	kbloom_close(writer("f"));
	EQUAL(entries_in("."), 1);
}

TEST(descriptors_are_private_and_above_stdio)
{
	int fd, before = entries_in("/proc/self/fd"), ours = 0;
	struct kbloom *files[2];
	struct stat status;

	make_file("f", sizings[0], 5);
	close(0);
	files[0] = writer("f");
	CHECK(!singly(files[0], KBLOOM_ADD, 0, 10) && !kbloom_commit(files[0]));
	files[1] = opened(kbloom_open_file("f", 0));
	for (fd = 0; fd < 64; fd++)
		if (!fstat(fd, &status) && status.st_ino == inode_of("f").st_ino)
			ours += fd > 2 && fcntl(fd, F_GETFD) == FD_CLOEXEC ? 1 : 100;
	EQUAL(ours, 2);
	kbloom_close(files[0]);
	kbloom_close(files[1]);
	EQUAL(entries_in("/proc/self/fd"), before - 1);
}

TEST(one_of_many_creators_wins)
{
	struct kbloom *filter = opened(kbloom_new("n=200k"));
	int i, sum = 0, *results = shared(8 * sizeof(*results));

	enter_empty_directory();
	for (i = 0; i < 8; i++)
		IN_CHILD(results[i] = kbloom_save(filter, "only", KBLOOM_EXCLUSIVE);
			 EQUAL(kbloom_save(filter, "any", 0), 0));
	reap_all();
	for (i = 0; i < 8; i++)
		sum += results[i];
	EQUAL(sum, 7 * -EEXIST);
	EQUAL(entries_in("."), 2);
	kbloom_close(filter);
}

TEST(a_seen_item_waits_for_no_turn)
{
	struct kbloom *file;
	pid_t holder;
	int status;

	make_file("f", "kind=fingerprint n=5000 seed=1", 100);
	file = share("f");
	EQUAL(singly(file, KBLOOM_CLAIM, 100, 1), 0);
	holder = IN_CHILD(EQUAL(kbloom_begin_turn(share("f"), 0, NULL), 0); raise(SIGSTOP));
	CHECK(waitpid(holder, &status, WUNTRACED) == holder && WIFSTOPPED(status));
	fail_after(10);
	let_handles_look();
	EQUAL(singly(file, KBLOOM_CLAIM, 0, 101), 101);
	EQUAL(singly(file, KBLOOM_ADD, 0, 101), 0);
	kill(holder, SIGKILL);
	status_of(holder);

	/* What another handle has done since is heeded. */
	EQUAL(singly(share("f"), KBLOOM_DELETE, 0, 1), 0);
	EQUAL(singly(file, KBLOOM_CLAIM, 0, 2), 1);
	EQUAL(kbloom_clear(share("f")), 0);
	EQUAL(singly(file, KBLOOM_CLAIM, 0, 2), 0);
	EQUAL(kbloom_seal(share("f"), true), 0);
	REFUSED(singly(file, KBLOOM_ADD, 0, 1), EROFS, "sealed");
}

/* After its first large batch, a writer hashes its adds before it takes the turn. */
TEST(adds_that_are_hashed_ahead_heed_a_new_seed_and_a_full_filter)
{
	static uint64_t numbers[50000];
	struct kbloom_batch batch = {
		.op = KBLOOM_ADD, .width = sizeof(*numbers), .text = numbers,
		.size = sizeof(numbers),
	};
	struct kbloom *file;
	uint64_t room;

	make_file("f", "kind=fingerprint n=100k grow=0 seed=1", 0);
	make_file("other", "kind=fingerprint n=100k grow=0 seed=2", 0);
	file = share("f");
	EQUAL(together(file, KBLOOM_ADD, 0, 1000), 0);
	EQUAL(together(file, KBLOOM_ADD, 1000, 70000), 0);
	EQUAL(found_in("f", 0, 71000), 71000);

	EQUAL(kbloom_load(share("f"), open("other", O_RDONLY)), 0);
	EQUAL(together(file, KBLOOM_ADD, 0, 70000), 0);
	EQUAL(found_in("f", 0, 71000), 70000);

	room = stats_of(file).room;
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		numbers[i] = 70000 + i;
	REFUSED(kbloom_run(file, &batch), ENOSPC, "is full");
	EQUAL(batch.done, room);
	EQUAL(found_in("f", 70000, ARRAY_SIZE(numbers)), room);
}
