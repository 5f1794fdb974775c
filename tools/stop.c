// SPDX-License-Identifier: GPL-2.0
/* The signal handlers, the timer that interrupts blocked calls, and the event that ends input. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/eventfd.h>
#include <sys/time.h>

#include "report.h"
#include "stop.h"

static const int signals[] = { SIGHUP, SIGINT, SIGTERM };
static struct sigaction old_actions[ARRAY_SIZE(signals)];
static atomic_int caught, ticks;
static int stopped;	/* an eventfd, which is readable from stop_input() on */

void stop_init(void)
{
	if (stopped)
		return;
	stopped = eventfd(0, EFD_CLOEXEC);
	if (stopped < 0)
		die("cannot make an eventfd: %m");
}

void stop_input(void)
{
	eventfd_write(stopped, 1);
}

bool stop_wait_for_input(int fd)
{
	struct pollfd fds[] = { { stopped, POLLIN }, { fd, POLLIN } };

	while (poll(fds, ARRAY_SIZE(fds), -1) < 0 && errno == EINTR)
		;
	return !fds[0].revents;
}

static void on_tick(int number)
{
	if (caught)
		ticks++;
}

static void run_timer(bool runs)
{
	const struct timeval period = { .tv_usec = runs ? 250000 : 0 };

	setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
}

static void on_signal(int number)
{
	int saved = errno;

	if (!atomic_exchange(&caught, number))
		run_timer(true);
	stop_input();
	errno = saved;
}

void stop_catch_signals(void)
{
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
	const struct sigaction tick = { .sa_handler = on_tick };

	stop_allow_ticks(false);
	sigaction(SIGALRM, &tick, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		sigaction(signals[i], NULL, &old_actions[i]);
		/* A signal that nohup or the shell has us ignore stays ignored. */
		if (old_actions[i].sa_handler != SIG_IGN)
			sigaction(signals[i], &action, NULL);
	}
}

void stop_release_signals(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &old_actions[i], NULL);
}

int stop_signal(void)
{
	return caught;
}

void stop_allow_ticks(bool allow)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGALRM);
	pthread_sigmask(allow ? SIG_UNBLOCK : SIG_BLOCK, &set, NULL);
}

int stop_ticks(void)
{
	return ticks;
}

void stop_force_ticks(bool force)
{
	if (caught)
		return;
	run_timer(force);
	/* A signal that came just before needs the timer to go on. */
	if (caught)
		run_timer(true);
}
