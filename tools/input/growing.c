// SPDX-License-Identifier: GPL-2.0
/* Whether a file is still being written: by a read lease, or else by its last change's time. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <math.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "growing.h"

#define RECENT_SECONDS	60

/* Older kernel headers lack these. */
#define MAGIC_OF_CIFS	0xff534d42
#define MAGIC_OF_SMB2	0xfe534d42

/* NFS and SMB refuse a lease even on a file with no writer, unless their server delegated it. */
static bool leases_need_a_server(int fd)
{
	struct statfs system;
	uint32_t type;

	if (fstatfs(fd, &system))
		return false;
	type = system.f_type;
	return type == NFS_SUPER_MAGIC || type == MAGIC_OF_CIFS || type == MAGIC_OF_SMB2;
}

/* A read lease is refused while a file is open for writing. Only its owner and root may ask. */
static bool has_writer(int fd, const struct stat *status)
{
	/* A writer that opens the file while we have the lease would kill us by this signal. */
	signal(SIGIO, SIG_IGN);
	if (!fcntl(fd, F_SETLEASE, F_RDLCK)) {
		fcntl(fd, F_SETLEASE, F_UNLCK);
		return false;
	}
	if (errno == EAGAIN && !leases_need_a_server(fd))
		return true;
	return fabs(difftime(time(NULL), status->st_mtime)) < RECENT_SECONDS;
}

static bool file_may_grow(int fd)
{
	struct stat status;
	char byte;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return false;
	/* Input that is open for writing too is a temporary file, filled and then handed to us. */
	if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR)
		return false;
	/* A writer may also have written the rest, and left, since our last read. */
	return has_writer(fd, &status) || pread(fd, &byte, 1, lseek(fd, 0, SEEK_CUR)) > 0;
}

bool source_may_grow(const struct source *source)
{
	/* A file in an archive is whole, and so is a text that another one follows. */
	for (; !source->advance && source->ended && !source->held; source = source->below)
		if (!source->below)
			return file_may_grow(source->fd);
	return false;
}
