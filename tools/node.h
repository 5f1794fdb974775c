/* SPDX-License-Identifier: GPL-2.0 */
/* Live filters as the system sees them: their nodes, the module and udev. */
#ifndef NODE_H
#define NODE_H

#include <stdbool.h>

/* The path of a filter's node, as a new string. @filter is as for kbloom_open(). */
char *node_of(const char *filter);

/* The directory of a filter's statistics, as a new string. */
char *sysfs_of(const char *name);

/* Whether there is a live filter of this name; "" is the default. It is false with no module. */
bool filter_exists(const char *name);

/* The name of the filter that a node leads to, whatever the node is called, or NULL. */
char *filter_behind(const char *node);

void load_module(void);

/* udev sets a new node's group and mode, and must have finished before anybody else does. */
void wait_for_udev(void);
/* Have its rules do so again, for the filter @name. */
void rerun_udev(const char *name);

#endif /* NODE_H */
