/* SPDX-License-Identifier: GPL-2.0 */
/* A filter as readers map it, to ask with no system call. */
#ifndef BLOOM_KERNEL_MAP_H
#define BLOOM_KERNEL_MAP_H

#include <linux/fs.h>

#include "../filter/table.h"

struct bloom_map;
struct mapped_node;

struct bloom_map *bloom_map_create(void);
void bloom_map_destroy(struct bloom_map *map);
void bloom_map_outdate(struct bloom_map *map);
void bloom_map_show(struct bloom_map *map, const struct bloom_table *table);
int bloom_map_area(struct bloom_map *map, struct file *file, struct mapped_node **node,
		   struct vm_area_struct *area);
void bloom_map_release(struct bloom_map *map, struct mapped_node *node);
int bloom_map_layout(struct bloom_map *map, struct bloom_layout *layout);

#endif /* BLOOM_KERNEL_MAP_H */
