/* SPDX-License-Identifier: GPL-2.0 */
/* Snapshots on their way in or out, each through a file descriptor of its own. */
#ifndef BLOOM_KERNEL_TRANSFER_H
#define BLOOM_KERNEL_TRANSFER_H

#include "call.h"

int bloom_transfer_begin(struct bloom_device *device, unsigned int command,
			 struct bloom_call *call);

#endif /* BLOOM_KERNEL_TRANSFER_H */
