// SPDX-License-Identifier: GPL-2.0
/*
 * How large a filter the input calls for, told before it is read. One that starts small and grows
 * three times takes twice as long. Only regular files have a size to go by.
 */
#include <fcntl.h>
#include <kbloom.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "estimate.h"

#define MILLION		1000000
/* The lines may all be the same, so at most 108 MB is spent on a guess. */
#define MOST_ITEMS	(16 * MILLION)
#define SAMPLE_SIZE	(64 << 10)

/* The lines of the rest of @fd, if all are like the first ones. A packed file seems to have few. */
static uint64_t lines_in(int fd, char separator)
{
	off_t start = lseek(fd, 0, SEEK_CUR);
	char sample[SAMPLE_SIZE];
	struct stat status;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode) ||
	    pread(fd, sample, sizeof(sample), start) != sizeof(sample))
		return 0;
	return MAX(status.st_size - start, 0) / sizeof(sample) *
	       kbloom_find_lines(sample, sizeof(sample), separator, NULL, SIZE_MAX);
}

static uint64_t lines_at(const char *path, char separator)
{
	struct stat status;
	uint64_t lines;
	int fd;

	if (!strcmp(path, "-"))
		return lines_in(STDIN_FILENO, separator);
	/* Opening and closing a named pipe would end its writer. */
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return 0;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	lines = lines_in(fd, separator);
	close(fd);
	return lines;
}

uint64_t estimate_items(const struct options *options)
{
	char separator = options->zero ? '\0' : '\n';
	uint64_t lines = options->argc ? 0 : lines_at("-", separator);

	for (int i = 0; options->inputs && i < options->argc && lines < 2 * MOST_ITEMS; i++)
		lines += lines_at(options->argv[i], separator);
	/* If no line is a repeat, the second layer has room for the other half. */
	return MIN(roundup(lines / 2 + 1, MILLION), MOST_ITEMS);
}
