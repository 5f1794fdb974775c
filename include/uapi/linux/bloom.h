/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The ioctls of /dev/bloom and /dev/bloom-NAME; see bloom(4). Every structure
 * has one layout for 32- and 64-bit callers.
 */
#ifndef _UAPI_LINUX_BLOOM_H
#define _UAPI_LINUX_BLOOM_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* Rises with each release that adds to this header. The module tells its own in its statistics. */
#define BLOOM_ABI		1

/* The operations, named by the byte that starts their lines. */
#define BLOOM_ADD		'+'
#define BLOOM_ASK		'?'
#define BLOOM_CLAIM		'@'
#define BLOOM_DELETE		'-'
/* Only as lines: a claim and a question that the write itself answers. */
#define BLOOM_CLAIM_NOW		'!'
#define BLOOM_ASK_NOW		'='

#define BLOOM_MAX_ITEM		(1 << 20)	/* bytes */
#define BLOOM_MAX_UNREAD	16000000	/* answers of one open file */

/*
 * Skip empty items. Where the separator is '\n', first drop one '\r' from each
 * one's end, and any UTF-8 byte-order mark from its start.
 */
#define BLOOM_BATCH_LINES	(1 << 0)

/**
 * struct bloom_batch_args - one operation on many items
 * @items: address of the items
 * @items_size: their size in bytes
 * @answers: address for the answers: item i's is bit i % 8 of byte i / 8.
 *	Unused by %BLOOM_ADD and %BLOOM_DELETE.
 * @answers_size: room there, in bytes. All of it may be overwritten.
 * @op: %BLOOM_ADD, %BLOOM_ASK, %BLOOM_CLAIM or %BLOOM_DELETE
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

/**
 * struct bloom_column_args - one operation on items that are given by their positions
 * @data: address of the memory that the items lie in. Any of it may be read.
 * @data_size: its size in bytes
 * @offsets: address of a __u32 for each item: where it starts in @data
 * @lengths: address of a __u32 for each item: its size. If this is 0, each item
 *	ends at the next offset, of which there is then one more.
 * @count: the number of items
 * @answers: as in &struct bloom_batch_args
 * @answers_size: room there, in bytes. All of it may be overwritten.
 * @op: as in &struct bloom_batch_args
 * @flags: zero
 * @done: returns the number of items done
 *
 * Items may lie in any order, overlap, or be far apart. The call stops short and
 * fails as %BLOOM_IOC_BATCH does. An item that is not within @data gets EINVAL.
 */
struct bloom_column_args {
	__aligned_u64 data;
	__aligned_u64 data_size;
	__aligned_u64 offsets;
	__aligned_u64 lengths;
	__aligned_u64 count;
	__aligned_u64 answers;
	__aligned_u64 answers_size;
	__u32 op;
	__u32 flags;
	__aligned_u64 done;
};

#define BLOOM_MAX_NAME		32		/* bytes of [a-z0-9_-] */
#define BLOOM_MAX_FILTERS	64		/* besides the default one */

/* Merge even if the result's rate is above p. */
#define BLOOM_MERGE_FORCE	(1 << 0)
/* Give up the items, the sizing and the memory too. */
#define BLOOM_SUSPEND_DISCARD	(1 << 1)

/**
 * struct bloom_control_args - the argument of every ioctl that manages filters
 * @name: the filter to create or remove
 * @words: sizing words for %BLOOM_IOC_CREATE and %BLOOM_IOC_RESIZE, as in "n=1M p=1e-6"
 * @size: the size of a snapshot in bytes. %BLOOM_IOC_SAVE returns it. Those
 *	that take a snapshot in are given it, or 0 if it is not known.
 * @flags: 0, %BLOOM_MERGE_FORCE for %BLOOM_IOC_MERGE, or %BLOOM_SUSPEND_DISCARD
 *	for %BLOOM_IOC_SUSPEND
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

#define BLOOM_KIND_BLOOM	0
#define BLOOM_KIND_FINGERPRINT	1
#define BLOOM_KIND_STATIC	2
#define BLOOM_HASH_JHASH	0
#define BLOOM_HASH_SIPHASH	1
/* What programs do to items before the filter gets them. The module only keeps this word. */
#define BLOOM_FOLD_NONE		0
#define BLOOM_FOLD_LOWER	1
#define BLOOM_FOLD_UNICODE	2
#define BLOOM_NO_OWNER		0xffffffffU

#define BLOOM_STATS_GROW	(1 << 0)
#define BLOOM_STATS_FULL	(1 << 1)
#define BLOOM_STATS_SEALED	(1 << 2)
#define BLOOM_STATS_SUSPENDED	(1 << 3)
/* Claims go on until the filter is full, and not only while its rate is within 1e-6. */
#define BLOOM_STATS_P_STATED	(1 << 4)
/* Adds are refused too when it is full. */
#define BLOOM_STATS_STRICT	(1 << 5)
/* BPF programs may change it. */
#define BLOOM_STATS_BPF		(1 << 6)
/* These two bits hold its BLOOM_FOLD_ value. */
#define BLOOM_STATS_FOLD_SHIFT	7
#define BLOOM_STATS_FOLD_MASK	(3 << BLOOM_STATS_FOLD_SHIFT)

/**
 * struct bloom_stats - a filter's statistics at one moment; see bloom(4)
 * @name: the filter's own name, whatever its node is called
 * @id: a random number that it keeps from its creation to its removal
 * @m: bits in all layers
 * @n: items that all layers are sized for
 * @first_n: the n that it was made with
 * @p: the false-positive rate that it keeps within, as a fraction of 2^64
 * @fpr: its rate now, likewise
 * @fill: the share of bits that are 1, or of slots that are taken, likewise
 * @items: distinct items, estimated
 * @bits_set: bits that are 1, or slots that are taken
 * @bytes: memory that the layers take
 * @adds: adds, and claims answered 0
 * @queries: questions and claims
 * @hits: those answered 1
 * @deletes: deletes, whether or not the item was there
 * @max_bytes: the most memory for all filters together
 * @used_bytes: what all filters hold now
 * @room: new items that claims are sure to be given; 0 only if the next would be refused
 * @k: bits set for each item in the newest layer; 0 for fingerprints
 * @window: in seconds, or 0
 * @layers: how many there are
 * @kind: a BLOOM_KIND_ value
 * @hash: a BLOOM_HASH_ value
 * @flags: BLOOM_STATS_ bits
 * @owner: the user that may manage it, or %BLOOM_NO_OWNER
 * @abi: the module's %BLOOM_ABI, which is 0 up to release 0.3.0
 * @changes: rises with all that may change its items, and is never 0
 * @refused: changes from writers that cannot sleep which got EBUSY or EAGAIN
 * @checkpoint: what %BLOOM_IOC_SET_CHECKPOINT was last given, or 0
 */
struct bloom_stats {
	char name[BLOOM_MAX_NAME + 8];
	__aligned_u64 id;
	__aligned_u64 m;
	__aligned_u64 n;
	__aligned_u64 first_n;
	__aligned_u64 p;
	__aligned_u64 fpr;
	__aligned_u64 fill;
	__aligned_u64 items;
	__aligned_u64 bits_set;
	__aligned_u64 bytes;
	__aligned_u64 adds;
	__aligned_u64 queries;
	__aligned_u64 hits;
	__aligned_u64 deletes;
	__aligned_u64 max_bytes;
	__aligned_u64 used_bytes;
	__aligned_u64 room;
	__u32 k;
	__u32 window;
	__u32 layers;
	__u32 kind;
	__u32 hash;
	__u32 flags;
	__u32 owner;
	__u32 abi;
	__aligned_u64 changes;
	__aligned_u64 refused;
	__aligned_u64 checkpoint;
};

#define BLOOM_MAX_LAYERS	32

/**
 * struct bloom_layout_layer - where one layer is in a mapping
 * @offset: of its first block, in bytes; a multiple of the page size
 * @blocks: of 64 bytes each, as in a snapshot
 * @k: as in a snapshot
 * @index: its place among the snapshot's layers, which chooses its salts
 * @reserved: zero
 */
struct bloom_layout_layer {
	__aligned_u64 offset;
	__u32 blocks;
	__u32 k;
	__u32 index;
	__u32 reserved;
};

/**
 * struct bloom_layout - how to ask a filter through mmap(2), with no system call
 * @generation: the layout holds while the mapping's first __u32 has this value
 * @kind: a BLOOM_KIND_ value
 * @seed: the seed of its jhash
 * @size: the bytes to map, read-only and shared, from offset 0
 * @count: the layers to look at. One of a window that has expired is left out.
 * @reserved: zero
 * @layers: those layers
 *
 * Look at the layers, and then at the generation: if it has changed, get the
 * layout again and start over. Every offset can always be read, as zeros if no
 * layer is there. The ioctl fails with EOPNOTSUPP for hash=siphash, ENOMEDIUM
 * while the filter is suspended, and EBADF on a write-only file. Even then
 * the first page can be mapped, and its generation tells when to try again.
 */
struct bloom_layout {
	__u32 generation;
	__u32 kind;
	__aligned_u64 seed;
	__aligned_u64 size;
	__u32 count;
	__u32 reserved;
	struct bloom_layout_layer layers[BLOOM_MAX_LAYERS];
};

#define BLOOM_IOC_TYPE		0xBF
#define BLOOM_IOC_BATCH		_IOWR(BLOOM_IOC_TYPE, 0, struct bloom_batch_args)
#define BLOOM_IOC_COLUMN	_IOWR(BLOOM_IOC_TYPE, 21, struct bloom_column_args)
#define BLOOM_IOC_STATS		_IOR(BLOOM_IOC_TYPE, 16, struct bloom_stats)
#define BLOOM_IOC_LAYOUT	_IOR(BLOOM_IOC_TYPE, 17, struct bloom_layout)
/* Takes a user's number, or BLOOM_NO_OWNER. It needs CAP_SYS_ADMIN. */
#define BLOOM_IOC_SET_OWNER	_IOW(BLOOM_IOC_TYPE, 18, __u32)
/* Takes 1 to let BPF programs change the filter, or 0. It needs CAP_SYS_ADMIN. */
#define BLOOM_IOC_SET_BPF	_IOW(BLOOM_IOC_TYPE, 23, __u32)
/* Takes the time of a kept filter's snapshot, in seconds since 1970. It needs CAP_SYS_ADMIN. */
#define BLOOM_IOC_SET_CHECKPOINT _IOW(BLOOM_IOC_TYPE, 24, __u64)
/*
 * Wait for the filter's turn, and take it for this thread: other writers then wait, for two
 * seconds at most. Gives the new items that claims are sure to get. It needs a writable file.
 */
#define BLOOM_IOC_BEGIN_TURN	_IOR(BLOOM_IOC_TYPE, 19, __u64)
/*
 * Fails with ETIMEDOUT if the turn had lapsed, or a BPF program has changed the filter during it.
 * Closing the file ends its turn too.
 */
#define BLOOM_IOC_END_TURN	_IO(BLOOM_IOC_TYPE, 20)

/* These need CAP_SYS_ADMIN. A filter's owner may use all that neither create nor remove. */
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
/* Refuse every item with ENOMEDIUM, until a load, a resize or BLOOM_IOC_RESUME. */
#define BLOOM_IOC_SUSPEND	BLOOM_IOC_CONTROL(11)
#define BLOOM_IOC_RESUME	BLOOM_IOC_CONTROL(12)
/*
 * Replace the filter by an empty one that has the sizing words, as a load would. If the two
 * fit only one after the other, the old one is first discarded as by BLOOM_SUSPEND_DISCARD.
 */
#define BLOOM_IOC_RESIZE	BLOOM_IOC_CONTROL(13)

#endif /* _UAPI_LINUX_BLOOM_H */
