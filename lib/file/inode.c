// SPDX-License-Identifier: GPL-2.0
/* What the system tells of an open file: where it lies, and whether it is still at its path. */
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#ifndef STATX_BTIME
#include <linux/stat.h>
#endif

#include "../error.h"
#include "inode.h"

/* From Linux 6.8 on. Before, a new mount can have the id of an old one. */
#ifndef STATX_MNT_ID_UNIQUE
#define STATX_MNT_ID_UNIQUE	0x4000U
#endif

/* A tick of the coarse clock, by which handles count, is at most 10 ms. */
#define LOOKS_DUE_NS		(KB_LOOK_NS + NSEC_PER_SEC * 15 / 1000)

static bool is_local(u32 type)
{
	static const u32 local[] = {
		EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC, TMPFS_MAGIC,
		RAMFS_MAGIC, OVERLAYFS_SUPER_MAGIC, NILFS_SUPER_MAGIC, REISERFS_SUPER_MAGIC,
		MSDOS_SUPER_MAGIC, 0x2011bab0 /* exFAT */, 0x7366746e /* NTFS3 */,
		0x2fc12fc1 /* ZFS */, 0xca451a4e /* bcachefs */, 0x3153464a /* JFS */,
		0x24051905 /* UBIFS */,
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(local); i++)
		if (type == local[i])
			return true;
	return false;
}

/* 9p gives its server's type of file system as its own, so only the list of mounts tells. */
static bool is_on_9p(dev_t device)
{
	FILE *mounts = major(device) ? NULL : fopen("/proc/self/mountinfo", "re");
	bool found = false;
	char *line = NULL;
	size_t size = 0;

	if (!mounts)
		return false;
	while (getline(&line, &size, mounts) > 0) {
		unsigned int number;

		if (sscanf(line, "%*u %*u 0:%u", &number) == 1 && number == minor(device)) {
			found = strstr(line, " - 9p ");
			break;
		}
	}
	free(line);
	fclose(mounts);
	return found;
}

int kb_can_share(int fd)
{
	struct statfs system;
	struct stat status;

	if (fstat(fd, &status))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return 0;
	if (fstatfs(fd, &system))
		return -errno;
	return is_local(system.f_type) && !is_on_9p(status.st_dev);
}

bool kb_is_on_nfs(int fd)
{
	struct statfs system;

	return !fstatfs(fd, &system) && system.f_type == NFS_SUPER_MAGIC;
}

/* If that cannot be found out, it may be. */
bool kb_is_on_overlay(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) || system.f_type == OVERLAYFS_SUPER_MAGIC;
}

/* Not every C library has statx(). */
static int describe(int fd, struct statx *status)
{
	unsigned int wanted = STATX_INO | STATX_BTIME | STATX_MNT_ID | STATX_MNT_ID_UNIQUE;

	return syscall(SYS_statx, fd, "", AT_EMPTY_PATH, wanted, status);
}

bool kb_is_mount_point(int fd)
{
	struct statx status;

	return !describe(fd, &status) && (status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

/* A copy has another inode or birth, and a disk that was taken away comes back as another mount. */
u64 kb_identity(int fd)
{
	u64 boot = bloom_boot_id(), facts[6];
	struct statx status;

	if (!boot || describe(fd, &status))
		return 0;
	facts[0] = status.stx_mnt_id;
	facts[1] = status.stx_dev_major;
	facts[2] = status.stx_dev_minor;
	facts[3] = status.stx_ino;
	facts[4] = status.stx_btime.tv_sec;
	facts[5] = status.stx_btime.tv_nsec;
	return xxh64(facts, sizeof(facts), boot) | 1;
}

int kb_fail_stale(const char *name)
{
	return kb_fail(-ESTALE, "%s was removed or replaced while it was open", name);
}

int kb_fail_overwritten(const char *name)
{
	return kb_fail(-EBADMSG, "%s was cut short or overwritten while it was open", name);
}

int kb_fail_restless(const char *name)
{
	return kb_fail(-EBUSY, "%s keeps being replaced, or cannot be locked", name);
}

/* A file with no name is still found through a bind mount of it. */
static int stat_named(const char *path, struct stat *status)
{
	if (stat(path, status))
		return errno == ENOENT ? -ESTALE : -errno;
	return status->st_nlink ? 0 : -ESTALE;
}

bool kb_is_gone(const char *path)
{
	struct stat status;

	return stat_named(path, &status) == -ESTALE;
}

int kb_compare_with_path(int fd, const char *path)
{
	struct stat ours, theirs;
	int err;

	/*
	 * NFS trusts a cached name, even in open(), while the file has any link left. It
	 * asks the server about a name that is to be made, and a directory is never linked.
	 */
	if (kb_is_on_nfs(fd) && !link("/", path))
		return KB_MOVED;
	err = stat_named(path, &theirs);
	/* The name may have been given to a new file between its lookup and that answer. */
	if (err == -ESTALE)
		err = stat_named(path, &theirs);
	if (err)
		return err;
	/* On NFS and FUSE this fails for a file that has been replaced. */
	if (fstat(fd, &ours))
		return KB_MOVED;
	return ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino ? 0 : KB_MOVED;
}

int kb_check_path(int fd, const char *path, const char *name)
{
	int result = kb_compare_with_path(fd, path);

	if (result == -ESTALE)
		return kb_fail_stale(name);
	return result < 0 ? kb_fail_system(result, "cannot find %s", name) : result;
}

bool kb_is_at(int fd, const char *path)
{
	return !kb_compare_with_path(fd, path);
}

void kb_await_looks(void)
{
	struct timespec left = { .tv_nsec = LOOKS_DUE_NS };
	int tries = 1000;

	while (nanosleep(&left, &left) && errno == EINTR && --tries)
		;
}
