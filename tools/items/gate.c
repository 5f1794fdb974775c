// SPDX-License-Identifier: GPL-2.0
#include "gate.h"

void gate_enter(struct gate *gate, uint64_t number)
{
	pthread_mutex_lock(&gate->lock);
	while (gate->next != number)
		pthread_cond_wait(&gate->moved, &gate->lock);
	pthread_mutex_unlock(&gate->lock);
}

void gate_leave(struct gate *gate)
{
	pthread_mutex_lock(&gate->lock);
	gate->next++;
	pthread_mutex_unlock(&gate->lock);
	pthread_cond_broadcast(&gate->moved);
}

bool gate_is_open(struct gate *gate, uint64_t number)
{
	bool open;

	pthread_mutex_lock(&gate->lock);
	open = gate->next == number;
	pthread_mutex_unlock(&gate->lock);
	return open;
}
