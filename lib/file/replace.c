// SPDX-License-Identifier: GPL-2.0
/*
 * Replacing a file in one step: a new one is written beside it, and renamed over it.
 *
 * Those who replace it take turns by flock() on the file itself. The new file is
 * locked before it is renamed, so whatever is at the path stays locked throughout.
 * A waiter that gets the lock of a file which has been replaced starts over.
 */
#include <libgen.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "../../filter/snapshot.h"
#include "../descriptor.h"
#include "../error.h"
#include "inode.h"
#include "locks.h"
#include "replace.h"

#define OWN_FDS		"/proc/self/fd"
/* The flags of chattr(1) that a file's owner may choose. */
#define CHOSEN_FLAGS	(FS_NODUMP_FL | FS_NOATIME_FL | FS_SYNC_FL | FS_NOCOW_FL | FS_COMPR_FL)

void kb_dest_leave(struct kb_dest *dest)
{
	kb_close_locks(dest->fd);
	free(dest->path);
	*dest = (struct kb_dest){ dest->name, NULL, -1 };
}

/*
 * Before NFS renames over a name that is open, it moves that away, and for a moment
 * other machines find no file. So there, trade @fd for one that has a name of its own.
 */
static int let_go_of_name(int fd, int directory, const char *path)
{
	const char *slash = strrchr(path, '/');
	char alias[PATH_MAX + 32];
	int other;

	if (fd < 0 || !kb_is_on_nfs(fd))
		return fd;
	snprintf(alias, sizeof(alias), "%.*s.kbloom-%llx.link", slash ? (int)(slash + 1 - path) : 0,
		 path, get_random_u64());
	if (linkat(directory, path, directory, alias, 0))
		return fd;
	other = kb_open_for_locks(directory, alias, fcntl(fd, F_GETFL) & O_ACCMODE);
	unlinkat(directory, alias, 0);
	if (other < 0)
		return fd;
	kb_close_locks(fd);
	return other;
}

static int lock_file(struct kb_dest *dest, bool to_change, bool wait)
{
	/* NFS locks only what is open for writing. */
	int fd = kb_open_for_locks(AT_FDCWD, dest->path, O_RDWR);
	struct stat status;

	if (fd == -EACCES && !to_change)
		fd = kb_open_for_locks(AT_FDCWD, dest->path, O_RDONLY);
	if (fd < 0)
		return kb_fail_system(fd, "cannot open %s for writing", dest->name);
	fd = let_go_of_name(fd, AT_FDCWD, dest->path);
	dest->fd = fd;
	/* On NFS and FUSE this fails for a file that was just replaced; the caller starts over. */
	if (!fstat(fd, &status) && !S_ISREG(status.st_mode))
		return kb_fail(-EINVAL, "%s is not a regular file, so it cannot be changed",
			       dest->name);
	return kb_flock(fd, dest->name, wait);
}

/* After realpath() has failed with @err. A file that is only to be replaced need not exist. */
static int find_vacancy(struct kb_dest *dest, const char *path, bool to_change, int err)
{
	struct stat status;

	if (err == -ENOENT && !lstat(path, &status) && S_ISLNK(status.st_mode))
		return kb_fail(err, "%s is a symbolic link to a file that does not exist",
			       dest->name);
	if (err != -ENOENT || to_change || !*path || path[strlen(path) - 1] == '/')
		return kb_fail_system(err, "cannot open %s", dest->name);
	dest->path = strdup(path);
	return dest->path ? 0 : kb_no_memory();
}

/* Returns 0, KB_MOVED if the file was replaced while we waited for its lock, or an error. */
static int try_dest(struct kb_dest *dest, const char *path, bool to_change, bool wait)
{
	int result;

	dest->path = realpath(path, NULL);
	if (!dest->path)
		return find_vacancy(dest, path, to_change, -errno);
	result = lock_file(dest, to_change, wait);
	if (result)
		return result;
	result = kb_check_path(dest->fd, dest->path, dest->name);
	/* If it was removed meanwhile, its place is vacant now. */
	if (result == -ESTALE && access(dest->path, F_OK))
		return KB_MOVED;
	return result ?: kb_exclude_writers(dest->fd, dest->name);
}

/* Find the file at @path, and take its lock. A signal ends the wait, with -EINTR. */
int kb_dest_lock(struct kb_dest *dest, const char *path, const char *name, bool to_change,
		  bool wait)
{
	int moves, result = KB_MOVED;

	*dest = (struct kb_dest){ name, NULL, -1 };
	for (moves = 0; result == KB_MOVED && moves < KB_MOST_MOVES; moves++) {
		result = try_dest(dest, path, to_change, wait);
		if (result)
			kb_dest_leave(dest);
	}
	if (!result)
		kb_set_holder(dest->fd, true);
	return result == KB_MOVED ? kb_fail_restless(name) : result;
}

/* Too large for a stack. */
struct attributes {
	char names[XATTR_LIST_MAX];
	char old[XATTR_SIZE_MAX];
	char new[XATTR_SIZE_MAX];
};

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* Make one extended attribute of the new file what it is on the old one. */
static int copy_attribute(int from, int to, const char *name, struct attributes *room)
{
	ssize_t old, new = fgetxattr(to, name, room->new, sizeof(room->new));

	/* These two are signatures of the old contents, and would not fit the new. */
	if (!strcmp(name, "security.ima") || !strcmp(name, "security.evm"))
		return 0;
	old = fgetxattr(from, name, room->old, sizeof(room->old));
	if (old < 0 && errno != ENODATA)
		return -errno;
	/* A label that the system gives to every new file cannot be taken off. */
	if (old < 0 && (new < 0 || starts_with(name, "security.")))
		return 0;
	if (old < 0)
		return fremovexattr(to, name) ? -errno : 0;
	if (old == new && !memcmp(room->old, room->new, old))
		return 0;
	return fsetxattr(to, name, room->old, old, 0) ? -errno : 0;
}

/* Do so for the attributes that the file @listed has: its access control @lists, or the others. */
static int copy_listed(int from, int to, int listed, bool lists)
{
	struct attributes *room = malloc(sizeof(*room));
	ssize_t at, size;
	int err = 0;

	if (!room)
		return -ENOMEM;
	size = flistxattr(listed, room->names, sizeof(room->names));
	if (size < 0 && errno != EOPNOTSUPP)
		err = -errno;
	for (at = 0; at < size && !err; at += strlen(room->names + at) + 1)
		if (starts_with(room->names + at, "system.") == lists)
			err = copy_attribute(from, to, room->names + at, room);
	free(room);
	return err;
}

/* The new file may have got attributes from its directory that the old one lacks. */
static int copy_attributes(int from, int to, bool lists)
{
	return copy_listed(from, to, from, lists) ?: copy_listed(from, to, to, lists);
}

/* A file's group makes no difference if it has the rights of all others, and there is no list. */
static bool group_matters(int fd, mode_t mode)
{
	return (mode >> 3 & 0007) != (mode & 0007) ||
	       fgetxattr(fd, "system.posix_acl_access", NULL, 0) > 0;
}

static int copy_owner(int from, int to)
{
	struct stat old, new;
	int err;

	if (fstat(from, &old) || fstat(to, &new))
		return -errno;
	if (new.st_uid != old.st_uid && fchown(to, old.st_uid, -1))
		return -errno;
	if (new.st_gid == old.st_gid || !fchown(to, -1, old.st_gid))
		return 0;
	err = -errno;
	return group_matters(from, old.st_mode) ? err : 0;
}

static int copy_mode(int from, int to)
{
	struct stat old, new;

	if (fstat(from, &old) || fstat(to, &new))
		return -errno;
	if (new.st_mode != old.st_mode && fchmod(to, old.st_mode & ~S_IFMT))
		return -errno;
	return 0;
}

/* Not every file system has these, and btrfs takes some only on an empty file. */
static void copy_flags(int from, int to)
{
	int old, new, wanted;

	if (ioctl(from, FS_IOC_GETFLAGS, &old) || ioctl(to, FS_IOC_GETFLAGS, &new))
		return;
	wanted = (new & ~CHOSEN_FLAGS) | (old & CHOSEN_FLAGS);
	if (wanted != new)
		ioctl(to, FS_IOC_SETFLAGS, &wanted);
}

/*
 * Give the temporary file all that the old file has but its contents. Other attributes can be
 * set only while it is writable, and a mode without its list would admit the group.
 */
static int inherit(const struct kb_tmpfile *tmp)
{
	int err, from = tmp->dest->fd, to = tmp->fd;

	if (from < 0)
		return 0;
	copy_flags(from, to);
	err = copy_owner(from, to) ?: copy_attributes(from, to, false) ?:
	      copy_attributes(from, to, true) ?: copy_mode(from, to);
	if (!err)
		return 0;
	return kb_fail_system(err, "cannot replace %s and keep its owner, group, mode and attributes",
			      tmp->dest->name);
}

/* It has no name until it is whole, so that not even a kill leaves a piece behind. */
static int create(struct kb_tmpfile *tmp)
{
	int fd = -EOPNOTSUPP;

	if (!access(OWN_FDS, F_OK))
		fd = kb_open_for_locks(tmp->directory, ".", O_RDWR | O_TMPFILE);
	/* NFS, for one, has no such files. */
	if (fd == -EOPNOTSUPP) {
		fd = kb_open_for_locks(tmp->directory, tmp->name, O_RDWR | O_CREAT | O_EXCL);
		tmp->named = fd >= 0;
		fd = let_go_of_name(fd, tmp->directory, tmp->name);
	}
	if (fd < 0)
		return fd;
	tmp->fd = fd;
	return flock(fd, LOCK_EX | LOCK_NB) ? -errno : 0;
}

/* Whatever this returns, kb_tmpfile_end() follows. */
int kb_tmpfile_begin(struct kb_tmpfile *tmp, const struct kb_dest *dest)
{
	bool replaces = dest->fd >= 0;
	char path[PATH_MAX];
	struct stat old;
	int err;

	*tmp = (struct kb_tmpfile){ .dest = dest, .fd = -1 };
	snprintf(path, sizeof(path), "%s", dest->path);
	tmp->directory = kb_open(dirname(path), O_RDONLY | O_DIRECTORY);
	err = tmp->directory < 0 ? tmp->directory : 0;
	if (!err && replaces && fstat(dest->fd, &old))
		err = -errno;
	if (!err) {
		/* Only the holder of the lock uses this name, so what a crash left can go. */
		snprintf(tmp->name, sizeof(tmp->name), ".kbloom-%llx.tmp",
			 replaces ? (u64)old.st_ino : get_random_u64());
		unlinkat(tmp->directory, tmp->name, 0);
		err = create(tmp);
	}
	if (err && replaces)
		return kb_fail_system(err, "cannot create a file beside %s, to replace it",
				      dest->name);
	if (err)
		return kb_fail_system(err, "cannot create %s", dest->name);
	return inherit(tmp);
}

static int link_nameless(const struct kb_tmpfile *tmp, int directory, const char *path)
{
	char own[32];

	snprintf(own, sizeof(own), OWN_FDS "/%d", tmp->fd);
	return linkat(AT_FDCWD, own, directory, path, AT_SYMLINK_FOLLOW) ? -errno : 0;
}

static int put_over_old(struct kb_tmpfile *tmp)
{
	int err = tmp->named ? 0 : link_nameless(tmp, tmp->directory, tmp->name);

	if (err)
		return err;
	tmp->named = true;
	if (renameat(tmp->directory, tmp->name, AT_FDCWD, tmp->dest->path))
		return -errno;
	tmp->named = false;
	return 0;
}

/* With only a plain rename, take the place first with an empty file, and replace that. */
static int put_over_placeholder(struct kb_tmpfile *tmp)
{
	const char *path = tmp->dest->path;
	int err, fd = kb_open_for_locks(AT_FDCWD, path, O_RDWR | O_CREAT | O_EXCL);

	if (fd < 0)
		return fd;
	/* Another saver may have got to the empty file's lock first, and replaced it. */
	if (!flock(fd, LOCK_EX) && !kb_is_at(fd, path))
		err = -EEXIST;
	else
		err = put_over_old(tmp);
	if (err && err != -EEXIST)
		unlink(path);
	kb_close_locks(fd);
	return err;
}

static int put_in_vacancy(struct kb_tmpfile *tmp)
{
	const char *path = tmp->dest->path;

	if (!tmp->named)
		return link_nameless(tmp, AT_FDCWD, path);
	/* NFS has only links for this, FAT only the rename, and some FUSE mounts neither. */
	if (!linkat(tmp->directory, tmp->name, AT_FDCWD, path, 0) ||
	    !syscall(SYS_renameat2, tmp->directory, tmp->name, AT_FDCWD, path,
		     RENAME_NOREPLACE))
		return 0;
	return put_over_placeholder(tmp);
}

/* Put the temporary file on disk. The old file's access may have changed while it was written. */
int kb_tmpfile_finish(struct kb_tmpfile *tmp)
{
	int err = inherit(tmp);

	if (!err && fsync(tmp->fd))
		return kb_fail_system(-errno, "cannot write to %s", tmp->dest->name);
	return err;
}

/* Returns false if the old file's handles have not been told, through their mappings. */
static bool mark_replaced(int fd, struct bloom_header *header)
{
	u8 bytes[BLOOM_SECTOR];
	struct stat status;

	/* One that has another name is still somebody's snapshot, and stays as it is. */
	if (header->version < BLOOM_SNAPSHOT_VERSION || fstat(fd, &status) || status.st_nlink)
		return false;
	header->use |= BLOOM_REPLACED;
	bloom_header_write(header, bytes);
	/* On overlayfs, their mappings may be of the lower file. */
	return !kb_write_at(fd, bytes, sizeof(bytes), 0) && !kb_is_on_overlay(fd);
}

/* See to it that the next question of each handle of the old file @fd goes to the new one. */
static void announce_replacement(int fd)
{
	struct bloom_header header;
	u8 bytes[BLOOM_PART];
	ssize_t got;

	if (fd < 0 || !kb_can_share(fd))
		return;
	got = kb_read_at(fd, bytes, sizeof(bytes), 0);
	/* What is no snapshot has no handles. */
	if (got >= 0 && bloom_header_read(&header, bytes, got, NULL))
		return;
	if (got < 0 || !mark_replaced(fd, &header))
		kb_await_looks();
}

/* Put a finished temporary file in its place. It is -EEXIST if a vacancy has been filled. */
int kb_tmpfile_publish(struct kb_tmpfile *tmp)
{
	const struct kb_dest *dest = tmp->dest;
	int err;

	/* The lock that we hold says nothing about a file that somebody has moved there. */
	err = dest->fd < 0 ? 0 : kb_check_path(dest->fd, dest->path, dest->name);
	if (err)
		return err == KB_MOVED ? kb_fail_stale(dest->name) : err;
	err = dest->fd < 0 ? put_in_vacancy(tmp) : put_over_old(tmp);
	if (err)
		return kb_fail_system(err, "cannot %s %s", dest->fd < 0 ? "create" : "replace",
				      dest->name);
	tmp->placed = true;
	announce_replacement(dest->fd);
	if (fsync(tmp->directory) && errno != EINVAL)
		return kb_fail_system(-errno, "cannot write the directory of %s to disk",
				      dest->name);
	return 0;
}

void kb_tmpfile_end(struct kb_tmpfile *tmp)
{
	if (tmp->named)
		unlinkat(tmp->directory, tmp->name, 0);
	kb_close_locks(tmp->fd);
	if (tmp->directory >= 0)
		close(tmp->directory);
}
