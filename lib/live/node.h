/* SPDX-License-Identifier: GPL-2.0 */
/* Finding live filters by their nodes and in sysfs, and explaining why that fails. */
#ifndef KB_NODE_H
#define KB_NODE_H

#include <kbloom.h>
#include <limits.h>

int kb_module_too_old(void);

/**
 * struct kb_node - an open node
 * @fd: its descriptor
 * @path: the node's
 */
struct kb_node {
	int fd;
	char path[PATH_MAX];
};

int kb_check_name(const char *name);
int kb_node_open(struct kb_node *node, const char *name);
int kb_no_permission(int err, const char *to, const char *path);

#endif /* KB_NODE_H */
