// SPDX-License-Identifier: GPL-2.0
/*
 * A filter as readers map it, to ask with no system call:
 *
 *	| generation | layer 0 | layer 1 | ... | zeros, without end
 *
 * Each part starts a page. When the layers change, the generation changes
 * first, and then the old pages are unmapped. So a reader that finds the same
 * generation after its question has seen only the layers that it was told of.
 * A writer that cannot sleep only changes the generation, and the pages follow when
 * a reader asks for the new layout.
 *
 * Pages are mapped by their frame numbers, so that nobody can pin them.
 */
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "../filter/view.h"
#include "compat.h"
#include "map.h"

/* Questions go all over a filter, so each fault maps this many pages. */
#define FAULT_PAGES	64

/*
 * A node through which the filter is mapped. Containers have their own, and the
 * kernel lists a mapping only under the node that it was opened by.
 */
struct mapped_node {
	struct list_head link;
	struct address_space *mappings;
	unsigned int files;
};

/**
 * struct bloom_map - what all mappings of one filter show
 * @generation: at the start of a page of its own
 * @epoch_timer: changes it when a window's oldest layer expires
 * @lock: for the rest. Faults hold it, so none can map a layer that is going.
 * @nodes: each &struct mapped_node
 * @epoch_end: what @epoch_timer was last set for
 * @table: the filter's
 * @err: why it is not shown, or 0
 * @count: the layers that are shown
 * @blocks: where each of those layers is
 * @starts: the first page of each, and then the end of the last
 */
struct bloom_map {
	atomic_t *generation;
	struct hrtimer epoch_timer;

	struct rw_semaphore lock;
	struct list_head nodes;
	u64 epoch_end;
	const struct bloom_table *table;
	int err;
	u32 count;
	const void *blocks[BLOOM_MAX_LAYERS];
	pgoff_t starts[BLOOM_MAX_LAYERS + 1];
};

static void next_generation(struct bloom_map *map)
{
	/* Fully ordered, so that a reader sees it before any page that changes after it. */
	atomic_inc_return(map->generation);
}

/* The table has a new layer, or a layer has new blocks. This works in any context. */
void bloom_map_outdate(struct bloom_map *map)
{
	next_generation(map);
}

static enum hrtimer_restart bloom_map_end_epoch(struct hrtimer *timer)
{
	next_generation(container_of(timer, struct bloom_map, epoch_timer));
	return HRTIMER_NORESTART;
}

/* It must be given a table to show before any other use. */
struct bloom_map *bloom_map_create(void)
{
	struct bloom_map *map = kzalloc(sizeof(*map), GFP_KERNEL);

	if (!map)
		return NULL;
	map->generation = (atomic_t *)get_zeroed_page(GFP_KERNEL);
	if (!map->generation) {
		kfree(map);
		return NULL;
	}
	hrtimer_setup(&map->epoch_timer, bloom_map_end_epoch, CLOCK_BOOTTIME,
		      HRTIMER_MODE_ABS_HARD);
	init_rwsem(&map->lock);
	INIT_LIST_HEAD(&map->nodes);
	map->starts[0] = 1;
	return map;
}

/* No mapping can be left by now, since each holds a file, and each file the device. */
void bloom_map_destroy(struct bloom_map *map)
{
	hrtimer_cancel(&map->epoch_timer);
	free_page((unsigned long)map->generation);
	kfree(map);
}

static u64 offset_of(const struct bloom_map *map, u32 layer)
{
	return (u64)map->starts[layer] << PAGE_SHIFT;
}

/* Why @table cannot be mapped, or 0. */
static int refusal(const struct bloom_table *table)
{
	if (table->state->suspended)
		return -ENOMEDIUM;
	/* A reader would learn the key, which siphash is chosen to keep secret. */
	return table->sizing.key.hash == BLOOM_HASH_JHASH ? 0 : -EOPNOTSUPP;
}

/* The layers that are to be shown. */
static u32 count_layers(const struct bloom_map *map)
{
	/* Pairs with set_count(). */
	return map->err ? 0 : smp_load_acquire(&map->table->count);
}

/* How many of the first @count layers are shown as they are. */
static u32 count_unchanged(const struct bloom_map *map, u32 count)
{
	u32 i = 0;

	while (i < min(count, map->count) &&
	       map->blocks[i] == READ_ONCE(map->table->layers[i].blocks))
		i++;
	return i;
}

static bool is_up_to_date(const struct bloom_map *map)
{
	u32 count = count_layers(map);

	return count == map->count && count_unchanged(map, count) == count;
}

static void update_pages(struct bloom_map *map)
{
	u32 count = count_layers(map), i = count_unchanged(map, count);
	struct mapped_node *node;

	lockdep_assert_held_write(&map->lock);
	next_generation(map);
	if (i < max(count, map->count))
		list_for_each_entry(node, &map->nodes, link)
			unmap_mapping_range(node->mappings, offset_of(map, i), 0, true);
	for (; i < count; i++) {
		const struct bloom_layer *layer = &map->table->layers[i];

		map->blocks[i] = READ_ONCE(layer->blocks);
		map->starts[i + 1] = map->starts[i] +
				     (PAGE_ALIGN(bloom_shape_bytes(layer->shape)) >> PAGE_SHIFT);
	}
	map->count = count;
}

/* Show @table, under its filter's mutex. What is hidden may then be freed. */
void bloom_map_show(struct bloom_map *map, const struct bloom_table *table)
{
	down_write(&map->lock);
	map->table = table;
	map->err = refusal(table);
	update_pages(map);
	up_write(&map->lock);
}

/* Have the generation change when the epoch of @view ends. So readers need no clock. */
static void watch_epoch(struct bloom_map *map, const struct bloom_view *view, u32 *generation)
{
	const struct bloom_table *table = map->table;
	u64 end = table->origin + (view->epoch + 1) * bloom_epoch_length(table->sizing.window);

	/* Moving the timer may cancel its firing for the epoch before, so do that work here. */
	if (end != map->epoch_end)
		next_generation(map);
	map->epoch_end = end;
	*generation = atomic_read_acquire(map->generation);
	hrtimer_start(&map->epoch_timer, ns_to_ktime(end), HRTIMER_MODE_ABS_HARD);
}

static void list_layer(const struct bloom_map *map, u32 index, struct bloom_layout *layout)
{
	layout->layers[layout->count++] = (struct bloom_layout_layer){
		.offset = offset_of(map, index),
		.blocks = map->table->layers[index].shape.blocks,
		.k = map->table->layers[index].shape.k,
		.index = index,
	};
}

/* Newest first, as that is the likeliest to have an item. */
static void describe(struct bloom_map *map, struct bloom_layout *layout)
{
	const struct bloom_table *table = map->table;
	struct bloom_view view;
	u32 age;

	layout->generation = atomic_read_acquire(map->generation);
	layout->count = 0;
	layout->kind = table->sizing.kind;
	layout->seed = table->sizing.key.seed;
	layout->size = offset_of(map, map->count);
	if (!table->sizing.window) {
		for (age = 0; age < map->count; age++)
			list_layer(map, map->count - 1 - age, layout);
		return;
	}
	view = bloom_table_view(table, bloom_now());
	watch_epoch(map, &view, &layout->generation);
	for (age = 0; age < map->count; age++)
		if (bloom_view_layer(&view, age))
			list_layer(map, bloom_view_index(&view, age), layout);
}

/* Fill in @layout, which is zeroed. Returns 0, -ENOMEDIUM or -EOPNOTSUPP. */
int bloom_map_layout(struct bloom_map *map, struct bloom_layout *layout)
{
	int err;

	down_write(&map->lock);
	err = map->err;
	while (!err) {
		describe(map, layout);
		/* Layers that change after this look also change the generation that was read. */
		if (is_up_to_date(map))
			break;
		update_pages(map);
	}
	up_write(&map->lock);
	return err;
}

static unsigned long frame_at(const struct bloom_map *map, pgoff_t page)
{
	u32 i;

	if (!page)
		return page_to_pfn(virt_to_page(map->generation));
	for (i = 0; i < map->count; i++)
		if (page < map->starts[i + 1])
			return vmalloc_to_pfn(map->blocks[i] +
					      ((page - map->starts[i]) << PAGE_SHIFT));
	return page_to_pfn(ZERO_PAGE(0));
}

static vm_fault_t bloom_map_fault(struct vm_fault *vmf)
{
	struct vm_area_struct *area = vmf->vma;
	struct bloom_map *map = area->vm_private_data;
	unsigned long group = ALIGN_DOWN(vmf->address, FAULT_PAGES * PAGE_SIZE);
	unsigned long at = max(group, area->vm_start);
	unsigned long last = min(group + (FAULT_PAGES * PAGE_SIZE - 1), area->vm_end - 1);
	vm_fault_t result = VM_FAULT_NOPAGE;

	down_read(&map->lock);
	for (; at < last && result == VM_FAULT_NOPAGE; at += PAGE_SIZE) {
		pgoff_t page = area->vm_pgoff + ((at - area->vm_start) >> PAGE_SHIFT);

		result = vmf_insert_pfn(area, at, frame_at(map, page));
	}
	up_read(&map->lock);
	return result;
}

static const struct vm_operations_struct area_operations = { .fault = bloom_map_fault };

/* Count one more file of the node that has these @mappings. */
static struct mapped_node *get_node(struct bloom_map *map, struct address_space *mappings)
{
	struct mapped_node *node;

	list_for_each_entry(node, &map->nodes, link)
		if (node->mappings == mappings)
			goto found;
	node = kzalloc(sizeof(*node), GFP_KERNEL);
	if (!node)
		return NULL;
	node->mappings = mappings;
	list_add(&node->link, &map->nodes);
found:
	node->files++;
	return node;
}

/* For a file that is released, with what bloom_map_area() has noted of it. */
void bloom_map_release(struct bloom_map *map, struct mapped_node *node)
{
	if (!node)
		return;
	down_write(&map->lock);
	if (!--node->files) {
		list_del(&node->link);
		kfree(node);
	}
	up_write(&map->lock);
}

/* For mmap(), which has checked that @file is open for reading. *@node is that file's own. */
int bloom_map_area(struct bloom_map *map, struct file *file, struct mapped_node **node,
		   struct vm_area_struct *area)
{
	bool noted;

	if (area->vm_flags & VM_WRITE)
		return -EACCES;
	down_write(&map->lock);
	if (!*node)
		*node = get_node(map, file->f_mapping);
	noted = *node;
	up_write(&map->lock);
	if (!noted)
		return -ENOMEM;
	vm_flags_clear(area, VM_MAYWRITE);
	vm_flags_set(area, VM_PFNMAP | VM_IO | VM_DONTEXPAND | VM_DONTDUMP);
	area->vm_ops = &area_operations;
	area->vm_private_data = map;
	return 0;
}
