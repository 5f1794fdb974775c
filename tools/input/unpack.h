/* SPDX-License-Identifier: GPL-2.0 */
/* Getting at the plain text of a file, however it was packed or encoded. */
#ifndef INPUT_UNPACK_H
#define INPUT_UNPACK_H

#include "source.h"

/* Put as many decoders on top of *@source as it needs. Returns 0, or fails as sources do. */
int text_unwrap(struct source **source);

#endif /* INPUT_UNPACK_H */
