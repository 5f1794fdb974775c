/* SPDX-License-Identifier: GPL-2.0 */
/* A file's writer: it changes the file in place, in one session after another, and commits. */
#ifndef KB_WRITER_H
#define KB_WRITER_H

#include "../turn.h"
#include "reader.h"
#include "session.h"

/**
 * struct kb_writer - the part of a handle that changes its file
 * @handle: that handle
 * @reader: its other part
 * @waits: it waits for an exclusive writer, and does not fail with -EWOULDBLOCK
 * @turn: locked by the thread that uses @session
 * @session: the present one, if @joined
 * @changed: it has ever written to the file in place
 * @uncommitted: it has done so in this session, since the last commit
 * @is_swept: at its last batch, the session had checked all parts
 * @commits: held for a commit
 * @joined: changes under both locks
 * @lost: 0, or why changes have not reached the disk: -ESTALE, or the disk's own error
 */
struct kb_writer {
	struct kbloom *handle;
	struct kb_reader *reader;
	bool waits;

	struct kb_thread_turn turn;
	struct kb_session session;
	bool changed;
	bool uncommitted;
	bool is_swept;

	struct mutex commits;	/* for @joined and @lost */
	bool joined;
	int lost;
};

/* Also in a new child, which has none of its parent's session. */
void kb_writer_init(struct kb_writer *writer, struct kbloom *handle, struct kb_reader *reader,
		    bool waits);
void kb_writer_exit(struct kb_writer *writer);
void kb_writer_close(struct kb_writer *writer);

/* These are the functions of struct kb_ops. The first five may return KB_DELEGATED. */
int kb_writer_change(struct kb_writer *writer, int op, const void *item, size_t size);
int kb_writer_run(struct kb_writer *writer, struct kb_items *items);
int kb_writer_seal(struct kb_writer *writer, bool sealed);
int kb_writer_set_fold(struct kb_writer *writer, u32 fold);
int kb_writer_begin_turn(struct kb_writer *writer, bool wait, u64 *room);
int kb_writer_end_turn(struct kb_writer *writer);
int kb_writer_commit(struct kb_writer *writer);

#endif /* KB_WRITER_H */
