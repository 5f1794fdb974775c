// SPDX-License-Identifier: GPL-2.0
/* save, load and merge: moving a snapshot's bytes between the module and a file. */
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "bloomctl.h"

static char buffer[512 << 10];
/* The name of a new file that is not yet in place, to be removed if we give up. */
static char unfinished[PATH_MAX + 32];

static void copy_out(int from, u64 size, int to, const char *name)
{
	u64 done = 0;
	ssize_t got;

	while ((got = read(from, buffer, sizeof(buffer))) > 0) {
		write_all(to, buffer, got, name);
		progress("saved", done += got, size);
	}
	if (got < 0)
		die("cannot read the snapshot: %m");
	/* A clear may be waiting for this. */
	close(from);
}

static void remove_unfinished(void)
{
	if (*unfinished)
		unlink(unfinished);
}

/* The new file has no name until it is whole, so that not even a kill leaves a piece behind. */
static void replace_file(int from, u64 size, const char *path)
{
	int directory = open(dirname(strdupa(path)), O_RDONLY | O_DIRECTORY);
	int fd = directory < 0 ? -1 : openat(directory, ".", O_WRONLY | O_TMPFILE, 0600);
	bool nameless = fd >= 0;
	char self[32];

	snprintf(unfinished, sizeof(unfinished), "%s.%d.%lld.tmp", path, getpid(),
		 (long long)time(NULL));
	atexit(remove_unfinished);
	/* NFS, for one, has no such files. */
	if (fd < 0 && errno == EOPNOTSUPP)
		fd = open(unfinished, O_WRONLY | O_CREAT | O_EXCL, 0600);
	if (fd < 0)
		die("cannot create %s: %m", path);
	copy_out(from, size, fd, path);

	snprintf(self, sizeof(self), "/proc/self/fd/%d", fd);
	if (fsync(fd) ||
	    (nameless && linkat(AT_FDCWD, self, AT_FDCWD, unfinished, AT_SYMLINK_FOLLOW)) ||
	    close(fd) || rename(unfinished, path) || fsync(directory))
		die("cannot write to %s: %m", path);
	*unfinished = '\0';
}

int run_save(const struct options *options)
{
	int device = open_filter(options->filter, O_RDONLY), from, to = -1;
	const char *path = options->argv[0];
	struct bloom_control_args args = { };
	char target[PATH_MAX];
	struct stat status;

	from = control(device, BLOOM_IOC_SAVE, &args, "cannot save the filter");
	if (!strcmp(path, "-")) {
		to = STDOUT_FILENO;
		path = "standard output";
	} else if (!stat(path, &status) && !S_ISREG(status.st_mode)) {
		to = open(path, O_WRONLY);
		if (to < 0)
			die("cannot open %s: %m", path);
	}
	if (isatty(to))
		die("a snapshot is binary: give a file, or redirect standard output");
	if (to >= 0)
		copy_out(from, args.size, to, path);
	else
		replace_file(from, args.size, realpath(path, target) ?: path);
	return EXIT_SUCCESS;
}

/* Until the module refuses some, which the commit then explains. */
static bool pass_on(int to, const char *data, size_t size)
{
	ssize_t done = 0;

	for (; size && done >= 0; data += done, size -= done)
		done = write(to, data, size);
	return done >= 0;
}

/* Returns false, having said why, if the snapshot at @path was not put to use. */
bool send_snapshot(int device, unsigned long command, struct bloom_control_args *args,
		   const char *path)
{
	bool standard = !strcmp(path, "-"), used;
	int from = standard ? STDIN_FILENO : open(path, O_RDONLY), to;
	struct bloom_control_args commit = { };
	struct stat status;
	u64 done = 0;
	ssize_t got;

	path = standard ? "standard input" : path;
	if (from < 0 || fstat(from, &status)) {
		say("cannot open %s: %m", path);
		return false;
	}
	/* Told the size, the module refuses a cut file before it allocates anything. */
	args->size = S_ISREG(status.st_mode) ? status.st_size - lseek(from, 0, SEEK_CUR) : 0;
	to = control(device, command, args, path);
	/* This saves a copy. The next loop takes a pipe, and tells whose an error is. */
	while (args->size && (got = sendfile(to, from, NULL, 16 << 20)) > 0)
		progress("read", done += got, args->size);
	while ((got = read(from, buffer, sizeof(buffer))) > 0 && pass_on(to, buffer, got))
		progress("read", done += got, args->size);
	if (got < 0)
		say("cannot read %s: %m", path);
	used = got >= 0 && try_control(to, BLOOM_IOC_COMMIT, &commit, path) >= 0;
	close(to);
	if (!standard)
		close(from);
	return used;
}

int run_load(const struct options *options)
{
	struct bloom_control_args args = { };

	return send_snapshot(open_filter(options->filter, O_RDONLY), BLOOM_IOC_LOAD, &args,
			     options->argv[0]) ? EXIT_SUCCESS : EXIT_TROUBLE;
}

int run_merge(const struct options *options)
{
	struct bloom_control_args args = { .flags = options->force ? BLOOM_MERGE_FORCE : 0 };
	int i, device = open_filter(options->filter, O_RDONLY);

	for (i = 0; i < options->argc; i++) {
		if (send_snapshot(device, BLOOM_IOC_MERGE, &args, options->argv[i]))
			continue;
		if (i)
			say("the files before %s are merged; it and those after it are not",
			    options->argv[i]);
		return EXIT_TROUBLE;
	}
	return EXIT_SUCCESS;
}
