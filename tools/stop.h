/* SPDX-License-Identifier: GPL-2.0 */
/* Stopping in good order: on a signal, or because the rest of the input is not wanted. */
#ifndef STOP_H
#define STOP_H

#include <stdbool.h>

/* Call this before any other function here. A second call does nothing. */
void stop_init(void);

/* From now on SIGHUP, SIGINT and SIGTERM end the input, and not the process. */
void stop_catch_signals(void);
void stop_release_signals(void);

/* The signal that was caught, or 0. */
int stop_signal(void);

void stop_input(void);

/* Wait until @fd can be read. Returns false, at once, if the input has been stopped. */
bool stop_wait_for_input(int fd);

/*
 * After a signal, a timer ticks four times a second. Each tick interrupts the system call of the
 * thread that allows it, so that a blocked write cannot keep the process alive.
 */
void stop_allow_ticks(bool allow);
int stop_ticks(void);

/* Have the timer tick with no signal too, to limit a system call. Those ticks are not counted. */
void stop_force_ticks(bool force);

#endif /* STOP_H */
