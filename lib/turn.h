/* SPDX-License-Identifier: GPL-2.0 */
/* A handle's turn among the threads of this process. */
#ifndef KB_TURN_H
#define KB_TURN_H

#include "../filter/deps.h"

/**
 * struct kb_thread_turn - who may change a filter through one handle
 * @lock: held by that thread. A fork does not wait for it.
 * @holder: that thread, if it keeps @lock from one call to the next; or 0
 */
struct kb_thread_turn {
	struct mutex lock;	/* held for as long as the turn lasts */
	pthread_t holder;
};

/* Also in a new child, where the holder is gone. */
static inline void kb_thread_turn_init(struct kb_thread_turn *turn)
{
	mutex_init(&turn->lock);
	turn->holder = 0;
}

static inline bool kb_thread_turn_is_mine(const struct kb_thread_turn *turn)
{
	return READ_ONCE(turn->holder) == pthread_self();
}

static inline bool kb_thread_turn_is_anothers(const struct kb_thread_turn *turn)
{
	return READ_ONCE(turn->holder) && !kb_thread_turn_is_mine(turn);
}

/* The calling thread has locked @turn, and keeps it beyond this call. */
static inline void kb_thread_turn_keep(struct kb_thread_turn *turn)
{
	WRITE_ONCE(turn->holder, pthread_self());
}

static inline void kb_thread_turn_unlock(struct kb_thread_turn *turn)
{
	WRITE_ONCE(turn->holder, 0);
	mutex_unlock(&turn->lock);
}

#endif /* KB_TURN_H */
