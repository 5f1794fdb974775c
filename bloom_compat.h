/* SPDX-License-Identifier: GPL-2.0 */
/* Every test of where the code is being built: which kernel, or userspace. */
#ifndef BLOOM_COMPAT_H
#define BLOOM_COMPAT_H

#ifndef __KERNEL__
#include "shim.h"
#else

#include <linux/ctype.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/math64.h>
#include <linux/overflow.h>
#include <linux/string.h>
#include <linux/uio.h>
#include <linux/version.h>

#if KERNEL_VERSION(6, 12, 0) <= LINUX_VERSION_CODE
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

/* Named so in 6.2, and in later releases of 6.1. */
#ifndef ITER_SOURCE
#define ITER_SOURCE	WRITE
#define ITER_DEST	READ
#endif

#if IS_ENABLED(CONFIG_BLOOM_BPF)
#include <linux/btf.h>
#include <linux/btf_ids.h>
/* Since 6.3. */
#ifndef __bpf_kfunc
#define __bpf_kfunc		__used noinline
#endif
/* Since 6.9. */
#ifndef BTF_KFUNCS_START
#define BTF_KFUNCS_START	BTF_SET8_START
#define BTF_KFUNCS_END		BTF_SET8_END
#endif
#endif

#endif /* __KERNEL__ */

#endif /* BLOOM_COMPAT_H */
