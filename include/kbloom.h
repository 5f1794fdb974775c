/* SPDX-License-Identifier: GPL-2.0 */
/*
 * libkbloom: Bloom filters in the kernel, in files and in memory, behind one
 * kind of handle. See kbloom(3), and bloom(4) for the sizing words.
 *
 * A function that returns a pointer fails with NULL and sets errno. Any other
 * fails with a negative errno. Either way kbloom_error() then has a sentence.
 * A handle may be used by several threads at once, and after fork().
 * The library never prints or exits. The only signal that it handles is a SIGBUS
 * from its own mapping of a file.
 */
#ifndef KBLOOM_H
#define KBLOOM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KBLOOM_MAX_ITEM		(1 << 20)	/* bytes; a longer one stands for its digest */
#define KBLOOM_MAX_NAME		32		/* bytes of [a-z0-9_-] */
#define KBLOOM_MAX_FILTERS	65		/* live ones, with the default */

/* The operations. */
#define KBLOOM_ADD		'+'
#define KBLOOM_ASK		'?'
#define KBLOOM_CLAIM		'@'
#define KBLOOM_DELETE		'-'

/* Flags. Each function says which it takes. */
#define KBLOOM_WRITE		(1U << 0)
#define KBLOOM_NOWAIT		(1U << 1)
#define KBLOOM_EXCLUSIVE	(1U << 2)
#define KBLOOM_FORCE		(1U << 3)
#define KBLOOM_LINES		(1U << 4)
#define KBLOOM_DISCARD		(1U << 5)
#define KBLOOM_SHARED		(1U << 6)
#define KBLOOM_IF_EMPTY		(1U << 7)

/* What is done to each item, or field of a key, before a filter gets it: the sizing word fold. */
enum kbloom_fold {
	KBLOOM_FOLD_NONE,
	KBLOOM_FOLD_LOWER,	/* ASCII letters become lower case */
	KBLOOM_FOLD_UNICODE,	/* NFKC case folding, with no white space at the ends */
};

struct kbloom;

/**
 * kbloom_error() - explain the calling thread's last failure
 *
 * Return: a sentence that names the cause, valid until the thread's next call.
 */
const char *kbloom_error(void);

/**
 * kbloom_version() - tell the library's release
 *
 * Return: a string such as "0.3.0".
 */
const char *kbloom_version(void);

/**
 * kbloom_open() - open a live filter, with all the access that its node allows
 * @name: its name, "" for the default filter, or the path of a node if it has a '/'
 *
 * Return: a handle.
 */
struct kbloom *kbloom_open(const char *name);

/**
 * kbloom_open_file() - open a snapshot as a filter
 * @path: the file, which must exist
 * @flags: 0 to ask only. %KBLOOM_SHARED also changes the file where it lies, beside any
 *	number of others. %KBLOOM_WRITE reads it all, and has it alone until the handle is
 *	closed. With %KBLOOM_NOWAIT, a wait for such a writer fails with EWOULDBLOCK.
 *
 * Return: a handle.
 */
struct kbloom *kbloom_open_file(const char *path, unsigned int flags);

/**
 * kbloom_ensure_file() - make an empty filter in a file, unless that is there and is not empty
 * @path: the file. If several callers try at once, one makes it.
 * @words: as for kbloom_new(). Unless they have p or m, the kind is fingerprint.
 *
 * Return: 0. Bad @words are -EINVAL even if the file is there.
 */
int kbloom_ensure_file(const char *path, const char *words);

/**
 * kbloom_new() - make a private filter in memory
 * @words: sizing words, as in "n=1M p=1e-6"
 *
 * Return: a handle.
 */
struct kbloom *kbloom_new(const char *words);

/**
 * kbloom_gather() - begin a list, for a filter of kind=static to be built from
 * @words: p, and if wanted seed, hash and fold
 * @directory: where the hashes of a long list wait, in a file with no name. They take 8 bytes
 *	for each add. NULL stands for $TMPDIR, or else /var/tmp.
 *
 * Return: a handle that takes only adds, in any of their forms, and kbloom_set_fold().
 */
struct kbloom *kbloom_gather(const char *words, const char *directory);

/**
 * kbloom_build() - make a private filter of kind=static, which has all items of a list
 * @list: from kbloom_gather(). It stays open, for the caller to close or to add more to.
 *
 * Return: a handle, for kbloom_save() or for questions.
 */
struct kbloom *kbloom_build(struct kbloom *list);

/**
 * kbloom_read() - make a private filter in memory from a snapshot
 * @fd: a file or a pipe, which is read to its end
 *
 * Return: a handle.
 */
struct kbloom *kbloom_read(int fd);

/**
 * kbloom_from_bytes() - make a private filter in memory from a snapshot's bytes
 * @bytes: the snapshot
 * @size: its size
 *
 * Return: a handle.
 */
struct kbloom *kbloom_from_bytes(const void *bytes, size_t size);

/**
 * kbloom_commit() - write a file's changes to disk
 * @filter: a handle. One that is not of a file, or has no changes, succeeds at once.
 *
 * Return: 0. With %KBLOOM_WRITE it is one step, and a failure leaves the old file. With
 * %KBLOOM_SHARED, a failure of the disk fails all later commits too, and -ESTALE tells that
 * the changes went into a file that another program has removed or replaced.
 */
int kbloom_commit(struct kbloom *filter);

/**
 * kbloom_close() - commit a file's changes, and give the handle back
 * @filter: a handle that no other thread is using, or NULL
 *
 * Call kbloom_commit() first to learn whether that worked.
 */
void kbloom_close(struct kbloom *filter);

/**
 * kbloom_abandon() - give the handle back, and leave a file as it was last committed
 * @filter: as for kbloom_close()
 *
 * Return: 0, or -EOPNOTSUPP if it has changed a file in place, which stays changed.
 */
int kbloom_abandon(struct kbloom *filter);

/**
 * kbloom_ask() - ask for an item
 * @filter: a handle
 * @item: any bytes
 * @size: how many
 *
 * Here and in all calls that take items, a filter that has the word fold has them folded first.
 * That can fail as kbloom_make_key() does.
 *
 * Return: 1 if the item was probably added, 0 if it certainly was not.
 */
int kbloom_ask(struct kbloom *filter, const void *item, size_t size);

/**
 * kbloom_add() - add an item
 * @filter: a handle
 * @item: any bytes
 * @size: how many
 *
 * Return: 0. It is -ENOSPC if the filter is full, -EROFS if it is sealed, and
 * -EBADF if the handle may only ask.
 */
int kbloom_add(struct kbloom *filter, const void *item, size_t size);

/**
 * kbloom_claim() - ask for an item, and add it if it is new, in one step
 * @filter: a handle
 * @item: any bytes
 * @size: how many
 *
 * Return: the answer to the question, so 0 for the one caller that wins the
 * item and 1 for all others. It fails as kbloom_add() does.
 */
int kbloom_claim(struct kbloom *filter, const void *item, size_t size);

/**
 * kbloom_delete() - delete an item, if it is there
 * @filter: a handle
 * @item: any bytes
 * @size: how many
 *
 * Return: 0. It is -EOPNOTSUPP unless the filter is of kind=fingerprint.
 */
int kbloom_delete(struct kbloom *filter, const void *item, size_t size);

/**
 * kbloom_begin_turn() - keep other writers waiting, so as to ask, act, and only then add
 * @filter: a handle
 * @flags: %KBLOOM_NOWAIT, as for kbloom_open_file()
 * @room: returns the new items that claims are sure to be given; or NULL
 *
 * The turn is the calling thread's. Questions do not wait for it. A call in which that
 * thread would wait for its own turn of a file fails with EDEADLK.
 *
 * Return: 0.
 */
int kbloom_begin_turn(struct kbloom *filter, unsigned int flags, uint64_t *room);

/**
 * kbloom_end_turn() - let other writers go on
 * @filter: a handle
 *
 * Return: 0, or -ETIMEDOUT if a live filter's turn had lapsed, as it does after two seconds,
 * or if a BPF program has changed the filter during it.
 */
int kbloom_end_turn(struct kbloom *filter);

/**
 * struct kbloom_batch - one operation on the many items of a text
 * @op: %KBLOOM_ADD, %KBLOOM_ASK, %KBLOOM_CLAIM or %KBLOOM_DELETE
 * @flags: 0, or %KBLOOM_LINES to skip empty items and, where @separator is a
 *	line feed, to read each line as kbloom_line_item() does
 * @width: the size of each item, or 0 if @separator ends each
 * @separator: the byte after each item, which the last may lack
 * @text: the items
 * @size: their size in bytes
 * @answers: for questions and claims: item i's answer is bit i % 8 of byte i / 8
 * @answers_size: room there, in bytes. All of it may be overwritten.
 * @done: returns the number of items done, also after a failure
 * @done_size: returns the bytes of @text that those took up
 */
struct kbloom_batch {
	int op;
	unsigned int flags;
	size_t width;
	unsigned char separator;
	const void *text;
	size_t size;
	unsigned char *answers;
	size_t answers_size;
	size_t done;
	size_t done_size;
};

/**
 * kbloom_run() - do a batch, in order
 * @filter: a handle
 * @batch: the work, and its results
 *
 * Return: 0 if all was done, or else the error of the first item that was not.
 * That is -ENOBUFS if there is no room for its answer. A signal does not stop it.
 */
int kbloom_run(struct kbloom *filter, struct kbloom_batch *batch);

/**
 * struct kbloom_item - an item that lies anywhere
 * @data: any bytes
 * @size: how many
 */
struct kbloom_item {
	const void *data;
	size_t size;
};

/**
 * kbloom_run_items() - do one operation on an array of items, in order
 * @filter: a handle
 * @op: as in &struct kbloom_batch
 * @items: the items
 * @count: how many
 * @answers: room for @count bits, as in &struct kbloom_batch; NULL for adds and deletes
 * @done: returns the number of items done, also after a failure
 *
 * Return: as kbloom_run().
 */
int kbloom_run_items(struct kbloom *filter, int op, const struct kbloom_item *items, size_t count,
		     unsigned char *answers, size_t *done);

/**
 * struct kbloom_column - items that lie in one piece of memory
 * @data: that memory. Any of it may be read, also between the items.
 * @size: its size
 * @offsets: where each item starts
 * @lengths: their sizes. If this is NULL, each item ends at the next offset,
 *	of which there is then one more.
 * @count: how many items there are
 */
struct kbloom_column {
	const void *data;
	size_t size;
	const uint32_t *offsets;
	const uint32_t *lengths;
	size_t count;
};

/**
 * kbloom_run_column() - do one operation on a column's items, in order
 * @filter: a handle. One that is not live reads the items where they lie.
 * @op: as in &struct kbloom_batch
 * @column: the items
 * @answers: as for kbloom_run_items()
 * @done: returns the number of items done, also after a failure
 *
 * Return: as kbloom_run(). An item that does not lie within the data is -EINVAL.
 */
int kbloom_run_column(struct kbloom *filter, int op, const struct kbloom_column *column,
		      unsigned char *answers, size_t *done);

/**
 * kbloom_run_keys() - do one operation on keys of several fields, in order
 * @filter: a handle
 * @op: as in &struct kbloom_batch
 * @fields: the first key's fields, then the second's, and so on
 * @width: how many fields each key has
 * @answers: as for kbloom_run_items(), with a bit for each key
 * @done: returns the number of keys done, also after a failure
 *
 * Each key is the item that kbloom_make_key() makes with the filter's fold.
 *
 * Return: as kbloom_run_column().
 */
int kbloom_run_keys(struct kbloom *filter, int op, const struct kbloom_column *fields, size_t width,
		    unsigned char *answers, size_t *done);

/**
 * struct kbloom_keys - keys that lie side by side. It starts as zeros.
 * @text: their bytes, for the caller to free()
 * @size: how many. The caller may lower this, to drop keys.
 * @room: the library's own
 */
struct kbloom_keys {
	char *text;
	size_t size;
	size_t room;
};

/**
 * kbloom_make_key() - fold fields, join them, and append the result to some keys
 * @keys: those keys
 * @fold: how to fold each field
 * @fields: the fields, which may not lie in @keys
 * @count: how many. One is the key as it is. Several are joined by tabs, and a tab or a
 *	backslash inside them becomes a backslash and 't', or two backslashes.
 *
 * Return: 0, or -ENOMEM, also if @keys would pass 4 GiB. With %KBLOOM_FOLD_UNICODE, a field that
 * is not UTF-8 is -EILSEQ, and one with over 256 accents on a letter -E2BIG. A failure appends
 * nothing.
 */
int kbloom_make_key(struct kbloom_keys *keys, enum kbloom_fold fold,
		    const struct kbloom_item *fields, size_t count);

/**
 * kbloom_run_folded() - do one operation on keys from kbloom_make_key(), and fold them no further
 * @filter: a handle
 * @op: as in &struct kbloom_batch
 * @column: the keys
 * @fold: the fold that the caller takes the filter to have
 * @answers: as for kbloom_run_items()
 * @done: returns the number of keys done, also after a failure
 *
 * Return: as kbloom_run_column(), or -ESTALE if the filter has another fold.
 */
int kbloom_run_folded(struct kbloom *filter, int op, const struct kbloom_column *column,
		      enum kbloom_fold fold, unsigned char *answers, size_t *done);

/**
 * kbloom_trim() - find a text without the white space that %KBLOOM_FOLD_UNICODE drops
 * @text: UTF-8
 * @size: its size
 *
 * Return: the part of @text that is left.
 */
struct kbloom_item kbloom_trim(const void *text, size_t size);

/**
 * kbloom_find_lines() - find the separators in a text, with vectors where the CPU has them
 * @text: the text
 * @size: its size
 * @separator: the byte that ends a line
 * @ends: returns the offset after each separator; or NULL, to count them
 * @most: how many to look for
 *
 * Return: how many were found.
 */
size_t kbloom_find_lines(const void *text, uint32_t size, unsigned char separator, uint32_t *ends,
			 size_t most);

/**
 * kbloom_line_item() - find the item in a line of text
 * @line: the line, without its line feed
 * @size: its size
 *
 * Return: the line less any byte-order mark at its start and one carriage
 * return at its end. If nothing is left, the line is one to skip.
 */
struct kbloom_item kbloom_line_item(const void *line, size_t size);

/**
 * struct kbloom_stats - a filter's sizing and statistics; bloom(4) explains them
 * @name: a live filter's own name, whatever its node is called; otherwise empty
 * @kind: "bloom" or "fingerprint"
 * @hash: "jhash" or "siphash"
 * @id: a random number that a live filter keeps from its creation to its removal
 * @m: bits in all layers
 * @n: items that all layers are sized for
 * @first_n: the n that the filter was made with
 * @k: bits set for each item in the newest layer; 0 for fingerprints
 * @layers: how many there are
 * @window: in seconds, or 0
 * @p: the false-positive rate that the filter keeps within
 * @fpr: its rate now
 * @fill: the share of bits that are 1, or of slots that are taken
 * @items: distinct items, estimated
 * @bits_set: bits that are 1, or slots that are taken
 * @bytes: memory that the layers take
 * @adds: of a live filter: adds, and claims answered 0
 * @queries: of a live filter: questions and claims
 * @hits: of a live filter: those answered 1
 * @deletes: of a live filter: deletes
 * @max_bytes: of a live filter: the most memory for all of them together
 * @used_bytes: of a live filter: what all of them hold now
 * @owner: of a live filter: the user that may manage it, or -1
 * @live: it is in the kernel
 * @grow: it adds layers as needed
 * @full: it cannot take another item within its rate
 * @sealed: it refuses changes
 * @suspended: it refuses everything; see kbloom_suspend()
 * @p_stated: claims go on until it is full, and not only while @fpr is within 1e-6
 * @strict: it refuses adds too when it is full
 * @can_delete: its kind can
 * @in_place: it is in a file, and not in a copy of one
 * @outdated: that file is of an older version, and its first change or turn converts it
 * @room: new items that claims are sure to be given; 0 only if the next would be refused
 * @changes: rises with all that may change its items. A file keeps it until it is saved over.
 * @bpf: of a live filter: BPF programs may change it
 * @is_static: it is of kind=static, and so takes no change
 * @refused: of a live filter: their changes that got EBUSY or EAGAIN
 * @fold: "none", "lower" or "unicode"
 * @checkpoint: of a live filter: as kbloom_set_checkpoint() has set it, or 0
 * @reserved: zero, for later releases
 */
struct kbloom_stats {
	char name[KBLOOM_MAX_NAME + 8];
	const char *kind;
	const char *hash;
	uint64_t id;
	uint64_t m;
	uint64_t n;
	uint64_t first_n;
	uint32_t k;
	uint32_t layers;
	uint64_t window;
	double p;
	double fpr;
	double fill;
	uint64_t items;
	uint64_t bits_set;
	uint64_t bytes;
	uint64_t adds;
	uint64_t queries;
	uint64_t hits;
	uint64_t deletes;
	uint64_t max_bytes;
	uint64_t used_bytes;
	int64_t owner;
	bool live;
	bool grow;
	bool full;
	bool sealed;
	bool suspended;
	bool p_stated;
	bool strict;
	bool can_delete;
	uint64_t room;
	uint64_t changes;
	bool in_place;
	bool outdated;
	bool bpf;
	bool is_static;
	uint64_t refused;
	const char *fold;
	uint64_t checkpoint;
	uint8_t reserved[24 - sizeof(char *)];
};

/**
 * kbloom_stats() - read a filter's statistics
 * @filter: a handle
 * @stats: returns them
 *
 * Return: 0.
 */
int kbloom_stats(struct kbloom *filter, struct kbloom_stats *stats);

enum kbloom_type { KBLOOM_COUNT, KBLOOM_BITS, KBLOOM_FLAG, KBLOOM_RATE, KBLOOM_WORD };

/**
 * struct kbloom_statistic - one field of a &struct kbloom_stats, for a program that reports all
 * @name: the field's
 * @metric: its name for Prometheus, after "bloom_"; or NULL
 * @help: a sentence that explains it
 * @live_only: it is 0 unless the filter is live
 * @type: tells where its value is
 * @count: of a %KBLOOM_COUNT, a %KBLOOM_FLAG, or %KBLOOM_BITS, whose metric is in bytes
 * @rate: of a %KBLOOM_RATE
 * @word: of a %KBLOOM_WORD
 */
struct kbloom_statistic {
	const char *name;
	const char *metric;
	const char *help;
	bool live_only;
	enum kbloom_type type;
	uint64_t count;
	double rate;
	const char *word;
};

/**
 * kbloom_statistic() - go through the statistics that are worth reporting
 * @stats: from kbloom_stats(), kbloom_list() or kbloom_find()
 * @index: which of them, from 0
 * @out: returns it
 *
 * Return: %false if @index is past the last.
 */
bool kbloom_statistic(const struct kbloom_stats *stats, size_t index, struct kbloom_statistic *out);

/**
 * kbloom_size() - work out what sizing words would give, without making a filter
 * @words: as for kbloom_new()
 * @stats: returns the sizing, the memory, and in @stats->fpr the rate at n items
 *
 * Return: 1 if the words settle the rate or the memory, by p, m or
 * kind=fingerprint, and 0 if they leave both to the defaults.
 */
int kbloom_size(const char *words, struct kbloom_stats *stats);

/**
 * kbloom_clear() - forget all items, and go back to the first size
 * @filter: a handle
 *
 * Return: 0.
 */
int kbloom_clear(struct kbloom *filter);

/**
 * kbloom_seal() - refuse adds, claims, deletes, clear and merge, or allow them again
 * @filter: a handle
 * @sealed: which of the two
 *
 * Return: 0.
 */
int kbloom_seal(struct kbloom *filter, bool sealed);

/**
 * kbloom_set_fold() - give a filter that has no items and no fold one, in one step
 * @filter: a handle that is not live
 * @fold: the fold. All handles of a file then use it.
 *
 * Return: 0 if the filter now has that fold. Otherwise it is -EEXIST if it has another,
 * -ENOTEMPTY if it has items, or -EROFS if it is sealed.
 */
int kbloom_set_fold(struct kbloom *filter, enum kbloom_fold fold);

/**
 * kbloom_save() - write a snapshot to a file, in one step
 * @filter: a handle
 * @path: the file. A new one has mode 0600. An old one keeps its owner, mode and
 *	attributes, and is replaced only once the new one is on disk, and no writer
 *	holds its lock. A symbolic link stays a link. Saving a handle over the
 *	file that it was opened from keeps what others have committed there since.
 * @flags: %KBLOOM_EXCLUSIVE fails with -EEXIST in place of replacing a file. So does
 *	%KBLOOM_IF_EMPTY, unless the file is empty or @path is a link to nothing.
 *	%KBLOOM_NOWAIT fails with -EWOULDBLOCK in place of waiting for the lock.
 *
 * Return: 0.
 */
int kbloom_save(struct kbloom *filter, const char *path, unsigned int flags);

/**
 * kbloom_save_if() - write a snapshot to a file, unless the caller objects at the last moment
 * @filter: a handle
 * @path: as for kbloom_save(). A lock that is taken fails with -EWOULDBLOCK.
 * @allows: called under the lock when the new file is on disk, just before it takes
 *	the old one's place. It is lent both, or -1 if there is no old one.
 * @data: for @allows
 *
 * Return: 0, or -ECANCELED if @allows returns %false.
 */
int kbloom_save_if(struct kbloom *filter, const char *path,
		   bool (*allows)(int old_fd, int new_fd, void *data), void *data);

/**
 * kbloom_write() - write a snapshot to a descriptor
 * @filter: a handle
 * @fd: a file, a pipe or a socket
 *
 * Return: 0.
 */
int kbloom_write(struct kbloom *filter, int fd);

/**
 * kbloom_to_bytes() - take a snapshot into memory
 * @filter: a handle
 * @size: returns its size
 *
 * Return: the snapshot, for the caller to free().
 */
void *kbloom_to_bytes(struct kbloom *filter, size_t *size);

/**
 * kbloom_load() - replace a filter, sizing and all, by a snapshot
 * @filter: a handle
 * @fd: a file or a pipe, which is read to its end
 *
 * Return: 0. A failure changes nothing.
 */
int kbloom_load(struct kbloom *filter, int fd);

/**
 * kbloom_merge() - add all of another filter's items
 * @filter: a handle
 * @other: any handle. Both filters need the same sizing, fold and seed,
 *	one layer and no window.
 * @flags: %KBLOOM_FORCE allows a result whose rate is above p, which is otherwise -ERANGE
 *
 * Return: 0. A failure changes nothing.
 */
int kbloom_merge(struct kbloom *filter, struct kbloom *other, unsigned int flags);

/**
 * kbloom_verify() - check every byte of a snapshot, in little memory
 * @fd: a file or a pipe, which is read to its end
 *
 * Return: the snapshot's format version, or -EBADMSG if it is damaged.
 */
int kbloom_verify(int fd);

/**
 * kbloom_verify_parts() - do the same, and tell what could not be checked
 * @fd: as for kbloom_verify()
 * @unchecked: returns how many parts of 4 KiB a writer is changing, or may have left half done
 *
 * Return: as kbloom_verify().
 */
int kbloom_verify_parts(int fd, uint64_t *unchecked);

/**
 * kbloom_watch() - follow the snapshots that the calling thread reads and writes
 * @progress: NULL, or called now and then with the bytes done, and their total or 0
 */
void kbloom_watch(void (*progress)(uint64_t done, uint64_t total));

/**
 * kbloom_catch_faults() - put the library's handler for SIGBUS back on top
 *
 * Call this after setting or removing a handler of your own while a file is open. Otherwise
 * the library does so within 10 ms of use. Signals that are not its own go on to yours.
 */
void kbloom_catch_faults(void);

/**
 * kbloom_create() - make a live filter, which needs CAP_SYS_ADMIN
 * @name: its name
 * @words: as for kbloom_new()
 *
 * Return: 0. udev may not have set the node's group and mode yet.
 */
int kbloom_create(const char *name, const char *words);

/**
 * kbloom_create_from() - make a live filter from a snapshot
 * @name: its name
 * @fd: a file or a pipe, which is read to its end
 *
 * Return: as kbloom_create(). The filter appears only when it is whole.
 */
int kbloom_create_from(const char *name, int fd);

/**
 * kbloom_remove() - remove a live filter, which needs CAP_SYS_ADMIN
 * @name: its name
 *
 * Return: 0, or -EBUSY while somebody has it open.
 */
int kbloom_remove(const char *name);

/**
 * kbloom_list() - read the statistics of all live filters, which anybody may
 * @stats: returns them: the default filter's, and then the others' by name
 * @most: room there; %KBLOOM_MAX_FILTERS is always enough
 *
 * Return: how many there are in @stats.
 */
int kbloom_list(struct kbloom_stats *stats, size_t most);

/**
 * kbloom_find() - read the statistics of one live filter without opening it, which anybody may
 * @name: as for kbloom_open()
 * @stats: returns them
 *
 * Return: 0, or -ENOENT.
 */
int kbloom_find(const char *name, struct kbloom_stats *stats);

/**
 * kbloom_node_path() - tell which node kbloom_open() would open
 * @name: as for kbloom_open()
 *
 * Return: its path, for the caller to free().
 */
char *kbloom_node_path(const char *name);

/**
 * kbloom_set_owner() - let a user manage a live filter, which needs CAP_SYS_ADMIN
 * @filter: a handle
 * @uid: the user, or -1 for none. The node's own owner and mode are left alone.
 *
 * Return: 0.
 */
int kbloom_set_owner(struct kbloom *filter, int64_t uid);

/**
 * kbloom_allow_bpf() - let BPF programs change a live filter, which needs CAP_SYS_ADMIN
 * @filter: a handle
 * @allowed: whether they may. No snapshot holds this, and a load keeps it.
 *
 * Return: 0, or -ENOMEM if there is no room for the fourth layer that a window then needs.
 */
int kbloom_allow_bpf(struct kbloom *filter, bool allowed);

/**
 * kbloom_set_checkpoint() - note when a live filter was last saved, which needs CAP_SYS_ADMIN
 * @filter: a handle
 * @seconds: since 1970, for the statistic checkpoint
 *
 * Return: 0, or -ENOTTY if the loaded module is too old to have that.
 */
int kbloom_set_checkpoint(struct kbloom *filter, uint64_t seconds);

/**
 * kbloom_resize() - replace a live filter by an empty one of another sizing
 * @filter: a handle
 * @words: as for kbloom_new()
 *
 * Like kbloom_load(), this keeps the node, the owner and a seal, and ends a suspension. Where
 * the two filters fit only one after the other, the old one is discarded first.
 *
 * Return: 0. A failure changes nothing, unless memory runs short after such a discard,
 * which leaves the filter empty and suspended.
 */
int kbloom_resize(struct kbloom *filter, const char *words);

/**
 * kbloom_suspend() - make a live filter refuse every item, with ENOMEDIUM
 * @filter: a handle
 * @flags: %KBLOOM_DISCARD also gives up its items, its sizing and its memory
 *
 * This is for a filter that lacks items which it should have. It lasts until
 * kbloom_load(), kbloom_resize() or kbloom_resume().
 *
 * Return: 0.
 */
int kbloom_suspend(struct kbloom *filter, unsigned int flags);

/**
 * kbloom_resume() - undo kbloom_suspend()
 * @filter: a handle
 *
 * Return: 0.
 */
int kbloom_resume(struct kbloom *filter);

#ifdef __cplusplus
}
#endif

#endif /* KBLOOM_H */
