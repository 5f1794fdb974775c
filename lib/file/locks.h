/* SPDX-License-Identifier: GPL-2.0 */
/* The locks by which processes share a file. Each ends with the process that holds it. */
#ifndef KB_LOCKS_H
#define KB_LOCKS_H

#include "../descriptor.h"

/* ---- Descriptors that hold locks ---- */

/* As kb_open_at(). No child inherits it, and kb_close_locks() closes it. */
int kb_open_for_locks(int directory, const char *path, int flags);
void kb_close_locks(int fd);

/* Say whether the calling thread keeps the file's other writers waiting through @fd. */
void kb_set_holder(int fd, bool holds);
/* Before a wait for the file @fd: -EDEADLK, explained, if the calling thread holds it. */
int kb_check_deadlock(int fd, const char *name);

void kb_locks_before_fork(void);
void kb_locks_after_fork(bool in_child);

/* ---- Bytes, and the whole file ---- */

/* Bytes far beyond a file's end, whose OFD locks mean something. */
enum kb_byte {
	KB_MEMBERSHIP,	/* exclusive to come or go as a writer; shared to read the whole file */
	KB_WRITERS,	/* shared by those who have come; exclusive while one of them is alone */
};

/* @type is F_RDLCK, F_WRLCK or F_UNLCK. Returns 0, or a bare errno: -EAGAIN if it is taken. */
int kb_lock_byte(int fd, u32 byte, short type, bool wait);
/* The type of somebody else's lock on @byte, F_UNLCK, or a bare errno. */
int kb_byte_holder(int fd, u32 byte);
/* Whether writers have the file now. The first of them has mended what a power cut left. */
bool kb_has_writers(int fd);

/* The rest explain their failures, with the file's @name. A signal ends a long wait with -EINTR. */
int kb_lock_failed(int err, const char *name);

/* An exclusive writer holds this for as long as it has the file, and any other while it joins. */
int kb_flock(int fd, const char *name, bool wait);

/*
 * Call @read, which reads the snapshot @fd in order, while no writer can come or go.
 * Those who are there may rewrite the header under it, so it may be called again.
 */
int kb_read_steadily(int fd, const char *name, int (*read)(void *context), void *context);

/* ---- The writers' turn ---- */

/* How the writers' page begins. Both words are 0 while the file is at rest. */
struct kb_turn {
	u32 owner;	/* the futex */
	u32 form;	/* tells builds apart that lay out the rest of the page differently */
};

/* Find an @owner for the turn, which is alive until @fd is closed. */
int kb_turn_enrol(int fd, const char *name, bool exclusive, u32 *owner);

#define KB_TURN_INHERITED	1
#define KB_TURN_EXCLUDED	2

/*
 * Take the @turn that lies in the file @fd. Returns 0, KB_TURN_INHERITED if its last holder
 * has died, KB_TURN_EXCLUDED without the turn if an exclusive writer has it, or an error.
 */
int kb_turn_take(struct kb_turn *turn, u32 owner, int fd, const char *name);
void kb_turn_give(struct kb_turn *turn);

/* For the holder of a file's flock(): keep its writers waiting until @fd is closed. */
int kb_exclude_writers(int fd, const char *name);
bool kb_were_excluded(int fd);

#endif /* KB_LOCKS_H */
