/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_STORES_H
#define BENCH_STORES_H

#include <kbloom.h>

#include "door.h"

/* The filter of each of the stores below. */
struct held {
	struct kbloom *handle;
	struct order order;
	char name[KBLOOM_MAX_NAME];	/* if it is live */
	char path[64];			/* of its node or its file */
	int fd;				/* its node, opened apart from the handle */
};

extern const struct store memory_store, file_store, live_store;

/* Exit with the library's message unless @ok. */
void set_window_clock(const struct order *order, uint64_t items);
void library_check(bool ok);
/* Do a work's bare lines as one batch, or its items of @width bytes if that is not 0. */
struct timing library_batch(struct kbloom *handle, const struct work *work, size_t width);

#endif /* BENCH_STORES_H */
