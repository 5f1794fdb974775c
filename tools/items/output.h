/* SPDX-License-Identifier: GPL-2.0 */
/* Standard output, which takes whole records or none. */
#ifndef ITEMS_OUTPUT_H
#define ITEMS_OUTPUT_H

#include "selection.h"

struct output {
	bool guards_pipe;	/* it is a pipe, in which no write may stop in mid-record */
	int error;		/* the first; -EINTR if a write was given up after a signal */
};

/* With @claims, a reader that has left is an error like any other, and does not kill us. */
struct output output_open(bool claims);

/* Write up to the place @until, and move @selection->written as far as that worked. */
bool output_write(struct output *output, struct selection *selection, size_t until);

#endif /* ITEMS_OUTPUT_H */
