// SPDX-License-Identifier: GPL-2.0
/*
 * A file is never changed: a new one is written beside it, and renamed over it.
 *
 * Writers take turns by flock() on the file itself. The new file is locked
 * before it is renamed, so whatever is at the path stays locked throughout.
 * A waiter that gets the lock of a file which has been replaced starts over.
 */
#include <libgen.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "descriptor.h"
#include "error.h"
#include "replace.h"

#define ACL		"system.posix_acl_access"
#define MAX_ACL		SZ_64K
#define OWN_FDS		"/proc/self/fd"
/* RENAME_NOREPLACE, which not every C library has. */
#define NO_REPLACE	1

bool kb_is_at(int fd, const char *path)
{
	struct stat ours, theirs;

	return !fstat(fd, &ours) && !stat(path, &theirs) && ours.st_dev == theirs.st_dev &&
	       ours.st_ino == theirs.st_ino;
}

/* Closing alone would leave the lock to a child that has the descriptor too. */
void kb_unlock(int fd)
{
	if (fd < 0)
		return;
	flock(fd, LOCK_UN);
	close(fd);
}

void kb_place_leave(struct kb_place *place)
{
	kb_unlock(place->fd);
	free(place->path);
	*place = (struct kb_place){ place->name, NULL, -1 };
}

static int lock_file(struct kb_place *place, bool to_change, bool wait)
{
	/* NFS locks only what is open for writing. */
	int fd = kb_open(place->path, O_RDWR);
	struct stat status;

	if (fd == -EACCES && !to_change)
		fd = kb_open(place->path, O_RDONLY);
	if (fd < 0)
		return kb_fail_system(fd, "cannot open %s for writing", place->name);
	place->fd = fd;
	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return kb_fail(-EINVAL, "%s is not a regular file, so it cannot be changed",
			       place->name);
	if (!flock(fd, LOCK_EX | (wait ? 0 : LOCK_NB)))
		return 0;
	if (errno == EWOULDBLOCK)
		return kb_fail(-EWOULDBLOCK, "%s is locked by another writer", place->name);
	return kb_fail_system(-errno, "cannot lock %s", place->name);
}

/* After realpath() has failed with @err. A file that is only to be replaced need not exist. */
static int find_vacancy(struct kb_place *place, bool to_change, int err)
{
	struct stat status;

	if (err == -ENOENT && !lstat(place->name, &status) && S_ISLNK(status.st_mode))
		return kb_fail(err, "%s is a symbolic link to a file that does not exist",
			       place->name);
	if (err != -ENOENT || to_change || !*place->name || strchr(place->name, 0)[-1] == '/')
		return kb_fail_system(err, "cannot open %s", place->name);
	place->path = strdup(place->name);
	return place->path ? 0 : kb_no_memory();
}

/* Find the file of that @name, and take its lock. A signal ends the wait, with -EINTR. */
int kb_place_lock(struct kb_place *place, const char *name, bool to_change, bool wait)
{
	int err;

	*place = (struct kb_place){ name, NULL, -1 };
	do {
		kb_place_leave(place);
		place->path = realpath(name, NULL);
		if (!place->path)
			return find_vacancy(place, to_change, -errno);
		err = lock_file(place, to_change, wait);
	} while (!err && !kb_is_at(place->fd, place->path));
	if (err)
		kb_place_leave(place);
	return err;
}

static int copy_acl(int from, int to)
{
	char *acl = malloc(MAX_ACL);
	ssize_t size = acl ? fgetxattr(from, ACL, acl, MAX_ACL) : -1;
	int err;

	/* With none to copy, drop the one that the directory may have given the new file. */
	if (size < 0 && (errno == ENODATA || errno == EOPNOTSUPP))
		err = fremovexattr(to, ACL) && errno != ENODATA && errno != EOPNOTSUPP ? -errno : 0;
	else
		err = size < 0 || fsetxattr(to, ACL, acl, size, 0) ? -errno : 0;
	free(acl);
	return err;
}

/* Give the new file the access rights of the old one. */
static int copy_rights(int from, const struct stat *old, int to)
{
	bool group_matters = (old->st_mode >> 3 ^ old->st_mode) & 0007;
	struct stat new;

	if (fstat(to, &new) || (new.st_uid != old->st_uid && fchown(to, old->st_uid, -1)) ||
	    (new.st_gid != old->st_gid && fchown(to, -1, old->st_gid) && group_matters) ||
	    (new.st_mode != old->st_mode && fchmod(to, old->st_mode & ~S_IFMT)))
		return -errno;
	return copy_acl(from, to);
}

/* It has no name until it is whole, so that not even a kill leaves a piece behind. */
static int create(struct kb_draft *draft)
{
	int fd = access(OWN_FDS, F_OK) ? -EOPNOTSUPP :
					 kb_open_at(draft->directory, ".", O_RDWR | O_TMPFILE);

	/* NFS, for one, has no such files. */
	if (fd == -EOPNOTSUPP) {
		fd = kb_open_at(draft->directory, draft->name, O_RDWR | O_CREAT | O_EXCL);
		draft->named = fd >= 0;
	}
	if (fd < 0)
		return fd;
	draft->fd = fd;
	return flock(fd, LOCK_EX | LOCK_NB) ? -errno : 0;
}

/* Whatever this returns, kb_draft_end() follows. */
int kb_draft_begin(struct kb_draft *draft, const struct kb_place *place)
{
	bool replaces = place->fd >= 0;
	char path[PATH_MAX];
	struct stat old;
	int err;

	*draft = (struct kb_draft){ .place = place, .fd = -1 };
	snprintf(path, sizeof(path), "%s", place->path);
	draft->directory = kb_open(dirname(path), O_RDONLY | O_DIRECTORY);
	err = replaces && fstat(place->fd, &old) ? -errno : min(draft->directory, 0);
	if (!err) {
		/* The name goes with the lock, so that it clears away what a crash has left. */
		snprintf(draft->name, sizeof(draft->name), ".kbloom-%llx.tmp",
			 replaces ? (u64)old.st_ino : get_random_u64());
		unlinkat(draft->directory, draft->name, 0);
		err = create(draft);
	}
	if (err && replaces)
		return kb_fail_system(err, "cannot create a file beside %s, to replace it",
				      place->name);
	if (err)
		return kb_fail_system(err, "cannot create %s", place->name);
	err = replaces ? copy_rights(place->fd, &old, draft->fd) : 0;
	if (err)
		return kb_fail_system(err, "cannot replace %s and keep its owner, group and mode",
				      place->name);
	return 0;
}

static int link_nameless(const struct kb_draft *draft, int directory, const char *path)
{
	char own[32];

	snprintf(own, sizeof(own), OWN_FDS "/%d", draft->fd);
	return linkat(AT_FDCWD, own, directory, path, AT_SYMLINK_FOLLOW) ? -errno : 0;
}

static int put_in_vacancy(const struct kb_draft *draft)
{
	const char *path = draft->place->path;

	if (!draft->named)
		return link_nameless(draft, AT_FDCWD, path);
	/* NFS has only links for this, and FAT only the rename. */
	if (!linkat(draft->directory, draft->name, AT_FDCWD, path, 0) ||
	    !syscall(SYS_renameat2, draft->directory, draft->name, AT_FDCWD, path, NO_REPLACE))
		return 0;
	return -errno;
}

static int put_over_old(struct kb_draft *draft)
{
	int err = draft->named ? 0 : link_nameless(draft, draft->directory, draft->name);

	if (err)
		return err;
	draft->named = renameat(draft->directory, draft->name, AT_FDCWD, draft->place->path);
	return draft->named ? -errno : 0;
}

/* Put the draft on disk, and in its place. It is -EEXIST if a vacancy has been filled. */
int kb_draft_publish(struct kb_draft *draft)
{
	const struct kb_place *place = draft->place;
	int err;

	if (fsync(draft->fd))
		return kb_fail_system(-errno, "cannot write to %s", place->name);
	/* The lock that we hold says nothing about a file that somebody has moved there. */
	if (place->fd >= 0 && !kb_is_at(place->fd, place->path))
		return kb_fail(-ESTALE, "%s was removed or replaced while it was open",
			       place->name);
	err = place->fd < 0 ? put_in_vacancy(draft) : put_over_old(draft);
	if (err)
		return kb_fail_system(err, "cannot %s %s", place->fd < 0 ? "create" : "replace",
				      place->name);
	draft->placed = true;
	if (fsync(draft->directory) && errno != EINVAL)
		return kb_fail_system(-errno, "cannot write the directory of %s to disk",
				      place->name);
	return 0;
}

void kb_draft_end(struct kb_draft *draft)
{
	if (draft->named)
		unlinkat(draft->directory, draft->name, 0);
	kb_unlock(draft->fd);
	if (draft->directory >= 0)
		close(draft->directory);
}
