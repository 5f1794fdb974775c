/* SPDX-License-Identifier: GPL-2.0 */
/* What is done to a filter as a whole. */
#ifndef BLOOM_ADMIN_H
#define BLOOM_ADMIN_H

#include "filter.h"
#include "saver.h"

void bloom_filter_seal(struct bloom_filter *filter, bool sealed);
void bloom_filter_suspend(struct bloom_filter *filter, bool suspended);
int bloom_filter_discard(struct bloom_filter *filter, struct bloom_why *why);
int bloom_filter_clear(struct bloom_filter *filter, struct bloom_why *why);
void bloom_filter_replace(struct bloom_filter *filter, struct bloom_table *table, bool sealed);
struct bloom_table *bloom_filter_pin(struct bloom_filter *filter);
int bloom_filter_merge(struct bloom_filter *filter, const struct bloom_table *other, bool force,
		       struct bloom_why *why);
struct bloom_saver *bloom_filter_save(struct bloom_filter *filter);

#endif /* BLOOM_ADMIN_H */
