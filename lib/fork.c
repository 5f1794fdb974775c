// SPDX-License-Identifier: GPL-2.0
/*
 * A child has only the thread that forked. So a fork waits until no other
 * thread is in the middle of a change, and the child forgets what they held.
 */
#include "fork.h"

static pthread_mutex_t handles_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t hooks_once = PTHREAD_ONCE_INIT;
static struct kbloom *handles;

static void before_fork(void)
{
	struct kbloom *handle;

	pthread_mutex_lock(&handles_lock);
	for (handle = handles; handle; handle = handle->next)
		mutex_lock(handle->lock);
	/* This comes last, as the holder of a handle's lock may be waiting for RCU. */
	urcu_bp_before_fork();
}

static void unlock_all(void)
{
	struct kbloom *handle;

	for (handle = handles; handle; handle = handle->next)
		mutex_unlock(handle->lock);
	pthread_mutex_unlock(&handles_lock);
}

static void in_parent(void)
{
	urcu_bp_after_fork_parent();
	unlock_all();
}

static void in_child(void)
{
	struct kbloom *handle;

	urcu_bp_after_fork_child();
	for (handle = handles; handle; handle = handle->next)
		if (handle->sort->forked)
			handle->sort->forked(handle);
	unlock_all();
}

static void set_hooks(void)
{
	pthread_atfork(before_fork, in_parent, in_child);
}

void kb_enlist(struct kbloom *handle)
{
	pthread_once(&hooks_once, set_hooks);
	pthread_mutex_lock(&handles_lock);
	handle->next = handles;
	handle->link = &handles;
	if (handles)
		handles->link = &handle->next;
	handles = handle;
	pthread_mutex_unlock(&handles_lock);
}

void kb_delist(struct kbloom *handle)
{
	pthread_mutex_lock(&handles_lock);
	*handle->link = handle->next;
	if (handle->next)
		handle->next->link = handle->link;
	pthread_mutex_unlock(&handles_lock);
}
