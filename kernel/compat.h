/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What kernels from 5.10 on lack, with the version that brought it. RHEL's 5.14 has most of
 * it all the same, so Kbuild looks for each HAVE_ name of this file in the kernel's headers.
 */
#ifndef BLOOM_KERNEL_COMPAT_H
#define BLOOM_KERNEL_COMPAT_H

#include <linux/bpf.h>
#include <linux/btf.h>
#include <linux/highmem.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/uio.h>
#include <linux/vmalloc.h>

/* 5.11. The caller must not sleep while it has the page. */
#ifndef HAVE_kmap_local_page
#define kmap_local_page			kmap_atomic
#define kunmap_local			kunmap_atomic
#endif

/* 5.18 */
#ifndef HAVE_vmalloc_huge
#define vmalloc_huge			__vmalloc
#endif

/* 6.0. The iterator is valid only in the block that makes it. */
#ifndef HAVE_iov_iter_ubuf
#define iov_iter_ubuf(iter, direction, address, size) \
	iov_iter_init(iter, direction, &(struct iovec){ address, size }, 1, size)
#define user_backed_iter		iter_is_iovec
#endif

/* 6.0 */
#ifndef HAVE_iov_iter_get_pages2
static inline ssize_t iov_iter_get_pages2(struct iov_iter *iter, struct page **pages, size_t size,
					  unsigned int most_pages, size_t *offset)
{
	ssize_t got = iov_iter_get_pages(iter, pages, size, most_pages, offset);

	if (got > 0)
		iov_iter_advance(iter, got);
	return got;
}
#endif

/* 6.2 */
#ifndef ITER_SOURCE
#define ITER_SOURCE			WRITE
#define ITER_DEST			READ
#endif

/* 6.3 */
#ifndef HAVE_vm_flags_set
#define vm_flags_set(area, flags)	((area)->vm_flags |= (flags))
#define vm_flags_clear(area, flags)	((area)->vm_flags &= ~(flags))
#endif

/* 6.3 */
#ifndef __bpf_kfunc
#define __bpf_kfunc			__used noinline
#endif

/* 6.13 */
#ifndef HAVE_hrtimer_setup
#define hrtimer_setup(timer, callback, clock, mode) ({	\
	struct hrtimer *_timer = (timer);		\
	hrtimer_init(_timer, clock, mode);		\
	_timer->function = (callback);			\
})
#endif

/* 6.0. A kernel without this way to declare a kfunc gets none. */
#if defined(CONFIG_DEBUG_INFO_BTF_MODULES) && defined(HAVE_BTF_ID_FLAGS)
#define CONFIG_BLOOM_BPF		1
#include <linux/btf_ids.h>
/* 6.9 */
#ifndef BTF_KFUNCS_START
#define BTF_KFUNCS_START		BTF_SET8_START
#define BTF_KFUNCS_END			BTF_SET8_END
#endif
#endif

#endif /* BLOOM_KERNEL_COMPAT_H */
