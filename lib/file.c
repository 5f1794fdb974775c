// SPDX-License-Identifier: GPL-2.0
/* Filters by their paths: opening a file as a filter, and saving any filter to one. */
#include "../filter/snapshot.h"
#include "descriptor.h"
#include "error.h"
#include "local.h"

static int read_header(int fd, const char *path, u64 file_size, struct bloom_header *header)
{
	u8 bytes[BLOOM_PART];
	ssize_t got = kb_read_at(fd, bytes, sizeof(bytes), 0);
	struct bloom_why why;
	int result;

	if (got < 0)
		return kb_read_failed(got, path);
	result = bloom_header_read(header, bytes, got, &why);
	if (result > 0)
		result = bloom_header_cut_short(got, &why);
	result = result ?: bloom_header_check_size(header, file_size, &why);
	return result ? kb_fail_why(result, path, &why) : 0;
}

/* A pipe, and a snapshot of version 1, have to be read whole. */
static struct kb_local *read_as_needed(int fd, const char *path)
{
	u64 size = kb_bytes_left(fd);
	struct bloom_header header;
	int err = size ? read_header(fd, path, size, &header) : 0;

	if (err)
		return ERR_PTR(err);
	if (size && header.version > 1)
		return kb_local_in_parts(fd, path, &header);
	return kb_local_read(&(struct kb_input){ .fd = fd, .name = path });
}

static struct kb_local *open_to_ask(const char *path)
{
	struct kb_local *local;
	struct stat status;
	int fd;

	/* A live filter's node would wait for ever for answers to read. */
	if (!stat(path, &status) && S_ISCHR(status.st_mode))
		return ERR_PTR(kb_fail(-EINVAL, "%s is a device, and not a snapshot", path));
	fd = kb_open(path, O_RDONLY);
	if (fd < 0)
		return ERR_PTR(kb_fail_system(fd, "cannot open %s", path));
	local = read_as_needed(fd, path);
	if (!IS_ERR(local))
		local->read_only = "is open for questions only";
	if (IS_ERR(local) || !local->parts)
		close(fd);
	return local;
}

static struct kb_local *open_to_write(const char *path, bool wait)
{
	struct kb_writer *writer;
	struct kb_local *local;
	struct kb_place place;
	int err = kb_place_lock(&place, path, true, wait);

	if (err)
		return ERR_PTR(err);
	local = kb_local_read(&(struct kb_input){ .fd = place.fd, .name = path });
	if (IS_ERR(local))
		goto leave;
	writer = kb_writer_open(&place, &local->filter);
	if (!IS_ERR(writer)) {
		local->writer = writer;
		return local;
	}
	kb_local_destroy(local);
	local = (void *)writer;
leave:
	kb_place_leave(&place);
	return local;
}

struct kbloom *kbloom_open_file(const char *path, unsigned int flags)
{
	int err = kb_check_flags(flags, KBLOOM_WRITE | KBLOOM_NOWAIT);
	struct kb_local *local;

	if (err)
		return kb_null(err);
	local = flags & KBLOOM_WRITE ? open_to_write(path, !(flags & KBLOOM_NOWAIT)) :
				       open_to_ask(path);
	if (!IS_ERR(local))
		local->origin = realpath(path, NULL);
	return kb_local_handle(local);
}

static int write_to(struct kbloom *filter, int fd, const char *path)
{
	return filter->ops->write(filter, &(struct kb_output){ .fd = fd, .name = path });
}

/* A pipe or a device is not a thing to replace. */
static int save_through(struct kbloom *filter, const char *path)
{
	int err, fd = kb_open(path, O_WRONLY);

	if (fd < 0)
		return kb_fail_system(fd, "cannot open %s for writing", path);
	err = write_to(filter, fd, path);
	close(fd);
	return err;
}

/* Who may call a save off at the last moment. */
struct veto {
	bool (*allows)(int old_fd, int new_fd, void *data);
	void *data;
};

static int save_at(struct kbloom *filter, const struct kb_place *place, struct veto veto)
{
	struct kb_draft draft;
	int err = kb_draft_begin(&draft, place) ?: write_to(filter, draft.fd, place->name) ?:
		  kb_draft_finish(&draft);

	if (!err && veto.allows && !veto.allows(place->fd, draft.fd, veto.data))
		err = kb_fail(-ECANCELED, "%s is left as it is", place->name);
	err = err ?: kb_draft_publish(&draft);
	kb_draft_end(&draft);
	return err;
}

/* Others may have committed since a handle read its file, so save what that holds now. */
static int save_at_origin(struct kbloom *filter, const struct kb_place *place, struct veto veto)
{
	struct kb_local *newest;
	int err;

	if (kb_writer_of(filter))
		return kb_place_lost(place);
	newest = kb_local_read(&(struct kb_input){ .fd = place->fd, .name = place->name });
	if (IS_ERR(newest))
		return PTR_ERR(newest);
	err = save_at(&newest->handle, place, veto);
	kb_local_destroy(newest);
	return err;
}

static int already_there(const char *path)
{
	return kb_fail(-EEXIST, "%s exists already", path);
}

static int save_locked(struct kbloom *filter, const char *path, unsigned int flags,
		       struct veto veto)
{
	const char *origin = kb_origin_of(filter);
	struct kb_place place;
	bool lost_race;
	int err;

	do {
		err = kb_place_lock(&place, path, false, !(flags & KBLOOM_NOWAIT));
		if (err)
			return err;
		if (place.fd >= 0 && (flags & KBLOOM_EXCLUSIVE))
			err = already_there(path);
		else if (origin && kb_is_at(place.fd, origin))
			err = save_at_origin(filter, &place, veto);
		else
			err = save_at(filter, &place, veto);
		lost_race = err == -EEXIST && place.fd < 0;
		kb_place_leave(&place);
	} while (lost_race);
	return err;
}

int kbloom_save(struct kbloom *filter, const char *path, unsigned int flags)
{
	int err = kb_check_flags(flags, KBLOOM_EXCLUSIVE | KBLOOM_NOWAIT);
	struct kb_writer *writer = kb_writer_of(filter);
	struct stat status;

	if (err)
		return err;
	if ((flags & KBLOOM_EXCLUSIVE) && !lstat(path, &status))
		return already_there(path);
	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return save_through(filter, path);
	/* A save would wait for the lock that this very handle holds. */
	if (writer && kb_writer_is_of(writer, path))
		return kb_writer_commit(writer, true);
	return save_locked(filter, path, flags, (struct veto){ });
}

int kbloom_save_if(struct kbloom *filter, const char *path,
		   bool (*allows)(int old_fd, int new_fd, void *data), void *data)
{
	return save_locked(filter, path, KBLOOM_NOWAIT, (struct veto){ allows, data });
}
