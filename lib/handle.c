// SPDX-License-Identifier: GPL-2.0
/* The public functions that take any handle, and only pass it on to its sort. */
#include "../filter/simd/backend.h"
#include "error.h"
#include "fork.h"
#include "items.h"

static_assert(KBLOOM_MAX_ITEM == BLOOM_MAX_ITEM && KBLOOM_MAX_NAME == BLOOM_MAX_NAME);
static_assert(BLOOM_MAX_FILTERS + 1 == KBLOOM_MAX_FILTERS);

static __attribute__((constructor)) void choose_backend(void)
{
	bloom_backend = bloom_backend_find(secure_getenv("KBLOOM_BACKEND")) ?:
			bloom_backend_find(NULL);
}

const char *kbloom_version(void)
{
	return KBLOOM_RELEASE;
}

int kbloom_ask(struct kbloom *filter, const void *item, size_t size)
{
	if (unlikely(size > BLOOM_MAX_ITEM))
		return kb_refused(filter, KBLOOM_ASK, -EMSGSIZE);
	return filter->sort->ask(filter, item, size);
}

static int change(struct kbloom *filter, int op, const void *item, size_t size)
{
	if (unlikely(size > BLOOM_MAX_ITEM))
		return kb_refused(filter, op, -EMSGSIZE);
	return filter->sort->change(filter, op, item, size);
}

int kbloom_add(struct kbloom *filter, const void *item, size_t size)
{
	return change(filter, KBLOOM_ADD, item, size);
}

int kbloom_claim(struct kbloom *filter, const void *item, size_t size)
{
	return change(filter, KBLOOM_CLAIM, item, size);
}

int kbloom_delete(struct kbloom *filter, const void *item, size_t size)
{
	return change(filter, KBLOOM_DELETE, item, size);
}

int kbloom_stats(struct kbloom *filter, struct kbloom_stats *stats)
{
	return filter->sort->stats(filter, stats);
}

int kbloom_clear(struct kbloom *filter)
{
	return filter->sort->clear(filter);
}

int kbloom_seal(struct kbloom *filter, bool sealed)
{
	return filter->sort->seal(filter, sealed);
}

int kbloom_load(struct kbloom *filter, int fd)
{
	return filter->sort->load(filter, fd);
}

int kbloom_merge(struct kbloom *filter, struct kbloom *other, unsigned int flags)
{
	return kb_check_flags(flags, KBLOOM_FORCE) ?: filter->sort->merge(filter, other, flags);
}

int kbloom_write(struct kbloom *filter, int fd)
{
	return filter->sort->write(filter, &(struct kb_output){ .fd = fd });
}

void *kbloom_to_bytes(struct kbloom *filter, size_t *size)
{
	struct kb_output output = { .to_memory = true };
	int err = filter->sort->write(filter, &output);

	if (err) {
		free(output.bytes);
		return kb_null(err);
	}
	*size = output.size;
	return output.bytes;
}

int kbloom_commit(struct kbloom *filter)
{
	return filter->sort->commit ? filter->sort->commit(filter) : 0;
}

void kbloom_abandon(struct kbloom *filter)
{
	if (!filter)
		return;
	kb_delist(filter);
	filter->sort->destroy(filter);
}

void kbloom_close(struct kbloom *filter)
{
	if (filter)
		kbloom_commit(filter);
	kbloom_abandon(filter);
}
