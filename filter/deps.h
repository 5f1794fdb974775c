/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that filter/ needs from the place where it is built: the kernel's headers,
 * or in a process a shim that has the same names.
 */
#ifndef BLOOM_DEPS_H
#define BLOOM_DEPS_H

#ifdef __KERNEL__
#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/ctype.h>
#include <linux/errno.h>
#include <linux/jhash.h>
#include <linux/kernel.h>
#include <linux/ktime.h>
#include <linux/log2.h>
#include <linux/math64.h>
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/overflow.h>
#include <linux/random.h>
#include <linux/rcupdate.h>
#include <linux/refcount.h>
#include <linux/sched/signal.h>
#include <linux/siphash.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/xxhash.h>

/* unaligned.h moved in Linux 6.12. */
#ifdef HAVE_LINUX_UNALIGNED_H
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

#ifdef CONFIG_X86_64
#include <asm/cpufeature.h>
#include <asm/fpu/api.h>
#elif defined(CONFIG_ARM64) && defined(CONFIG_ARCH_HAS_KERNEL_FPU_SUPPORT)
#include <asm/fpu.h>
#elif defined(CONFIG_ARM64)
#include <asm/neon.h>
#define kernel_fpu_begin		kernel_neon_begin
#define kernel_fpu_end			kernel_neon_end
#else
#define kernel_fpu_begin()		((void)0)
#define kernel_fpu_end()		((void)0)
#endif

/* User-Mode Linux takes its CPU features from the host's kernel, which has checked the xstate. */
#ifdef CONFIG_UML
#define cpu_has_xfeatures(mask, name)	true
#endif

/* Modules are not told the boot's id, so their snapshots go by the wall clock alone. */
#define bloom_boot_id()			0ULL

/* Single items use no vectors: kernel_fpu_begin() costs more than one, and XDP cannot call it. */
#define BLOOM_STAGES_FOR_ONE		false

/* Memory is given back only once no reader is in it. */
#define BLOOM_HAS_RCU			true
#else
#include "../shim/shim.h"
#endif /* __KERNEL__ */

#include "../include/uapi/linux/bloom.h"

#endif /* BLOOM_DEPS_H */
