/* SPDX-License-Identifier: GPL-2.0 */
/* Who may use a filter: its owner, group and mode, and whether BPF programs may. */
#ifndef ACCESS_H
#define ACCESS_H

#include <sys/types.h>

#include "target.h"

/* Each is -1 if it is to stay as it is. */
struct access {
	uid_t owner;
	gid_t group;
	mode_t mode;
	int bpf;	/* 1 if BPF programs may change it, or 0 */
};

/* Each text may be NULL. Dies at a bad one, with a message that starts with @where. */
struct access access_parse(const char *where, const char *owner, const char *group,
			   const char *mode);

/* Give @access to a filter's node, or to its file. */
void access_apply(const struct access *access, const struct target *target);
/* Give @access to the live filter @name, and reset what it leaves open to a new filter's. */
void access_replace(const struct access *access, const struct target *target, const char *name);

#endif /* ACCESS_H */
