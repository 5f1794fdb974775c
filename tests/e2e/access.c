// SPDX-License-Identifier: GPL-2.0
/* What a user who is not root can do, and how much memory it can hold. */
#include <sched.h>

#include "harness.h"

static void may_not_manage(int fd, int begun)
{
	int nr;

	for (nr = _IOC_NR(BLOOM_IOC_CREATE); nr < _IOC_NR(BLOOM_IOC_COMMIT); nr++)
		FAILS(control(fd, BLOOM_IOC_CONTROL(nr), "mine", "m=512"), EPERM);
	FAILS(control(begun, BLOOM_IOC_COMMIT, "", ""), EPERM);
	FAILS(open(PARAMETERS "seed", O_RDONLY), EACCES);
	FAILS(open("/sys/class/misc/bloom/seed", O_RDONLY), EACCES);
	FAILS(try_write_file(PARAMETERS "max_bytes", "1T"), EACCES);
}

TEST(managing_needs_the_real_root)
{
	struct stat node;
	int fd, begun;

	insmod("");
	CHECK(!stat("/dev/bloom", &node) && node.st_mode == (S_IFCHR | 0600) && !node.st_uid);
	fd = device(O_RDWR);
	begun = control(fd, BLOOM_IOC_LOAD, "", "");
	become(1001);
	FAILS(open("/dev/bloom", O_RDONLY), EACCES);
	may_not_manage(fd, begun);
	EQUAL(unshare(CLONE_NEWUSER), 0);
	may_not_manage(fd, begun);
	EQUAL(statistic("n"), 1000000);
}

static void open_thousands(void)
{
	int i;

	join_cgroup("48M");
	for (i = 0; i < 3000; i++)
		PUT(device(i % 2 ? O_RDWR : O_WRONLY), "?a\n?b");
	AT_MOST(3000 * 1024, read_number(CGROUP "hog/memory.current"));
}

TEST(thousands_of_files_fit_a_small_cgroup)
{
	begin_hogging();
	IN_CHILD(open_thousands());
}

static void hold_long_lines(_Atomic int *held)
{
	char *line = repeat("+", MIB);

	for (join_cgroup("16M"); *held < 100 && put(device(O_WRONLY), line) == MIB;)
		++*held;
}

TEST(unfinished_lines_are_charged_to_their_writer)
{
	_Atomic int *held = shared(sizeof(*held));
	int other;

	begin_hogging();
	other = device(O_RDWR);
	PUT(other, "+mine\n?mine\n");
	waitpid(IN_CHILD(hold_long_lines(held)), NULL, 0);
	AT_MOST(2, *held);
	AT_MOST(*held, 16);
	GOT(other, "1\n");
}

/* A container has a node of its own, which outlives the filter. */
TEST(an_old_node_reaches_no_other_filter)
{
	struct stat node;
	int fd = duplex("m=512"), i;

	EQUAL(control(fd, BLOOM_IOC_CREATE, "old", "m=512"), 0);
	EQUAL(stat("/dev/bloom-old", &node), 0);
	EQUAL(mknod("/dev/bloom.kept", node.st_mode, node.st_rdev), 0);
	EQUAL(try_write_file("/dev/bloom.kept", "+a\n"), 0);
	EQUAL(control(fd, BLOOM_IOC_REMOVE, "old", ""), 0);
	for (i = 0; i < 2; i++) {
		EQUAL(control(fd, BLOOM_IOC_CREATE, "new", "m=512"), 0);
		FAILS(open("/dev/bloom.kept", O_RDWR), ENODEV);
		CHECK(!close(fd) && !rmmod());
		fd = duplex("m=512");
	}
}

TEST(named_filters_are_limited_to_64)
{
	char name[40];
	int fd, i;

	insmod("m=512");
	fd = device(O_RDONLY);
	FAILS(control(fd, BLOOM_IOC_CREATE, "../x", "m=512"), EINVAL);
	FAILS(control(fd, BLOOM_IOC_CREATE, "", "m=512"), EINVAL);
	FAILS(control(fd, BLOOM_IOC_CREATE, repeat("x", 33), "m=512"), EINVAL);
	FAILS(control(fd, BLOOM_IOC_REMOVE, "", ""), ENOENT);
	for (i = 0; i < BLOOM_MAX_FILTERS; i++) {
		sprintf(name, "%032d", i);
		EQUAL(control(fd, BLOOM_IOC_CREATE, name, "m=512 k=1"), 0);
	}
	FAILS(control(fd, BLOOM_IOC_CREATE, name, "m=512"), EEXIST);
	FAILS(control(fd, BLOOM_IOC_CREATE, "more", "m=512"), EMFILE);
}
