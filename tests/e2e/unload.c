// SPDX-License-Identifier: GPL-2.0
/* Nothing of the module's is used once it has gone. */
#include <sched.h>
#include <sys/mount.h>

#include "harness.h"

static void mount_many_files(void)
{
	char path[32];
	int i, fd;

	CHECK(!mkdir("many", 0700) && !mount("none", "many", "tmpfs", 0, NULL));
	for (i = 0; i < 40000; i++) {
		sprintf(path, "many/%d", i);
		fd = creat(path, 0600);
		PUT(fd, "x");
		close(fd);
	}
}

static void use_one_cpu(void)
{
	cpu_set_t first = { };

	CPU_SET(0, &first);
	EQUAL(sched_setaffinity(0, sizeof(first), &first), 0);
}

static void walk_file_systems(_Atomic bool *walked, _Atomic bool *unloaded)
{
	use_one_cpu();
	EQUAL(sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ }), 0);
	while (!*unloaded) {
		EQUAL(try_write_file("/proc/sys/vm/drop_caches", "1"), 0);
		*walked = true;
	}
}

static void spin_until(_Atomic bool *done)
{
	use_one_cpu();
	while (!*done)
		;
}

/* The walk holds on to each file system until it is done with the next. A rival slows it down. */
TEST(beside_drop_caches)
{
	_Atomic bool *walked = shared(2), *unloaded = walked + 1;

	insmod("m=512");
	mount_many_files();
	IN_CHILD(walk_file_systems(walked, unloaded));
	while (!*walked)
		usleep(1000);
	IN_CHILD(spin_until(unloaded));
	usleep(100000);
	EQUAL(rmmod(), 0);
	*unloaded = true;
	reap_all();
	EQUAL(umount("many"), 0);
}

/* These are the ways to hold something of the module's without holding the module. */
TEST(with_sysfs_files_and_old_nodes_open)
{
	static const char *const paths[] = {
		PARAMETERS "items", PARAMETERS "max_bytes", "/sys/class/misc/bloom/items",
		"/sys/class/misc/bloom-a/items", "/sys/class/misc/bloom-a/uevent",
	};
	int i, files[ARRAY_SIZE(paths)], node, fd = duplex("m=512");
	char text[64];

	EQUAL(control(fd, BLOOM_IOC_CREATE, "a", "n=9 p=1% window=1s"), 0);
	PUT(device(O_WRONLY), "?left for cat\n");
	for (i = 0; i < ARRAY_SIZE(paths); i++)
		CHECK((files[i] = open(paths[i], O_RDONLY)) >= 0);
	node = open("/dev/bloom-a", O_RDONLY);
	/* This starts the timer of its window. */
	EQUAL(ioctl(node, BLOOM_IOC_LAYOUT, &(struct bloom_layout){ }), 0);
	CHECK(!close(node) && !close(fd) && !close(fd + 1));
	node = open("/dev/bloom-a", O_PATH);
	EQUAL(rmmod(), 0);

	for (i = 0; i < ARRAY_SIZE(paths); i++) {
		FAILS(read(files[i], text, sizeof(text)), ENODEV);
		close(files[i]);
	}
	sprintf(text, "/proc/self/fd/%d", node);
	FAILS(open(text, O_RDONLY), ENXIO);
	usleep(600000);
}
