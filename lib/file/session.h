/* SPDX-License-Identifier: GPL-2.0 */
/* A session: one handle among the writers that change a file in place. */
#ifndef KB_SESSION_H
#define KB_SESSION_H

#include "image.h"

/**
 * struct kb_session - a writer of a file
 * @image: the file, whose table runs on the state that the writers share
 * @common: that state, in a mapping of its own
 * @path: where the file is
 * @locks: a descriptor that holds its locks. Mappings would keep those alive in a child.
 * @owner: what stands for it in the turn's word
 * @run: that of the writers whom it has joined
 * @identity: the file's, for its header
 * @err: of the work in this turn, which has been explained
 * @is_bulk: it has had a batch that is large for its file
 * @has_left: it is ending, and no longer minds where the file is
 * @broken: the state is in doubt, so the session has to end without giving the turn back
 *
 * One thread at a time uses it.
 */
struct kb_session {
	struct kb_image image;
	struct common *common;
	const char *path;
	int locks;
	u32 owner;
	u64 run;
	u64 identity;
	int err;
	bool is_bulk;
	bool has_left;
	bool broken;
};

/* The file is no longer at its path, or has been broken: end the session, and begin another. */
#define KB_SESSION_OVER		1
/* The file cannot be changed in place. It has to be converted first, or to be had alone. */
#define KB_SESSION_TOO_OLD	2
#define KB_SESSION_UNSHARED	3

/* All of these explain their failures. */
int kb_session_begin(struct kb_session *session, const char *path, const char *name, bool wait);
void kb_session_end(struct kb_session *session);
int kb_session_take_turn(struct kb_session *session);
int kb_session_result(struct kb_session *session);
void kb_session_give_turn(struct kb_session *session);
void kb_session_expect(struct kb_session *session, size_t items, bool written);
int kb_session_seal(struct kb_session *session, bool sealed);
int kb_session_set_fold(struct kb_session *session, u32 fold);

bool kb_session_is_current(const struct kb_session *session);
bool kb_read_writers_state(int fd, struct bloom_header *header);
u64 kb_read_changes(int fd, const struct bloom_header *header);

#endif /* KB_SESSION_H */
