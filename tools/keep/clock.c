// SPDX-License-Identifier: GPL-2.0
/* Waiting for the wall clock, by which a windowed snapshot ages. */
#include <math.h>
#include <sys/timex.h>
#include <time.h>
#include <unistd.h>

#include "clock.h"

#define LOOKS_PER_SECOND	10
/* The kernel's estimate of the error starts here, in microseconds, and a time service lowers it. */
#define UNKNOWN_ERROR		16000000

bool clock_is_synchronized(void)
{
	struct timex state = { };

	return adjtimex(&state) >= 0 && state.maxerror < UNKNOWN_ERROR;
}

static double seconds_on(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

/* This changes only when the wall clock is set. */
static double boot_date(void)
{
	return seconds_on(CLOCK_REALTIME) - seconds_on(CLOCK_BOOTTIME);
}

bool clock_wait(unsigned int seconds)
{
	double before = boot_date();
	unsigned int looks;

	for (looks = 0; looks < seconds * LOOKS_PER_SECOND; looks++) {
		if (clock_is_synchronized() || fabs(boot_date() - before) > 1)
			return true;
		usleep(1000000 / LOOKS_PER_SECOND);
	}
	return false;
}
