/* SPDX-License-Identifier: GPL-2.0 */
/* A session: one handle among the writers that change a file in place. */
#ifndef KB_SESSION_H
#define KB_SESSION_H

#include "image.h"

/**
 * struct kb_session - a writer of a file
 * @image: the file, whose table runs on the state that the writers share
 * @common: that state, in a mapping of its own
 * @watch: for faults in that
 * @locks: a descriptor that holds its locks. Mappings would keep those alive in a child.
 * @name: for the turn's word
 * @marked: the range of the file in which marks may not be on disk yet
 * @marked_end: or 0
 * @breaks: the image's, when the turn began
 * @err: of the work in this turn, which has been explained
 *
 * One thread at a time uses it.
 */
struct kb_session {
	struct kb_image image;
	struct common *common;
	struct kb_watch *watch;
	int locks;
	u32 name;
	u64 marked, marked_end;
	u32 breaks;
	int err;
};

/* The file is no longer at its path, or has been broken: end the session, and begin another. */
#define KB_SESSION_OVER	1

/* All of these explain their failures. */
int kb_session_begin(struct kb_session *session, const char *path, const char *name, bool wait);
void kb_session_end(struct kb_session *session);
int kb_session_take_turn(struct kb_session *session, const char *path);
int kb_session_result(struct kb_session *session);
void kb_session_give_turn(struct kb_session *session);
void kb_session_expect(struct kb_session *session, size_t items);
int kb_session_seal(struct kb_session *session, bool sealed);

void kb_read_loads(int fd, struct bloom_header *header);

#endif /* KB_SESSION_H */
