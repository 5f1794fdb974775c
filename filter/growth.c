// SPDX-License-Identifier: GPL-2.0
/* Growth: the size of the next layer, and each layer's share of p. */
#include "fit.h"
#include "growth.h"
#include "memory.h"

/*
 * The rate that an added layer of @items may reach, when the others have @left
 * so much of p: an eighth of that, so that some always remains. Its hash
 * collisions come on top, as no size can lower those.
 */
u64 bloom_growth_share(u64 left, u64 items)
{
	u64 collisions = bloom_with_slack(items, 1);

	return left > collisions ? collisions + (left - collisions) / 8 : left;
}

static u64 room_so_far(const struct bloom_view *view)
{
	const struct bloom_table *table = view->table;
	struct bloom_shape first = table->layers[0]->shape;
	u64 limit = table->kind->limit(first, bloom_first_share(table->sizing.p));
	/* Not the first layer's n: as layers have a least size, it may hold far more. */
	u64 items = table->kind->items(first, limit);
	u32 i;

	for (i = 1; i < view->count; i++)
		items += table->layers[i]->n;
	return items;
}

/*
 * Work out the next layer, and whether it can be had now. Returns 0, an error
 * of bloom_memory_allows(), or -ENOSPC if no layer could keep the rate within p.
 */
int bloom_growth_plan(const struct bloom_view *view, struct bloom_plan *plan)
{
	const struct bloom_table *table = view->table;
	u64 spent, left;
	int err;

	*plan = (struct bloom_plan){ };
	if (!table->sizing.grow || view->count == BLOOM_MAX_LAYERS ||
	    READ_ONCE(table->starved) == -ENOSPC)
		return -ENOSPC;
	/* A full table comes here for every write, so be quick to see that nothing has changed. */
	err = bloom_memory_allows(atomic64_read(&table->wanted));
	if (err)
		return err;

	spent = bloom_view_rate(view, NULL);
	left = bloom_chance_left(table->sizing.p, spent);
	/* Every three layers make room for ten times the items. */
	plan->n = room_so_far(view);
	plan->n += div_u64(plan->n, 6) + 1;
	/* The items that the older layers mistake for their own will never reach it. */
	if (!left || !table->kind->fit(&plan->shape, plan->n - bloom_chance_of(plan->n, spent),
				       bloom_growth_share(left, plan->n)))
		return -ENOSPC;
	return bloom_memory_allows(bloom_memory_size(plan->shape));
}

/* Add a layer. Fails as bloom_growth_plan() does, or with -EINTR if the caller is killed. */
int bloom_table_grow(struct bloom_table *table)
{
	struct bloom_view view = bloom_table_view(table, 0);
	struct bloom_plan plan;
	int err = bloom_growth_plan(&view, &plan) ?:
		  bloom_table_add_layer(table, plan.shape, plan.n);

	if (err && plan.shape.blocks)
		atomic64_set(&table->wanted, bloom_memory_size(plan.shape));
	return err;
}
