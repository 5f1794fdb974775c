// SPDX-License-Identifier: GPL-2.0
/* Telling the user, on standard error: errors, notes and progress. */
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "report.h"

static bool progress_shown;

void progress_end(void)
{
	int saved = errno;

	if (progress_shown)
		fputs("\r\033[K", stderr);
	progress_shown = false;
	errno = saved;
}

/* If nobody reads the notes, the work must still go on. So this discards its own SIGPIPE. */
static __printf(2, 0) void tell(const char *prefix, const char *format, va_list args)
{
	sigset_t broken_pipe, old;

	progress_end();
	sigemptyset(&broken_pipe);
	sigaddset(&broken_pipe, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &broken_pipe, &old);
	fputs(prefix, stderr);
	vwarnx(format, args);
	sigtimedwait(&broken_pipe, NULL, &(struct timespec){ });
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}

void die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	tell("", format, args);
	exit(EXIT_TROUBLE);
}

void say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	tell("", format, args);
	va_end(args);
}

void warn_journal(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	/* The journal takes this for the priority of a warning. */
	tell(getenv("JOURNAL_STREAM") ? "<4>" : "", format, args);
	va_end(args);
}

char *text_of(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		die("out of memory");
	va_end(args);
	return text;
}

char *human_bytes(double bytes)
{
	static const char *const units[] = { "bytes", "KiB", "MiB", "GiB", "TiB" };
	size_t unit = 0;

	for (; bytes >= 1024 && unit + 1 < ARRAY_SIZE(units); unit++)
		bytes /= 1024;
	return text_of("%.*f %s", unit ? 1 : 0, bytes, units[unit]);
}

double seconds_on(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static bool is_progress_due(void)
{
	static double due;
	double now = seconds_on(CLOCK_MONOTONIC);

	if (!due)
		due = now + 1;
	if (now < due)
		return false;
	due = now + 0.25;
	return isatty(STDERR_FILENO);
}

void progress_in_percent(const char *doing, uint64_t done, uint64_t total)
{
	if (!is_progress_due())
		return;
	fprintf(stderr, "\r\033[K%s: %.0f%%", doing, 100.0 * done / total);
	progress_shown = true;
}

void progress(const char *doing, uint64_t done, uint64_t total)
{
	char *so_far, *in_all;

	if (!is_progress_due())
		return;
	so_far = human_bytes(done);
	in_all = human_bytes(total);
	fprintf(stderr, "\r\033[K%s: %s", doing, so_far);
	if (total)
		fprintf(stderr, " of %s (%.0f%%)", in_all, 100.0 * done / total);
	free(so_far);
	free(in_all);
	progress_shown = true;
}
