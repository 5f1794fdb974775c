/* SPDX-License-Identifier: GPL-2.0 */
/* Getting at the texts in a file, however they were packed or encoded. */
#ifndef INPUT_UNPACK_H
#define INPUT_UNPACK_H

#include "source.h"

/*
 * Put as many unpackers on *@top as lead to its first text, or with unpack_next() to the one after
 * that which has ended. @encoding is that of texts with no byte-order mark, or NULL.
 * Both return 1, or 0 if there is no such text, or fail as sources do.
 */
int unpack_first(struct source **top, const char *encoding);
int unpack_next(struct source **top, const char *encoding);

/* As unpack_first(), for one file that need not be text. */
int unpack_bytes(struct source **top);

/* That file has been read. Returns 0, or fails if it was damaged or anything follows it. */
int unpack_end(struct source **top);

/* Put on *@top only what converts it from @encoding to UTF-8. Returns 1, or fails. */
int unpack_encoding(struct source **top, const char *encoding);

/*
 * The offset in @text at which data of a known format starts, or @size. The second also finds a
 * whole line that is no text. If there is either, source_failure() explains it.
 */
size_t unpack_find_packed(const char *text, size_t size);
size_t unpack_find_binary(const char *text, size_t size);

/*
 * The unpackers. @how is an encoding's name, a program's command line, or unused.
 * An archive has to be advanced to its first file.
 */
struct source *open_encoded(struct source *below, const char *const *how);
struct source *open_gzip(struct source *below, const char *const *how);
struct source *open_program(struct source *below, const char *const *how);
struct source *open_archive(struct source *below, const char *const *how);

/* Have a source from open_encoded() fail at the first bytes that @find_end finds. */
void limit_encoded(struct source *encoded, size_t (*find_end)(const char *text, size_t size));

#endif /* INPUT_UNPACK_H */
