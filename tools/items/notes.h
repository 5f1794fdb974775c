/* SPDX-License-Identifier: GPL-2.0 */
/* Notes for the user: about lines of the input, and about a filter that fills up. */
#ifndef ITEMS_NOTES_H
#define ITEMS_NOTES_H

#include "chunk.h"
#include "target.h"

/* How far the input has been counted, and which notes about it have been given. */
struct input_notes {
	struct input_list list;
	uint64_t lines;		/* of that list, so far */
	bool told_odd_byte, told_header, told_title, told[DOUBTS];
	uint64_t keyless;
	char *first_keyless;	/* where it was, and what it lacked */
};

/* Count a chunk, and give the notes that it calls for. */
void input_notes_count(struct input_notes *notes, const struct chunk *chunk, bool prints);

/* The line after the last that was counted, as a new string: "line 7", or "line 7 of FILE". */
char *input_notes_next_line(const struct input_notes *notes, const struct syntax *syntax);

/* That line, and the @failure that it met in the input, as a new string. */
char *input_notes_failure(const struct input_notes *notes, const struct syntax *syntax,
			  const char *failure);

/* Say how many lines had no key, and what was @done with them. Returns whether any had none. */
bool input_notes_end(struct input_notes *notes, const struct syntax *syntax, const char *done);

/* What has gone into the filter, and which notes about its filling up have been given. */
struct filter_notes {
	const struct target *target;
	int op;
	const char *unit;
	uint64_t items;		/* that were added, or claimed as new */
	uint64_t items_then;	/* @items when the filter's statistics were last read */
	bool told_full;
	bool has_overflowed;	/* a full window has not taken some of the last new items */
	double overflow_due;	/* the time from which that is worth another note */

	/* These three are as of the last reading of the statistics. */
	double loss;		/* the distinct items that claims are expected to have dropped */
	double loss_told;	/* @loss as the last note gave it */
	double odds;		/* of a false positive */
};

struct filter_notes filter_notes_start(const struct target *target,
				       const struct kbloom_stats *stats, int op, const char *unit);

/* @items more have gone into the filter. */
void filter_notes_count(struct filter_notes *notes, uint64_t items);
void filter_notes_end(struct filter_notes *notes);

#endif /* ITEMS_NOTES_H */
