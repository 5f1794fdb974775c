// SPDX-License-Identifier: GPL-2.0
/*
 * How many lines the input has, told before it is read. A filter that grows twice on the way takes
 * twice as long as one that starts large enough. Only regular files have a size to go by.
 */
#include <fcntl.h>
#include <kbloom.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "estimate.h"

#define MILLION		1000000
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

uint64_t estimate_items(const struct options *options, uint64_t most)
{
	char separator = options->zero ? '\0' : '\n';
	uint64_t lines = options->argc ? 0 : lines_at("-", separator);

	for (int i = 0; options->inputs && i < options->argc && lines < most; i++)
		lines += lines_at(options->argv[i], separator);
	return MIN(MAX((lines + MILLION / 2) / MILLION, 1) * MILLION, most);
}
