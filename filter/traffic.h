/* SPDX-License-Identifier: GPL-2.0 */
/* Counts of what a filter has been told to do. */
#ifndef BLOOM_TRAFFIC_H
#define BLOOM_TRAFFIC_H

#include "op.h"

struct bloom_traffic {
	u64 adds;		/* with the claims that were answered 0 */
	u64 queries;		/* questions and claims */
	u64 hits;		/* those answered 1 */
	u64 deletes;
};

/* Count @count items of one operation, of which @hits were answered 1. */
static inline void bloom_traffic_count(struct bloom_traffic *traffic, u8 op, u32 count, u32 hits)
{
	if (op & BLOOM_ANSWERS) {
		traffic->queries += count;
		traffic->hits += hits;
		count -= hits;
	}
	if (op & BLOOM_ADDS)
		traffic->adds += count;
	if (op & BLOOM_DELETES)
		traffic->deletes += count;
}

#endif /* BLOOM_TRAFFIC_H */
