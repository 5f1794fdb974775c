/* SPDX-License-Identifier: GPL-2.0 */
/* Keeping the input's order among threads: chunks go through a gate by their numbers. */
#ifndef ITEMS_GATE_H
#define ITEMS_GATE_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct gate {
	uint64_t next;		/* the chunk that may go through */
	pthread_mutex_t lock;
	pthread_cond_t moved;
};

#define GATE_INIT	{ 0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER }

/* Wait until all earlier chunks have left. A chunk may enter early, and again before it leaves. */
void gate_enter(struct gate *gate, uint64_t number);
void gate_leave(struct gate *gate);

/* Whether all earlier chunks have left. */
bool gate_is_open(struct gate *gate, uint64_t number);

#endif /* ITEMS_GATE_H */
