/* SPDX-License-Identifier: GPL-2.0 */
/* The unread answers of a read-write file, and who may read which. */
#ifndef BLOOM_KERNEL_ASKERS_H
#define BLOOM_KERNEL_ASKERS_H

#include <linux/list.h>

#include "answers.h"
#include "caller.h"

/* All of it is under the file's lock. */
struct bloom_askers {
	struct list_head processes;	/* that have asked */
	struct list_head runs;		/* oldest first; only the last can be empty */
	u32 run_count;
	u32 ring_bytes;			/* of all runs */
	u32 unread;			/* in all runs */
};

/* A sink that takes one writer's answers there. */
struct bloom_asking {
	struct bloom_sink sink;
	struct bloom_askers *askers;
	const struct bloom_caller *writer;
	struct bloom_asker *asker;	/* its process, once that has asked */
};

static inline bool bloom_askers_have_room(const struct bloom_askers *askers)
{
	return askers->unread < BLOOM_MAX_UNREAD;
}

void bloom_askers_init(struct bloom_askers *askers);
void bloom_askers_destroy(struct bloom_askers *askers);
bool bloom_askers_readable(struct bloom_askers *askers, enum bloom_threads threads);
ssize_t bloom_askers_read(struct bloom_askers *askers, enum bloom_threads *threads,
			  struct iov_iter *to);

void bloom_asking_init(struct bloom_asking *asking, struct bloom_askers *askers,
		       const struct bloom_caller *writer);
void bloom_asking_fail(struct bloom_asking *asking, int err);
void bloom_asking_end(struct bloom_asking *asking);

#endif /* BLOOM_KERNEL_ASKERS_H */
