/* SPDX-License-Identifier: GPL-2.0 */
/* Watching a filter fill up, to tell the user what its false positives cost. */
#ifndef ITEMS_WATCH_H
#define ITEMS_WATCH_H

#include "target.h"

struct watch {
	const struct target *target;
	int op;
	const char *unit;
	uint64_t items;		/* that were added, or claimed as new */
	uint64_t items_then;	/* at the last look */
	bool told_full;

	/* How many distinct items claims are expected to have dropped, as of the last look. */
	double loss, loss_told;
	double odds;		/* of a false positive, then */
};

struct watch watch_start(const struct target *target, const struct kbloom_stats *stats, int op,
			 const char *unit);

/* @items more have gone into the filter. */
void watch_count(struct watch *watch, uint64_t items);
void watch_end(struct watch *watch);

#endif /* ITEMS_WATCH_H */
