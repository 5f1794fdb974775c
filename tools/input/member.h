/* SPDX-License-Identifier: GPL-2.0 */
/* A source that gives the only file in a zip or tar archive. */
#ifndef INPUT_MEMBER_H
#define INPUT_MEMBER_H

#include "source.h"

/* @format is the archive's, for messages. */
struct source *member_open(struct source *below, const char *format);

#endif /* INPUT_MEMBER_H */
