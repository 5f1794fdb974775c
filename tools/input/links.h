/* SPDX-License-Identifier: GPL-2.0 */
/* Telling a zip's symbolic links from its files. */
#ifndef INPUT_LINKS_H
#define INPUT_LINKS_H

#include "source.h"

/*
 * Whether the present file of @zip, whose source is a spool, is a link: 1 or 0, or a failure.
 * The search starts at the spool's offset *@from, and moves that on for the next one.
 */
int zip_member_is_link(struct source *zip, uint64_t *from);

#endif /* INPUT_LINKS_H */
