/* SPDX-License-Identifier: GPL-2.0 */
/* Growth: the size of the next layer, and each layer's share of p. */
#ifndef BLOOM_GROWTH_H
#define BLOOM_GROWTH_H

#include "view.h"

struct bloom_plan {
	struct bloom_shape shape;
	u64 n;
};

u64 bloom_growth_share(u64 left, u64 items);
int bloom_growth_plan(const struct bloom_view *view, struct bloom_plan *plan);
int bloom_table_grow(struct bloom_table *table);

#endif /* BLOOM_GROWTH_H */
