/* SPDX-License-Identifier: GPL-2.0 */
/* Finding live filters by their nodes and in sysfs, and explaining why that fails. */
#ifndef KB_NODE_H
#define KB_NODE_H

#include <kbloom.h>
#include <limits.h>

/**
 * struct kb_node - an open node
 * @fd: its descriptor
 * @abi: the BLOOM_ABI of the module behind it
 * @path: the node's
 */
struct kb_node {
	int fd;
	uint32_t abi;
	char path[PATH_MAX];
};

int kb_check_name(const char *name);
int kb_node_open(struct kb_node *node, const char *name);
int kb_node_check_abi(const struct kb_node *node);
int kb_no_permission(int err, const char *to, const char *path);

#endif /* KB_NODE_H */
