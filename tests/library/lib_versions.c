// SPDX-License-Identifier: GPL-2.0
/* Files of older versions, and their first change. */
#include "common.h"
#include "seal.h"

static const char *const bloom_samples[] = { "v1-grown", "v2-grown", "v3-grown" };

/* For the caller to free. */
static struct blob copy_of_file(const char *path)
{
	struct blob bytes = file_bytes(path);

	return (struct blob){ memcpy(malloc(bytes.size), bytes.data, bytes.size), bytes.size };
}

/* Close @file, which has only been refused since "f" had these @bytes. */
static void check_unchanged(struct kbloom *file, struct blob bytes)
{
	CHECK(same(file_bytes("f"), bytes));
	EQUAL(kbloom_commit(file), 0);
	kbloom_close(file);
	CHECK(same(file_bytes("f"), bytes));
	free(bytes.data);
}

static void check_refused_delete(const char *sample, unsigned int flags)
{
	struct kbloom *file;
	struct blob bytes;

	CONTEXT("%s, flags %u", sample, flags);
	copy_sample(sample, "f");
	bytes = copy_of_file("f");
	file = opened(kbloom_open_file("f", flags));
	REFUSED(kbloom_delete(file, "1", 1), EOPNOTSUPP, "cannot delete");
	REFUSED(together(file, KBLOOM_DELETE, 0, 100), EOPNOTSUPP, "cannot delete");
	check_unchanged(file, bytes);
}

TEST(a_refused_delete_changes_no_byte)
{
	for (size_t i = 0; i < ARRAY_SIZE(bloom_samples); i++) {
		check_refused_delete(bloom_samples[i], KBLOOM_SHARED);
		check_refused_delete(bloom_samples[i], KBLOOM_WRITE);
	}
}

static void check_refused_by_seal(const char *sample, unsigned int flags)
{
	struct kbloom *file;
	struct blob bytes;

	CONTEXT("%s, flags %u", sample, flags);
	copy_sample(sample, "f");
	bytes = copy_of_file("f");
	seal_snapshot(bytes.data, bytes.size);
	put_bytes("f", bytes);
	file = opened(kbloom_open_file("f", flags));
	EQUAL(sample_items_in(file), SAMPLE_ITEMS);
	REFUSED(kbloom_add(file, "a", 1), EROFS, "sealed");
	REFUSED(kbloom_claim(file, "a", 1), EROFS, "sealed");
	REFUSED(together(file, KBLOOM_ADD, 0, 100), EROFS, "sealed");
	REFUSED(together(file, KBLOOM_CLAIM, 0, 100), EROFS, "sealed");
	REFUSED(kbloom_clear(file), EROFS, "sealed");
	check_unchanged(file, bytes);
}

TEST(what_a_seal_refuses_changes_no_byte)
{
	for (size_t i = 0; i < ARRAY_SIZE(bloom_samples); i++) {
		check_refused_by_seal(bloom_samples[i], KBLOOM_SHARED);
		check_refused_by_seal(bloom_samples[i], KBLOOM_WRITE);
	}
}

static const char *const samples_of_version_3[] = {
	"v3-fingerprint", "v3-grown", "v3-in-use", "v3-unmarked", "v3-many-layers",
};

static void check_converted(const char *path)
{
	struct kbloom *file = opened(kbloom_open_file(path, 0));

	EQUAL(sample_items_in(file), SAMPLE_ITEMS);
	EQUAL(singly(file, KBLOOM_ASK, 0, 10), 10);
	kbloom_close(file);
	EQUAL(unchecked_in(path), 0);
}

TEST(version_3_is_converted_in_place_by_its_first_change)
{
	for (size_t i = 0; i < ARRAY_SIZE(samples_of_version_3); i++) {
		struct kbloom *reader;
		ino_t inode;

		CONTEXT("%s", samples_of_version_3[i]);
		copy_sample(samples_of_version_3[i], "f");
		inode = inode_of("f").st_ino;
		reader = opened(kbloom_open_file("f", 0));
		EQUAL(sample_items_in(reader), SAMPLE_ITEMS);
		EQUAL(version_of("f"), 3);
		add_and_close("f", 0, 10);
		EQUAL(inode_of("f").st_ino, inode);
		EQUAL(sample_items_in(reader), SAMPLE_ITEMS);
		kbloom_close(reader);
		check_converted("f");
	}
}

TEST(a_conversion_needs_no_right_to_the_directory)
{
	need_root();
	EQUAL(chmod(".", 0755), 0);
	for (size_t i = 0; i < ARRAY_SIZE(samples_of_version_3); i++) {
		CONTEXT("%s", samples_of_version_3[i]);
		copy_sample(samples_of_version_3[i], "f");
		EQUAL(chmod("f", 0666), 0);
		BY_CHILD(become(NOBODY); add_and_close("f", 0, 10));
		check_converted("f");
	}
}

TEST(a_conversion_hides_no_damage)
{
	struct kbloom *file;
	int err;

	copy_sample("v3-fingerprint", "f");
	flip("f", FIRST_PART);
	file = share("f");
	err = kbloom_add(file, "a", 1);
	CHECK(!err || err == -EBADMSG);
	kbloom_close(file);
	EQUAL(version_of("f"), -EBADMSG);
}

/* Each writer of release 0.3.0 holds this lock for as long as it is in a file. */
static int imitate_old_writer(const char *path)
{
	struct flock lock = { .l_type = F_RDLCK, .l_start = (1LL << 62) + 1, .l_len = 1 };
	int fd = open(path, O_RDWR);

	EQUAL(fcntl(fd, F_OFD_SETLK, &lock), 0);
	return fd;
}

TEST(a_file_is_not_changed_beside_a_writer_of_version_3)
{
	struct kbloom *file;
	struct blob bytes;
	int old_writer;

	fail_after(10);
	copy_sample("v3-in-use", "f");
	bytes = copy_of_file("f");
	old_writer = imitate_old_writer("f");
	file = share("f");
	EQUAL(kbloom_add(file, "a", 1), -EBUSY);
	EQUAL(together(file, KBLOOM_CLAIM, 0, 10), -EBUSY);
	EQUAL(kbloom_seal(file, true), -EBUSY);
	EQUAL(sample_items_in(file), SAMPLE_ITEMS);
	CHECK(same(file_bytes("f"), bytes));
	close(old_writer);
	EQUAL(together(file, KBLOOM_CLAIM, 0, 10), 0);
	kbloom_close(file);
	check_converted("f");
	free(bytes.data);
}
