/* SPDX-License-Identifier: GPL-2.0 */
/* A file that is open for writing: its filter is in memory, and a commit replaces the file. */
#ifndef KB_WRITER_H
#define KB_WRITER_H

#include "../filter/filter.h"
#include "file/replace.h"

/* Compared to tell whether a filter needs saving. It misses only adds that deletes have offset. */
struct kb_outline {
	u64 sealed;
	u64 count;
	u64 loads[BLOOM_MAX_LAYERS];
	u64 epochs[BLOOM_MAX_LAYERS];
};

/**
 * struct kb_writer - the file behind a filter
 * @filter: that filter
 * @dest: the file. Its descriptor changes under the filter's lock too.
 * @added: items may have been added, at any time
 * @removed: items may have gone since the last commit
 * @lock: for one commit at a time
 * @committed: the filter as the file has it
 */
struct kb_writer {
	struct bloom_filter *filter;
	struct kb_dest dest;
	bool added;
	bool removed;
	struct mutex lock;	/* see above */
	struct kb_outline committed;
};

struct kb_writer *kb_writer_open(struct kb_dest *dest, struct bloom_filter *filter);
int kb_writer_commit(struct kb_writer *writer, bool always);
bool kb_writer_is_of(struct kb_writer *writer, const char *path);
void kb_writer_close(struct kb_writer *writer);
void kb_writer_disown(struct kb_writer *writer);

/* These two go around each change. @op has its properties, and @writer may be NULL. */
static inline void kb_writer_before(struct kb_writer *writer, u8 op)
{
	if (writer && (op & BLOOM_ADDS) && !READ_ONCE(writer->added))
		WRITE_ONCE(writer->added, true);
}

static inline void kb_writer_after(struct kb_writer *writer, u8 op)
{
	if (!writer || !(op & BLOOM_DELETES))
		return;
	/* Pairs with kb_writer_commit(), which then saves the change. */
	smp_store_release(&writer->removed, true);
}

#endif /* KB_WRITER_H */
