// SPDX-License-Identifier: GPL-2.0
/* Filters by their paths: opening a file as a filter, and saving any filter to one. */
#include "../descriptor.h"
#include "../error.h"
#include "../local.h"
#include "inode.h"
#include "replace.h"
#include "shared.h"

struct kbloom *kbloom_open_file(const char *path, unsigned int flags)
{
	unsigned int access = flags & KBLOOM_WRITE ? KBLOOM_WRITE : KBLOOM_SHARED;
	int err = kb_check_flags(flags, access | KBLOOM_NOWAIT);

	if (err)
		return kb_null(err);
	if (flags & KBLOOM_WRITE)
		return kb_exclusive_open(path, path, !(flags & KBLOOM_NOWAIT));
	return kb_shared_open(path, flags);
}

static int write_to(struct kbloom *filter, int fd, const char *path, bool is_new)
{
	struct kb_output output = { .fd = fd, .name = path, .is_new = is_new };

	return kb_call(filter, write, &output);
}

/* A pipe or a device is not a thing to replace. */
static int save_through(struct kbloom *filter, const char *path)
{
	int err, fd = kb_open(path, O_WRONLY);

	if (fd < 0)
		return kb_fail_system(fd, "cannot open %s for writing", path);
	err = write_to(filter, fd, path, false);
	close(fd);
	return err;
}

/* Who may call a save off at the last moment. */
struct veto {
	bool (*allows)(int old_fd, int new_fd, void *data);
	void *data;
};

static int save_at(struct kbloom *filter, const struct kb_dest *dest, struct veto veto)
{
	struct kb_tmpfile tmp;
	int err = kb_tmpfile_begin(&tmp, dest) ?:
		  write_to(filter, tmp.fd, dest->name, true) ?: kb_tmpfile_finish(&tmp);

	if (!err && veto.allows && !veto.allows(dest->fd, tmp.fd, veto.data))
		err = kb_fail(-ECANCELED, "%s is left as it is", dest->name);
	err = err ?: kb_tmpfile_publish(&tmp);
	kb_tmpfile_end(&tmp);
	return err;
}

/*
 * Others may have committed since a handle read its file, so save what that holds now.
 * An exclusive writer gets here only if the file that it has locked is no longer there.
 */
static int save_at_origin(struct kbloom *filter, const struct kb_dest *dest, struct veto veto)
{
	struct kbloom *newest;
	int err;

	if (kb_is_exclusive(kb_acting(filter)))
		return kb_fail_stale(dest->name);
	newest = kb_shared_open(dest->name, 0);
	if (!newest)
		return -errno;
	err = save_at(newest, dest, veto);
	kbloom_abandon(newest);
	return err;
}

static int already_there(const char *path)
{
	return kb_fail(-EEXIST, "%s exists already", path);
}

static bool may_replace(int fd, unsigned int flags)
{
	struct stat status;

	if (flags & KBLOOM_IF_EMPTY)
		return !fstat(fd, &status) && !status.st_size;
	return !(flags & KBLOOM_EXCLUSIVE);
}

static int save_locked(struct kbloom *filter, const char *path, unsigned int flags,
		       struct veto veto)
{
	const char *origin = filter->origin;
	struct kb_dest dest;
	int err, races = 0;
	bool lost_race;

	do {
		err = kb_dest_lock(&dest, path, path, false, !(flags & KBLOOM_NOWAIT));
		if (err)
			return err;
		if (dest.fd >= 0 && !may_replace(dest.fd, flags))
			err = already_there(path);
		else if (origin && kb_is_at(dest.fd, origin))
			err = save_at_origin(filter, &dest, veto);
		else
			err = save_at(filter, &dest, veto);
		lost_race = err == -EEXIST && dest.fd < 0;
		kb_dest_leave(&dest);
	} while (lost_race && ++races < KB_MOST_MOVES);
	return err;
}

/* Refuse at once, and not after a wait for the lock. A link to nothing gets an empty file. */
static int check_empty(const char *path)
{
	struct stat status;
	int fd;

	if (!stat(path, &status))
		return S_ISREG(status.st_mode) && !status.st_size ? 0 : already_there(path);
	if (lstat(path, &status) || !S_ISLNK(status.st_mode))
		return 0;
	/* The kernel follows the link, and so refuses one that another user has planted. */
	fd = kb_open(path, O_WRONLY | O_CREAT | O_NONBLOCK);
	if (fd < 0)
		return kb_fail_system(fd, "cannot create the file that %s is a link to", path);
	close(fd);
	return 0;
}

int kbloom_save(struct kbloom *filter, const char *path, unsigned int flags)
{
	int err = kb_check_flags(flags, KBLOOM_EXCLUSIVE | KBLOOM_IF_EMPTY | KBLOOM_NOWAIT);
	struct kbloom *acting = kb_acting(filter);
	struct stat status;

	if (err)
		return err;
	if ((flags & KBLOOM_EXCLUSIVE) && !lstat(path, &status))
		return already_there(path);
	err = flags & KBLOOM_IF_EMPTY ? check_empty(path) : 0;
	if (err)
		return err;
	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return save_through(filter, path);
	/* A save would wait for the lock that this very handle holds. */
	if (kb_is_exclusive(acting) && kb_exclusive_is_at(acting, path))
		return kb_exclusive_rewrite(acting);
	return save_locked(filter, path, flags, (struct veto){ });
}

int kbloom_save_if(struct kbloom *filter, const char *path,
		   bool (*allows)(int old_fd, int new_fd, void *data), void *data)
{
	return save_locked(filter, path, KBLOOM_NOWAIT, (struct veto){ allows, data });
}

static int save_new(const char *path, const char *words)
{
	struct kbloom *empty;
	struct stat status;
	int err;

	/* An empty file, as mktemp(1) makes, counts as missing. */
	if (!stat(path, &status) && status.st_size)
		return 0;
	empty = kbloom_new(words);
	if (!empty)
		return -errno;
	err = kbloom_save(empty, path, KBLOOM_IF_EMPTY);
	kbloom_abandon(empty);
	return err == -EEXIST ? 0 : err;
}

int kbloom_ensure_file(const char *path, const char *words)
{
	struct kbloom_stats stats;
	int result = kbloom_size(words, &stats);
	char *all;

	if (result)
		return result < 0 ? result : save_new(path, words);
	if (asprintf(&all, "kind=fingerprint %s", words ? words : "") < 0)
		return kb_no_memory();
	result = kbloom_size(all, &stats);
	if (!result)
		result = kb_fail(-EINVAL, "kind=bloom needs p, the false-positive rate, or m");
	if (result > 0)
		result = save_new(path, all);
	free(all);
	return result;
}
