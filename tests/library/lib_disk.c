// SPDX-License-Identifier: GPL-2.0
/*
 * A disk that fails and recovers: ext4 on a loop device, whose image lies in a small tmpfs.
 * The image has holes under the filter's empty parts, so writes to those fail while the tmpfs
 * is full. The kernel then calls the pages clean, and their contents last until a remount.
 */
#include <linux/loop.h>
#include <sys/mount.h>

#include "common.h"

#define IMAGE		"store/image"
#define IMAGE_SIZE	(24 * MIB)
#define FILTER		"disk/f"
#define EARLIER		20
#define ITEMS		200

/* Its header, <linux/fs.h>, clashes with <sys/mount.h> in some C libraries. */
#ifndef FIBMAP
#define FIBMAP		_IO(0, 1)
#endif

static char loop_path[32];

/* The device is given back when this process ends. */
static void attach_loop(int image)
{
	struct loop_config config = { .fd = image, .info.lo_flags = LO_FLAGS_AUTOCLEAR };
	int control = open("/dev/loop-control", O_RDWR);

	/* Somebody else may take the free one first. */
	for (int tries = 0; tries < 10; tries++) {
		int loop;

		sprintf(loop_path, "/dev/loop%d", ioctl(control, LOOP_CTL_GET_FREE));
		loop = open(loop_path, O_RDWR);
		if (!ioctl(loop, LOOP_CONFIGURE, &config))
			return;
		close(loop);
	}
	skip("this needs a loop device");
}

static void mount_disk(void)
{
	if (mount(loop_path, "disk", "ext4", 0, NULL))
		skip("this needs to mount ext4");
}

static void remount(void)
{
	EQUAL(umount("disk"), 0);
	mount_disk();
}

static void punch_under_empty_parts(int image)
{
	static const uint8_t zeros[PART];
	struct blob bytes = file_bytes(FILTER);
	int fd = open(FILTER, O_RDONLY);

	EQUAL(fsync(fd), 0);
	for (size_t at = FIRST_PART; at + PART <= bytes.size; at += PART) {
		int block = at / PART;

		if (memcmp(bytes.data + at, zeros, PART))
			continue;
		CHECK(!ioctl(fd, FIBMAP, &block) && block);
		EQUAL(fallocate(image, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
				(off_t)block * PART, PART), 0);
	}
	close(fd);
}

static void make_disk(void)
{
	int image;

	fail_after(60);
	need_tmpfs("store", "size=25m,huge=never");
	image = open(IMAGE, O_RDWR | O_CREAT, 0600);
	EQUAL(ftruncate(image, IMAGE_SIZE), 0);
	if (system("PATH=$PATH:/usr/sbin:/sbin mkfs.ext4 -q -b 4096 -E lazy_itable_init=0 " IMAGE))
		skip("this needs mkfs.ext4");
	/* The file system's own writes are never to fail. */
	EQUAL(fallocate(image, 0, 0, IMAGE_SIZE), 0);
	attach_loop(image);
	EQUAL(mkdir("disk", 0700), 0);
	mount_disk();
	make_file("f", "kind=fingerprint n=1M seed=1", EARLIER);
	put_bytes(FILTER, file_bytes("f"));
	punch_under_empty_parts(image);
	remount();
}

static void break_disk(void)
{
	static const uint8_t zeros[PART];
	int fd = creat("store/ballast", 0600);

	while (write(fd, zeros, sizeof(zeros)) > 0)
		;
	EQUAL(errno, ENOSPC);
	close(fd);
}

/* A handle whose commit has failed, on a disk that works again. */
static struct kbloom *after_a_failed_commit(void)
{
	struct kbloom *file;

	make_disk();
	file = share(FILTER);
	EQUAL(singly(file, KBLOOM_ADD, EARLIER, 1), 0);
	EQUAL(kbloom_commit(file), 0);
	break_disk();
	EQUAL(together(file, KBLOOM_ADD, EARLIER, ITEMS), 0);
	CHECK(kbloom_commit(file) < 0);
	EQUAL(unlink("store/ballast"), 0);
	return file;
}

TEST(a_commit_that_is_tried_again_fails_or_keeps_the_items)
{
	struct kbloom *file = after_a_failed_commit();
	int err = kbloom_commit(file);

	kbloom_close(file);
	remount();
	if (!err)
		EQUAL(found_in(FILTER, EARLIER, ITEMS), ITEMS);
	EQUAL(found_in(FILTER, 0, EARLIER), EARLIER);
	EQUAL(version_of(FILTER), FORMAT_VERSION);
}

TEST(after_a_failed_commit_all_later_ones_fail)
{
	struct kbloom *file = after_a_failed_commit();

	CHECK(kbloom_commit(file) < 0);
	/* The add may be refused too. */
	together(file, KBLOOM_ADD, EARLIER, 2 * ITEMS);
	CHECK(kbloom_commit(file) < 0);
	let_handles_look();
	CHECK(kbloom_commit(file) < 0);
	kbloom_close(file);
}

/* It finds them all in the cache, so its adds change nothing there. */
TEST(a_new_handle_gets_the_same_items_onto_the_disk)
{
	kbloom_close(after_a_failed_commit());
	add_and_close(FILTER, EARLIER, ITEMS);
	remount();
	EQUAL(found_in(FILTER, 0, EARLIER + ITEMS), EARLIER + ITEMS);
	EQUAL(unchecked_in(FILTER), 0);
}
