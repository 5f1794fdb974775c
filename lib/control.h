/* SPDX-License-Identifier: GPL-2.0 */
/* The ioctls that manage live filters, and the snapshots that travel with them. */
#ifndef KB_CONTROL_H
#define KB_CONTROL_H

#include "sort.h"

int kb_control(int fd, unsigned long command, struct bloom_control_args *args);
int kb_control_send(int fd, unsigned long command, struct bloom_control_args *args, int from);
int kb_control_merge(int fd, struct kbloom *other, bool force);
int kb_control_save(int fd, struct kb_output *output);
struct bloom_table *kb_control_copy(int fd);

#endif /* KB_CONTROL_H */
