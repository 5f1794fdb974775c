/* SPDX-License-Identifier: GPL-2.0 */
/* Telling the user, on standard error: errors, notes and progress. */
#ifndef REPORT_H
#define REPORT_H

#include <stdint.h>
#include <time.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define __printf(text, first)	__attribute__((__format__(__printf__, text, first)))
/* glibc defines this, and musl does not. */
#ifndef __always_inline
#define __always_inline		inline __attribute__((__always_inline__))
#endif

/* The exit statuses, which are grep's. */
enum { EXIT_FOUND, EXIT_NONE, EXIT_TROUBLE };

/* All take %m. die() exits with EXIT_TROUBLE, and leaves a file as it was last committed. */
__printf(1, 2) _Noreturn void die(const char *format, ...);
__printf(1, 2) void say(const char *format, ...);
__printf(1, 2) void warn_journal(const char *format, ...);

double seconds_on(clockid_t clock);

/* Shown on a terminal, once the work has taken a second. @total is 0 if it is not known. */
void progress(const char *doing, uint64_t done, uint64_t total);
/* The same, for work that is not counted in bytes. */
void progress_in_percent(const char *doing, uint64_t done, uint64_t total);
void progress_end(void);

/* Both return a new string, and die if there is no memory for it. */
__printf(1, 2) char *text_of(const char *format, ...);
char *human_bytes(double bytes);

#endif /* REPORT_H */
