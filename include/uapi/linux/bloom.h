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

/* Skip empty items. Where the separator is '\n', first drop one '\r' before it. */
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

#define BLOOM_MAX_NAME		32		/* bytes of [a-z0-9_-] */
#define BLOOM_MAX_FILTERS	64		/* besides the default one */

/* Merge even if the result's rate is above p. */
#define BLOOM_MERGE_FORCE	(1 << 0)

/**
 * struct bloom_control_args - the argument of every ioctl that manages filters
 * @name: the filter to create or remove
 * @words: sizing words for %BLOOM_IOC_CREATE, as in "n=1M p=1e-6"
 * @size: the size of a snapshot in bytes. %BLOOM_IOC_SAVE returns it. Those
 *	that take a snapshot in are given it, or 0 if it is not known.
 * @flags: 0, or %BLOOM_MERGE_FORCE for %BLOOM_IOC_MERGE
 * @why: after an error, returns a sentence about it, or an empty string
 *
 * Strings end with a NUL. Fields that a call does not use must be zero.
 */
struct bloom_control_args {
	char name[BLOOM_MAX_NAME + 8];
	char words[256];
	__aligned_u64 size;
	__aligned_u64 flags;
	char why[200];
};

#define BLOOM_IOC_TYPE		0xBF
#define BLOOM_IOC_BATCH		_IOWR(BLOOM_IOC_TYPE, 0, struct bloom_batch_args)

/* These need CAP_SYS_ADMIN. */
#define BLOOM_IOC_CONTROL(nr)	_IOWR(BLOOM_IOC_TYPE, nr, struct bloom_control_args)
#define BLOOM_IOC_CREATE	BLOOM_IOC_CONTROL(1)
#define BLOOM_IOC_REMOVE	BLOOM_IOC_CONTROL(2)
#define BLOOM_IOC_CLEAR		BLOOM_IOC_CONTROL(3)
#define BLOOM_IOC_SEAL		BLOOM_IOC_CONTROL(4)
#define BLOOM_IOC_UNSEAL	BLOOM_IOC_CONTROL(5)
/* Returns a new file descriptor, from which the snapshot is read. */
#define BLOOM_IOC_SAVE		BLOOM_IOC_CONTROL(6)
/* Each returns a new file descriptor, to which a snapshot is written. */
#define BLOOM_IOC_LOAD		BLOOM_IOC_CONTROL(7)
#define BLOOM_IOC_MERGE		BLOOM_IOC_CONTROL(8)
#define BLOOM_IOC_CREATE_FROM	BLOOM_IOC_CONTROL(9)
/* On that descriptor: put the snapshot to use, or tell why a write refused it. */
#define BLOOM_IOC_COMMIT	BLOOM_IOC_CONTROL(10)

#endif /* _UAPI_LINUX_BLOOM_H */
