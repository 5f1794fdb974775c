/* SPDX-License-Identifier: GPL-2.0 */
/* Those who write to one file, each with its own unfinished line. */
#ifndef BLOOM_KERNEL_WRITERS_H
#define BLOOM_KERNEL_WRITERS_H

#include "../filter/stream.h"
#include "askers.h"

/**
 * struct bloom_writer - one writer's place in its text
 * @link: among the file's writers, of which the latest comes first
 * @caller: who wrote last
 * @source: the buffer that it wrote from
 * @stream: holds its unfinished line
 * @asking: the stream's sink, on a read-write file
 * @stopped: why its last write was short
 * @broken: it is in the middle of a line that was refused
 * @killed: it closed the file by dying of a signal
 */
struct bloom_writer {
	struct list_head link;
	struct bloom_caller caller;
	const void __user *source;
	struct bloom_stream stream;
	struct bloom_asking asking;
	int stopped;
	int broken;
	bool killed;
};

/**
 * struct bloom_writers - all of one file's, under that file's lock
 * @list: those with something unfinished, and the latest
 * @list_lock: also held to change @list or a caller, which a dying task reads
 * @filter: where their items go
 * @askers: where their answers go, on a read-write file
 * @sink: or on a write-only one
 * @err: the first reason why a line was not done
 */
struct bloom_writers {
	struct list_head list;
	spinlock_t list_lock;	/* see above */
	struct bloom_filter *filter;
	struct bloom_askers *askers;
	struct bloom_sink *sink;
	int err;
};

void bloom_writers_init(struct bloom_writers *writers, struct bloom_filter *filter,
			struct bloom_askers *askers, struct bloom_sink *sink);
int bloom_writers_destroy(struct bloom_writers *writers);
struct bloom_writer *bloom_writers_find(struct bloom_writers *writers, enum bloom_threads *threads,
					struct iov_iter *from);
bool bloom_writers_share_buffer(struct bloom_writers *writers, const struct iov_iter *from);
ssize_t bloom_writers_stop(struct bloom_writers *writers, struct bloom_writer *writer, size_t done,
			   int err);
void bloom_writers_turn_away(struct bloom_writers *writers, enum bloom_threads threads, int err);
bool bloom_writers_settle(struct bloom_writers *writers, enum bloom_threads threads);
bool bloom_writers_unfinished(const struct bloom_writers *writers);
void bloom_writers_note_killed(struct bloom_writers *writers);

#endif /* BLOOM_KERNEL_WRITERS_H */
