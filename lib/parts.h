/* SPDX-License-Identifier: GPL-2.0 */
/* A file that is only asked, and is read a part at a time as questions need it. */
#ifndef KB_PARTS_H
#define KB_PARTS_H

#include "../filter/filter.h"
#include "../filter/snapshot.h"

struct kb_parts;

struct kb_parts *kb_parts_open(int fd, const struct bloom_header *header,
			       struct bloom_filter *filter);
void kb_parts_close(struct kb_parts *parts);
int kb_parts_fetch(struct kb_parts *parts, u64 hash);
void kb_parts_expect(struct kb_parts *parts, size_t questions);
int kb_parts_read_all(struct kb_parts *parts);

#endif /* KB_PARTS_H */
