/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The ioctls of /dev/bloom and /dev/bloom-NAME; see bloom(4). Every structure
 * has one layout for 32- and 64-bit callers.
 */
#ifndef _UAPI_LINUX_BLOOM_H
#define _UAPI_LINUX_BLOOM_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* The operations, named by the byte that starts their lines. */
#define BLOOM_ADD		'+'
#define BLOOM_ASK		'?'
#define BLOOM_CLAIM		'@'

#define BLOOM_MAX_ITEM		(1 << 20)	/* bytes */
#define BLOOM_MAX_UNREAD	16000000	/* answers of one open file */

/* Drop one '\r' before each separator, and skip the items that are then empty. */
#define BLOOM_BATCH_LINES	(1 << 0)

/**
 * struct bloom_batch_args - one operation on many items
 * @items: address of the items
 * @items_size: their size in bytes
 * @answers: address for the answers: item i's is bit i % 8 of byte i / 8.
 *	Unused by %BLOOM_ADD.
 * @answers_size: room there, in bytes. All of it may be overwritten.
 * @op: %BLOOM_ADD, %BLOOM_ASK or %BLOOM_CLAIM
 * @flags: 0 or %BLOOM_BATCH_LINES
 * @width: the size of each item, or 0 if @separator ends each
 * @separator: the byte after each item, which the last may lack
 * @done: returns the number of items done
 * @done_size: returns the bytes of @items that those took up
 *
 * Like write(2), the call stops short at a signal, at a refused item or when
 * @answers is full, and fails only if it has done nothing.
 */
struct bloom_batch_args {
	__aligned_u64 items;
	__aligned_u64 items_size;
	__aligned_u64 answers;
	__aligned_u64 answers_size;
	__u32 op;
	__u32 flags;
	__u32 width;
	__u32 separator;
	__aligned_u64 done;
	__aligned_u64 done_size;
};

#define BLOOM_IOC_TYPE		0xBF
#define BLOOM_IOC_BATCH		_IOWR(BLOOM_IOC_TYPE, 0, struct bloom_batch_args)

#endif /* _UAPI_LINUX_BLOOM_H */
