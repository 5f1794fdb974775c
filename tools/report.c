// SPDX-License-Identifier: GPL-2.0
/* Telling the user: errors, notes and progress on standard error, and output that must arrive. */
#include <err.h>
#include <time.h>
#include <unistd.h>

#include "bloomctl.h"

static bool progress_shown;

void progress_end(void)
{
	int saved = errno;

	if (progress_shown)
		fputs("\r\033[K", stderr);
	progress_shown = false;
	errno = saved;
}

void die(const char *format, ...)
{
	va_list args;

	progress_end();
	va_start(args, format);
	verrx(EXIT_TROUBLE, format, args);
}

void say(const char *format, ...)
{
	va_list args;

	progress_end();
	va_start(args, format);
	vwarnx(format, args);
	va_end(args);
}

/* Valid until the next call. */
const char *human_bytes(double bytes)
{
	static const char *const units[] = { "bytes", "KiB", "MiB", "GiB", "TiB" };
	static char text[32];
	size_t unit = 0;

	for (; bytes >= 1024 && unit + 1 < ARRAY_SIZE(units); unit++)
		bytes /= 1024;
	snprintf(text, sizeof(text), "%.*f %s", unit ? 1 : 0, bytes, units[unit]);
	return text;
}

/* On a terminal, once the work has taken a second. @total is 0 if it is not known. */
void progress(const char *doing, u64 done, u64 total)
{
	static double due;
	struct timespec time;
	double now;

	clock_gettime(CLOCK_MONOTONIC, &time);
	now = time.tv_sec + time.tv_nsec / 1e9;
	due = due ?: now + 1;
	if (now < due)
		return;
	due = now + 0.25;
	if (!isatty(STDERR_FILENO))
		return;
	fprintf(stderr, "\r\033[K%s: %s", doing, human_bytes(done));
	if (total)
		fprintf(stderr, " of %s (%.0f%%)", human_bytes(total), 100.0 * done / total);
	progress_shown = true;
}

void write_all(int fd, const void *data, size_t size, const char *name)
{
	while (size) {
		ssize_t done = write(fd, data, size);

		if (done < 0)
			die("cannot write to %s: %m", name);
		data += done;
		size -= done;
	}
}
