/* SPDX-License-Identifier: GPL-2.0 */
/* Standard output, which takes whole records or none. */
#ifndef ITEMS_OUTPUT_H
#define ITEMS_OUTPUT_H

#include "selection.h"

struct output {
	bool claims;		/* what is written is claimed afterwards */
	enum { TO_ANYTHING, TO_FILE, TO_PIPE, TO_SOCKET, TO_TERMINAL } to;
	bool waits_for_disk;	/* after each write */
	int reader;		/* a descriptor to read an output file's last byte; or -1 */
	char ending;		/* the byte that ends a record */
	size_t fragment;	/* how many bytes of a partly written record are out */
	bool is_reserved;	/* we hold the lock that keeps other claims out of that record */
	int error;		/* the first; -EINTR if a write was given up after a signal */
};

/* With @claims, a reader that has left is an error like any other, and does not kill us. */
struct output output_open(bool claims, char ending);

/* How many bytes can be written now without blocking; 0 if a record of @size has to wait. */
size_t output_room(const struct output *output, size_t size);

/* Wait until there is such room. Returns false if that was given up. */
bool output_await(struct output *output, size_t size);

/*
 * Move @selection->written as far as that works. Claims count only once they are on disk. As they
 * are written with the filter's turn, they stop after a second with no error, and may then leave
 * a fragment. The next selection has to start with that record.
 */
bool output_write(struct output *output, struct selection *selection);

/* Continue the fragment that @selection has left, up to its last byte, however long that takes. */
void output_extend_fragment(struct output *output, struct selection *selection);

/* The message for @output->error, as a new string. */
char *output_failure(const struct output *output);

#endif /* ITEMS_OUTPUT_H */
