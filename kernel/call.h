/* SPDX-License-Identifier: GPL-2.0 */
/* One call of an ioctl that manages filters: its permission, its arguments and its sentence. */
#ifndef BLOOM_KERNEL_CALL_H
#define BLOOM_KERNEL_CALL_H

#include "device.h"

/* Too large for the stack. */
struct bloom_call {
	struct bloom_control_args args;
	struct bloom_control_args __user *user;
	struct bloom_why why;
};

bool bloom_call_allowed(struct bloom_device *device, unsigned int command);
struct bloom_call *bloom_call_begin(unsigned int command, struct bloom_control_args __user *user);
int bloom_call_end(struct bloom_call *call, int result);

#endif /* BLOOM_KERNEL_CALL_H */
