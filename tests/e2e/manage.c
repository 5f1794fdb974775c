// SPDX-License-Identifier: GPL-2.0
/* Statistics by ioctl, suspension, resizing, and owners. */
#include <sched.h>
#include <sys/prctl.h>

#include "harness.h"

static struct bloom_stats stats_of(int fd)
{
	struct bloom_stats stats;

	EQUAL(ioctl(fd, BLOOM_IOC_STATS, &stats), 0);
	return stats;
}

static int create(int fd, const char *name, const char *words)
{
	char path[64];

	EQUAL(control(fd, BLOOM_IOC_CREATE, name, words), 0);
	sprintf(path, "/dev/bloom-%s", name);
	return open(path, O_RDWR);
}

TEST(statistics_are_of_the_open_filter_whatever_its_node_is_called)
{
	int fd = duplex("n=1000"), small = create(fd, "small", "n=10 p=1e-4");
	struct bloom_stats stats;

	items(small, '+', NULL, 0, 5000);
	EQUAL(rename("/dev/bloom-small", "/dev/bloom"), 0);
	stats = stats_of(device(O_WRONLY));
	CHECK(!strcmp(stats.name, "small") && stats.id != stats_of(fd).id);
	EQUAL(stats.abi, BLOOM_ABI);
	EQUAL(stats.first_n, 10);
	EQUAL(stats.adds, 5000);
	EQUAL(stats.flags, BLOOM_STATS_GROW | BLOOM_STATS_P_STATED | BLOOM_STATS_STRICT);
	EQUAL(stats.owner, BLOOM_NO_OWNER);
	EQUAL(stats.layers, read_number("/sys/class/misc/bloom-small/layers"));
	EQUAL(stats.used_bytes, stats.bytes + statistic("bytes"));
	EQUAL(stats.used_bytes, statistic("used_bytes"));
}

static void refuses_everything(int fd)
{
	uint8_t bits[1];

	EQUAL(statistic("suspended"), 1);
	FAILS(put(fd, "?a\n"), ENOMEDIUM);
	FAILS(put(fd, "+a\n"), ENOMEDIUM);
	FAILS(put(fd, "@"), ENOMEDIUM);
	FAILS(put(fd, repeat("?a\n", 100)), ENOMEDIUM);
	FAILS(try_items(fd, '?', NULL, 0, 1, bits), ENOMEDIUM);
}

TEST(a_suspended_filter_gives_errors_and_not_answers)
{
	struct bloom_control_args discard = { .flags = BLOOM_SUSPEND_DISCARD };
	int fd = duplex("n=100k");
	struct blob saved;

	PUT(fd, "+a\n");
	saved = save(fd);
	EQUAL(control(fd, BLOOM_IOC_SUSPEND, "", ""), 0);
	refuses_everything(fd);
	EQUAL(control(fd, BLOOM_IOC_RESUME, "", ""), 0);
	ASK("?a\n", "1\n");

	EQUAL(ioctl(fd, BLOOM_IOC_SUSPEND, &discard), 0);
	refuses_everything(fd);
	EQUAL(statistic("used_bytes"), getpagesize());
	EQUAL(send_blob(fd, BLOOM_IOC_LOAD, "", saved), 0);
	ASK("?a\n?b\n", "1\n0\n");
}

TEST(a_resize_gives_an_empty_filter_in_the_same_device)
{
	int fd = duplex("n=1000");
	uint64_t id = stats_of(fd).id;

	PUT(fd, "+a\n");
	FAILS(control(fd, BLOOM_IOC_RESIZE, "", "n=x"), EINVAL);
	CHECK(strstr(why, "n=x"));
	ASK("?a\n", "1\n");
	CHECK(!control(fd, BLOOM_IOC_SUSPEND, "", "") && !control(fd, BLOOM_IOC_SEAL, "", ""));
	EQUAL(control(fd, BLOOM_IOC_RESIZE, "", "n=5000 kind=fingerprint"), 0);
	ASK("?a\n", "0\n");
	CHECK(stats_of(fd).id == id && stats_of(fd).kind == BLOOM_KIND_FINGERPRINT);
	CHECK(statistic("first_n") == 5000 && statistic("sealed"));
	EQUAL(statistic("used_bytes"), statistic("bytes"));
}

TEST(a_resize_needs_no_room_for_both_filters)
{
	int fd = duplex("max_bytes=1Mi m=6Mi k=7");

	PUT(fd, "+a\n");
	FAILS(control(fd, BLOOM_IOC_RESIZE, "", "m=9Mi k=7"), ENOMEM);
	CHECK(strstr(why, "max_bytes"));
	ASK("?a\n", "1\n");
	EQUAL(control(fd, BLOOM_IOC_RESIZE, "", "m=7Mi k=7"), 0);
	ASK("?a\n", "0\n");
	EQUAL(statistic("used_bytes"), 7 * MIB / 8);
	EQUAL(control(fd, BLOOM_IOC_RESIZE, "", "m=5Mi k=7"), 0);
	EQUAL(statistic("used_bytes"), 5 * MIB / 8);
}

static int set_owner(int fd, uint32_t user)
{
	return ioctl(fd, BLOOM_IOC_SET_OWNER, &user);
}

static void manage_as_owner(int own, int other)
{
	struct blob saved;

	become(1001);
	saved = save(own);
	EQUAL(control(own, BLOOM_IOC_CLEAR, "", ""), 0);
	EQUAL(send_blob(own, BLOOM_IOC_MERGE, "", saved), 0);
	CHECK(!control(own, BLOOM_IOC_SEAL, "", "") && !control(own, BLOOM_IOC_UNSEAL, "", ""));
	EQUAL(control(own, BLOOM_IOC_RESIZE, "", "n=200"), 0);
	EQUAL(control(own, BLOOM_IOC_SUSPEND, "", ""), 0);
	EQUAL(send_blob(own, BLOOM_IOC_LOAD, "", saved), 0);
	FAILS(control(own, BLOOM_IOC_CREATE, "more", "m=512"), EPERM);
	FAILS(control(own, BLOOM_IOC_CREATE_FROM, "more", ""), EPERM);
	FAILS(control(own, BLOOM_IOC_REMOVE, "own", ""), EPERM);
	FAILS(control(other, BLOOM_IOC_CLEAR, "", ""), EPERM);
	FAILS(control(other, BLOOM_IOC_RESIZE, "", "n=200"), EPERM);
	FAILS(set_owner(own, 1002), EPERM);
}

/* Be @user to the machine, and @as, with every capability, in a user namespace. */
static void pretend(uid_t user, uid_t as)
{
	char map[32];

	become(user);
	CHECK(!prctl(PR_SET_DUMPABLE, 1) && !unshare(CLONE_NEWUSER));
	sprintf(map, "%u %u 1", as, user);
	EQUAL(try_write_file("/proc/self/uid_map", map), 0);
}

static void may_not_manage(int fd)
{
	FAILS(control(fd, BLOOM_IOC_SAVE, "", ""), EPERM);
	FAILS(set_owner(fd, 1002), EPERM);
}

TEST(an_owner_manages_that_filter_and_no_other)
{
	int begun, fd = duplex("n=100"), own = create(fd, "own", "n=100");

	EQUAL(statistic("owner"), -1);
	EQUAL(set_owner(own, 1001), 0);
	EQUAL(read_number("/sys/class/misc/bloom-own/owner"), 1001);
	BY_CHILD(manage_as_owner(own, fd));
	BY_CHILD(pretend(1002, 0); may_not_manage(own));
	BY_CHILD(pretend(1002, 1001); may_not_manage(own));
	begun = control(own, BLOOM_IOC_CREATE_FROM, "more", "");
	BY_CHILD(become(1001); FAILS(control(begun, BLOOM_IOC_COMMIT, "", ""), EPERM));
	EQUAL(set_owner(own, BLOOM_NO_OWNER), 0);
	BY_CHILD(become(1001); may_not_manage(own));
}
