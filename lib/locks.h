/* SPDX-License-Identifier: GPL-2.0 */
/* The locks by which processes share a file. Each ends with the process that holds it. */
#ifndef KB_LOCKS_H
#define KB_LOCKS_H

#include "descriptor.h"

/* Bytes far beyond a file's end, whose OFD locks mean something. */
enum kb_byte {
	KB_DOOR,	/* exclusive to come or go as a writer; shared to read the whole file */
	KB_WRITERS,	/* shared by those who have come; exclusive while one of them is alone */
};

/* Whether this machine alone has the file, so that its locks and its pages can be shared. */
bool kb_can_share(int fd);

/* @type is F_RDLCK, F_WRLCK or F_UNLCK. Returns 0, or a bare errno: -EAGAIN if it is taken. */
int kb_lock_byte(int fd, u32 byte, short type, bool wait);
/* The type of somebody else's lock on @byte, or F_UNLCK. */
short kb_byte_holder(int fd, u32 byte);
/* Whether writers have the file now. The first of them has mended what a power cut left. */
bool kb_has_writers(int fd);

/* A name for the turn's word, which is alive until @fd is closed; or 0. */
u32 kb_turn_name(int fd, bool exclusive);

#define KB_TURN_INHERITED	1

/*
 * Take the turn whose @word lies in the file @fd. Returns 0, KB_TURN_INHERITED if its
 * last holder has died, -EWOULDBLOCK if an exclusive writer has it, or -EINTR.
 */
int kb_turn_take(u32 *word, u32 name, int fd);
void kb_turn_give(u32 *word);

/*
 * Call @read, which reads the snapshot @fd in order, while no writer can come or go.
 * Those who are there may rewrite the header under it, so it may be called again.
 */
int kb_read_steadily(int fd, int (*read)(void *context), void *context);

/* For the holder of a file's flock(): keep its writers waiting until @fd is closed. */
int kb_exclude_writers(int fd);

#endif /* KB_LOCKS_H */
