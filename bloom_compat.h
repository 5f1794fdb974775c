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

#endif /* __KERNEL__ */

/* @value * @range / 2^64. User-Mode Linux has the wide multiply, but does not say so. */
static inline u64 bloom_scale_to(u64 value, u32 range)
{
#ifdef __SIZEOF_INT128__
	return (unsigned __int128)value * range >> 64;
#else
	return mul_u64_u64_shr(value, range, 64);
#endif
}

#endif /* BLOOM_COMPAT_H */
