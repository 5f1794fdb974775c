/* SPDX-License-Identifier: GPL-2.0 */
/* Writers that cannot sleep: BPF programs, and other modules in atomic context. */
#ifndef BLOOM_KERNEL_ATOMIC_H
#define BLOOM_KERNEL_ATOMIC_H

#include "device.h"

int bloom_atomic_init(void);
void bloom_atomic_exit(void);
void bloom_atomic_prepare(struct bloom_device *device);
void bloom_atomic_stop(struct bloom_device *device);
int bloom_atomic_allow(struct bloom_device *device, bool allowed);
int bloom_atomic_write(struct bloom_device *device, u8 op, const void *item, size_t size);

#endif /* BLOOM_KERNEL_ATOMIC_H */
