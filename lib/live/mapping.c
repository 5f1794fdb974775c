// SPDX-License-Identifier: GPL-2.0
/* Asking a live filter through a mapping, by the protocol of struct bloom_layout. */
#include <sys/ioctl.h>

#include "../../filter/stats.h"
#include "../../filter/view.h"
#include "mapping.h"

void kb_mapping_init(struct kb_mapping *mapping, int fd)
{
	*mapping = (struct kb_mapping){ .table.state = &mapping->state, .fd = fd };
	kb_memory_init(&mapping->memory);
	mutex_init(&mapping->lock);
}

void kb_mapping_destroy(struct kb_mapping *mapping)
{
	kb_memory_destroy(&mapping->memory);
	mutex_destroy(&mapping->lock);
}

static bool lay_out(struct kb_mapping *mapping, const struct bloom_layout *layout)
{
	void *base = kb_memory_map(&mapping->memory, mapping->fd, layout->size);
	struct bloom_table *table = &mapping->table;
	u32 i;

	if (!base || layout->kind >= BLOOM_KINDS)
		return false;
	table->kind = bloom_kinds[layout->kind];
	table->sizing.key = (struct bloom_key){ layout->seed, BLOOM_HASH_JHASH };
	table->count = layout->count;
	for (i = 0; i < layout->count; i++) {
		/* A layout has the newest layer first, and a table has it last. */
		const struct bloom_layout_layer *layer = &layout->layers[layout->count - 1 - i];

		/* The module does not show its loads, so no layer counts as empty. */
		mapping->state.layers[i] = (struct bloom_record){
			.shape = { layer->blocks, layer->k },
			.load = { 1 },
		};
		bloom_table_attach(table, i, base + layer->offset, layer->index);
	}
	return true;
}

static int read_fold(const struct kb_mapping *mapping)
{
	struct bloom_stats stats;

	return ioctl(mapping->fd, BLOOM_IOC_STATS, &stats) ? -errno : bloom_stats_fold(&stats);
}

/* Returns the first page, having noted the present fold; or NULL. */
static const u32 *renew_fold(struct kb_mapping *mapping)
{
	const u32 *page = mapping->first_page;
	u32 generation;

	if (!page)
		page = kb_memory_map(&mapping->memory, mapping->fd, sizeof(*page));
	if (!page) {
		WRITE_ONCE(mapping->impossible, true);
		return NULL;
	}
	/* Before the ioctl, as in renew(). */
	generation = smp_load_acquire(page);
	WRITE_ONCE(mapping->fold, read_fold(mapping));
	/* Pairs with kb_mapping_fold(). */
	smp_store_release(&mapping->fold_generation, generation);
	/* Pairs with kb_mapping_fold(). */
	smp_store_release(&mapping->first_page, page);
	return page;
}

static void renew(struct kb_mapping *mapping)
{
	const u32 *counter = renew_fold(mapping);
	struct bloom_layout layout = { };
	u32 generation;

	if (!counter)
		return;
	/*
	 * If the ioctl fails, it is tried again only in another generation. So read the
	 * generation before the ioctl, or a change between the two would be missed.
	 */
	generation = smp_load_acquire(counter);
	if (mapping->counter && generation == mapping->generation)
		return;
	if (!ioctl(mapping->fd, BLOOM_IOC_LAYOUT, &layout))
		generation = layout.generation;
	/* The fold is read after the layout, so it cannot be that of an older table. */
	WRITE_ONCE(mapping->serves,
		   layout.size && lay_out(mapping, &layout) ? read_fold(mapping) : -1);
	/* Pairs with try_table(): whoever sees this generation sees its table. */
	smp_store_release(&mapping->generation, generation);
	/* Pairs with try_table(): whoever sees the counter sees a generation to compare it with. */
	smp_store_release(&mapping->counter, counter);
}

/* Returns an answer, KB_UNMAPPED, or -ESTALE if the table has to be renewed. */
static __always_inline int try_table(struct kb_mapping *mapping, const void *item, u32 size,
				     int fold)
{
	const struct bloom_table *table = &mapping->table;
	struct bloom_seq seq;
	int result = KB_UNMAPPED;

	/* Pairs with renew(), which stores the counter last. */
	seq.counter = smp_load_acquire(&mapping->counter);
	/* Pairs with renew(), which stores the generation after its table. */
	seq.value = smp_load_acquire(&mapping->generation);
	if (unlikely(!seq.counter))
		return -ESTALE;
	if (likely(READ_ONCE(mapping->serves) == fold))
		result = bloom_table_look(table, seq, item, size).found;
	return bloom_is_stale(seq) ? -ESTALE : result;
}

/* While one thread renews the table, the others use the ioctl, and so nobody waits. */
static bool try_lock(struct kb_mapping *mapping)
{
	return !READ_ONCE(mapping->impossible) && mutex_trylock(&mapping->lock);
}

static noinline int renew_and_try(struct kb_mapping *mapping, const void *item, u32 size, int fold)
{
	int result;

	if (!try_lock(mapping))
		return KB_UNMAPPED;
	renew(mapping);
	mutex_unlock(&mapping->lock);
	result = try_table(mapping, item, size, fold);
	return result == -ESTALE ? KB_UNMAPPED : result;
}

/* Returns 1, 0 or KB_UNMAPPED. The last also if the filter lacks the @fold that @item is for. */
int kb_mapping_ask(struct kb_mapping *mapping, const void *item, u32 size, int fold)
{
	int result = try_table(mapping, item, size, fold);

	return likely(result != -ESTALE) ? result : renew_and_try(mapping, item, size, fold);
}

/* Returns the filter's fold, or a bare errno. Only a new generation costs a system call. */
int kb_mapping_fold(struct kb_mapping *mapping)
{
	struct bloom_seq seq;

	/* Pairs with renew_fold(), which stores the page last. */
	seq.counter = smp_load_acquire(&mapping->first_page);
	/* Pairs with renew_fold(), which stores the generation after its fold. */
	seq.value = smp_load_acquire(&mapping->fold_generation);
	if (likely(seq.counter && !bloom_is_stale(seq)))
		return READ_ONCE(mapping->fold);
	if (try_lock(mapping)) {
		renew_fold(mapping);
		mutex_unlock(&mapping->lock);
	}
	return read_fold(mapping);
}
