// SPDX-License-Identifier: GPL-2.0
/* What all handles share: the public functions that only pass a call on, and forks. */
#include "../filter/simd/backend.h"
#include "error.h"
#include "file/locks.h"
#include "handle.h"
#include "keys.h"

/*
 * A child has only the thread that forked. So a fork waits until no other
 * thread is in the middle of a change, and the child forgets what they held.
 */
static pthread_mutex_t handles_lock = PTHREAD_MUTEX_INITIALIZER;
static struct kbloom *handles;

static void before_fork(void)
{
	struct kbloom *handle;

	pthread_mutex_lock(&handles_lock);
	for (handle = handles; handle; handle = handle->next)
		mutex_lock(handle->lock);
	kb_locks_before_fork();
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
	kb_locks_after_fork(false);
	unlock_all();
}

static void in_child(void)
{
	struct kbloom *handle;

	kb_locks_after_fork(true);
	for (handle = handles; handle; handle = handle->next)
		if (handle->ops->forked)
			handle->ops->forked(handle);
	unlock_all();
}

static __attribute__((destructor)) void at_exit(void)
{
	struct kbloom *handle;

	if (pthread_mutex_trylock(&handles_lock))
		return;
	for (handle = handles; handle; handle = handle->next)
		if (handle->ops->exiting)
			handle->ops->exiting(handle);
	pthread_mutex_unlock(&handles_lock);
}

static __attribute__((constructor)) void set_hooks(void)
{
	pthread_atfork(before_fork, in_parent, in_child);
}

void kb_enlist(struct kbloom *handle)
{
	pthread_mutex_lock(&handles_lock);
	handle->next = handles;
	handle->link = &handles;
	if (handles)
		handles->link = &handle->next;
	handles = handle;
	pthread_mutex_unlock(&handles_lock);
}

static int release(struct kbloom *handle)
{
	pthread_mutex_lock(&handles_lock);
	*handle->link = handle->next;
	if (handle->next)
		handle->next->link = handle->link;
	pthread_mutex_unlock(&handles_lock);
	return handle->ops->destroy(handle);
}

static_assert(KBLOOM_MAX_ITEM == BLOOM_MAX_ITEM && KBLOOM_MAX_NAME == BLOOM_MAX_NAME);
static_assert(BLOOM_MAX_FILTERS + 1 == KBLOOM_MAX_FILTERS);

static __attribute__((constructor)) void choose_backend(void)
{
	const struct bloom_backend *wanted = bloom_backend_find(secure_getenv("KBLOOM_BACKEND"));

	bloom_backend = wanted ? wanted : bloom_backend_find(NULL);
}

const char *kbloom_version(void)
{
	return KBLOOM_RELEASE;
}

int kbloom_stats(struct kbloom *filter, struct kbloom_stats *stats)
{
	return kb_call(filter, stats, stats);
}

int kbloom_clear(struct kbloom *filter)
{
	return kb_call(filter, clear);
}

int kbloom_seal(struct kbloom *filter, bool sealed)
{
	return kb_call(filter, seal, sealed);
}

int kbloom_set_fold(struct kbloom *filter, enum kbloom_fold fold)
{
	return kb_check_fold(fold) ?: kb_call(filter, set_fold, fold);
}

int kbloom_load(struct kbloom *filter, int fd)
{
	return kb_call(filter, load, fd);
}

int kbloom_merge(struct kbloom *filter, struct kbloom *other, unsigned int flags)
{
	return kb_check_flags(flags, KBLOOM_FORCE) ?:
	       kb_call(filter, merge, kb_acting(other), flags & KBLOOM_FORCE);
}

int kbloom_write(struct kbloom *filter, int fd)
{
	struct kb_output output = { .fd = fd };

	return kb_call(filter, write, &output);
}

void *kbloom_to_bytes(struct kbloom *filter, size_t *size)
{
	struct kb_output output = { .to_memory = true };
	int err = kb_call(filter, write, &output);

	if (err) {
		free(output.bytes);
		return kb_null(err);
	}
	*size = output.size;
	return output.bytes;
}

int kbloom_commit(struct kbloom *filter)
{
	return filter->ops->commit ? kb_call(filter, commit) : 0;
}

int kbloom_begin_turn(struct kbloom *filter, unsigned int flags, uint64_t *room)
{
	u64 found = 0;
	int err = kb_check_flags(flags, KBLOOM_NOWAIT) ?:
		  kb_call(filter, begin_turn, !(flags & KBLOOM_NOWAIT), &found);

	if (room)
		*room = found;
	return err;
}

int kbloom_end_turn(struct kbloom *filter)
{
	return kb_call(filter, end_turn);
}

int kbloom_abandon(struct kbloom *filter)
{
	if (!filter || !release(filter))
		return 0;
	return kb_fail(-EOPNOTSUPP, "the file was changed in place, which cannot be abandoned: open it for writing alone to have that");
}

void kbloom_close(struct kbloom *filter)
{
	if (!filter)
		return;
	kbloom_commit(filter);
	release(filter);
}
