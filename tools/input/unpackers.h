/* SPDX-License-Identifier: GPL-2.0 */
/* Sources that have another unpacked or converted, by somebody else's code. */
#ifndef INPUT_UNPACKERS_H
#define INPUT_UNPACKERS_H

#include "source.h"

/* @how is an encoding's name, a command of three words, or of no use. */
struct source *open_encoded(struct source *below, const char *const *how);
struct source *open_gzip(struct source *below, const char *const *how);
struct source *open_program(struct source *below, const char *const *how);
/* It has to be advanced to its first file. */
struct source *open_archive(struct source *below, const char *const *how);

#endif /* INPUT_UNPACKERS_H */
