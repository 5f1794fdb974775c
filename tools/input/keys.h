/* SPDX-License-Identifier: GPL-2.0 */
/* Keys: the items that are made of a part of each record, or of a changed copy of it. */
#ifndef INPUT_KEYS_H
#define INPUT_KEYS_H

#include "buffer.h"
#include "json.h"
#include "syntax.h"

/* What a key may have that its user did not mean. */
enum doubt { DOUBT_SPACE, DOUBT_ENCODING, DOUBTS };

/* One thread's keys, side by side. */
struct keys {
	struct kbloom_keys made;
	struct json *members[MAX_COLUMNS];	/* a finder for each --json */
	struct buffer fields;	/* those of the key that is being made, as struct kbloom_item */
	size_t field_count;
	struct buffer unquoted;	/* a field with quotes in it, at its offset in the record */
	const char *why;	/* why the last record has no key, in words that follow "line 7" */
	unsigned int doubts;	/* a bit for each enum doubt that came up; the caller clears it */
};

/* Dies if it fails. */
void keys_init(struct keys *keys, const struct syntax *syntax);
void keys_free(struct keys *keys);

/*
 * Append the key of a @record that is not blank, and return 1. Returns 0 if it has none,
 * and -1 for want of memory.
 */
int keys_add(struct keys *keys, const struct syntax *syntax, struct kbloom_item record);

#endif /* INPUT_KEYS_H */
