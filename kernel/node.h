/* SPDX-License-Identifier: GPL-2.0 */
/* Device nodes, whose numbers are not used again. */
#ifndef BLOOM_KERNEL_NODE_H
#define BLOOM_KERNEL_NODE_H

#include <linux/fs.h>
#include <linux/miscdevice.h>

int bloom_node_init(const struct file_operations *fops, const struct attribute_group **groups);
void bloom_node_exit(void);
int bloom_node_add(struct miscdevice *node, const char *name);
void bloom_node_remove(struct miscdevice *node);

#endif /* BLOOM_KERNEL_NODE_H */
