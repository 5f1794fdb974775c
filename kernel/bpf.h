/* SPDX-License-Identifier: GPL-2.0 */
/* The kfunc. Kbuild leaves it out unless CONFIG_BLOOM_BPF is 1. */
#ifndef BLOOM_KERNEL_BPF_H
#define BLOOM_KERNEL_BPF_H

int bloom_bpf_init(void);

#endif /* BLOOM_KERNEL_BPF_H */
