/* SPDX-License-Identifier: GPL-2.0 */
/* A filter's turn, during which one thread alone writes items to it. */
#ifndef BLOOM_KERNEL_TURN_H
#define BLOOM_KERNEL_TURN_H

#include "device.h"

int bloom_turn_begin(struct bloom_device *device, const struct file *file, u64 __user *room);
int bloom_turn_end(struct bloom_device *device, const struct file *file, bool closing);

#endif /* BLOOM_KERNEL_TURN_H */
