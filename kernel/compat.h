/* SPDX-License-Identifier: GPL-2.0 */
/* Every test of the kernel's version. */
#ifndef BLOOM_KERNEL_COMPAT_H
#define BLOOM_KERNEL_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/uio.h>
#include <linux/version.h>

/* Named so in 6.2, and in later releases of 6.1. */
#ifndef ITER_SOURCE
#define ITER_SOURCE	WRITE
#define ITER_DEST	READ
#endif

#if KERNEL_VERSION(6, 3, 0) > LINUX_VERSION_CODE
#define vm_flags_set(area, flags)	((area)->vm_flags |= (flags))
#define vm_flags_clear(area, flags)	((area)->vm_flags &= ~(flags))
#endif

#if KERNEL_VERSION(6, 13, 0) > LINUX_VERSION_CODE
#define hrtimer_setup(timer, callback, clock, mode) ({	\
	struct hrtimer *_timer = (timer);		\
	hrtimer_init(_timer, clock, mode);		\
	_timer->function = (callback);			\
})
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

#endif /* BLOOM_KERNEL_COMPAT_H */
