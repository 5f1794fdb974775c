/* SPDX-License-Identifier: GPL-2.0 */
/* Notes for the user: about lines of the input, and about a filter that fills up. */
#ifndef ITEMS_NOTES_H
#define ITEMS_NOTES_H

#include "chunk.h"
#include "target.h"

struct tally {
	struct list list;
	uint64_t lines;		/* of that list, so far */
	bool told_odd_byte, told_header, told_title, told[DOUBTS];
	uint64_t keyless;
	char *first_keyless;	/* where it was, and what it lacked */
};

/* Count a chunk, and give the notes that it calls for. */
void tally_chunk(struct tally *tally, const struct chunk *chunk, bool prints);

/* The line after the last that was counted, as a new string: "line 7", or "line 7 of FILE". */
char *tally_next_line(const struct tally *tally, const struct syntax *syntax);

/* That line, and the @failure that it met in the input, as a new string. */
char *tally_input_failure(const struct tally *tally, const struct syntax *syntax,
			  const char *failure);

/* Say how many lines had no key, and what was @done with them. Returns whether any had none. */
bool tally_end(struct tally *tally, const struct syntax *syntax, const char *done);

struct watch {
	const struct target *target;
	int op;
	const char *unit;
	uint64_t items;		/* that were added, or claimed as new */
	uint64_t items_then;	/* at the last look */
	bool told_full;
	bool has_overflowed;	/* a full window has not taken some of the last new items */
	double overflow_due;	/* the time from which that is worth another note */

	/* How many distinct items claims are expected to have dropped, as of the last look. */
	double loss, loss_told;
	double odds;		/* of a false positive, then */
};

struct watch watch_start(const struct target *target, const struct kbloom_stats *stats, int op,
			 const char *unit);

/* @items more have gone into the filter. */
void watch_count(struct watch *watch, uint64_t items);
void watch_end(struct watch *watch);

#endif /* ITEMS_NOTES_H */
