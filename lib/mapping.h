/* SPDX-License-Identifier: GPL-2.0 */
/* Asking a live filter through a mapping of its layers, with no system call. */
#ifndef KB_MAPPING_H
#define KB_MAPPING_H

#include "../filter/deps.h"

/* An answer that is no answer: the caller has to use the ioctl. */
#define KB_UNMAPPED	(-EAGAIN)

struct kb_layout;

/**
 * struct kb_mapping - a filter's layers, as this process sees them
 * @layout: NULL until the first question
 * @generation: the first page, which tells whether the layout still holds
 * @impossible: not even that can be mapped
 * @fd: the filter's node
 * @lock: for changing the above. Questions need RCU alone.
 */
struct kb_mapping {
	struct kb_layout __rcu *layout;
	const u32 *generation;
	bool impossible;
	int fd;
	struct mutex lock;	/* see above */
};

void kb_mapping_init(struct kb_mapping *mapping, int fd);
void kb_mapping_destroy(struct kb_mapping *mapping);
int kb_mapping_ask(struct kb_mapping *mapping, const void *item, u32 size);

#endif /* KB_MAPPING_H */
