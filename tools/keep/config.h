/* SPDX-License-Identifier: GPL-2.0 */
/* The configuration file of a kept filter. */
#ifndef KEEP_CONFIG_H
#define KEEP_CONFIG_H

#include "access.h"

struct config {
	bool exists;
	const char *where;	/* to start a message with */
	const char *words;	/* the sizing words, with one space between each two */
	struct access access;
};

/* Dies at anything that is wrong with it. A file that is not there has no words. */
struct config config_read(const char *path);

#endif /* KEEP_CONFIG_H */
